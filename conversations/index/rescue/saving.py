"""The step that comes before anything is dropped from the index. The caller holds the capture lock."""

from pathlib import Path

from conversations.index.rescue import holdings, old_index
from conversations.journal.tombstones import Forgotten
from conversations.truth import lengths
from conversations.truth.checking import expected_logs, fault_of
from conversations.truth.store import Truth


def rescue_all(truth: Truth, index_file: Path) -> None:
    """Saves the events of every log that could not give them again."""
    forgotten = Forgotten.in_any(truth)
    for name in filter(forgotten.has_log, truth.rescued_logs()):
        holdings.discard(truth, name)
    if not index_file.exists():
        return
    with old_index.opened(index_file) as index:
        line_counts = index.line_counts()
        for name, count in line_counts.items():
            # The notes of lengths may be lost, or younger than the archive.
            if count > lengths.of(truth, name).lines:
                lengths.note(truth, name, lengths.Length(count))
        for name in sorted(expected_logs(truth)):
            if name.startswith("threads/") and not forgotten.has_log(name) and _is_in_doubt(truth, name):
                _save(truth, name, index)


def rescue(truth: Truth, name: str, index_file: Path) -> None:
    if name.startswith("threads/") and index_file.exists():
        with old_index.opened(index_file) as index:
            _save(truth, name, index)


def _is_in_doubt(truth: Truth, name: str) -> bool:
    try:
        return fault_of(truth, name) is not None
    except OSError:
        return True


def _save(truth: Truth, name: str, index: old_index.OldIndex) -> None:
    held = holdings.load(truth, name)
    held.add(index.holdings(name))
    if held.events or held.structure:
        holdings.save(truth, name, held)
