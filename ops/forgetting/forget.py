"""Forgetting is one journal entry, and then a sweep that makes every copy agree with the journal.

The sweep can be run again at any time: after an interruption, or when a backup disk is back.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from conversations import index, journal
from conversations.index.rescue.saving import rescue_all
from conversations.journal.tombstones import LOCAL_TOMBSTONE, SCRUB, TOMBSTONE, Forgotten, append_local
from conversations.lib import home
from conversations.lib.command import counted
from conversations.lib.errors import ArchiveError, UsageError
from conversations.lib.state_files import DamagedFileError
from conversations.models import Log
from conversations.plugins import overrides
from conversations.provider import walk
from conversations.truth import disk
from conversations.truth.checking import expected_logs, fault_of
from conversations.truth.store import Truth
from ingest import pipeline
from ingest.forgotten import sweep_marker
from ingest.uploads import dumps
from ops.backups import destinations, drill, generations
from ops.forgetting import backups, grace, journals, set_aside
from ops.forgetting.erasure import erase_forgotten
from ops.forgetting.secrets import Secret
from ops.forgetting.selection import ForgetSelection
from ops.sync import remembered
from retrieval.semantic import embedding, vectors

MIN_SECRET = 8
MAX_SECRET = 10_000


@dataclass
class ForgetReport:
    threads: int = 0
    records: int = 0
    written: int = 0  # memories, and the like
    generations: int = 0
    unreached: list[str] = field(default_factory=list)  # places that may still hold it
    forks: list[str] = field(default_factory=list)

    def as_text(self, done: str, *caveats: str) -> str:
        """`done` opens the first sentence, as in "Forgot 2 threads"."""
        lines = [f"{done}, and swept {counted(self.generations, 'backup generation')}."]
        lines += [f"Not reached: {place}" for place in self.unreached]
        lines += [f"The fork {fork} still holds a copy of some of it." for fork in self.forks]
        lines += [*caveats, "The harness's own files are not touched."]
        return "\n".join(lines)


def is_sweep_due() -> bool:
    """Ends the grace periods that have run out, and tells whether there is anything to sweep."""
    return bool(grace.expire_due()) or sweep_marker().exists()


@contextmanager
def _sweeping(on_wait: Callable[[], None], threads_to_forget: Iterable[str] = ()) -> Iterator[None]:
    with home.capture_lock(on_wait), home.exclusive("backup.lock", on_wait):
        _require_sound_truth(set(threads_to_forget))
        disk.write_atomically(sweep_marker(), b"")
        yield


def _require_sound_truth(threads_to_forget: set[str]) -> None:
    """A damaged line cannot be scrubbed, and a repair could bring back what it held."""
    truth = home.truth()
    rescue_all(truth, index.path())
    to_be_forgotten = Forgotten(threads_to_forget | Forgotten.in_any(truth).threads)
    names = expected_logs(truth)
    with suppress(index.NoIndexError), index.reading() as has_archive:
        if has_archive:
            names.update(Log.objects.values_list("name", flat=True))
    for name in sorted(name for name in names if not to_be_forgotten.has_log(name)):
        fault = fault_of(truth, name) if (truth.folder / name).exists() else "is missing"
        if fault:
            raise ArchiveError(f"truth/{name} {fault}. Run `threadark verify --repair`, then forget again.")


def forget_threads(chosen: ForgetSelection, on_wait: Callable[[], None], *, is_local: bool = False) -> ForgetReport:
    threads = sorted(thread.uid for thread in chosen.threads)
    forks = [thread.uid for thread in chosen.forks]
    report = ForgetReport(threads=len(threads), written=len(chosen.written), forks=forks)
    written = sorted([*chosen.written, *chosen.evidence])
    body = {"threads": threads, "written": written, "parents": chosen.parents, "titles": chosen.titles}
    with _sweeping(on_wait, threads):
        if is_local:
            append_local(LOCAL_TOMBSTONE, body)
        else:
            journal.append(TOMBSTONE, body)
        _sweep(report)
    if ids := [*threads, *chosen.written]:
        report.unreached += set_aside.mentioning(home.truth(), ids)
    report.unreached += [f"{path} (an export that you gave it)" for path in _kept_exports()]
    report.unreached += [] if is_local else _remotes()
    return report


def forget_text(text: str, on_wait: Callable[[], None]) -> ForgetReport:
    if not MIN_SECRET <= len(text) <= MAX_SECRET:
        raise UsageError(f"The text must have {MIN_SECRET} to {MAX_SECRET:,} characters: a shorter one is everywhere.")
    secret = Secret(text)
    with _sweeping(on_wait):
        copies = [path for destination in destinations.known().paths for path in backups.copies_in(destination)]
        truths = [home.truth(), *(Truth(path / "truth") for path in copies if generations.can_open(path))]
        secret.look_in_logs(truths)
        for prose in journals.prose(truths):
            secret.look_in(prose.encode())
        if secret.found:
            journal.append(SCRUB, {"records": list(secret.found.values())})
        report = ForgetReport(records=len(secret.found))
        set_aside.blank(home.truth(), secret.pattern)
        _sweep(report)
        report.unreached += set_aside.remove_unsearchable(home.truth())
        report.unreached += _still_holding(secret, truths)
    report.unreached += [f"{path} (an export that you gave it)" for path in _kept_exports()]
    report.unreached += _remotes() if secret.found else []
    return report


def _still_holding(secret: Secret, truths: list[Truth]) -> list[str]:
    """Checked rather than assumed: it may be in a file's name, or in a damaged line."""
    files: dict[tuple[int, int], Path] = {}
    for truth in reversed(truths):
        with suppress(OSError):
            files |= {(path.stat().st_dev, path.stat().st_ino): path for path in walk(truth.folder)}
    return [str(path) for path in files.values() if set_aside.may_hold(path, secret.pattern)]


