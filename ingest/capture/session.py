"""Captures one session: compares each of its parts with what the log holds, and appends what is new."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, cached_property
from itertools import chain, zip_longest
from pathlib import Path
from typing import BinaryIO

from conversations import provider as api
from conversations.journal.tombstones import Forgotten
from conversations.lib.errors import ArchiveError, WriteError
from conversations.machines import this_machine
from conversations.truth.layout import Layout, Part
from conversations.truth.lines import Content, Fields
from conversations.truth.reader import LogReader
from conversations.truth.store import REPAIR, Truth, log_name, source_of, thread_id
from conversations.truth.writer import LogWriter, timestamp
from ingest.capture.completion import completes
from ingest.capture.cursors import Cursors, FileCursor, stamp
from ingest.capture.records import FORMS, LineReader, plain, records
from ingest.capture.revisions import HeldRecords, write_revision

NEVER = datetime.min.replace(tzinfo=UTC)
REMEMBERED_BYTES = 2 << 20  # of a session, for projection. Parsed, they take several times as much memory.


@dataclass
class SavedProgress:
    """What the index remembers of a log. It only saves work: capture can do without."""

    summary: Fields | None  # from `Layout.summary`
    cursors: Cursors


class DamagedLogError(ArchiveError):
    """Nothing can be captured into the log until it is repaired."""


class _NeedsWholeLogError(Exception):
    """The summary of the log is not enough for this capture."""


def log_of(source: str, session: api.Session, truth: Truth) -> str:
    identifier = thread_id(source, plain(session.id), plain(session.parent) if session.scoped else None)
    name = log_name(source, identifier)
    # A transcript that was emptied no longer looks like a conversation, but it is still the same thread.
    return log_name(source, identifier, shared=True) if session.shared and not (truth.folder / name).exists() else name


def capture(
    provider: api.Provider,
    session: api.Session,
    log: LogReader,
    saved: SavedProgress,
    modified: datetime,
    forgotten: Forgotten,
    report: Callable[[Path, Exception], None],
) -> tuple[Layout, Cursors]:
    """Returns the new layout, and cursors for the next pass. A part that cannot be read is reported and left out."""
    machine = this_machine.mark()
    header = {
        "type": "shared" if log.name.startswith("shared/") else "thread",
        "source": source_of(log.name),
        "session_id": plain(session.id),
        "parent": session.parent and plain(session.parent),
        "scoped": session.scoped,
        "machine": machine,
    }

    is_saved = saved.summary is not None and Layout.from_summary(saved.summary).size == log.committed
    cursors = saved.cursors if is_saved else {}
    summary = saved.summary if is_saved else None
    parts = list(session.parts)
    while True:
        layout = Layout.from_summary(summary) if summary else log.layout()
        part = None
        if layout.needs_repair:
            _allow_for_damage(log, layout, saved)
        try:
            with LogWriter(log.path, layout, header, log.truth.set_aside, REMEMBERED_BYTES) as writer:
                writer.commit_fields = {"modified": timestamp(modified)}
                capturing = _Capture(provider, replace(session, parts=parts), log, writer, dict(cursors), forgotten)
                slots_before = layout.slots
                for part in parts:
                    capturing.take(part)
                if layout.slots > slots_before:  # Only to hold a copy of the file is not to continue the thread.
                    writer.machine(machine)
            return layout, capturing.cursors
        except _NeedsWholeLogError:
            summary = None
        except WriteError:
            raise
        except Exception as error:
            if part is None:
                raise
            # The append was taken back whole, so that half a file never passes for a revision.
            parts.remove(part)
            if not isinstance(error, FileNotFoundError):
                report(part.path, error)


def _allow_for_damage(log: LogReader, layout: Layout, saved: SavedProgress) -> None:
    """What is missing from a damaged log must not pass for something new in its source."""
    if layout.lacks_part:
        raise DamagedLogError(f"{log.path} is too damaged to add to. {REPAIR}")
    if not saved.summary:
        return
    for known in Layout.from_summary(saved.summary).parts.values():
        if part := layout.parts.get(known.id):
            layout.reserve(part, known.slots)


class _Capture:
    """One append to a log, which takes the session's parts in turn."""

    def __init__(
        self,
        provider: api.Provider,
        session: api.Session,
        log: LogReader,
        writer: LogWriter,
        cursors: Cursors,
        forgotten: Forgotten,
    ) -> None:
        self.provider = provider
        self.session = session
        self.log = log
        self.writer = writer
        self.cursors = cursors
        self.layout = writer.layout
        self.truth = log.truth
        self.forgotten = forgotten
        self.next_revision = self.layout.last_revision + 1
        self.earlier_revisions = [] if self.layout.is_summary else self.layout.revisions()

    def take(self, part: api.Part) -> None:
        name = plain(part.name)
        if not isinstance(part, api.File) or part.opener:
            if self._merge(part, lambda: self._scrubbed(records(part, self.truth))):
                self.cursors.pop(name, None)
            return
        cursor = FileCursor(plain(part.path), stamp(part.path.stat()))
        last = self.cursors.get(name)
        if last and last.origin != cursor.origin:
            last = None
        if last and last.stamp == cursor.stamp:
            return
        if isinstance(part, api.LineFile) and part.is_plain:
            with part.open() as file:
                is_current = self._take_lines(part, file, last, cursor)
        else:
            is_current = self._merge(part, lambda: self._scrubbed(records(part, self.truth)))
        if is_current:
            self.cursors[name] = cursor

    def _scrubbed(self, contents: Iterable[Content]) -> Iterator[Content]:
        """A record that was scrubbed is scrubbed again as it is read, and so is found to be held already."""
        if not self.forgotten.redactions:
            yield from contents
            return
        for content in contents:
            scrubbed = self.forgotten.scrubbed(content, self.truth)
            if content.blob and scrubbed is not content:
                self.truth.blob_path(content.blob).unlink(missing_ok=True)
            yield scrubbed

    def _take_lines(self, part: api.LineFile, file: BinaryIO, last: FileCursor | None, cursor: FileCursor) -> bool:
        def read(head: bytes = b"", tail: bytes = b"") -> Iterator[Content]:
            reader = LineReader(file, self.truth, head, tail)
            yield from self._scrubbed(reader)
            cursor.stop_at(reader)

        def read_from_start() -> Iterator[Content]:
            file.seek(0)
            return read()

        if last and (edges := last.resume(file)):
            held = self.layout.current[plain(part.name)]
            # A line that was unfinished is read again, into its own slot.
            first_slot = held.slots if last.open_bytes else held.slots + 1
            self._append(held, read(*edges), first_slot)
            return True
        return self._merge(part, read_from_start)

    def _merge(self, part: api.Part, read: Callable[[], Iterator[Content]]) -> bool:
        """Returns whether the part's current revision is now exactly what was read."""
        held = self.layout.current.get(plain(part.name))
        contents = read()
        if held is None:
            first = next(contents, None)
            if first is None:
                return False
            self._append(self._open_part(part, {"revision": self.layout.current_revision}), chain([first], contents), 1)
            return True
        if self.layout.is_summary:
            raise _NeedsWholeLogError
        is_live = not self.session.snapshot and held.origin == "{root}/{path}".format(**_location(part))
        all_held = cache(
            lambda: HeldRecords(self.log, [old for old in self.layout.parts.values() if old.name == held.name])
        )
        is_file = isinstance(part, api.File)
        lines_before = self.layout.lines
        # A live source that a longer copy has overtaken has not been cut short.
        is_overtaken = bool(held.fields.get("copy"))
        is_older = not (is_file or is_live) and bool(self._stale_fields)
        if (is_overtaken or is_older or (is_file and not is_live)) and all_held().covers(contents):
            if not (_exists(held.origin) or self.session.snapshot) and self._is_same(held, read()):
                self.writer.move(held, **_location(part), copy=None)
            return False
        if held.form == FORMS[type(part)] and not is_older:
            is_extended = self._extend_file(held, read()) if is_file else self._extend_rows(held, list(read()))
            if is_extended and self.layout.lines > lines_before and (is_file or is_live):
                self._note_origin(held, part, is_live=is_live)
            if is_extended:
                return True
        stale_fields = {} if is_live else self._stale_fields
        revision = self._open_part(part, {"revision": self.next_revision, **stale_fields})
        write_revision(self.writer, revision, read(), all_held())
        return not stale_fields

    def _is_same(self, held: Part, contents: Iterator[Content]) -> bool:
        held_contents = (self.log.content(place) for _, place in held.places())
        return all(old == new for old, new in zip_longest(held_contents, contents))

    def _note_origin(self, held: Part, part: api.Part, *, is_live: bool) -> None:
        """After an append: the file has moved, or a copy of it has run ahead of it, or it has caught up again."""
        place = _location(part)
        if not is_live and _exists(held.origin):
            place = {"root": held.fields["root"], "path": held.fields["path"]}
        copy = plain(part.path) if place != _location(part) else None
        if (place | {"copy": copy}) != {name: held.fields.get(name) for name in ("root", "path", "copy")}:
            self.writer.move(held, **place, copy=copy)

    def _open_part(self, part: api.Part, fields: Fields) -> Part:
        split = {"split": part.split} if isinstance(part, api.Document) else {}
        return self.writer.open_part(
            {"name": plain(part.name), "form": FORMS[type(part)], **split, **_location(part), **fields}
        )

    def _append(self, held: Part, contents: Iterable[Content], first_slot: int) -> None:
        for slot, content in enumerate(contents, first_slot):
            self.writer.record(held, slot, content)

    def _extend_file(self, held: Part, contents: Iterator[Content]) -> bool:
        """Appends what follows the held records, if the file still starts with them."""
        for slot, place in held.places():
            old = self.log.content(place)
            new = next(contents, None)
            if new is not None and self._cannot_compare(old):
                continue
            if old is None or new is None:
                return False
            if new != old:
                if slot < held.slots or not completes(new, old, self.truth):
                    return False
                self._append(held, chain([new], contents), slot)
                return True
        self._append(held, contents, held.slots + 1)
        return True

    def _cannot_compare(self, held: Content | None) -> bool:
        """Such a record is taken to be unchanged. After a repair, its source is compared whole again."""
        return held.hides_secret if held else self.layout.needs_repair

    def _extend_rows(self, held: Part, contents: list[Content]) -> bool:
        """Appends new and finished rows, if no held row has lost text or, in a document, its place."""
        unmatched = {content.key: content for content in contents}
        finished = []
        unknown_rows = 0
        for slot, place in held.places():
            old = self.log.content(place)
            if self._cannot_compare(old):
                unknown_rows += 1
                continue
            new = old and unmatched.pop(old.key, None)
            if old is None or new is None or (held.form == "document" and contents[slot - 1 : slot] != [new]):
                return False
            if new != old:
                if not completes(new, old, self.truth):
                    return False
                finished.append((slot, new))
        for slot, content in finished:
            self.writer.record(held, slot, content)
        self._append(held, list(unmatched.values())[unknown_rows:], held.slots + 1)
        return True

    @cached_property
    def _stale_fields(self) -> Fields:
        """If the source's own times make this copy older than the current one: the revision that it belongs before."""
        names = {plain(part.name) for part in self.session.parts}
        latest = self._latest_time(
            chain.from_iterable(self._scrubbed(records(part, self.truth)) for part in self.session.parts)
        )
        stale_fields: Fields = {}
        for parts in reversed(self.earlier_revisions):
            places = (place for part in parts if part.name in names for _, place in part.places())
            if latest == NEVER or self._latest_time(filter(None, map(self.log.content, places))) <= latest:
                break
            stale_fields = {"before": max(part.revision for part in parts)}
        return stale_fields

    def _latest_time(self, contents: Iterable[Content]) -> datetime:
        times = (self.provider.time_of(api.as_dict(api.loads(content.inline))) for content in contents)
        return max(filter(None, times), default=NEVER)


def _location(part: api.Part) -> dict[str, str]:
    path = plain(part.path.relative_to(part.root))
    return {"root": plain(part.root), "path": path.removesuffix(".zst") if isinstance(part, api.File) else path}


def _exists(origin: str) -> bool:
    return Path(origin).exists() or Path(f"{origin}.zst").exists()
