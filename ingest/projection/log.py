"""Brings the index up to date with one log: by what was appended if it can, and otherwise from the start."""

from collections.abc import Iterable

from conversations import models
from conversations import provider as api
from conversations.truth.layout import Layout, NotAnAppendError
from conversations.truth.reader import LogReader
from ingest.projection.batch import Batch
from ingest.projection.history import History, worth_parsing
from ingest.projection.parsing import Output, Parsing, Progress
from ingest.projection.threads import Memory, ThreadWriter

UNFINISHED = 0  # as a parser version


class Projection:
    """Also saves `row`, with whatever else the caller has set on it."""

    def __init__(self, provider: api.Provider, log: LogReader, row: models.Log, batch: Batch) -> None:
        self.provider, self.log, self.row, self.batch = provider, log, row, batch

    def run(self, layout: Layout | None = None) -> None:
        """`layout` saves reading the log twice, if the caller has all of it."""
        row = self.row
        is_up_to_date = row.parser_version == self.provider.version
        checkpoint = row.checkpoint if is_up_to_date else None
        self.batch.open = [row]
        if not is_up_to_date or row.size != self.log.committed:
            # A long log is stored in pieces, and a run that dies between two must not look finished.
            row.checkpoint, row.parser_version = None, UNFINISHED
            try:
                if checkpoint is None:
                    raise NotAnAppendError
                self._carry_on(Progress(**checkpoint["parsing"]), Memory(**checkpoint["threads"]))
            except NotAnAppendError:
                self._start_over(layout if layout and not layout.is_summary else self.log.layout())
        self.batch.close_log()

    def _carry_on(self, progress: Progress, memory: Memory) -> None:
        before, layout = Layout.from_summary(self.row.layout), self.log.layout(Layout.from_summary(self.row.layout))
        writer = ThreadWriter(self.batch, self.row, layout, memory, list(self.row.threads.all()))
        parsing = Parsing(self.provider, self.log, layout, list(layout.current.values()), progress)
        self._write(parsing.appended(before), writer)
        self._finish(layout, progress, writer)

    def _start_over(self, layout: Layout) -> None:
        threads = []
        if not self.row._state.adding:
            self.batch.flush()
            self.batch.open, threads = [self.row], list(self.row.threads.all())
            self.batch.remove_rows_of(self.row, threads)
        progress, revisions = Progress(), layout.revisions()
        self.row.revisions = len(revisions)
        *earlier, current = worth_parsing(revisions) or [[]]
        blanks = [models.Thread(pk=thread.pk, uid=thread.uid) for thread in threads]
        writer = ThreadWriter(self.batch, self.row, layout, Memory(), blanks)
        outputs = Parsing(self.provider, self.log, layout, current, progress).everything()
        if earlier:
            history = History()
            past = [Parsing(self.provider, self.log, layout, parts, Progress()).everything() for parts in earlier]
            self._write(history.fold([*past, outputs]), writer)
            writer.memory.is_rewritten, writer.memory.earlier = True, history.earlier_identities()
        else:
            self._write(outputs, writer)
        self._finish(layout, progress, writer)

    def _write(self, outputs: Iterable[Output], writer: ThreadWriter) -> None:
        for output in outputs:
            writer.write(output)
            if self.batch.is_full():
                self.batch.flush()

    def _finish(self, layout: Layout, progress: Progress, writer: ThreadWriter) -> None:
        writer.finish()
        row = self.row
        row.size, row.parser_version, row.layout = layout.size, self.provider.version, layout.summary()
        row.damaged, row.unknown = layout.damaged, progress.unknown
        row.unindexed, row.first_unindexed = progress.unindexed, progress.first_unindexed
        if self.provider.parser.resumable:
            row.checkpoint = {"parsing": vars(progress), "threads": vars(writer.memory)}