def sweep_again(on_wait: Callable[[], None]) -> ForgetReport:
    """Also erases what other machines forgot, if its grace period has ended. The outcome counts those threads."""
    with _sweeping(on_wait):
        grace.expire_due()
        forgotten = Forgotten.in_any(home.truth())
        report = ForgetReport(threads=sum(forgotten.has_log(name) for name, _ in home.truth().logs()))
        _sweep(report)
    return report


def _remotes() -> list[str]:
    """Forgetting needs no network and no passphrase, so it leaves these to a sync."""
    try:
        return [f"{remote.address} (a remote, until the next `threadark sync`)" for remote in remembered.remotes()]
    except DamagedFileError as error:
        return [str(error)]


def _kept_exports() -> list[Path]:
    return [path for path in sorted(dumps.folder().glob("*/*")) if not path.name.endswith(dumps.NOTE)]


def earlier_archives() -> list[Path]:
    starts = (f"{home.folder().name}.replaced-", f".{home.folder().name}.restoring")
    return sorted(path for path in home.folder().parent.iterdir() if path.name.startswith(starts))


def _remove_drafts() -> None:
    """A command that was killed may have left a copy of a whole file. `encrypt` copies even the databases."""
    with journal.locked():  # The journal's writers set bytes aside too.
        for pattern in (".draft-index.db*", "vectors/.draft-*", "set-aside/.draft-*"):
            for draft in home.folder().glob(pattern):
                draft.unlink(missing_ok=True)


def _sweep(report: ForgetReport) -> None:
    truth = home.truth()
    forgotten = Forgotten.in_any(truth)
    erase_forgotten(truth, forgotten)
    set_aside.remove_leftovers(truth, forgotten)
    _remove_drafts()
    generations.discard(drill.scratch())
    report.unreached += [f"{path} (an archive that a restore left)" for path in earlier_archives()]
    for path in [*overrides.folder().glob("*/samples.json"), *overrides.folder().glob("*/healthy.json")]:
        path.unlink(missing_ok=True)
    # A new file, so that nothing lingers in free pages, the write-ahead log or the vocabulary.
    pipeline.rebuild_index()
    with index.reading():
        vectors.keep_only(embedding.wanted_digests().tolist())
    swept = backups.sweep(forgotten)
    report.generations = swept.generations
    report.unreached += swept.unreached
    if swept.is_complete:
        sweep_marker().unlink()
