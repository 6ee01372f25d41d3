"""Takes what has been forgotten out of one truth folder: the archive's, a backup's, or one that is being restored."""

from collections.abc import Callable
from contextlib import nullcontext

from conversations import journal
from conversations.journal.tombstones import Forgotten
from conversations.lib import home
from conversations.truth import disk, lines, stored
from conversations.truth.checking import check_log
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from ops.forgetting import journals, secrets


def erase_forgotten(
    truth: Truth, forgotten: Forgotten, before_change: Callable[[str], None] = lambda name: None
) -> None:
    """It can be stopped at any point and run again. Files are replaced whole, and lines keep their numbers.

    `before_change` is told the name of each file, below the truth folder, that is about to be removed or replaced.
    """
    if not (forgotten.threads or forgotten.redactions or forgotten.written):
        return
    truth.remove_all_drafts()
    with journal.locked() if truth.folder == home.truth().folder else nullcontext():
        for draft in truth.folder.glob("journal/*/.draft-*"):
            draft.unlink()
        for name in journal.files(truth):
            _rewrite(truth, name, lambda line: journals.cleaned_line(line, forgotten), before_change)
    needed: set[str] = set()
    is_all_known = True
    for name, _ in sorted(truth.logs()):
        if forgotten.has_log(name):
            before_change(name)
            _remove(truth, name)
            continue
        if forgotten.redactions:
            _rewrite(truth, name, lambda line: _scrubbed(line, truth, forgotten), before_change)
        with LogReader(truth, name) as log:
            checked = check_log(log)
            needed |= checked.blobs
            is_all_known &= not checked.damaged_frames
            # A damaged line may be the only one that names some blob.
            for offset in checked.damaged:
                log.file.seek(offset)
                is_all_known &= b'"blob"' not in log.file.readline()
    if is_all_known:
        _remove_unneeded_blobs(truth, needed, before_change)


def _remove_unneeded_blobs(truth: Truth, needed: set[str], before_change: Callable[[str], None]) -> None:
    for blob in sorted((truth.folder / "blobs").glob("*/*")):
        if blob.name not in needed:
            name = blob.relative_to(truth.folder).as_posix()
            before_change(name)
            _remove(truth, name)


def holds_forgotten(truth: Truth, forgotten: Forgotten) -> bool:
    """Whether `erase_forgotten` would take anything out. It writes nothing."""
    names = [name for name, _ in truth.logs()]
    if any(map(forgotten.has_log, names)):
        return True
    if any(journals.cleaned(entry, forgotten) != entry for entry in journal.entries(truth)):
        return True
    return bool(forgotten.redactions) and any(_holds_scrubbed(truth, name, forgotten) for name in names)


def _holds_scrubbed(truth: Truth, name: str, forgotten: Forgotten) -> bool:
    return any(forgotten.blanked(data) != data for data in secrets.records(truth, name))


def _remove(truth: Truth, name: str) -> None:
    path = truth.folder / name
    with disk.writing(path):
        path.unlink()
        disk.sync_folder(path.parent)


def _rewrite(truth: Truth, name: str, clean: Callable[[bytes], bytes], before_change: Callable[[str], None]) -> None:
    with LogReader(truth, name) as log:
        log.file.seek(0)
        if all(clean(line) is line for line in log.file):
            return
        log.file.seek(0)
        with stored.Draft(log.path.parent, stored.form_of(log.file), stored.THOROUGH_LEVEL) as draft:
            for line in log.file:
                draft.write(clean(line))
            before_change(name)
            draft.publish(log.path)


def _scrubbed(line: bytes, truth: Truth, forgotten: Forgotten) -> bytes:
    if not lines.is_intact(line) or "type" in (fields := lines.decode_fields(line)):
        return line
    content = lines.decode_content(line)
    scrubbed = forgotten.scrubbed(content, truth)
    return line if scrubbed is content else lines.encode_record(fields["n"], fields["part"], fields["slot"], scrubbed)
