"""Reads an agent's to-do list from its tool calls, in the form that `provider.call_text` gives them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import QuerySet

from conversations.models import OPENS_TURN, Call, Event, Thread
from conversations.models.markers import WHOLE_LIST_TOOLS

PASSED_BY_AFTER = 5  # prompts
TEXT_FIELDS = ("content", "step", "title", "subject", "task", "description")
STATES = {"completed": "done", "done": "done", "cancelled": "dropped", "canceled": "dropped", "deleted": "dropped"}
FIELD = re.compile(r"^(\w+): (.*)$", re.MULTILINE)
CHECKBOX = re.compile(r"^(?:todos: )?[ \t]*(?:[-*] )?\[([ xX-])\] (.+)$", re.MULTILINE)


@dataclass
class Todo:
    text: str
    state: str  # open, done or dropped
    event: Event  # where it was first listed


def calls_of(thread: Thread) -> QuerySet[Event]:
    return Event.objects.filter(thread=thread, marker=Event.Marker.TODO, standing="").order_by("pk")


def is_passed_by(call: Event) -> bool:
    """Tells whether the conversation went on long after a call. Agents often do the work and never tick it off."""
    later = Event.objects.filter(OPENS_TURN, thread=call.thread_id, pk__gt=call.pk)
    return later[:PASSED_BY_AFTER].count() == PASSED_BY_AFTER


def replayed(calls: Iterable[Event]) -> list[Todo]:
    """Returns the list as one thread's calls, which are in order, left it."""
    listed: dict[str, Todo] = {}  # by text
    tasks: dict[str, Todo] = {}  # by id, which Claude Code counts from 1
    for call in calls:
        if call.tool.lower() in WHOLE_LIST_TOOLS:
            first_listed = {text: todo.event for text, todo in listed.items()}
            listed = {text: Todo(text, state, first_listed.get(text, call)) for text, state in _items(call.text)}
            continue
        fields = dict(reversed(FIELD.findall(call.text)))  # The first of each name wins.
        if call.tool.lower() == "taskcreate":
            if _starts_a_list(call):
                tasks = {}
            tasks[str(len(tasks) + 1)] = Todo(_text(fields), "open", call)
        elif "status" in fields and (task := tasks.get(fields.get("taskId", ""))):
            task.state = STATES.get(fields["status"], "open")
    return [todo for todo in [*listed.values(), *tasks.values()] if todo.text]


def _starts_a_list(call: Event) -> bool:
    """Claude Code drops a finished list, and counts the tasks of the next from 1 again."""
    result = Call.objects.filter(event=call).values_list("result__text", flat=True).first()
    return bool(result and result.startswith("Task #1 created"))


def _items(text: str) -> list[tuple[str, str]]:
    """Returns the text and the state of each item in a whole list."""
    items: list[dict[str, str]] = [{}]
    for name, value in FIELD.findall(text):
        if name in items[-1]:
            items.append({})
        items[-1][name] = value.strip()
    found = [(_text(item), STATES.get(item["status"].lower(), "open")) for item in items if "status" in item]
    return found or [(item, "done" if mark in "xX" else "open") for mark, item in CHECKBOX.findall(text)]


def _text(fields: dict[str, str]) -> str:
    texts = (fields[name] for name in TEXT_FIELDS if fields.get(name))
    return next(texts, "").strip()
