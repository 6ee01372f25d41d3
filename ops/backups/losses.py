"""Finds what an earlier copy of the truth holds and a later one has lost."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from conversations import journal
from conversations.journal.tombstones import Forgotten
from conversations.lib.command import counted
from conversations.truth import lines
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from ops.backups import seals


@dataclass(frozen=True)
class _RecordDigest:
    line: int
    size: int
    digest: bytes
    is_salvaged: bool


class LossFinder:
    """Compares content, not length: a log that was cut short may have grown again since."""

    def __init__(self, generation: Path, later: Truth, forgotten: Forgotten) -> None:
        self.generation = generation
        self.earlier = Truth(generation / "truth")
        self.later = later
        self.forgotten = forgotten

    def among(self, names: Iterable[str]) -> Iterator[str]:
        for name in names:
            if name.startswith("journal/"):
                yield from self._of_journal(name)
            elif not self.forgotten.has_log(name):
                yield from self._of_log(name)

    def _of_log(self, name: str) -> Iterator[str]:
        if not (self.later.folder / name).exists():
            yield f"{name} is gone"
            return
        held = {record.line: record for record in _records(self.later, name)}
        digests = {record.digest for record in held.values()}
        lost = [
            record
            for record in _records(self.earlier, name)
            if record.digest not in digests and not self._is_same(record, held.get(record.line))
        ]
        if lost:
            yield f"{name} lacks {counted(len(lost), 'record')}"

    def _is_same(self, old: _RecordDigest, new: _RecordDigest | None) -> bool:
        """A scrub or a repair changes a record's bytes, but keeps its line."""
        if new is None:
            return False
        return old.is_salvaged or (old.size == new.size and old.size in self.forgotten.redactions)

    def _of_journal(self, name: str) -> Iterator[str]:
        with LogReader(self.earlier, name) as log:
            entries = list(log.entries())
        # A `forget` on another machine adds its own journal to the generations that it sweeps, and we never had that.
        if name.split("/")[1] != self.generation.parent.name:
            entries = entries[: seals.journals_backed_up(self.generation).get(name, 0)]
        if entries:
            held = {entry.id for entry in journal.entries(self.later)}
            if lost := [entry for entry in entries if entry["id"] not in held]:
                yield f"{name} lacks {len(lost):,} of its entries"


def _records(truth: Truth, name: str) -> Iterator[_RecordDigest]:
    with LogReader(truth, name) as log:
        offset = log.file.seek(0)
        while offset < log.committed and (line := log.file.readline()):
            offset += len(line)
            if lines.is_intact(line) and "type" not in (fields := lines.decode_fields(line)):
                content = lines.decode_content(line)
                digest = bytes.fromhex(content.sha256)
                yield _RecordDigest(fields["n"], content.size, digest, content.salvaged)
