from dataclasses import dataclass

from conversations.lib.answers import Answer
from conversations.lib.operations import operation
from conversations.lib.options import option
from retrieval import threads
from retrieval.handoff.answer import DEFAULT_CHARACTERS, packet
from retrieval.threads import ThreadFacts


@dataclass(frozen=True)
class HandoffRequest:
    thread_id: str = threads.id_option()
    max_chars: int = option(DEFAULT_CHARACTERS, int, "hard limit on the text", minimum=1, maximum=1_000_000)
    output: str = option("text", str, "the answer's form", choices=("text", "json"))


@dataclass(frozen=True)
class Handoff(Answer):
    thread: ThreadFacts
    text: str

    def as_text(self) -> str:
        return self.text


@operation(tool="thread_handoff", route="GET /handoff/{path:thread_id}", can_reveal=True)
def handoff(request: HandoffRequest) -> Handoff:
    """What it takes to carry a past conversation on: its goal, state, next step, constraints, commits and tests."""
    with threads.opened(request.thread_id) as thread:
        return Handoff(threads.facts(thread), packet(thread, request.max_chars))
