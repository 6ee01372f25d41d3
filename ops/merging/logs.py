"""Brings one of another archive's logs into this one, whole or not at all. The caller holds the capture lock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from conversations import provider as api
from conversations.truth import lines, stored
from conversations.truth.layout import Layout, Part
from conversations.truth.reader import LogReader
from conversations.truth.writer import LogWriter, now, set_tail_aside
from ingest.capture.revisions import HeldRecords, write_revision
from ingest.projection import salvaged
from ops.merging.other_archives import require_sound
from ops.merging.store import MergeStore
from ops.merging.versions import PartHistory, PartPlan, PartVersion, plan


def is_start_of(start: LogReader, whole: LogReader) -> bool:
    """Spares comparing records where one log is a copy or a backup of the other."""
    whole.file.seek(0)
    return start.committed <= whole.committed and all(line == whole.file.read(len(line)) for line in _lines(start))


def copy_log(theirs: LogReader, store: MergeStore) -> None:
    with _draft(store, theirs) as draft:
        _fill(draft, (_imported_line(line, store) for line in _lines(theirs)))
        draft.publish(store.folder / theirs.name)


def _imported_line(line: bytes, store: MergeStore) -> bytes:
    if "type" in (fields := lines.decode_fields(line)):
        return line
    content = lines.decode_content(line)
    scrubbed = store.fetched(store.scrubbed(content))
    return line if scrubbed is content else lines.encode_record(fields["n"], fields["part"], fields["slot"], scrubbed)


def _lines(log: LogReader) -> Iterator[bytes]:
    offset = log.file.seek(0)
    while offset < log.committed and (line := log.file.readline()):
        offset += len(line)
        yield line


def _draft(store: MergeStore, like: LogReader) -> stored.Draft:
    # Among the blobs, because that is where the next writer clears away the drafts of a killed one.
    return stored.Draft(store.folder / "blobs", stored.form_of(like.file))


def _fill(draft: stored.Draft, content: Iterator[bytes]) -> None:
    for line in content:
        draft.write(line)


@dataclass
class LogMerger:
    """Merges a log that both archives have. Lines are only added to this archive's, so its event numbers stay."""

    ours: LogReader
    theirs: LogReader
    store: MergeStore
    provider: api.Provider | None

    def run(self, before_change: Callable[[], None]) -> bool:
        """Returns whether the conversation changed."""
        require_sound(self.ours)
        plans, unplaced = self._compare()
        if unplaced or any(planned.current or planned.earlier for planned in plans):
            before_change()
            self._revise(plans, unplaced)
        elif any(planned.extensions for planned in plans):
            before_change()
            self._extend(self.ours.name, plans)
        else:
            # Both captured the same conversation. Each then names both machines, and so they agree.
            self._extend(self.ours.name, [])
            return False
        return True

    def would_change(self) -> bool:
        """Says what `run` would return, and adds nothing to the log."""
        plans, unplaced = self._compare()
        return bool(unplaced) or any(planned.current or planned.earlier or planned.extensions for planned in plans)

    def _compare(self) -> tuple[list[PartPlan], list[lines.Content]]:
        self.layout = self.ours.layout()
        other = self.theirs.layout()
        self.modified = max([*self.layout.modified, *other.modified], default=now())
        self.versions: dict[int, PartVersion] = {}  # what each of this archive's parts holds, by its id
        self.originals = self._titles_kept_here()
        plans = []
        for name in dict.fromkeys(part.name for part in other.parts.values()):
            ours = self._history(self.ours, self.layout, name)
            self.versions |= {version.part.id: version for version in ours.versions}
            plans.append(plan(ours, self._history(self.theirs, other, name)))
        self.new_machines = [mark for mark in other.machines.values() if self.layout.is_news(mark)]
        return plans, self._unplaced_only_there(other)

    def _titles_kept_here(self) -> dict[bytes, bytes]:
        """A forget that was undone here, or never left the other machine, must not come in as a blanked revision."""
        titles = self.store.their_titles
        parts = self.layout.parts.values() if titles else ()
        held = (content.inline for part in parts for _, place in part.places() if (content := self.ours.content(place)))
        return {blank: record for record in held if (blank := titles.applied(record)) != record}

    def _unplaced_only_there(self, other: Layout) -> list[lines.Content]:
        """Salvaged text that belongs to no part. It crosses byte for byte, so that a scrub still recognises it."""
        held = {content.inline for content in self._unplaced(self.ours, self.layout)}
        lacking = [content for content in self._unplaced(self.theirs, other) if content.inline not in held]
        return [replace(content, key=salvaged.MERGED) for content in lacking]

    def _unplaced(self, log: LogReader, layout: Layout) -> list[lines.Content]:
        return [self.store.scrubbed(content) for place in layout.unplaced if (content := log.content(place))]

    def _history(self, log: LogReader, layout: Layout, name: str) -> PartHistory:
        parts = (part for part in layout.parts.values() if part.name == name)
        versions = [PartVersion(log, part, self.store, self.provider, self.originals) for part in parts]
        current = next((version for version in versions if version.part is layout.current.get(name)), None)
        return PartHistory(versions, current)

    def _revise(self, plans: list[PartPlan], unplaced: list[lines.Content]) -> None:
        """Each revision is an append of its own, so that the next can keep its records. A draft makes them one step."""
        with _draft(self.store, self.ours) as draft:
            _fill(draft, _lines(self.ours))
            draft.flush()
            name = draft.path.relative_to(self.store.folder).as_posix()
            self._extend(name, plans)
            next_revision = self.layout.last_revision + 1
            for version in filter(None, (planned.current for planned in plans)):
                is_new = version.part.name not in self.layout.current
                self._add(name, version, {"revision": self.layout.current_revision if is_new else next_revision})
            together: dict[int, list[PartVersion]] = {}
            for version in (version for planned in plans for version in planned.earlier):
                together.setdefault(version.part.revision, []).append(version)
            for versions in together.values():
                before = self._revision_after(max(versions, key=lambda version: version.rank))
                marks = {"revision": self.layout.last_revision + 1, "before": before}
                for version in versions:
                    self._add(name, version, marks)
            with self._appending(name) as writer:
                for content in unplaced:
                    writer.unplaced_record(content)
            set_tail_aside(self.ours.path, self.ours.committed, self.store.set_aside)
            draft.publish(self.ours.path)

    @contextmanager
    def _appending(self, name: str) -> Iterator[LogWriter]:
        with LogWriter(self.store.folder / name, self.layout, None, self.store.set_aside) as writer:
            writer.commit_fields = {"modified": self.modified}
            yield writer

    def _extend(self, name: str, plans: list[PartPlan]) -> None:
        with self._appending(name) as writer:
            for mark in self.new_machines:
                writer.machine(mark)
            for old, new in (extension for planned in plans for extension in planned.extensions):
                for record, (slot, digest) in new.records.items():
                    free_slot = old.part.slots + 1 if old.part.form == "rows" else slot
                    our_slot, our_digest = old.records.get(record, (free_slot, b""))
                    if digest != our_digest:
                        writer.record(old.part, our_slot, self.store.fetched(new.content(slot)))
                self.versions[old.part.id] = new
                if old.part is self.layout.current.get(old.part.name):
                    _note_overtaken(writer, old.part, old.part, new)

    def _add(self, name: str, version: PartVersion, marks: lines.Fields) -> None:
        fields = version.part.fields
        described = {key: fields[key] for key in ("name", "form", "split", "root", "path") if key in fields}
        replaced = None if "before" in marks else self.layout.current.get(version.part.name)
        with LogReader(self.store, name) as log, self._appending(name) as writer:
            held = HeldRecords(log, [part for part in self.layout.parts.values() if part.name == version.part.name])
            part = writer.open_part(described | marks)
            write_revision(writer, part, map(self.store.fetched, version.contents()), held)
            if replaced:
                _note_overtaken(writer, part, replaced, version)
        self.versions[part.id] = version

    def _revision_after(self, version: PartVersion) -> int:
        for parts in self.layout.revisions():
            if any(part.name == version.part.name and self.versions[part.id].rank > version.rank for part in parts):
                return max(part.revision for part in parts)
        return self.layout.current_revision


def _note_overtaken(writer: LogWriter, part: Part, local: Part, by: PartVersion) -> None:
    """This machine's file still feeds the part, but capture must not take its lagging behind for a rewrite."""
    place = {"root": local.fields["root"], "path": local.fields["path"], "copy": by.part.origin}
    if any(part.fields.get(name) != value for name, value in place.items()):
        writer.move(part, **place)
