"""Parses an Antigravity conversation: puts its steps in order, and pairs calls with results, which have no ids."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from conversations.provider import (
    Event,
    Facts,
    Item,
    Parser,
    Record,
    Title,
    Unknown,
    Usage,
    as_dict,
    as_int,
    as_str,
    dicts,
    moment,
)
from ingest.providers.antigravity import steps

Json = dict[str, Any]

SHORT = "transcript"
FULL = "full-transcript"
CONTEXT = "context"
INJECTED = ("EPHEMERAL_MESSAGE", "CONVERSATION_HISTORY", "KNOWLEDGE_ARTIFACTS", "KNOWLEDGE_GENERATION")
OBJECTIVE = re.compile(r"^# USER Objective:\n[# ]*(.+)", re.MULTILINE)
FIRST_CHECKPOINT = "{{ CHECKPOINT 0 }}"
OWN_FOLDER = "/.gemini/antigravity"


@dataclass
class Step:
    record: Record  # where it first appeared, which keeps its events' numbers
    data: Json  # its fullest version
    is_full: bool
    attempt: int = 0  # how many times the numbering had gone back before it
    abandoned: bool = False

    @property
    def index(self) -> int:
        return as_int(self.data.get("step_index"))

    @property
    def type(self) -> str:
        return as_str(self.data.get("type"))


class AntigravityParser(Parser):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.context: Json = {}
        self.steps: dict[str, Step] = {}
        self.model = ""
        self.open_calls: dict[int, str] = {}  # their ids, by the index of the step that should answer each

    def feed(self, record: Record) -> list[Item]:
        if record.part == CONTEXT:
            self.context = as_dict(record.data)
            return []
        is_full = record.part == FULL
        identity = str([record.data.get(name) for name in ("step_index", "type", "created_at")])
        step = self.steps.setdefault(identity, Step(record, record.data, is_full))
        if is_full or not step.is_full:
            step.data = record.data
            step.is_full = is_full
        return []

    def finish(self) -> Iterator[Item]:
        ordered = _in_order(list(self.steps.values()))
        items = [item for step in ordered for item in self._placed_items(step)]
        project = as_str(self.context.get("project")) or _likely_project(ordered, items)
        yield Facts(project=project, parent=as_str(self.context.get("parent")))
        yield from items

    def _placed_items(self, step: Step) -> Iterator[Item]:
        for item in self._items(step):
            if isinstance(item, Event | Unknown):
                item.record = step.record
            if isinstance(item, Event):
                item.at = moment(step.data.get("created_at"))
                item.abandoned = step.abandoned
            yield item

    def _items(self, step: Step) -> Iterator[Item]:
        if step.type == "USER_INPUT":
            yield self._prompt(step)
        elif step.type == "PLANNER_RESPONSE":
            yield from self._reply(step)
        elif self._is_result(step):
            yield steps.result(step.data, self._answered_call(step))
        else:
            self._postpone_results(step)
            yield from _aside(step)

    def _prompt(self, step: Step) -> Event:
        content = as_str(step.data.get("content"))
        self.model = steps.chosen_model(content) or self.model
        if self.context.get("parent"):
            return Event("system", steps.typed_text(content), label="task")
        if step.data.get("source") != "USER_EXPLICIT":
            return Event("system", steps.typed_text(content), label="injected")
        return Event("user", steps.typed_text(content))

    def _reply(self, step: Step) -> Iterator[Item]:
        self.model = as_str(step.data.get("model")) or self.model
        yield Event("thinking", as_str(step.data.get("thinking")), model=self.model)
        yield Event("assistant", as_str(step.data.get("content")), model=self.model)
        reply_id = f"{self.session_id}/{step.attempt}/{step.index}"
        self.open_calls = {}
        for position, request in enumerate(dicts(step.data.get("tool_calls")), 1):
            call_id = f"{reply_id}/{position}"
            self.open_calls[step.index + position] = call_id
            yield steps.call(request, call_id, is_encoded=not step.is_full)
        yield Usage(
            reply_id,
            moment(step.data.get("created_at")),
            self.model,
            input=as_int(step.data.get("input_tokens")),
            output=as_int(step.data.get("output_tokens")),
            cache_read=as_int(step.data.get("cache_read_tokens")),
            cache_write=as_int(step.data.get("cache_creation_tokens")),
        )

    def _is_result(self, step: Step) -> bool:
        """Each tool has a type of step of its own, so a result is known by where it stands."""
        if step.type == "ERROR_MESSAGE":
            return step.index in self.open_calls
        return step.data.get("source") == "MODEL" and bool(self.open_calls)

    def _answered_call(self, step: Step) -> str:
        """Some results are never written, so counting those that were would pair the later ones wrongly."""
        return self.open_calls.pop(step.index if step.index in self.open_calls else min(self.open_calls))

    def _postpone_results(self, step: Step) -> None:
        """A step that comes between a call and its result takes the index that the result would have had."""
        self.open_calls = {
            index + 1 if index >= step.index else index: call_id for index, call_id in self.open_calls.items()
        }


def _in_order(written: list[Step]) -> list[Step]:
    """Steps are written as they end. A prompt that takes an earlier prompt's index is a rewind to that prompt."""
    attempt = 0
    prompts: list[int] = []
    standing: list[Step] = []
    for step in written:
        if step.type == "USER_INPUT":
            if prompts and step.index <= prompts[-1]:
                attempt += 1
                # Starting over from the first prompt cannot be told from two conversations in one file.
                is_rewind = step.index > prompts[0]
                for earlier in standing:
                    earlier.abandoned = is_rewind and earlier.index >= step.index
                standing = [earlier for earlier in standing if earlier.index < step.index]
            prompts.append(step.index)
        step.attempt = attempt
        standing.append(step)
    return sorted(written, key=lambda step: (step.attempt, step.index))


def _aside(step: Step) -> Iterator[Item]:
    """Reads a step that is neither a prompt, a reply nor a result."""
    text = steps.notice_text(step.data)
    if step.type == "CHECKPOINT" and text.startswith(FIRST_CHECKPOINT):
        # It follows the first reply however short that is, and serves to name the conversation.
        yield Event("system", text, label="injected")
        if objective := OBJECTIVE.search(text):
            yield Title(objective[1])
    elif step.type == "CHECKPOINT":
        yield Event("summary", text, label="compaction")
    elif step.type == "SYSTEM_MESSAGE":
        yield Event("system", text, label="notification")
    elif step.type == "ERROR_MESSAGE":
        yield Event("system", text, label="error")
    elif step.type in INJECTED:
        yield Event("system", text, label="injected")
    elif step.data.get("source") in ("USER_EXPLICIT", "USER_IMPLICIT"):
        yield Event("system", text, label="context")  # what the person did in the editor or the terminal
    elif step.data.get("source") == "MODEL" and steps.TIMES.match(as_str(step.data.get("content"))):
        yield steps.result(step.data, f"unpaired/{step.index}")  # Its call was cut from the short transcript.
    else:
        yield Unknown(step.type or "(no type)")


def _likely_project(ordered: list[Step], items: list[Item]) -> str:
    """No step states the project. Without a workspace, commands run in a scratch folder of Antigravity's own."""
    workspaces = [steps.workspace_in(step.data) for step in ordered]
    directories = [item.directory for item in items if isinstance(item, Event)]
    return next((path for path in workspaces + directories if path.startswith("/") and OWN_FOLDER not in path), "")
