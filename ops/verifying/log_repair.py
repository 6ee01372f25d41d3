"""Writes one damaged log again, with every line under the number that it had."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from conversations import index
from conversations.index.rescue import holdings
from conversations.index.rescue.holdings import Holdings
from conversations.journal.redactions import BLANK
from conversations.journal.tombstones import Forgotten
from conversations.lib import home
from conversations.models import Log
from conversations.plugins import registry
from conversations.truth import disk, lengths, lines, stored
from conversations.truth.checking import is_stand_in
from conversations.truth.layout import NO_PART
from conversations.truth.reader import COMMIT_SHAPED, MAX_COMMIT_BYTES, LogReader
from conversations.truth.salvage import SalvagedEvent
from conversations.truth.store import source_of
from conversations.truth.writer import LogWriter, now
from ingest.projection import salvaged
from ingest.projection.log import UNFINISHED
from ingest.projection.outputs import WholeLog
from ops.verifying.backup_copies import BackupCopies
from ops.verifying.byte_correction import corrected, may_be_structure
from ops.verifying.gaps import from_harness, gaps
from ops.verifying.line_spool import LineSpool
from ops.verifying.report import VerifyReport
from ops.wording import named_lines, ranges

SALVAGED = "lost as written; the index's text was salvaged"
LINE_START = re.compile(rb'{"crc":"\w{8}","n":')


def repair_log(name: str, copies: BackupCopies, forgotten: Forgotten, report: VerifyReport) -> None:
    """Repairs a log from the best source for each line. What the index had of it must have been rescued first."""
    with _repairing(name, copies, forgotten, report) as repair:
        repair.keep_intact_lines()
        repair.restore_from_backups()
        repair.rebuild_structure()
        repair.restore_from_harness()
        repair.put_stand_ins_back()
        repair.salvage_records()
        repair.mark_the_rest_lost()
        repair.publish()
        repair.salvage_what_is_left()
    holdings.discard(copies.truth, name)


def retry_lost_lines(name: str, copies: BackupCopies, forgotten: Forgotten, report: VerifyReport) -> bool:
    """Looks again for the lines that an earlier repair could not get. Returns whether it found any."""
    with _repairing(name, copies, forgotten, report) as repair:
        repair.keep_intact_lines()
        wanted = repair.spool.missing()
        repair.restore_from_backups()
        repair.restore_from_harness()
        if repair.spool.missing() == wanted:
            return False
        repair.put_stand_ins_back()
        repair.mark_the_rest_lost()
        repair.publish()
        repair.salvage_what_is_left()
    holdings.discard(copies.truth, name)
    return True


@contextmanager
def _repairing(name: str, copies: BackupCopies, forgotten: Forgotten, report: VerifyReport) -> Iterator["_LogRepair"]:
    with disk.writing(home.state()), closing(LineSpool(home.state())) as spool:
        yield _LogRepair(name, spool, copies, forgotten, report)


class _LogRepair:
    def __init__(
        self, name: str, spool: LineSpool, copies: BackupCopies, forgotten: Forgotten, report: VerifyReport
    ) -> None:
        self.name = name
        self.spool = spool
        self.copies = copies
        self.truth = copies.truth
        self.forgotten = forgotten
        self.report = report
        self.path = self.truth.folder / name
        self.id = self.path.stem
        self.rescued = holdings.load(self.truth, name)
        self.structure = self.rescued.structure
        self.slot_counts = dict(self.rescued.slot_counts)
        self.stand_ins: dict[int, bytes] = {}  # from earlier repairs; they give way to the real lines
        self.commits: set[int] = set()  # damaged lines that still look like one
        self.damaged_structure: dict[int, bytes] = {}  # damaged lines that may be a header or a part
        self.borrowed: set[int] = set()  # lines that came from a backup or from the harness
        self.is_cut = False

    def keep_intact_lines(self) -> None:
        spool = self.spool
        number = 0
        offset = 0
        noted = lengths.of(self.truth, self.name)
        spool.total = max(self.rescued.line_count, noted.lines)
        with LogReader(self.truth, self.name) as log, stored.Draft(self.truth.set_aside) as aside:
            layout = log.layout()
            self.is_cut = not log.committed or layout.lines < spool.total or self._is_longer_in_backup(layout.lines)
            for part in layout.parts.values():
                self.slot_counts[part.id] = max(part.slots, self.slot_counts.get(part.id, 0))
            log.file.seek(0)
            for line in _split_joined_lines(log.file, aside):
                fields = lines.decode_fields(line) if lines.is_intact(line) else None
                number = fields["n"] if fields else number + 1
                is_commit = not fields and len(line) < MAX_COMMIT_BYTES and COMMIT_SHAPED.search(line)
                offset += len(line)
                # Damage may add line ends, so counting them serves only where the log's length was not noted.
                is_last_by_count = offset == log.committed != noted.size
                if offset <= log.committed and (fields or is_last_by_count):
                    spool.total = max(spool.total, number)
                if is_commit:
                    self.commits.add(number)
                elif not fields and may_be_structure(line):
                    self.damaged_structure[number] = line
                is_wanted = number <= spool.total and number not in spool
                if not (fields and is_wanted and self._has_content(fields)):
                    aside.write(line)
                elif _is_replaceable(fields, line):
                    self.stand_ins[number] = line
                else:
                    spool[number] = line
            target = self.truth.set_aside / f"{self.id}-{now().replace(':', '')}.damaged"
            stored.keep_damaged_frames(log.file, target)
            if aside.size:
                aside.publish(target)
                self.report.repaired.append(f"{self.name}: what could not stay in it is in {target}.")

    def _is_longer_in_backup(self, line_count: int) -> bool:
        return self.copies.lines_in_latest(self.name) > line_count

    def restore_from_backups(self) -> None:
        spool = self.spool
        for backup in self.copies.backups:
            if not (self.is_cut or spool.missing()):
                return
            with LogReader(backup, self.name) as log:
                if not all(self._agrees(fields, line) for fields, line in self._lines_of(log)):
                    continue
                restored = []
                for fields, line in self._lines_of(log):
                    if fields["n"] in spool or not (self.is_cut or fields["n"] <= spool.total):
                        continue
                    if is_stand_in(fields):  # An older backup may have the real line.
                        self.stand_ins.setdefault(fields["n"], line)
                        spool.total = max(spool.total, fields["n"])
                    else:
                        spool[fields["n"]] = line
                        spool.total = max(spool.total, fields["n"])
                        restored.append(fields["n"])
            self.borrowed.update(restored)
            self._note(self.report.repaired, restored, f"restored from {backup.folder.parent}")

    def rebuild_structure(self) -> None:
        """A header or a part comes from the index's summary of the log. A commit needs nothing but its place."""
        rebuilt = []
        for number in sorted(set(self.spool.missing()) - self.stand_ins.keys()):
            fields = self.structure.get(number) or self._corrected(number)
            if not fields and (number == self.spool.total or number in self.commits):
                times = self.rescued.modified or [now()]
                modified = times[-1] if number == self.spool.total else times[0]
                fields = {"n": number, "type": "commit", "at": now(), "modified": modified}
            if fields:
                self.spool[number] = lines.encode(fields | {"rebuilt": True})
                rebuilt.append(number)
        self._note(self.report.repaired, rebuilt, "rebuilt (header, part or commit)")

    def _corrected(self, number: int) -> lines.Fields | None:
        line = corrected(self.damaged_structure.get(number, b""))
        if not line:
            return None
        fields = lines.decode_fields(line)
        fields.pop("crc", None)
        return fields if fields["n"] == number and "type" in fields else None

    def restore_from_harness(self) -> None:
        for gap in gaps(self.spool, self.slot_counts):
            if restored := from_harness(gap, self.spool, self.truth, self.forgotten):
                self.borrowed.update(restored)
                self._note(self.report.repaired, restored, f"restored from {gap.part.origin}")

    def put_stand_ins_back(self) -> None:
        for number, line in self.stand_ins.items():
            if number not in self.spool:
                self.spool[number] = line
            elif "salvaged" in lines.decode_fields(line):
                # Its events are kept until the real line is seen to give them.
                self.rescued.add(Holdings(events=salvaged.saved_in(lines.decode_content(line))))

    def salvage_records(self) -> None:
        events = salvaged.by_line(self.rescued.events)
        for gap in gaps(self.spool, self.slot_counts):
            placed = {number: slot for number, slot in gap.placed(events) if number in events}
            for number, slot in placed.items():
                self.spool[number] = lines.encode_record(number, gap.part.id, slot, salvaged.record_of(events[number]))
            self._note(self.report.lost, list(placed), SALVAGED)
        unplaced = [number for number in self.spool.missing() if number in events]
        for number in unplaced:
            self.spool[number] = lines.encode_record(number, NO_PART, 0, salvaged.record_of(events[number]))
        self._note(self.report.lost, unplaced, SALVAGED)

    def mark_the_rest_lost(self) -> None:
        missing = self.spool.missing()
        for number in missing:
            self.spool[number] = lines.encode({"n": number, "type": "lost", "at": now()})
        self._note(
            self.report.lost,
            missing,
            "lost, and nothing could be salvaged; if its source is still there, ingest it again",
        )

    def publish(self) -> None:
        if not self.spool.total:
            self.report.lost.append(f"{self.name}: no copy of it could be read.")
            return
        # Offsets change, so an ingest that follows a kill must not carry on from where the index had got to.
        with suppress(index.NoIndexError), index.translate_errors():
            if index.path().exists():
                Log.objects.filter(name=self.name).update(checkpoint=None, parser_version=UNFINISHED, cursors={})
        with stored.Draft(self.path.parent, stored.form_of(self.path), stored.THOROUGH_LEVEL) as draft:
            for line in self.spool:
                draft.write(line)
            draft.publish(self.path)

    def salvage_what_is_left(self) -> None:
        """Checks the mended log against the rescued events, since one lost line can take others' events with it."""
        if not self.rescued.events:
            return
        providers = registry.load().providers
        with LogReader(self.truth, self.name) as log:
            layout = log.layout()
            has_loss = bool(layout.last_loss) or not layout.lines
            left = self.rescued.events if has_loss else []
            displaced = []
            if source_of(self.name) in providers and (has_loss or self.borrowed):
                left = WholeLog(providers, log, layout).lacking(left)
                doubtful = [event for event in self._events_of_borrowed_lines() if event not in left]
                displaced = WholeLog(providers, log, layout).unsaid(doubtful)
        if not (left or displaced):
            return
        with LogWriter(self.path, layout, None, self.truth.set_aside) as writer:
            if left:
                writer.unplaced_record(salvaged.record_of(left))
            if displaced:
                # Other events have their numbers now, so they get new ones, as those of another archive do.
                writer.unplaced_record(replace(salvaged.record_of(displaced), key=salvaged.MERGED))
            writer.commit_fields = {"modified": layout.modified[-1] if layout.modified else now()}
        numbers = ranges(event.number for event in left + displaced)
        self.report.lost.append(f"{self.name}: events {numbers} are {SALVAGED}.")

    def _events_of_borrowed_lines(self) -> Iterator[SalvagedEvent]:
        """A source that was rewritten, or a backup that went its own way, has other records in the same places."""
        events = salvaged.by_line(self.rescued.events)
        for number in sorted(self.borrowed & events.keys()):
            if not self._is_scrubbed(self.spool[number]):
                yield from events[number]

    def _is_scrubbed(self, line: bytes) -> bool:
        """Its rescued events would bring the secret back."""
        if "type" in lines.decode_fields(line):
            return False
        content = lines.decode_content(line)
        return content.size in self.forgotten.redactions and BLANK in b"".join(content.chunks(self.truth))

    def _has_content(self, fields: lines.Fields) -> bool:
        return all(map(self.copies.fetch_blob, lines.blobs_in(fields)))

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
        if number not in self.spool:
            return number not in self.structure or self.structure[number].get("at") == fields.get("at")
        ours = self.spool[number]
        return ours == line or _is_made_up(fields) or _is_made_up(lines.decode_fields(ours))

    def _note(self, notes: list[str], numbers: list[int], fate: str) -> None:
        if numbers:
            notes.append(f"{self.name}: {named_lines(numbers)} {fate}.")


def _split_joined_lines(log: Iterable[bytes], aside: stored.Draft) -> Iterator[bytes]:
    """A damaged line end joins two lines, whose checksums still vouch for them."""
    for line in log:
        second = None if lines.is_intact(line) else LINE_START.search(line, 1)
        halves = [line[: second.start() - 1] + b"\n", line[second.start() :]] if second else []
        if halves and all(map(lines.is_intact, halves)):
            aside.write(line)
            yield from halves
        else:
            yield line


def _is_made_up(fields: lines.Fields) -> bool:
    return is_stand_in(fields) or "rebuilt" in fields


def _is_replaceable(fields: lines.Fields, line: bytes) -> bool:
    return is_stand_in(fields) and ("type" in fields or not lines.decode_content(line).hides_secret)
