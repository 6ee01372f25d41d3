"""Notes what a thread shows about its repository, as its events arrive."""

from conversations import models
from conversations import provider as api
from conversations.models.projects import Clue
from ingest.extract import clues
from ingest.projection.batch import Batch

MAX_AWAITED = 20


class ClueWriter:
    def __init__(self, batch: Batch, awaited: dict[str, list[str]]) -> None:
        self.batch = batch
        self.awaited = awaited  # the kinds of clue that each unanswered call may bring, by its id

    def write_facts(self, facts: api.Facts, thread: models.Thread) -> None:
        if thread.project and facts.project in ("", thread.project):
            for kind, value in clues.in_facts(facts):
                self.batch.add(Clue, (kind, value, thread.project))

    def write_call(self, call: api.Event, thread: models.Thread) -> None:
        if thread.source not in clues.KNOW_THEIR_DIRECTORY or not _is_at_start(call, thread) or not call.call_id:
            return
        if kinds := clues.expected_of(call, thread.project):
            self.awaited[call.call_id] = kinds
            if len(self.awaited) > MAX_AWAITED:
                del self.awaited[next(iter(self.awaited))]

    def write_result(self, result: api.Event, thread: models.Thread) -> None:
        kinds = self.awaited.pop(result.call_id or "", None)
        if kinds and _is_at_start(result, thread):
            for kind in kinds:
                for value in clues.in_output(kind, result.text, thread.project):
                    self.batch.add(Clue, (kind, value, thread.project))


def _is_at_start(event: api.Event, thread: models.Thread) -> bool:
    """Tells whether an event happened in its thread's own directory. A subdirectory may be another repository."""
    # A fork replays what its parent did, which may have been elsewhere.
    if event.inherited or not thread.project:
        return False
    return event.cwd in ("", thread.project) and event.directory in ("", ".", thread.project)
