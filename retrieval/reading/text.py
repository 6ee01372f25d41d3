"""The answer to a read as text, within its budget of characters."""

from collections.abc import Iterable
from typing import Any

from conversations.lib.command import counted
from conversations.masking import masked, masked_line
from conversations.models import Event, Thread
from retrieval import threads
from retrieval.notes import annotations
from retrieval.notes.answer import notes_text
from retrieval.reading.around import Excerpt, Surroundings
from retrieval.reading.files import files_of
from retrieval.reading.request import ReadRequest
from retrieval.reading.selection import CHAT, EventSelection, Turns, own_start, select

DAY_AND_TIME = "%Y-%m-%d %H:%M"
SMALL_BUDGET = 1000  # Below this, the heading and the footer say as little as they can.
UNFOLDING = "\n[To open any eN, read with around_event=N. Add mode=full for every event, with tool output.]"


def read(request: ReadRequest) -> str:
    with threads.opened(request.thread_id) as thread:
        selection = select(thread, request)
        if request.summary == "notes":
            text = _notes(thread, selection)
        elif request.summary:
            text = _summary(thread, selection)
        elif selection.target and request.is_folded and request.budget >= SMALL_BUDGET:
            text = _around(thread, selection, selection.target)
        else:
            text = _transcript(thread, selection)
    # One short of the budget, for the line end that a terminal is sent.
    return text[: request.budget - 1]


def speaker(event: Event) -> str:
    words = [event.kind, event.tool, event.label, "failed" if event.failed else ""]
    name = masked_line(" ".join(filter(None, words)), 80)
    marks = ", ".join(filter(None, ["inherited" if event.inherited else "", event.standing]))
    return f"{name} ({marks})" if marks else name


def _heading(thread: Thread, turns: Turns, budget: int) -> str:
    if budget < SMALL_BUDGET:
        return f"# {thread.uid}\n"
    started = threads.local(thread.started_at, DAY_AND_TIME)
    updated = threads.local(thread.updated_at, DAY_AND_TIME)
    parent = threads.parent_id(thread)
    notes = annotations.of(thread).notes
    task = own_start(thread)
    facts = [
        thread.uid,
        thread.source,
        masked_line(thread.project, 100),
        masked_line(thread.branch, 60),
        threads.machine(thread),
        f"{started} to {updated}" if started else "",
        counted(len(turns), "turn"),
        f"sub-agent of {parent}" if parent else "",
        f"{counted(turns.containing(task), 'turn')} inherited from its parent (mode=full)" if task else "",
        counted(thread.log.revisions, "revision") if thread.log.revisions > 1 else "",
        threads.marks(thread),
        f"{counted(len(notes), 'note')} (summary=notes)" if notes else "",
    ]
    return f"# {threads.title(thread)}\n{' · '.join(filter(None, facts))}\n"


def _footer(arguments: dict[str, Any] | None, budget: int) -> str:
    """Says how to read on, in one spelling for the command line and for MCP, whose text is the same."""
    if arguments is None:
        return ""
    if budget < SMALL_BUDGET:
        arguments = {name: value for name, value in arguments.items() if name != "thread_id"}
    spelled = " ".join(f"{name}={str(value).lower()}" for name, value in arguments.items())
    return f"\n[More: read again with {spelled}]"


