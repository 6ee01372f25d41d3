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


def project(provider: api.Provider, log: LogReader, row: models.Log, batch: Batch) -> None:
    """Saves `row`, with whatever else the caller has set on it."""
    _Projection(provider, log, row, batch).run()


class _Projection:
    def __init__(self, provider: api.Provider, log: LogReader, row: models.Log, batch: Batch) -> None:
        self.provider, self.log, self.row, self.batch = provider, log, row, batch

    def run(self) -> None:
        is_new, checkpoint = self.row.pk is None, self.row.checkpoint
        if self.row.parser_version != self.provider.version:
            checkpoint = None
        elif self.row.size == self.log.committed:
            self.row.save()
            return
        # A long log is committed in pieces, and a run that dies between two must not look finished.
        self.row.checkpoint, self.row.parser_version = None, 0
        self.row.save()
        try:
            if checkpoint is None:
                raise NotAnAppendError
            self._carry_on(Progress(**checkpoint["parsing"]), Memory(**checkpoint["threads"]))
        except NotAnAppendError:
            self._start_over([] if is_new else list(self.row.threads.all()), is_new)

    def _carry_on(self, progress: Progress, memory: Memory) -> None:
        before, layout = Layout.from_summary(self.row.layout), self.log.layout(Layout.from_summary(self.row.layout))
        self.batch.flush()
        writer = ThreadWriter(self.batch, self.row, layout, memory, list(self.row.threads.all()))
        parsing = Parsing(self.provider, self.log, layout, list(layout.current.values()), progress)
        self._write(parsing.appended(before), writer)
        self._finish(layout, progress, writer)

    def _start_over(self, threads: list[models.Thread], is_new: bool) -> None:
        if not is_new:
            self.batch.remove_rows_of(self.row.pk, threads)
        layout, progress = self.log.layout(), Progress()
        revisions = layout.revisions()
        self.row.revisions = len(revisions)
        *earlier, current = worth_parsing(revisions) or [[]]
        # Blank, but under their old keys.
        writer = ThreadWriter(
            self.batch, self.row, layout, Memory(), [models.Thread(pk=t.pk, uid=t.uid) for t in threads]
        )
        outputs = Parsing(self.provider, self.log, layout, current, progress).everything()
        if earlier:
            history = History()
            past = [Parsing(self.provider, self.log, layout, parts, Progress()).everything() for parts in earlier]
            self._write(history.fold([*past, outputs]), writer)
            writer.memory.is_rewritten, writer.memory.earlier = True, history.earlier_identities()
        else:
            self._write(outputs, writer)
        if gone := {thread.pk for thread in threads} - {thread.pk for thread in writer.threads.values()}:
            models.Thread.objects.filter(pk__in=gone).delete()
        self._finish(layout, progress, writer)

    def _write(self, outputs: Iterable[Output], writer: ThreadWriter) -> None:
        for output in outputs:
            writer.write(output)
            if self.batch.is_full():
                writer.save()
                self.batch.commit_if_due()

    def _finish(self, layout: Layout, progress: Progress, writer: ThreadWriter) -> None:
        writer.save()
        row = self.row
        row.size, row.parser_version, row.layout = layout.size, self.provider.version, layout.summary()
        row.damaged, row.unknown = layout.damaged, progress.unknown
        row.unindexed, row.first_unindexed = progress.unindexed, progress.first_unindexed
        if self.provider.parser.resumable:
            row.checkpoint = {"parsing": vars(progress), "threads": vars(writer.memory)}
        row.save()
