"""Brings the index up to date with one log: by what was appended if it can, and otherwise from the start."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

from conversations import index, models
from conversations import provider as api
from conversations.index.rescue import holdings
from conversations.index.rescue.saving import rescue
from conversations.truth import lengths
from conversations.truth.layout import Layout, NotAnAppendError
from conversations.truth.reader import LogReader
from ingest.projection.batch import Batch
from ingest.projection.checkpoint import Checkpoint
from ingest.projection.outputs import WholeLog, importers_for, is_imported
from ingest.projection.parsing import NumberedEvent, Parsed, ParserState, RevisionParser
from ingest.projection.threads import ThreadWriter, WriterState

UNFINISHED = 0  # the parser version of a log whose projection has not ended
RUN_OUTPUTS = 1000
RUN_CHARACTERS = 1 << 19


class Projection:
    """One log's projection. It also saves `row`, with whatever else the caller has set on it."""

    def __init__(self, providers: Mapping[str, api.Provider], log: LogReader, row: models.Log, batch: Batch) -> None:
        self.provider = providers[row.source]
        self.log = log
        self.row = row
        self.batch = batch
        self.providers = providers
        self.importers = importers_for(row.source, providers)

    def run(self, layout: Layout | None = None) -> None:
        """`layout` saves reading the log twice, if the caller has all of it."""
        row = self.row
        is_up_to_date = row.parser_version == self.provider.version
        checkpoint = row.checkpoint if is_up_to_date else None
        self.batch.open = [row]
        if not is_up_to_date or row.size != self.log.committed:
            # A long log is stored in pieces, and a run that dies between two must not look finished.
            row.checkpoint = None
            row.parser_version = UNFINISHED
            try:
                if checkpoint is None:
                    raise NotAnAppendError
                self._carry_on(Checkpoint.from_json(checkpoint))
            except NotAnAppendError:
                self._start_over(layout if layout and not layout.is_summary else self.log.layout())
        self.batch.close_log()

    def _carry_on(self, checkpoint: Checkpoint) -> None:
        before = Layout.from_summary(self.row.layout)
        layout = self.log.layout(Layout.from_summary(self.row.layout))
        imported = (part for name, part in layout.current.items() if self._is_imported(name))
        if any(part.place(part.slots).line > before.lines for part in imported):
            raise NotAnAppendError
        writer = ThreadWriter(self.batch, self.row, layout, checkpoint.writer, list(self.row.threads.all()))
        parser = RevisionParser(self.provider, self.log, layout, list(layout.current.values()), checkpoint.parser)
        self._write(parser.appended(before), writer)
        self._finish(layout, checkpoint.parser, writer)

    def _start_over(self, layout: Layout) -> None:
        if self.row._state.adding:
            self._write_whole(layout, [])
            return
        truth = self.log.truth
        self.batch.flush()
        if layout.needs_repair or self.log.is_short() or not all(map(truth.holds_blob, layout.blobs)):
            rescue(truth, self.row.name, index.path())
        self.batch.open = [self.row]
        threads = list(self.row.threads.all())
        with self.batch.replacing(self.row, threads):
            self._write_whole(layout, threads)
            self.batch.close_log()

    def _write_whole(self, layout: Layout, threads: list[models.Thread]) -> None:
        rescued = holdings.load(self.log.truth, self.row.name)
        layout.header = layout.header or rescued.header
        layout.modified = layout.modified or rescued.modified
        self.row.revisions = max(1, len(layout.revisions()))
        # The threads keep their keys, and nothing else.
        blanks = [models.Thread(pk=thread.pk, uid=thread.uid) for thread in threads]
        writer = ThreadWriter(self.batch, self.row, layout, WriterState(), blanks)
        whole = WholeLog(self.providers, self.log, layout)
        self._write(whole.outputs(rescued.events), writer)
        if whole.history:
            writer.state.is_rewritten = True
            writer.state.earlier = whole.history.earlier_identities()
        self._finish(layout, whole.state, writer)
        if rescued.events or layout.unplaced:
            self.row.checkpoint = None  # An append may bring the very events that were salvaged.

    def _is_imported(self, part_name: str) -> bool:
        return is_imported(part_name, self.importers)

    def _write(self, outputs: Iterable[Parsed], writer: ThreadWriter) -> None:
        for output in _parsed_ahead(outputs):
            writer.write(output)
            if self.batch.is_full():
                self.batch.flush()

    def _finish(self, layout: Layout, state: ParserState, writer: ThreadWriter) -> None:
        writer.finish()
        for thread in writer.threads.values():
            thread.resume = self._resume_command(thread, layout)
            thread.machines = layout.machine_labels
        row = self.row
        lengths.note(self.log.truth, row.name, lengths.Length(layout.lines, layout.size))
        row.size = layout.size
        row.parser_version = self.provider.version
        row.layout = layout.summary()
        row.is_degraded = state.is_degraded
        row.unparsed = state.sample_offsets
        row.modified = datetime.fromisoformat(layout.modified[-1]) if layout.modified else datetime.now(UTC)
        row.damaged = layout.damaged
        row.unknown = state.unknown
        row.unindexed = state.unindexed
        row.first_unindexed = state.first_unindexed
        can_resume = self.provider.parser.resumable and not state.is_provisional
        if can_resume and not all(map(self._is_imported, layout.current)):
            row.checkpoint = Checkpoint(state, writer.state).as_json()

    def _resume_command(self, thread: models.Thread, layout: Layout) -> str:
        parts = sorted(layout.current.values(), key=lambda part: part.form == "file")
        session_id = thread.parent_session_id or thread.session_id
        if not parts or session_id.startswith("-"):  # It would be read as a flag.
            return ""
        resumable = api.Resumable(session_id, thread.project, parts[0].origin, list(layout.current))
        try:
            return self.provider.resume(resumable) or ""
        except Exception:  # A provider's fault here is not worth the thread.
            return ""


def _parsed_ahead(outputs: Iterable[Parsed]) -> Iterator[Parsed]:
    """Parses a run of records before any is written. Taking turns for each would thrash the processor's caches."""
    run = []
    characters = 0
    for output in outputs:
        run.append(output)
        if isinstance(output, NumberedEvent):
            characters += len(output.event.text)
        if len(run) == RUN_OUTPUTS or characters > RUN_CHARACTERS:
            yield from run
            run = []
            characters = 0
    yield from run