def _transcript(thread: Thread, selection: EventSelection) -> str:
    request = selection.request
    budget = request.budget
    longest_footer = _footer(selection.arguments(after_event=10**13, from_char=10**9, offset=10**6), budget)
    room = budget - 1 - len(longest_footer)
    # Where the next read would start.
    after_event = request.after_event
    from_char = request.from_char
    events = selection.events
    if selection.target and not after_event and not from_char:
        events = events.filter(pk__gte=_first_that_fits(selection, selection.target, room // 3))

    text = _heading(thread, selection.turns, budget)
    previous: Event | None = None
    for event in events.iterator(chunk_size=50):
        head = _event_heading(selection, event, previous)
        body = masked(event.text)[from_char:]
        space = room - len(text) - len(head) - 1
        if len(body) > space:
            if previous is None or space > budget // 4:
                taken = max(space, 1)
                text += f"{head}{body[:taken]}\n"
                from_char += taken
                if previous is None and not after_event and selection.target:
                    after_event = _number_before(thread, event)
            offset = selection.turns.containing(event.pk) if request.offset else 0
            arguments = selection.arguments(after_event=after_event, from_char=from_char, offset=offset)
            return text + _footer(arguments, budget)
        text += f"{head}{body}\n"
        after_event = event.number
        from_char = 0
        previous = event
    if previous is None:
        text += "\nNo events here. "
        if request.view != "full":
            text += "The mode `full` shows every kind."
    return (text + _footer(selection.following(), budget)).rstrip()


def _around(thread: Thread, selection: EventSelection, hit: Event) -> str:
    request = selection.request
    text = _heading(thread, selection.turns, request.budget)
    longest_footer = _footer(selection.arguments(around_event=None, query="", after_event=10**13), request.budget)
    room = request.budget - 1 - len(text) - len(UNFOLDING) - len(longest_footer)
    surroundings = Surroundings(hit, selection.turns, room)
    previous: Event | None = None
    last_with_heading: Event | None = None
    for excerpt in surroundings.excerpts(request.query):
        event = excerpt.event
        if previous and (left_out := surroundings.count_between(previous, event)):
            text += f"  [{counted(left_out, 'event')} left out]\n"
        if excerpt.length:
            text += _event_heading(selection, event, last_with_heading) + _excerpt_text(excerpt)
            last_with_heading = event
        else:
            text += f"{excerpt.line}\n"
        previous = event
    text += UNFOLDING
    if previous and thread.events.filter(CHAT, pk__gt=previous.pk).exists():
        text += _footer(selection.arguments(around_event=None, query="", after_event=previous.number), request.budget)
    return text


def _excerpt_text(excerpt: Excerpt) -> str:
    end = excerpt.start + excerpt.length
    text = excerpt.whole_text[excerpt.start : end]
    if excerpt.start:
        text = f"…{text}"
    if end < len(excerpt.whole_text):
        text += f"… [Cut: around_event={excerpt.event.number} from_char={end}]"
    return f"{text}\n"


def _event_heading(selection: EventSelection, event: Event, previous: Event | None) -> str:
    is_same_day = previous and threads.local(previous.at) == threads.local(event.at)
    words = [
        f"e{event.number}",
        speaker(event),
        threads.local(event.at, "%H:%M" if is_same_day else DAY_AND_TIME),
        "← match" if event == selection.target else "",
    ]
    heading = f"\n[{' '.join(filter(None, words))}]\n"
    if previous and selection.request.view == "ends":
        next_turn = selection.turns.containing(previous.pk) + 1
        left_out = selection.turns.containing(event.pk) - next_turn
        if left_out > 0:
            return f"\n[{counted(left_out, 'turn')} left out: read with offset={next_turn}]\n{heading}"
    return heading


def _first_that_fits(selection: EventSelection, target: Event, room: int) -> int:
    """What leads up to the target gives way to the target itself."""
    first = target.pk
    for event in selection.events.filter(pk__lt=target.pk).reverse().iterator(chunk_size=20):
        room -= len(event.text) + 50
        if room < 0:
            break
        first = event.pk
    return first


def _number_before(thread: Thread, event: Event) -> int | None:
    return thread.events.filter(pk=event.pk - 1).values_list("number", flat=True).first()


def _notes(thread: Thread, selection: EventSelection) -> str:
    request = selection.request
    heading = _heading(thread, selection.turns, request.budget) + "\n"
    notes = (notes_text(thread) or "This thread has no notes.")[request.from_char :]
    if len(heading + notes) < request.budget:
        return heading + notes
    longest_footer = _footer(selection.arguments(from_char=10**9), request.budget)
    room = max(1, request.budget - 1 - len(heading) - len(longest_footer))
    return heading + notes[:room] + _footer(selection.arguments(from_char=request.from_char + room), request.budget)


def _summary(thread: Thread, selection: EventSelection) -> str:
    request = selection.request
    turns = selection.turns
    text = _heading(thread, turns, request.budget) + "\n"
    lines: Iterable[str]
    if request.summary == "files":
        files = files_of(thread)
        first = max(0, len(files) + request.offset) if request.offset < 0 else request.offset
        lines = [f"{masked_line(path, 200)}: {file} (e{file.event})" for path, file in files[first:]]
        following = None
        if not files:
            text += "No tool named a file in this thread."
    else:
        first, stop = turns.window(request)
        prompts = Event.objects.filter(pk__in=turns.prompts[first:stop]).order_by("pk")
        lines = (
            f"{turn}. e{prompt.number} {threads.local(prompt.at, DAY_AND_TIME)} {masked_line(prompt.text, 100)}"
            for turn, prompt in enumerate(prompts, first)
        )
        following = selection.following()
    longest_footer = _footer(selection.arguments(offset=10**7), request.budget)
    room = request.budget - 1 - len(longest_footer)
    for position, line in enumerate(lines, first):
        if len(text) + len(line) >= room and position > first:
            return text + _footer(selection.arguments(offset=position), request.budget)
        text += f"{line[: room - len(text) - 1]}\n"
    return (text + _footer(following, request.budget)).rstrip()
