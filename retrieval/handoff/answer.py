"""What another agent needs to carry a thread on. Every word of it is taken from the thread or its notes."""

from conversations import access
from conversations.masking import masked, masked_line
from conversations.models import OPENS_TURN, Event, Thread
from retrieval import threads
from retrieval.notes import annotations
from retrieval.reading.files import files_of
from retrieval.text_budget import Section, as_quotation, fitted
from retrieval.work import todos

DEFAULT_CHARACTERS = 6000
RECENT_PROMPTS = 4
RECENT_REPLIES, MIN_STATE = 10, 200  # A last reply that is shorter comes with the last one that is not.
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
    def quoted(heading: str, event: Event | None, weight: int) -> Section:
        if event is None:
            return Section(heading, [])
        lines = [as_quotation(masked(event.text, 0, budget))]
        return Section(f"{heading} (e{event.number})", lines, weight, f"around_event={event.number}")

    prompts = Event.objects.filter(OPENS_TURN, thread=thread, standing="").exclude(label="command").order_by("pk")
    opening = list(prompts[:RECENT_PROMPTS])
    goal = next((prompt for prompt in opening if len(prompt.text) >= MIN_GOAL), next(iter(opening), None))
    recent = [prompt for prompt in prompts.reverse()[:RECENT_PROMPTS] if prompt != goal]
    backwards = thread.events.filter(standing="").order_by("-pk")
    replies, summary = (
        list(backwards.filter(kind="assistant")[:RECENT_REPLIES]),
        backwards.filter(kind="summary").first(),
    )
    reply = next(iter(replies), None)
    telling = next((own for own in replies if len(own.text) >= MIN_STATE), reply)
    state = quoted("Latest state", reply, 4)
    if telling and telling != reply:
        state.lines.append(f"Before that (e{telling.number}):\n{as_quotation(masked(telling.text, 0, budget))}")
    asked = [
        f"- e{prompt.number}{'' if reply and reply.pk > prompt.pk else ' (unanswered)'}: "
        f"{masked_line(prompt.text, 400)}"
        for prompt in recent
    ]
    written = [
        f"From {'the user' if note.by == access.OWNER.name else f'the assistant {masked_line(note.by, 60)!r}'}:\n"
        + as_quotation(
            "\n".join([masked(note.text), *(f"[file {masked_line(own.name, 60)}]" for own in note.attachments)])
        )
        for note in reversed(annotations.of(thread).notes)
    ]
    todo_calls = list(todos.calls_of(thread))
    open_todos = [todo for todo in todos.replayed(todo_calls) if todo.state == "open"]
    is_old = bool(open_todos) and todos.is_passed_by(todo_calls[-1])
    changed = [
        f"- {masked_line(path.removeprefix(f'{thread.project}/'), 160)} (e{tally.event})"
        for path, tally in files_of(thread)
        if tally.changes
    ]
    return [
        quoted("Goal", goal, 3),
        Section("Notes, newest first", written, 3, "summary=notes"),
        state,
        Section(
            "Open to-dos" + " (the list has not been kept up)" * is_old,
            [f"- [ ] {masked_line(t.text, 200)} (e{t.event.number})" for t in open_todos],
            3,
        ),
        Section("Files changed", changed, 2, "summary=files"),
        Section("Latest requests, newest first", asked, 2, "summary=toc"),
        quoted("Summary of the earlier part", summary, 2),
    ]
