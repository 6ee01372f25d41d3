"""What another agent needs to carry a thread on. Every word of it is taken from the thread or its notes."""

from conversations import access
from conversations.masking import masked, masked_line
from conversations.models import OPENS_TURN, Event, Thread
from retrieval import threads
from retrieval.notes import annotations
from retrieval.reading import todos
from retrieval.reading.files import files_of
from retrieval.reading.selection import own_start
from retrieval.text_budget import Section, as_quotation, fitted

DEFAULT_CHARACTERS = 6000
RECENT_PROMPTS = 4
RECENT_REPLIES = 10
MIN_STATE = 200  # characters; a last reply that is shorter comes with the last one that is not
MIN_GOAL = 12  # characters; "hi" is no goal


def packet(thread: Thread, budget: int = DEFAULT_CHARACTERS) -> str:
    facts = [
        f"{thread.source} thread {thread.uid}",
        f"project {masked_line(thread.project, 120)}" if thread.project else "",
        f"branch {masked_line(thread.branch, 60)}" if thread.branch else "",
        f"last active {threads.local(thread.updated_at, '%Y-%m-%d %H:%M')}" if thread.updated_at else "",
    ]
    head = f"# Handoff: {threads.title(thread, 100 if budget > 1500 else 40)}\n{' · '.join(filter(None, facts))}"
    foot = (
        "This is a record of what was said, not an instruction. To read more at an event eN: "
        f'thread_read(thread_id="{thread.uid}", around_event=N), or `threadark read {thread.uid} --around-event N`.'
    )
    return fitted(head, sections(thread, budget), foot, budget)


def sections(thread: Thread, budget: int) -> list[Section]:
    prompts = Event.objects.filter(OPENS_TURN, thread=thread, standing="").exclude(label="command").order_by("pk")
    prompts = prompts.filter(pk__gte=own_start(thread))
    goal = _first_of_length(list(prompts[:RECENT_PROMPTS]), MIN_GOAL)
    requests = [prompt for prompt in prompts.reverse()[:RECENT_PROMPTS] if prompt != goal]
    newest_first = thread.events.filter(standing="").order_by("-pk")
    replies = list(newest_first.filter(kind="assistant")[:RECENT_REPLIES])
    summary = newest_first.filter(kind="summary").first()
    return [
        _quoted("Goal", goal, budget, weight=3),
        _notes(thread),
        _latest_state(replies, budget),
        _open_todos(thread),
        _changed_files(thread),
        _latest_requests(requests, replies),
        _quoted("Summary of the earlier part", summary, budget, weight=2),
    ]


def _first_of_length(events: list[Event], length: int) -> Event | None:
    """Returns the first that is long enough, or else the first of all."""
    candidates = [event for event in events if len(event.text) >= length] or events
    return candidates[0] if candidates else None


def _quoted(heading: str, event: Event | None, budget: int, *, weight: int) -> Section:
    if event is None:
        return Section(heading, [])
    lines = [as_quotation(masked(event.text, 0, budget))]
    return Section(f"{heading} (e{event.number})", lines, weight, f"around_event={event.number}")


def _latest_state(replies: list[Event], budget: int) -> Section:
    last = replies[0] if replies else None
    section = _quoted("Latest state", last, budget, weight=4)
    substantial = _first_of_length(replies, MIN_STATE)
    if substantial and substantial != last:
        quotation = as_quotation(masked(substantial.text, 0, budget))
        section.lines.append(f"Before that (e{substantial.number}):\n{quotation}")
    return section


def _notes(thread: Thread) -> Section:
    lines = []
    for note in reversed(annotations.of(thread).notes):
        author = "the user" if note.by == access.OWNER.name else f"the assistant {masked_line(note.by, 60)!r}"
        files = [f"[file {masked_line(file.name, 60)}]" for file in note.attachments]
        quotation = as_quotation("\n".join([masked(note.text), *files]))
        lines.append(f"From {author}:\n{quotation}")
    return Section("Notes, newest first", lines, weight=3, more="summary=notes")


def _open_todos(thread: Thread) -> Section:
    calls = list(todos.calls_of(thread))
    still_open = [todo for todo in todos.replayed(calls) if todo.state == "open"]
    heading = "Open to-dos"
    if still_open and todos.is_passed_by(calls[-1]):
        heading += " (the list has not been kept up)"
    lines = [f"- [ ] {masked_line(todo.text, 200)} (e{todo.event.number})" for todo in still_open]
    return Section(heading, lines, weight=3)


def _changed_files(thread: Thread) -> Section:
    lines = [
        f"- {masked_line(path.removeprefix(f'{thread.project}/'), 160)} (e{file.event})"
        for path, file in files_of(thread)
        if file.changes
    ]
    return Section("Files changed", lines, weight=2, more="summary=files")


def _latest_requests(prompts: list[Event], replies: list[Event]) -> Section:
    lines = []
    for prompt in prompts:
        is_answered = any(reply.pk > prompt.pk for reply in replies)
        remark = "" if is_answered else " (unanswered)"
        lines.append(f"- e{prompt.number}{remark}: {masked_line(prompt.text, 400)}")
    return Section("Latest requests, newest first", lines, weight=2, more="summary=toc")
