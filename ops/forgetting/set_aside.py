"""Takes what is forgotten out of `set-aside/`. Each file there is named after the log or the blob that it came from."""

import re
from collections.abc import Iterable
from pathlib import Path

from conversations.journal.redactions import BLANK
from conversations.journal.tombstones import Forgotten
from conversations.provider import walk
from conversations.truth import stored
from conversations.truth.checking import check_log
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth

OF_A_BLOB = re.compile(r"[0-9a-f]{64}")
OF_A_LOG = re.compile(r"[a-z2-7]{13}\b")


def remove_leftovers(truth: Truth, forgotten: Forgotten) -> None:
    """Removes what came from a forgotten thread, or from a blob that has gone with one."""
    for path in list(walk(truth.set_aside)):
        is_of_lost_blob = OF_A_BLOB.fullmatch(path.stem) and not truth.blob_path(path.stem).exists()
        if is_of_lost_blob or _thread_of(path) in forgotten.threads:
            path.unlink(missing_ok=True)


def mentioning(truth: Truth, ids: Iterable[str]) -> list[str]:
    """Names the files that may hold a note on any of these, such as a journal's uncommitted tail."""
    pattern = re.compile("|".join(map(re.escape, ids)).encode())
    # One thread's log or blob holds no note on another, even where it cannot be read.
    of_journals = [path for path in walk(truth.set_aside) if not (_thread_of(path) or OF_A_BLOB.fullmatch(path.stem))]
    found = {path for path in walk(truth.set_aside) if _holds(path, pattern)}
    found.update(filter(_is_unsearchable, of_journals))
    return [f"{path} (bytes that were set aside)" for path in sorted(found)]


def blank(truth: Truth, pattern: re.Pattern[bytes]) -> None:
    """Takes out only the text, since the rest of a file may be the last copy of something else."""
    for path in list(walk(truth.set_aside)):
        if _holds(path, pattern):
            blanked = pattern.sub(lambda match: BLANK * len(match[0]), stored.read_bytes(path))
            stored.write_atomically(path, blanked)


def remove_unsearchable(truth: Truth) -> list[str]:
    """Any text may be in such a file. Returns those that have to stay, because they may be a last copy."""
    kept = []
    for path in list(filter(_is_unsearchable, walk(truth.set_aside))):
        if _has_come_back_whole(truth, path):
            path.unlink()
        else:
            kept.append(f"{path} (damaged bytes that cannot be searched. Delete it to be sure)")
    return kept


def may_hold(path: Path, pattern: re.Pattern[bytes]) -> bool:
    return _holds(path, pattern) or _is_unsearchable(path)


def _thread_of(path: Path) -> str | None:
    found = OF_A_LOG.match(path.name)
    return found[0] if found else None


def _holds(path: Path, pattern: re.Pattern[bytes]) -> bool:
    try:
        with stored.open_file(path) as file:
            return any(map(pattern.search, file))
    except OSError:
        return False  # It counts as unsearchable.


def _is_unsearchable(path: Path) -> bool:
    """No search sees into compressed bytes that are damaged, though an expert might get text out of them."""
    try:
        return path.suffix == stored.FRAMES_SUFFIX or stored.has_damaged_frames(path)
    except OSError:
        return True


def _has_come_back_whole(truth: Truth, path: Path) -> bool:
    """Tells whether a repair has recovered all of the log or blob that the file came from."""
    if OF_A_BLOB.fullmatch(path.stem):
        return truth.holds_blob(path.stem)
    for name, _ in truth.logs():
        if Path(name).stem == _thread_of(path):
            with LogReader(truth, name) as log:
                checked = check_log(log)
            return checked.is_sound and not checked.stand_ins
    return False
