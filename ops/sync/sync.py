"""One sync: read the lists, merge what is new there, and send what is new here."""

from collections.abc import Callable
from pathlib import Path

from conversations.lib import home
from conversations.lib.command import Progress
from conversations.lib.errors import NotFoundError, UsageError
from conversations.lib.state_files import command
from conversations.truth.writer import now
from ingest import pipeline
from ops.backups import destinations
from ops.merging.report import IndexProblem
from ops.sync import folders, lists, mending, remembered, retiring
from ops.sync.cache import Cache
from ops.sync.forgetting import Forgets
from ops.sync.journals import RemoteJournal
from ops.sync.keys import RemoteKeys
from ops.sync.ledger import Ledger
from ops.sync.objects import MISSING, Objects
from ops.sync.opening import connected
from ops.sync.opening import remote_truths as remote_truths
from ops.sync.receiving import receive
from ops.sync.report import SyncedMachine, SyncReport
from ops.sync.sending import Sender
from ops.sync.session import Session

MAX_ATTEMPTS = 3


def sync(
    address: str,
    *,
    may_ask: bool = False,
    capture: bool = True,
    verify: bool = False,
    retire: str | None = None,
    force: bool = False,
    progress: Progress = lambda done, total: None,
    on_wait: Callable[[], None] | None = None,
) -> SyncReport:
    """`address` is a remembered one, or what `stores.canonical` has made of a typed one.

    With `capture` it ingests first. With `verify` it reads back every object. `retire` names another machine.
    """
    _refuse_unfit_folder(Path(address))
    report = SyncReport(address)
    home.create()
    with (
        home.exclusive("sync.lock", on_wait),
        remembered.recording_failure(address),
        connected(address, may_ask) as keys,
    ):
        remote = keys.remote
        objects = Objects(keys.store, keys.open(), Cache(remote.folder / "cache"))
        remote.save()
        report.is_new = keys.is_new
        ingested = pipeline.ingest(progress=progress, on_wait=on_wait, capture=capture)
        report.received.threads = ingested.threads
        report.received.events = ingested.events
        report.received.problems = [IndexProblem(problem.what, problem.remedy) for problem in ingested.problems]
        session = Session(remote, objects, report, progress, on_wait)
        _exchange_while_lists_change(session, keys, verify)
        if retire is not None:
            _retire(session, retire, force)
        mending.report_bad_objects(session, has_unopened_key=bool(keys.unopened))
        _finish(session)
    return report


def change_passphrase(address: str, *, on_wait: Callable[[], None] | None = None) -> None:
    """Wraps the remote's key anew. No other object changes."""
    if not remembered.find(address):
        raise NotFoundError(f"This archive has never synced with {address}. Sync first. Nothing was changed.")
    with home.exclusive("sync.lock", on_wait), connected(address, may_ask=True) as keys:
        keys.open()
        keys.change_passphrase()
        keys.remote.save()


def _refuse_unfit_folder(folder: Path) -> None:
    """A new remote must not be lost with the archive, or seem to have encrypted the copies that lie beside it."""
    if not folder.is_absolute() or folders.is_remote(folder):
        return
    if folder.resolve().is_relative_to(home.folder().resolve()):
        raise UsageError(f"{folder} is inside the archive, and would be lost with it. Choose another disk.")
    if destinations.is_present(folder) or (folder / "truth").is_dir():
        raise UsageError(
            f"{folder} holds backups or an archive, and a remote needs a folder of its own. "
            f"Choose a new one. To take what this one holds, run `{command('merge', folder)}`."
        )


def _exchange_while_lists_change(session: Session, keys: RemoteKeys, verify: bool) -> None:
    """An object may be missing only because its machine has just replaced it."""
    for _ in range(MAX_ATTEMPTS):
        session.objects.bad.clear()
        session.read_lists()
        if session.objects.bad and keys.has_new_key():  # Its machine created the remote at the same moment.
            session.objects.keys = keys.open()
            session.objects.bad.clear()
            session.read_lists()
        session.ledger = Ledger.load(session.remote)
        mending.find_bad_objects(session, everything=verify)
        _exchange(session)
        if MISSING not in session.objects.bad.values() or lists.listing(session.objects.store) == session.listing:
            return


def _exchange(session: Session) -> None:
    receive(session)
    session.save()  # A remote that is full must not make the next sync receive it all again.
    sender = Sender(session, compared=set())
    sender.send()
    if sender.rewritten:
        receive(session)
        Sender(session, compared=sender.rewritten).send()
    session.ledger.answered = {catalog.machine: catalog.list_name for catalog in session.others if catalog.wanted}
    session.save()


def _retire(session: Session, name: str, force: bool) -> None:
    session.retiring = retiring.choose(session, name).machine
    _exchange(session)
    retiring.remove(session, force=force)


def _finish(session: Session) -> None:
    report = session.report
    remote = session.remote
    forgets = Forgets.now()
    for failure in report.received.failures:
        report.fail(f"{failure.path} was not merged.", failure.cause.replace("merge again", "sync again"))
    for catalog in session.catalogs.values():
        is_own = catalog is session.own
        report.machines.append(SyncedMachine(catalog.machine, catalog.label, len(catalog.logs()), is_own))
        entries = RemoteJournal.of(catalog, session.objects).entries if forgets.stamp else []
        if remaining := forgets.remaining_with(catalog, entries, is_own=is_own):
            report.remaining.append(remaining)
    _trim_cache(session, forgets)
    traffic = session.objects.store.traffic
    report.requests = traffic.requests
    report.bytes_sent = traffic.bytes_sent
    report.bytes_received = traffic.bytes_received
    remote.failures = list(map(str, report.failures))
    if not report.failures:
        remote.synced_at = now()
    remote.save()


def _trim_cache(session: Session, forgets: Forgets) -> None:
    needed = list(session.remote.lists.values())
    useful = []
    for catalog in session.catalogs.values():
        needed += [piece.name for piece in (*catalog.base.pieces, *catalog.journal.pieces)]
        # What has not been scrubbed on the remote yet is not kept here.
        if catalog is not session.own and catalog.scrubs == forgets.scrubs:
            logs = (file for name, file in catalog.logs().items() if not forgets.withholds(name))
            useful += [piece.name for file in logs for piece in file.pieces]
    session.objects.cache.trim(needed, useful)
