"""Proves that a remote restores: all of it is downloaded, merged into an empty archive, and then used."""

import shutil
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from pathlib import Path

from conversations import index
from conversations.journal.tombstones import Forgotten
from conversations.keys import databases, key_files
from conversations.lib import home
from conversations.lib.command import Progress, counted
from conversations.lib.errors import ArchiveError
from conversations.lib.state_files import command
from conversations.models import Thread
from conversations.truth import disk, manifest, stored
from conversations.truth.store import Truth
from ops.backups import destinations, generations
from ops.backups.drill import DrillReport, read_and_search, scratch_folder
from ops.backups.staging import run_in
from ops.health import checks
from ops.sync import remembered, stores
from ops.sync.cache import Cache
from ops.sync.ledger import Ledger, end_here
from ops.sync.objects import BadObjectError
from ops.sync.reading import RemoteTruth
from ops.sync.sync import remote_truths
from ops.wording import listed


def remote_at(typed: str) -> str | None:
    """Returns the address of the remote that is meant, or None for a destination of backups."""
    if "://" in typed:
        return remembered.address_of(typed)
    folder = destinations.absolute(Path(typed))
    if folder in destinations.known().paths or destinations.is_present(folder):
        return None
    address = stores.canonical(str(folder))
    return address if remembered.find(address) or (folder / "keys").is_dir() else None


def drill_remote(
    address: str,
    *,
    may_ask: bool = False,
    progress: Progress = lambda done, total: None,
    on_wait: Callable[[], None] = lambda: None,
) -> DrillReport:
    """It writes nothing to the remote."""
    if not remembered.find(address):
        return _drill(address, may_ask, progress, on_wait)
    with checks.recording_failure("drill", address):
        report = _drill(address, may_ask, progress, on_wait)
    checks.record("drill", address, ok=True, summary=str(report))
    return report


def _drill(address: str, may_ask: bool, progress: Progress, on_wait: Callable[[], None]) -> DrillReport:
    # A sync would replace objects meanwhile. It takes its lock before that of backups, so this does too.
    no_sync = home.exclusive("sync.lock", on_wait) if home.state().is_dir() else nullcontext()
    with no_sync, scratch_folder(on_wait) as scratch:
        restored = _empty_archive(scratch / "restored")
        totals = {"threads": 0, "events": 0}
        files: set[str] = set()
        try:
            with remote_truths(address, may_ask=may_ask) as truths:
                for truth in truths:
                    _download(truth, scratch / "machine", progress)
                    totals, _ = run_in(restored, "merge", str(scratch / "machine"))
                    generations.discard(scratch / "machine")
                    files.update(truth.catalog.files)
        except BadObjectError as error:
            raise ArchiveError(f"{error} {_mending(address)}") from error
        logs, threads, warnings = _compare(address, files, restored)
        read, searches = read_and_search(restored) if totals["threads"] else (0, 0)
    return DrillReport(
        generation=address,
        files=len(files),
        threads=totals["threads"],
        events=totals["events"],
        logs_compared=logs,
        threads_compared=threads,
        threads_read=read,
        searches=searches,
        warnings=warnings,
    )


def _mending(address: str) -> str:
    return (
        f"Run `{command('sync', address, '--verify')}`, which sends again what this machine has, "
        f"then `{command('drill', address)}`."
    )


def _empty_archive(folder: Path) -> Path:
    """It takes this archive's manifest and key, so that a drill leaves no plain text in an encrypted archive."""
    with disk.writing(folder):
        disk.make_folder(folder / "truth")
        for name in (key_files.KEY_FILE, key_files.MANIFEST):
            with suppress(FileNotFoundError):
                shutil.copyfile(home.folder() / name, folder / name)
    manifest.update(folder / "truth", at_least=manifest.PACKED)
    return folder


def _download(truth: RemoteTruth, folder: Path, progress: Progress) -> None:
    """Writes one machine's files as an archive."""
    target = _empty_archive(folder) / "truth"
    objects = truth.objects
    objects.cache = Cache(folder / "objects")
    pieces = {piece for file in truth.catalog.files.values() for piece in file.pieces}
    for done, _ in enumerate(objects.download(pieces)):
        progress(done, len(pieces))
    for name, file in truth.catalog.files.items():
        with stored.Draft(target) as draft:
            for piece in file.pieces:
                draft.write(objects.read(piece))
            draft.publish(target / name)


def _compare(address: str, on_remote: set[str], restored: Path) -> tuple[int, int, list[str]]:
    """The remote must have all that a sync left there. Returns how many logs and threads that is, and warnings."""
    remote = remembered.find(address)
    if remote is None:
        return 0, 0, []
    ledger = Ledger.load(remote)
    forgets = [Forgotten.in_any(home.truth()), Forgotten.in_any(Truth(restored / "truth"))]
    here = [name for name, _ in home.truth().logs() if not any(forgotten.conceals(name) for forgotten in forgets)]
    synced = {name for name in here if ledger.of(name).end == end_here(name)}
    findings = [f"{name} is not there" for name in here if ledger.of(name).end and name not in on_remote]
    counts = _event_counts(synced, restored)
    findings += (f"{uid} has {there} events, not {live}" for uid, (live, there) in counts.items() if there < live)
    if findings:
        raise ArchiveError(f"{address} has lost some of what was synced: {listed(findings)}. {_mending(address)}")
    unsent = len(here) - len(synced)
    warnings = [f"Not yet synced: {counted(unsent, 'log')}. Run `{command('sync', address)}`."] if unsent else []
    return len(synced), len(counts), warnings


def _event_counts(logs: set[str], restored: Path) -> dict[str, tuple[int, int]]:
    """Returns, by thread, how many events the live index has and how many the restored one."""
    path = restored / index.path().name
    if not path.exists():
        return {}
    with closing(databases.connect(path)) as database:
        there = dict(database.execute("SELECT uid, event_count FROM conversations_thread"))
    with suppress(index.NoIndexError), index.reading() as has_archive:
        rows = Thread.objects.values_list("uid", "log__name", "event_count") if has_archive else []
        return {uid: (events, there[uid]) for uid, log, events in rows if log in logs and uid in there}
    return {}
