"""Writes one damaged log again, with every line under the number that it had."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator

from conversations import home
from conversations.forgotten import Forgotten
from conversations.models import Event, Log
from conversations.truth import disk, lines
from conversations.truth.reader import COMMIT_SHAPED, MAX_COMMIT_BYTES, LogReader
from conversations.truth.writer import now
from ingest.projection import salvaged
from ingest.projection.log import UNFINISHED
from ops.verifying.copies import Copies
from ops.verifying.gaps import from_harness, gaps
from ops.verifying.pieces import Pieces
from ops.verifying.report import Report, spans

LINE_START = re.compile(rb'{"crc":"\w{8}","n":')


def mend(name: str, copies: Copies, forgotten: Forgotten, report: Report, *, has_index: bool) -> None:
    row = Log.objects.filter(name=name).first() if has_index else None
    with disk.writing(home.state()), tempfile.TemporaryFile(dir=home.state()) as spool:
        mending = _Mending(name, row, Pieces(spool), copies, forgotten, report)
        mending.keep_intact_lines()
        mending.restore_from_backups()
        mending.rebuild_structure()
        mending.recover_records()
        mending.mark_the_rest_lost()
        mending.publish()


class _Mending:
    def __init__(
        self, name: str, row: Log | None, pieces: Pieces, copies: Copies, forgotten: Forgotten, report: Report
    ) -> None:
        self.name, self.row, self.pieces, self.copies = name, row, pieces, copies
        self.truth, self.forgotten, self.report = copies.truth, forgotten, report
        self.path = self.truth.folder / name
        self.id = self.path.stem
        summary = (row and row.layout) or {"parts": [], "plain": {}}
        self.remembered = summary["plain"]
        structure = [self.remembered.get("header"), *(part["fields"] for part in summary["parts"])]
        self.structure: dict[int, lines.Fields] = {fields["n"]: fields for fields in structure if fields}
        self.slot_counts: dict[int, int] = {part["fields"]["n"]: part["slots"] for part in summary["parts"]}
        self.commits: set[int] = set()  # damaged lines that still look like one
        self.is_cut = False

    def keep_intact_lines(self) -> None:
        pieces, number, offset = self.pieces, 0, 0
        pieces.total = self.remembered.get("lines", 0)
        with LogReader(self.truth, self.name) as log, disk.Draft(self.truth.set_aside) as aside:
            self.is_cut = not log.committed or log.committed < (self.row.size if self.row else 0)
            log.file.seek(0)
            for line in _unjoined(log.file, aside):
                fields = lines.decode_fields(line) if lines.is_intact(line) else None
                number = fields["n"] if fields else number + 1
                is_commit = not fields and len(line) < MAX_COMMIT_BYTES and COMMIT_SHAPED.search(line)
                offset += len(line)
                if offset <= log.committed and (fields or offset == log.committed):
                    pieces.total = max(pieces.total, number)
                if is_commit:
                    self.commits.add(number)
                if fields and number <= pieces.total and number not in pieces and self._has_content(fields):
                    pieces[number] = line
                else:
                    aside.write(line)
            if aside.path.stat().st_size:
                aside.publish(target := self.truth.set_aside / f"{self.id}-{now().replace(':', '')}.damaged")
                self.report.repaired.append(f"{self.name}: what could not stay in it is in {target}.")

    def restore_from_backups(self) -> None:
        pieces = self.pieces
        for backup in self.copies.backups:
            if not (self.is_cut or pieces.missing()):
                return
            with LogReader(backup, self.name) as log:
                if not all(self._agrees(fields, line) for fields, line in self._lines_of(log)):
                    continue
                restored = []
                for fields, line in self._lines_of(log):
                    if fields["n"] not in pieces and (self.is_cut or fields["n"] <= pieces.total):
                        pieces[fields["n"]], pieces.total = line, max(pieces.total, fields["n"])
                        restored.append(fields["n"])
            self._note(self.report.repaired, restored, f"restored from {backup.folder.parent}")

    def rebuild_structure(self) -> None:
        """A header or a part comes from the index's summary of the log. A commit needs nothing but its place."""
        rebuilt = []
        for number in self.pieces.missing():
            fields = self.structure.get(number)
            if not fields and (number == self.pieces.total or number in self.commits):
                times = self.remembered.get("modified") or [None]
                modified = times[-1 if number == self.pieces.total else 0]
                fields = {"n": number, "type": "commit", "at": now(), "modified": modified}
            if fields:
                self.pieces[number] = lines.encode(fields | {"rebuilt": True})
                rebuilt.append(number)
        self._note(self.report.repaired, rebuilt, "rebuilt (header, part or commit)")

    def recover_records(self) -> None:
        events = self._events_of_missing_lines()
        for gap in gaps(self.pieces, self.slot_counts):
            if restored := from_harness(gap, self.pieces, self.truth, self.forgotten):
                self._note(self.report.repaired, restored, f"restored from {gap.part.origin}")
                continue
            placed = {number: slot for number, slot in gap.placed(events) if number in events}
            for number, slot in placed.items():
                record = salvaged.record_of(Event.objects.filter(pk__in=events[number]).order_by("pk"), self.id)
                self.pieces[number] = lines.encode_record(number, gap.part.id, slot, record)
            self._note(self.report.lost, list(placed), "lost as written; the index's text was salvaged")

    def mark_the_rest_lost(self) -> None:
        missing = self.pieces.missing()
        for number in missing:
            self.pieces[number] = lines.encode({"n": number, "type": "lost", "at": now()})
        self._note(
            self.report.lost,
            missing,
            "lost, and nothing could be salvaged; if its source is still there, ingest it again",
        )

    def publish(self) -> None:
        if not self.pieces.total:
            self.report.lost.append(f"{self.name}: no copy of it could be read.")
            return
        # Offsets change, so an ingest that follows a kill must not carry on from where the index had got to.
        if self.row:
            Log.objects.filter(pk=self.row.pk).update(checkpoint=None, parser_version=UNFINISHED, cursors={})
        with disk.Draft(self.path.parent) as draft:
            for line in self.pieces:
                draft.write(line)
            draft.publish(self.path)

    def _has_content(self, fields: lines.Fields) -> bool:
        return "blob" not in fields or self.copies.fetch_blob(fields["blob"])

    def _lines_of(self, backup: LogReader) -> Iterator[tuple[lines.Fields, bytes]]:
        """Its good, committed lines, as the archive may hold them."""
        offset = backup.file.seek(0)
        while offset < backup.committed and (line := backup.file.readline()):
            offset += len(line)
            if not lines.is_intact(line) or (fields := lines.decode_fields(line)).get("type") == "lost":
                continue
            if "type" in fields:
                yield fields, line
            elif self._has_content(fields):
                content = self.forgotten.scrubbed(lines.decode_content(line), self.truth)
                yield fields, lines.encode_record(fields["n"], fields["part"], fields["slot"], content)

    def _agrees(self, fields: lines.Fields, line: bytes) -> bool:
        """Another machine's log of the same thread has the same name, but numbers its lines in its own way."""
        number = fields["n"]
        if number not in self.pieces:
            return number not in self.structure or self.structure[number].get("at") == fields.get("at")
        own = self.pieces[number]
        return own == line or _is_stand_in(fields) or _is_stand_in(lines.decode_fields(own))

    def _events_of_missing_lines(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = defaultdict(list)
        for thread in self.row.threads.all() if self.row else ():
            for address, number in thread.events.values_list("pk", "number").iterator():
                if (line := number % 10**12 // 100) not in self.pieces:  # See "Addresses" in docs/format.md.
                    found[line].append(address)
        return found

    def _note(self, notes: list[str], numbers: list[int], fate: str) -> None:
        if numbers:
            notes.append(f"{self.name}: line{'s' * (len(numbers) > 1)} {spans(numbers)} {fate}.")


def _unjoined(log: Iterable[bytes], aside: disk.Draft) -> Iterator[bytes]:
    """A damaged line end joins two lines, whose checksums still vouch for them."""
    for line in log:
        second = None if lines.is_intact(line) else LINE_START.search(line, 1)
        halves = [line[: second.start() - 1] + b"\n", line[second.start() :]] if second else []
        if halves and all(map(lines.is_intact, halves)):
            aside.write(line)
            yield from halves
        else:
            yield line


def _is_stand_in(fields: lines.Fields) -> bool:
    return "salvaged" in fields or "rebuilt" in fields or fields.get("type") == "lost"
