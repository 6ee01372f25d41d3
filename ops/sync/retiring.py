"""Removes the objects of a machine that is gone for good, once what only it had sent has been sent again."""

from conversations.lib.command import counted
from conversations.lib.errors import ArchiveError, NotFoundError, UsageError
from ops.sync.catalog import Catalog
from ops.sync.forgetting import Forgets
from ops.sync.objects import folder_of
from ops.sync.session import Session
from ops.wording import listed

MIN_PREFIX = 4


def choose(session: Session, name: str) -> Catalog:
    """`name` is a machine's name, its id, or the start of its id."""

    def fits(catalog: Catalog) -> bool:
        return name == catalog.label or (len(name) >= MIN_PREFIX and catalog.machine.startswith(name))

    fitting = [catalog for catalog in session.others if name and fits(catalog)]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise UsageError(f"Several machines have that name: {listed(list(map(str, fitting)))}. Give the id of one.")
    if fits(session.own):
        raise UsageError("That is this machine. Retire it from another one.")
    others = listed(list(map(str, session.others))) or "none"
    raise NotFoundError(f"No other machine on {session.remote.address} has that name. The others are: {others}.")


def remove(session: Session, *, force: bool) -> None:
    catalog = session.catalogs[session.retiring]
    if not force:
        _require_nothing_lost(session, catalog)
    store = session.objects.store
    # The lists go first, so that none refers to what is gone. This machine still has the last, if it is interrupted.
    store.delete_many(session.listing.pop(catalog.machine, ()))
    store.delete_many(stored.name for stored in store.list(folder_of(catalog.machine)))
    session.remote.lists.pop(catalog.machine, None)
    del session.catalogs[catalog.machine]
    session.retiring = ""
    session.report.retired = str(catalog)


def _require_nothing_lost(session: Session, catalog: Catalog) -> None:
    forgets = Forgets.now()

    def is_safe(name: str) -> bool:
        progress = session.ledger.of(name)
        is_merged = progress.merged.get(catalog.machine) == catalog.files[name].version and not progress.is_left_out
        is_sent = bool(progress.held_by) and catalog.machine not in progress.held_by
        return forgets.everywhere.has_log(name) or (is_merged and is_sent)

    if any(catalog.machine in name for name in session.objects.bad):
        obstacle = "some of its objects cannot be read. If the remote is still arriving, try again later"
    elif unsafe := sum(not is_safe(name) for name in catalog.logs()):
        obstacle = (
            f"this machine cannot send {counted(unsafe, 'log')} in its place, being excluded, forgotten or damaged "
            "here. Retire it from a machine that holds everything"
        )
    else:
        return
    raise ArchiveError(f"{catalog} was not retired, because {obstacle}. To give that up, add --force.")
