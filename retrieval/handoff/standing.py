"""Where a thread stands: how its last turn ended, and what it says comes next."""

import re
from dataclasses import dataclass

from django.db.models import Q

from conversations.masking import masked, masked_line
from conversations.models import Call, Event, Outcome, Thread
from retrieval.handoff import requests
from retrieval.handoff.requests import Request
from retrieval.handoff.runs import Run
from retrieval.reading import todos

LAST_STEPS = 8
CLOSING_PARAGRAPHS = 4
REPLY_END = 2500  # characters, in which a next step is looked for
ASKS_TO_TRY = r"(?:^\W*|(?<=[.!] ))(?:now |then |please |just )?(?:retry|re-?run|try|run|restart|reload)(?= )"
LOOKS_AHEAD = re.compile(
    r"(?im)\?\W*$|^\W*(?:next|remaining)\b"
    rf"|{ASKS_TO_TRY}"
    r"|\bnext(?:[:,.]| (?:\w+ )?(?:steps?|move|thing|up|is|would|I|we)\b)"
    r"|\b(?:follow-up|later|future|remaining) (?:phases|steps|work|items|tasks)\b|\bfollow-ups\W*:"
    r"|\bif you(?: want|['’]d like| like)\b[^.\n]{0,120}\b(?:I|we|me)\b|\bI(?: can| could|['’]ll)\b[^\n]{0,200}\bif you"
    r"|\b(?:want me to|let me know|say the word|as a follow-up|left to do"
    r"|still (?:needs?|open|to do)|what remains|uncommitted|(?:not|n['’]t) (?:yet |been )?(?:committed|pushed)"
    r"|you(?:['’]ll)? (?:need to|can now))"
)
CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
QUOTED_LINE = re.compile(r"(?m)^>.*")
ANNOUNCES = re.compile(r"(?i):$|\b(?:let me|I['’]ll|I will|I['’]m going to)\b")
RECAP_NEXT = re.compile(r"(?i)\bnext\b.*?(?= \(disable recaps|$)")
IS_A_STEP = Q(kind__in=("assistant", "tool")) | Q(kind="system", label__in=("interruption", "error"))


@dataclass(frozen=True)
class Ending:
    """The end of a thread's last turn."""

    goal: Request | None
    request: Request | None  # the last
    steps: list[Event]  # the last replies, calls and interruptions since that request, in order

    @property
    def reply(self) -> Event | None:
        return next((step for step in reversed(self.steps) if step.kind == "assistant"), None)

    @property
    def is_finished(self) -> bool:
        """A reply that ends in a colon announces a call that never came."""
        return (
            bool(self.steps) and self.steps[-1].kind == "assistant" and not self.steps[-1].text.rstrip().endswith(":")
        )

    def as_line(self) -> str:
        if not self.steps:
            return f"e{self.request.event.number}: The last request is unanswered." if self.request else ""
        last = self.steps[-1]
        if self.is_finished:
            return f"e{last.number}: The agent finished its turn."
        if last.label == "interruption":
            return f"e{last.number}: The user interrupted the agent in mid-turn."
        if last.label == "error":
            return f"e{last.number}: An error stopped the agent in mid-turn: {masked_line(last.text, 120)}"
        return f"e{last.number}: The record stops in mid-turn, before a closing reply."


def ending_of(thread: Thread, asked: list[Request]) -> Ending:
    request = asked[-1] if asked else None
    steps = thread.events.filter(IS_A_STEP, standing="", pk__gt=request.event.pk if request else 0)
    return Ending(requests.goal_among(asked), request, list(steps.order_by("-pk")[:LAST_STEPS])[::-1])


def step_as_line(step: Event, width: int) -> str:
    call = Call.objects.filter(pk=step.pk).first()
    if call is None:
        speaker = "the agent said" if step.kind == "assistant" else step.label
        return f"{speaker}: {masked_line(step.text, 2 * width)}"
    outcome = "no result recorded" if call.outcome == Outcome.NO_RESULT else call.outcome
    if call.is_shell:
        return f"ran `{Run(call, step.number).as_line(width)}` ({outcome})"
    paths = ", ".join(path.rpartition("/")[2] for path in step.touches.values_list("path", flat=True))
    return f"{masked_line(step.tool, 40)} {masked_line(paths or step.text, width)} ({outcome})"


