"""Finds the remote's bad objects, has them sent again if this machine can, and reports the rest.

A machine that cannot read an object says so in its list. The others then look for themselves, because in a folder
that is still arriving the object may be sound everywhere else.
"""

from collections import defaultdict

from conversations.journal.tombstones import log_id
from ops.sync import lists
from ops.sync.catalog import LISTS, Catalog, machine_of
from ops.sync.objects import ALTERED, MISSING, folder_of
from ops.sync.session import Session
from ops.wording import listed


def find_bad_objects(session: Session, *, everything: bool) -> None:
    ledger = session.ledger
    unanswered = [catalog for catalog in session.others if ledger.answered.get(catalog.machine) != catalog.list_name]
    wanted = {name for catalog in [session.own, *unanswered] for name in catalog.wanted}
    for catalog in session.catalogs.values():
        if catalog.list_name and (everything or catalog.list_name in wanted):
            lists.check(session.objects, catalog.list_name)
        if everything or wanted:
            session.objects.check(piece for piece in catalog.pieces() if everything or piece.name in wanted)
    if session.own.machine in map(_owner, session.objects.bad):
        _look_for_more(session)
    for catalog in session.catalogs.values():
        for name in _broken_logs(session, catalog):
            if catalog is session.own:
                ledger.of(name).stamp = ""  # Sending then looks at it.
            elif catalog.machine in ledger.of(name).held_by:
                ledger.start_again(name, without=catalog.machine)


def _look_for_more(session: Session) -> None:
    """Objects seldom go missing alone, and a listing finds the others cheaply."""
    sizes = {stored.name: stored.size for stored in session.objects.store.list(folder_of(session.own.machine))}
    for piece in session.own.pieces():
        if sizes.get(piece.name) != piece.stored_size:
            session.objects.bad[piece.name] = ALTERED if piece.name in sizes else MISSING


def _broken_logs(session: Session, catalog: Catalog) -> list[str]:
    bad = session.objects.bad
    if not bad:
        return []
    broken = {name for name, file in catalog.files.items() if any(piece.name in bad for piece in file.pieces)}
    blobs = {blob for blob, name in catalog.blobs().items() if name in broken}
    return [name for name, file in catalog.logs().items() if name in broken or blobs.intersection(file.blobs)]


def _owner(name: str) -> str:
    return machine_of(name) if name.startswith(LISTS) else name.split("/")[1]


def report_bad_objects(session: Session, *, has_unopened_key: bool) -> None:
    still_listed = {session.own.list_name, *(piece.name for piece in session.own.pieces())}
    by_machine = defaultdict(list)
    for name, fault in sorted(session.objects.bad.items()):
        if _owner(name) != session.own.machine or name in still_listed:
            by_machine[_owner(name)].append(f"{name} {fault}")
    for machine, faults in by_machine.items():
        if catalog := session.catalogs.get(machine):
            logs = [log_id(name) for name in _broken_logs(session, catalog)]
            skipped = f" This affects the logs {listed(logs)}." if logs else ""
            what = f"Of what {catalog} sent to {session.remote.address}, {listed(faults)}.{skipped}"
            session.report.fail(what, _remedy(session, catalog, has_unopened_key))


def _remedy(session: Session, catalog: Catalog, has_unopened_key: bool) -> str:
    if catalog is session.own:
        return "Run `threadark verify --repair`, and sync again. Syncing on another machine may also mend it."
    if has_unopened_key and not catalog.list_name:
        return (
            "The remote also has a key that this passphrase does not open. Give each machine the same passphrase, "
            "with `threadark sync --change-passphrase`."
        )
    return (
        "Nothing here is lost, and the rest was synced. If the remote is still arriving, sync again later. "
        "Otherwise sync on the other machines, which send it again. "
        f"If that machine is gone for good, run `threadark sync --retire {catalog.machine}`."
    )
