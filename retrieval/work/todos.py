"""Reads an agent's to-do list from its tool calls, in the form that `provider.call_text` gives them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import QuerySet

from conversations.models import OPENS_TURN, Event, Thread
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
    """Whether the conversation went on long after this. Agents often do the work and never tick their list."""
    later = Event.objects.filter(OPENS_TURN, thread=call.thread_id, pk__gt=call.pk)
    return later[:PASSED_BY_AFTER].count() == PASSED_BY_AFTER


def replayed(calls: Iterable[Event]) -> list[Todo]:
    """`calls` are one thread's, in order."""
    listed: dict[str, Todo] = {}
    tasks: dict[str, Todo] = {}  # which Claude Code numbers from 1
    for call in calls:
        if call.tool.lower() in WHOLE_LIST_TOOLS:
            listed = {
                text: Todo(text, state, listed[text].event if text in listed else call)
                for text, state in _items(call.text)
            }
            continue
        fields = dict(reversed(FIELD.findall(call.text)))
        if call.tool.lower() == "taskcreate":
            tasks[str(len(tasks) + 1)] = Todo(_text(fields), "open", call)
        elif task := tasks.get(fields.get("taskId", "")):
            task.state = STATES.get(fields["status"], "open") if "status" in fields else task.state
    return [todo for todo in (*listed.values(), *tasks.values()) if todo.text]


def _items(text: str) -> list[tuple[str, str]]:
    items: list[dict[str, str]] = [{}]
    for name, value in FIELD.findall(text):
        if name in items[-1]:
            items.append({})
        items[-1][name] = value.strip()
    found = [(_text(item), STATES.get(item["status"].lower(), "open")) for item in items if "status" in item]
    return found or [(item, "done" if mark in "xX" else "open") for mark, item in CHECKBOX.findall(text)]


def _text(fields: dict[str, str]) -> str:
    return next(filter(None, map(fields.get, TEXT_FIELDS)), "").strip()
