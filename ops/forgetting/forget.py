"""Forgetting is one journal entry, and then a sweep that makes every copy agree with the journal.

The sweep can be run again at any time: after an interruption, or when a backup disk is back.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from conversations import fixes, home, index, journal
from conversations.errors import ArchiveError, UsageError
from conversations.forgotten import SCRUB, TOMBSTONE, Forgotten
from conversations.models import Log, Passage
from conversations.provider import walk
from conversations.truth import disk
from conversations.truth.checking import check_log
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from ingest import dumps, passes
from ops.backups import drill, generations
from ops.forgetting import grace, journals, secrets
from ops.forgetting.enforcement import enforce
from ops.forgetting.selection import Selection
from retrieval.meaning import vectors

MIN_SECRET, MAX_SECRET = 8, 10_000


@dataclass
class Outcome:
    threads: int = 0
    records: int = 0
    written: int = 0  # memories, and the like
    generations: int = 0
    unreached: list[str] = field(default_factory=list)  # places that may still hold it
    forks: list[str] = field(default_factory=list)


def unfinished() -> Path:
    """Exists from just before the journal entry until every backup has been swept."""
    return home.state() / "forgetting"


def is_sweep_due() -> bool:
    """Also ends the grace periods that have run out."""
    return bool(grace.expire_due()) or unfinished().exists()


@contextmanager
def _alone(on_wait: Callable[[], None], doomed: Iterable[str] = ()) -> Iterator[None]:
    with home.capture_lock(on_wait), home.exclusive("backup.lock", on_wait):
        _require_sound_truth(set(doomed))
        disk.write_atomically(unfinished(), b"")
        yield


def _require_sound_truth(doomed: set[str]) -> None:
    """A damaged line cannot be scrubbed, and the index, which is about to go, may hold the last copy of its text."""
    truth = home.truth()
    going = Forgotten(doomed | Forgotten.in_any(truth).threads)
    names = {name for name, _ in truth.logs()}
    with suppress(index.NoIndexError), index.reading() as has_archive:
        names.update(Log.objects.values_list("name", flat=True) if has_archive else ())
    for name in [*sorted(names), *journal.files(truth)]:
        with LogReader(truth, name) as log:
            if not (going.has_log(name) or (log.path.exists() and check_log(log).is_sound)):
                raise ArchiveError(
                    f"truth/{name} is damaged or missing. Run `threadark verify --repair`, then forget again."
                )


def forget_threads(chosen: Selection, on_wait: Callable[[], None]) -> Outcome:
    forks = [thread.uid for thread in chosen.forks]
    outcome = Outcome(threads=len(chosen.threads), written=len(chosen.written), forks=forks)
    with _alone(on_wait, (thread.uid for thread in chosen.threads)):
        titles = [
            record
            for log, text in chosen.titles
            if log.startswith("shared/") and len(text) >= MIN_SECRET
            for record in secrets.redactions([(home.truth(), log)], secrets.pattern_of(text))
        ]
        threads = sorted(thread.uid for thread in chosen.threads)
        journal.append(TOMBSTONE, {"threads": threads, "written": sorted(chosen.written)})
        if titles:
            journal.append(SCRUB, {"records": titles})
        _sweep(outcome)
    outcome.unreached += [f"{path} (an export that you gave it)" for path in _kept_exports()]
    return outcome


def forget_text(text: str, on_wait: Callable[[], None]) -> Outcome:
    if not MIN_SECRET <= len(text) <= MAX_SECRET:
        raise UsageError(f"The text must have {MIN_SECRET} to {MAX_SECRET:,} characters: a shorter one is everywhere.")
    pattern = secrets.pattern_of(text)
    with _alone(on_wait):
        copies = [path for destination in generations.remembered() for path in generations.in_destination(destination)]
        truths = [home.truth(), *(Truth(path / "truth") for path in copies)]
        records = secrets.redactions(((truth, name) for truth in truths for name, _ in truth.logs()), pattern)
        records += journals.redactions(truths, pattern)
        if records:
            journal.append(SCRUB, {"records": records})
        for path in walk(home.truth().set_aside):
            if _holds(path, pattern):
                path.unlink()
        outcome = Outcome(records=len(records))
        _sweep(outcome)
        # Checked rather than assumed: it may be in a file's name, or in a damaged line.
        files = {path.stat().st_ino: path for truth in reversed(truths) for path in walk(truth.folder)}
        outcome.unreached += [str(path) for path in files.values() if _holds(path, pattern)]
    outcome.unreached += [f"{path} (an export that you gave it)" for path in _kept_exports()]
    return outcome


def sweep_again(on_wait: Callable[[], None]) -> Outcome:
    outcome = Outcome()
    with _alone(on_wait):
        _sweep(outcome)
    return outcome


def _holds(path: Path, pattern: re.Pattern[bytes]) -> bool:
    with path.open("rb") as file:
        return any(map(pattern.search, file))


def _kept_exports() -> list[Path]:
    return [path for path in sorted(dumps.folder().glob("*/*")) if not path.name.endswith(dumps.NOTE)]


def _is_left_over(set_aside: Path, forgotten: Forgotten, truth: Truth) -> bool:
    """Such a file is named after its log, or after its blob."""
    is_of_blob = re.fullmatch(r"[0-9a-f]{64}", set_aside.stem)
    return not truth.blob_path(set_aside.stem).exists() if is_of_blob else set_aside.name[:13] in forgotten.threads


def _earlier_archives() -> list[Path]:
    starts = (f"{home.folder().name}.replaced-", f".{home.folder().name}.restoring")
    return sorted(path for path in home.folder().parent.iterdir() if path.name.startswith(starts))


def _sweep(outcome: Outcome) -> None:
    truth = home.truth()
    forgotten = Forgotten.in_any(truth)
    truth.remove_drafts()
    enforce(truth, forgotten)
    leftovers = [path for path in walk(truth.set_aside) if _is_left_over(path, forgotten, truth)]
    generations.discard(drill.scratch())
    outcome.unreached += [f"{path} (an archive that a restore left)" for path in _earlier_archives()]
    for path in [*leftovers, *fixes.folder().glob("*/samples.json"), *fixes.folder().glob("*/healthy.json")]:
        path.unlink()
    # A new file, so that nothing lingers in free pages, the write-ahead log or the vocabulary.
    passes.rebuild_index()
    with index.reading():
        vectors.keep_only(list(Passage.objects.values_list("digest", flat=True)))
    is_complete = True
    for destination in generations.remembered():
        found = generations.in_destination(destination)
        if not found:
            is_complete = False
            outcome.unreached.append(f"{destination} (a backup that is not reachable)")
        for unsealed in destination.glob(f"{journal.writer_id()}/.*/"):
            generations.discard(unsealed)  # What an interrupted backup left.
        for generation in found:
            _sweep_generation(generation, forgotten)
        outcome.generations += len(found)
    if is_complete:
        unfinished().unlink()


def _sweep_generation(generation: Path, forgotten: Forgotten) -> None:
    """A file leaves the seal before it changes, and returns afterwards, so the generation restores at every moment."""
    sealed, truth = generations.read_seal(generation), home.truth()

    def unseal(name: str) -> None:
        if sealed.pop(name, None):
            generations.write_seal(generation, sealed)

    # With the journal, this generation keeps the promise even if it is restored where no archive is left.
    for path in (truth.folder / "journal" / journal.writer_id()).glob("*.jsonl"):
        name = path.relative_to(truth.folder).as_posix()
        with LogReader(truth, name) as log:
            log.file.seek(0)
            content, target = log.file.read(log.committed), generation / "truth" / name
        if not target.exists() or target.read_bytes() != content:
            unseal(f"truth/{name}")
            disk.write_atomically(target, content)
    enforce(Truth(generation / "truth"), forgotten, lambda name: unseal(f"truth/{name}"))
    for path in [*generation.glob("plugins/fixes/*/samples.json"), *generation.glob("plugins/fixes/*/healthy.json")]:
        unseal(path.relative_to(generation).as_posix())
        path.unlink()
    if unsealed := [name for name in generations.files_of(generation) if name not in sealed]:
        generations.write_seal(
            generation, sealed | {name: generations.describe(generation / name) for name in unsealed}
        )