def next_steps(thread: Thread, ending: Ending) -> list[str]:
    """Returns what the end of a thread leaves open, each with its event. Nothing is guessed."""
    if not ending.steps:
        request = ending.request
        return [f"e{request.event.number}: Answer the request: {request.as_line(200)}"] if request else []
    last = ending.steps[-1]
    if not ending.is_finished:
        return _left_in_mid_turn(ending)
    steps = []
    recap = thread.events.filter(kind="summary", label="recap", standing="", pk__gt=last.pk).order_by("pk").last()
    if recap and (foreseen := RECAP_NEXT.search(masked(recap.text))):
        steps.append(f"e{recap.number}: The recap says: {masked_line(foreseen[0], 300)}")
    if passage := _looking_ahead(last):
        steps.append(f"e{last.number}: The agent said: {masked_line(passage, 600)}")
    return steps


def _left_in_mid_turn(ending: Ending) -> list[str]:
    last = ending.steps[-1]
    steps = []
    if Call.objects.filter(pk=last.pk, outcome=Outcome.NO_RESULT).exists():
        steps.append(f"e{last.number}: Check whether this took effect: {step_as_line(last, 160)}")
    if announced := _announced_and_not_begun(ending):
        steps.append(announced)
    request = ending.request
    if request and (request.event.label in requests.MID_TURN_LABELS or not request.words or request.corrects_course()):
        request = ending.goal
    if request:
        steps.append(f"e{request.event.number}: Finish what is left of the request: {request.as_line(120)}")
    return steps


def _announced_and_not_begun(ending: Ending) -> str:
    """Quotes the end of a last reply such as "Commit and push:", if at most the to-do list was touched after it."""
    reply = ending.reply
    if reply is None or ending.steps[-1].label == "interruption":
        return ""
    calls_since = [step for step in ending.steps if step.pk > reply.pk and step.kind == "tool"]
    last_line = masked(reply.text).strip().rpartition("\n")[2]
    if any(call.marker != Event.Marker.TODO for call in calls_since) or not ANNOUNCES.search(last_line):
        return ""
    return f"e{reply.number}: The agent announced this, and no call for it is recorded: {masked_line(last_line, 240)}"


def _looking_ahead(reply: Event) -> str:
    """Returns a reply's closing paragraphs, from the first that asks, offers or plans something.

    A reply may instead open with what to try, and explain afterwards.
    """
    prose = QUOTED_LINE.sub("[quotation]", CODE_BLOCK.sub("[code]", masked(reply.text)))
    paragraphs = prose[-REPLY_END:].strip().split("\n\n")[-CLOSING_PARAGRAPHS:]
    for place, paragraph in enumerate(paragraphs):
        if found := LOOKS_AHEAD.search(paragraph):
            sentence_ends = requests.SENTENCE_END.finditer(paragraph, 0, found.start())
            start = max((sentence_end.end() for sentence_end in sentence_ends), default=0)
            return "\n".join([paragraph[start:], *paragraphs[place + 1 :]])
    opening, _, _ = prose.strip().partition("\n\n")
    found = re.search(ASKS_TO_TRY, opening[:REPLY_END], re.IGNORECASE)
    return opening[found.start() :] if found else ""


def open_todos(thread: Thread) -> tuple[list[todos.Todo], bool]:
    """Returns the agent's open to-dos, and whether it has long since stopped keeping the list."""
    calls = list(todos.calls_of(thread))
    still_open = [todo for todo in todos.replayed(calls) if todo.state == "open"]
    return still_open, bool(still_open) and todos.is_passed_by(calls[-1])


def where_it_stands(thread: Thread, max_chars: int = 600) -> str:
    """Returns a thread's goal, state and next step, masked, on a line each. The caller holds `index.reading`."""
    asked = requests.requests_of(thread)
    ending = ending_of(thread, asked)
    parts = {}
    if goal := ending.goal:
        parts["Goal"] = f"e{goal.event.number}: {goal.as_line(max_chars)}"
    if ending.is_finished and ending.reply:
        parts["State"] = f"e{ending.reply.number}: {masked_line(ending.reply.text, max_chars)}"
    elif ending.reply:
        parts["State"] = f"{ending.as_line()} At e{ending.reply.number} {step_as_line(ending.reply, max_chars)}"
    elif ending.as_line():
        parts["State"] = ending.as_line()
    still_open, is_passed_by = open_todos(thread)
    listed = [] if is_passed_by else [f"e{todo.event.number}: {masked(todo.text)}" for todo in still_open]
    if steps := next_steps(thread, ending) or listed:
        parts["Next"] = steps[0]
    width = max(1, max_chars // max(1, len(parts)) - 1)
    return "\n".join(masked_line(f"{name}, {text}", width) for name, text in parts.items())[:max_chars]
