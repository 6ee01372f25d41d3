"""The answer to a read, as text within its budget or as JSON."""

import json
from collections.abc import Iterable
from typing import Any

from conversations.lib.command import counted
from conversations.masking import masked, masked_line
from conversations.models import OPENS_TURN, Event, Thread
from retrieval import threads
from retrieval.notes import annotations
from retrieval.notes import answer as margin
from retrieval.reading.files import files_of
from retrieval.reading.request import ReadRequest
from retrieval.reading.selection import EventSelection, Turns, select


def as_arguments(arguments: dict[str, Any]) -> str:
    """One spelling for the command line and for MCP, whose text is the same."""
    return " ".join(f"{name}={str(value).lower()}" for name, value in arguments.items())


def read(request: ReadRequest) -> str:
    with threads.opened(request.thread_id) as thread:
        if request.output == "json":
            return json.dumps(document(thread, request), ensure_ascii=False)
        render = {"": _transcript, "notes": _notes}.get(request.summary, _summary)
        text = render(thread, select(thread, request))
        # One short of the budget, for the line end that a terminal is sent.
        return text[: request.budget - 1]


def document(thread: Thread, request: ReadRequest) -> dict[str, Any]:
    selection = select(thread, request)
    answer: dict[str, Any] = {"thread": threads.as_json(thread), "events": [], "next": selection.following()}
    if request.summary == "notes":
        return answer | {"notes": margin.notes_json(thread), "next": None}
    if request.summary == "files":
        files = [
            {"path": masked(path), "operations": dict(tally.operations), "event": tally.event}
            for path, tally in files_of(thread)
        ]
        return answer | {"files": files, "next": None}
    for event in selection.events.filter(OPENS_TURN) if request.summary else selection.events:
        text = masked_line(event.text, 120) if request.summary else masked(event.text)
        answer["events"].append(event_json(event, text if answer["events"] else text[request.from_char :]))
    return answer


def event_json(event: Event, text: str) -> dict[str, Any]:
    return {
        "event": event.number,
        "kind": event.kind,
        "at": threads.iso(event.at),
        "text": text,
        "tool": masked(event.tool) or None,
        "label": masked(event.label) or None,
        "standing": event.standing or None,
    }


def speaker(event: Event) -> str:
    words = [event.kind, event.tool, event.label, "failed" if event.failed else ""]
    return masked_line(" ".join(filter(None, words)), 80) + (f" ({event.standing})" if event.standing else "")


def _heading(thread: Thread, turns: Turns, budget: int) -> str:
    if budget < 1000:
        return f"# {thread.uid}\n"
    started, updated = (threads.local(time, "%Y-%m-%d %H:%M") for time in (thread.started_at, thread.updated_at))
    facts = [
        *(thread.uid, thread.source, masked_line(thread.project, 100), masked_line(thread.branch, 60)),
        *(f"{started} to {updated}" if started else "", counted(len(turns), "turn")),
        f"sub-agent of {parent}" if (parent := threads.parent_id(thread)) else "",
        counted(thread.log.revisions, "revision") if thread.log.revisions > 1 else "",
        threads.marks(thread),
        f"{counted(len(written), 'note')} (summary=notes)" if (written := annotations.of(thread).notes) else "",
    ]
    return f"# {threads.title(thread)}\n{' · '.join(filter(None, facts))}\n"


def _more(arguments: dict[str, Any] | None, budget: int) -> str:
    if arguments is None:
        return ""
    if budget < 1000:
        arguments = {name: value for name, value in arguments.items() if name != "thread_id"}
    return f"\n[More: read again with {as_arguments(arguments)}]"


def _transcript(thread: Thread, selection: EventSelection) -> str:
    request, budget = selection.request, selection.request.budget
    text = _heading(thread, selection.turns, budget)
    longest_footer = _more(selection.arguments(after_event=10**13, from_char=10**9, offset=10**6), budget)
    room = budget - 1 - len(longest_footer)
    events = selection.events
    after, skip, last_turn, last_day = request.after_event, request.from_char, None, ""
    if selection.target and not after and not skip:
        events = events.filter(pk__gte=_first_that_fits(selection, selection.target, room // 3))
    is_first = True
    for event in events.iterator(chunk_size=50):
        turn, day = selection.turns.containing(event.pk), threads.local(event.at)
        if request.view == "ends" and last_turn is not None and turn > last_turn + 1:
            gap = f"\n[{counted(turn - last_turn - 1, 'turn')} left out: read with offset={last_turn + 1}]\n"
        else:
            gap = ""
        time = threads.local(event.at, "%H:%M" if day == last_day else "%Y-%m-%d %H:%M")
        mark = "← match" if event == selection.target else ""
        head = f"{gap}\n[{' '.join(filter(None, [f'e{event.number}', speaker(event), time, mark]))}]\n"
        body, space = masked(event.text)[skip:], room - len(text) - len(head) - 1
        if len(body) > space:
            if is_first or space > budget // 4:
                taken = max(space, 1)
                text, skip = f"{text}{head}{body[:taken]}\n", skip + taken
                if is_first and not after and selection.target:
                    after = _number_before(thread, event)
            resume = selection.arguments(after_event=after, from_char=skip, offset=turn if request.offset else 0)
            return text + _more(resume, budget)
        text += f"{head}{body}\n"
        after, skip, last_turn, last_day, is_first = event.number, 0, turn, day, False
    if is_first:
        text += "\nNo events here. " + ("" if request.view == "full" else "The mode `full` shows every kind.")
    return (text + _more(selection.following(), budget)).rstrip()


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
    text = _heading(thread, selection.turns, request.budget) + "\n"
    rest = (margin.notes_text(thread) or "This thread has no notes.")[request.from_char :]
    if len(text + rest) < request.budget:
        return text + rest
    room = max(1, request.budget - 1 - len(text + _more(selection.arguments(from_char=10**9), request.budget)))
    return text + rest[:room] + _more(selection.arguments(from_char=request.from_char + room), request.budget)


def _summary(thread: Thread, selection: EventSelection) -> str:
    request, turns = selection.request, selection.turns
    text = _heading(thread, turns, request.budget) + "\n"
    lines: Iterable[str]
    if request.summary == "files":
        files = files_of(thread)
        first = max(0, request.offset + len(files) * (request.offset < 0))
        lines = [f"{masked_line(path, 200)}: {tally} (e{tally.event})" for path, tally in files[first:]]
        text += "" if files else "No tool named a file in this thread."
    else:
        first, stop = turns.window(request)
        prompts = Event.objects.filter(pk__in=turns.prompts[first:stop]).order_by("pk")
        lines = (
            f"{turn}. e{event.number} {threads.local(event.at, '%Y-%m-%d %H:%M')} {masked_line(event.text, 100)}"
            for turn, event in enumerate(prompts, first)
        )
    room = request.budget - 1 - len(_more(selection.arguments(offset=10**7), request.budget))
    for position, line in enumerate(lines, first):
        if len(text) + len(line) >= room and position > first:
            return text + _more(selection.arguments(offset=position), request.budget)
        text += f"{line[: room - len(text) - 1]}\n"
    return (text + _more(selection.following() if request.summary == "toc" else None, request.budget)).rstrip()
