"""One worker's share of a pass: it captures sessions and projects their logs."""

from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from conversations import provider as api
from conversations.lib import home
from conversations.models import Log, Problem, Stamp
from conversations.truth.layout import Layout
from conversations.truth.reader import LogReader
from conversations.truth.store import source_of
from conversations.truth.writer import set_tail_aside
from ingest import problems
from ingest.capture.cursors import FileCursor
from ingest.capture.session import DamagedLogError, SavedProgress, capture, log_of
from ingest.discovery import FoundBundle
from ingest.projection.batch import Batch
from ingest.projection.log import UNFINISHED, Projection
from ingest.sources import unread
from ingest.sources.policy import Policy


class Ingester:
    """`claims` is a folder in which workers mark the logs that they have taken. One that works alone needs none."""

    def __init__(
        self,
        providers: dict[str, api.Provider],
        batch: Batch,
        stamps: dict[int, int],
        policy: Policy,
        claims: Path | None = None,
    ) -> None:
        self.batch = batch
        self.stamps = stamps
        self.claims = claims
        self.providers = providers
        self.truth = home.truth()
        self.policy = policy
        self.problems: list[Problem] = []
        self.claimed: set[str] = set()
        self.indexed_logs = set(Log.objects.values_list("name", flat=True))

    def take(self, found: FoundBundle) -> bool:
        """Captures and projects a bundle. Returns False if another worker has one of its threads, and it must wait."""
        problems_before_bundle = len(self.problems)
        # Counted first, so that a row which arrives meanwhile cannot seem to have been passed over.
        table_sizes = unread.table_sizes(found.path)
        has_sessions = False
        has_news = False
        for session in problems.guarded(found.sessions, found.provider.name, found.path, self.problems):
            has_sessions = True
            key = api.fingerprint(f"{found.key}/{session.id}")
            stamp = api.fingerprint(session.stamp or "") ^ self.policy.stamp
            if session.stamp is not None and self.stamps.get(key) == stamp:
                continue
            has_news = True
            if not self.policy.admits(found.provider, session, self.providers):
                continue
            name = log_of(session.source or found.provider.name, session, self.truth)
            problems_before_session = len(self.problems)
            if not self._claim(name):
                return False
            self._take_session(found, session, self._row(name))
            if session.stamp is not None and len(self.problems) == problems_before_session:
                self.batch.add(Stamp, (key, stamp))
            self.batch.flush_if_due()
        if not has_news and len(self.problems) == problems_before_bundle:
            self._report_unread(found, table_sizes, has_sessions)
        # A bundle with a problem gets no stamp, so the next pass looks again.
        if len(self.problems) == problems_before_bundle:
            self.batch.add(Stamp, (found.key, found.stamp ^ self.policy.stamp))
            for table, size in (unread.table_sizes(found.path) if table_sizes else {}).items():
                self.batch.add(Stamp, (_table_key(found, table), size))
        return True

    def _report_unread(self, found: FoundBundle, table_sizes: dict[str, int], has_sessions: bool) -> None:
        """Looks for conversation in a bundle that has changed and has given nothing."""
        for table, size in table_sizes.items():
            if size > self.stamps.get(_table_key(found, table), 0) and unread.ends_in_prose(found.path, table, size):
                self.problems.append(problems.unread(found.provider.name, found.path, f"has new rows in {table}"))
        if not (table_sizes or has_sessions) and unread.holds_conversation(found.path):
            self.problems.append(problems.unread(found.provider.name, found.path, "holds messages"))

    def catch_up(self, name: str, *, tidy: bool) -> None:
        """Projects a log that is ahead of the index."""
        row = self._row(name)
        if log := self._open(row):
            with log:
                is_short = self._is_short(log, row)
                if tidy and not is_short:
                    set_tail_aside(log.path, log.committed, self.truth.set_aside)
                if log.committed > row.size:
                    row.cursors = {}  # They date from before the capture that the index has not seen.
                # What the index has of a short log stays as it is, until the repair.
                if not is_short or row._state.adding or row.parser_version == UNFINISHED:
                    self._project(log, row, None)
        self.batch.flush_if_due()

    def _claim(self, name: str) -> bool:
        if self.claims and name not in self.claimed:
            try:
                (self.claims / name.rpartition("/")[2]).touch(exist_ok=False)
            except FileExistsError:
                return False
            self.claimed.add(name)
        return True

    def _row(self, name: str) -> Log:
        if name not in self.indexed_logs:
            return Log(pk=api.fingerprint(name), name=name, source=source_of(name))
        if self.batch.holds_log(name):
            self.batch.flush()
        return Log.objects.get(name=name)

    def _open(self, row: Log) -> LogReader | None:
        try:
            return LogReader(self.truth, row.name)
        except OSError as error:
            self.problems.append(problems.unreadable("", self.truth.folder / row.name, error))
            return None

    def _is_short(self, log: LogReader, row: Log) -> bool:
        # A repair leaves the row unfinished, and may have made the log smaller.
        has_shrunk = log.committed < row.size and row.parser_version != UNFINISHED
        if has_shrunk or log.is_short():
            self.problems.append(problems.shrunken(row.name))
            return True
        return False

    def _take_session(self, found: FoundBundle, session: api.Session, row: Log) -> None:
        def report(path: Path, error: Exception) -> None:
            self.problems.append(problems.unreadable(found.provider.name, path, error))

        log = self._open(row)
        if log is None:
            return
        provider = self.providers.get(row.source, found.provider)
        saved = SavedProgress(row.layout, {name: FileCursor(**cursor) for name, cursor in row.cursors.items()})
        modified = datetime.fromtimestamp(found.modified, UTC)
        with log:
            if self._is_short(log, row):
                return
            try:
                layout, cursors = capture(provider, session, log, saved, modified, self.policy.forgotten, report)
            except DamagedLogError:
                self.problems.append(problems.too_damaged(row.name))
                return
        row.cursors = {name: asdict(cursor) for name, cursor in cursors.items()}
        with LogReader(self.truth, row.name) as log:
            self._project(log, row, layout)

    def _project(self, log: LogReader, row: Log, layout: Layout | None) -> None:
        has_text = log.committed or self.truth.rescued_path(row.name).exists()
        if has_text and row.source in self.providers and not self.policy.forgotten.conceals(log.name):
            Projection(self.providers, log, row, self.batch).run(layout)
            self.indexed_logs.add(row.name)


def _table_key(found: FoundBundle, table: str) -> int:
    """The key of the `Stamp` that holds a table's number of rows."""
    return api.fingerprint(f"{found.key}\0{table}")
