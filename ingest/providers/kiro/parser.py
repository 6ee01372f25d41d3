"""Parses a Kiro CLI transcript, with the project, the model and the turns from the details file beside it."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from conversations.provider import (
    Event,
    Facts,
    Item,
    Kind,
    Parser,
    Record,
    Title,
    Touch,
    Unknown,
    Usage,
    as_dict,
    as_int,
    as_list,
    as_str,
    call_text,
    dicts,
    moment,
    tool_call,
)

Json = dict[str, Any]

DETAILS = "details"
NOTICES = {
    "Clear": "The conversation was cleared.",
    "CancelledPrompt": "The prompt was cancelled.",
    "ResetTo": "The conversation was reset to an earlier point.",
}
SUCCESSFUL_EXIT = re.compile(r"(exit (status|code): )?0")
# Kiro writes these in the model's place.
INTERRUPTIONS = ("Response was interrupted by the user", "Tool uses were interrupted, waiting for the next user prompt")


class KiroParser(Parser):
    """The details file is rewritten after every turn and bears on every message, so the parser is not resumable."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.details: Json = {}
        self.entries: list[Record] = []

    def feed(self, record: Record) -> list[Item]:
        if record.part == DETAILS:
            self.details = record.data
        else:
            self.entries.append(record)
        return []

    def finish(self) -> Iterator[Item]:
        state = as_dict(self.details.get("session_state"))
        model_info = as_dict(as_dict(state.get("rts_model_state")).get("model_info"))
        model = as_str(model_info.get("model_id"))
        turns = dicts(as_dict(state.get("conversation_metadata")).get("user_turn_metadatas"))
        parent = _parent(self.details)
        yield Facts(project=as_str(self.details.get("cwd")), model=model, parent=parent)
        yield Facts(at=moment(self.details.get("created_at")))
        yield from self._messages(turns, is_agent=bool(parent))
        yield from (_usage(turn, model) for turn in turns if _last_message_id(turn))
        yield from self._chosen_title()

    def _messages(self, turns: list[Json], is_agent: bool) -> Iterator[Item]:
        # Only a prompt has a time. A turn's last reply takes the turn's end, and the others take their prompt's time.
        turn_ends = {_last_message_id(turn): moment(turn.get("end_timestamp")) for turn in turns}
        at: datetime | None = None
        for record in self.entries:
            data = as_dict(record.data.get("data"))
            message_id = as_str(data.get("message_id"))
            at = moment(as_dict(data.get("meta")).get("timestamp")) or turn_ends.get(message_id) or at
            for position, item in enumerate(_entry(as_str(record.data.get("kind")), data)):
                item.record = record
                if isinstance(item, Event):
                    item.at = at
                    item.id = f"{message_id}/{position}" if message_id else None
                    if is_agent and item.kind == "user":
                        item.kind = "system"
                        item.label = "task"
                yield item

    def _chosen_title(self) -> Iterator[Title]:
        """Kiro's own title is the start of the first prompt, from which the archive can make a better one."""
        title = as_str(self.details.get("title"))
        first_entry = as_dict(self.entries[0].data.get("data")) if self.entries else {}
        first_prompt = " ".join(as_str(block.get("data")) for block in dicts(first_entry.get("content")))
        if not first_prompt.strip().startswith(title.rstrip(".…")):
            yield Title(title)


def _parent(details: Json) -> str:
    """Ordinary sessions give "subagent" as their reason too, and a rewind names a parent too. A sub-agent does both."""
    if details.get("session_created_reason", "subagent") != "subagent":
        return ""
    return as_str(details.get("parent_session_id"))


def _last_message_id(turn: Json) -> str:
    message_ids = as_list(turn.get("message_ids"))
    return as_str(message_ids[-1]) if message_ids else ""


def _usage(turn: Json, model: str) -> Usage:
    return Usage(
        _last_message_id(turn),
        moment(turn.get("end_timestamp")),
        model,
        input=as_int(turn.get("input_token_count")),
        output=as_int(turn.get("output_token_count")),
    )


def _entry(kind: str, data: Json) -> Iterator[Event | Unknown]:
    if kind in ("Prompt", "ToolResults"):
        yield from (_block(block, "user", as_dict(data.get("results"))) for block in dicts(data.get("content")))
    elif kind == "AssistantMessage":
        yield from (_block(block, "assistant", {}) for block in dicts(data.get("content")))
    elif kind == "Compaction":
        # Its snapshot repeats messages that the file already has.
        yield Event("summary", as_str(data.get("summary")), label="compaction")
    elif kind in NOTICES:
        yield Event("system", NOTICES[kind], label="notice")
    else:
        yield Unknown(kind or "(no kind)")


def _block(block: Json, speaker: Kind, outcomes: Json) -> Event | Unknown:
    data = block.get("data")
    match block.get("kind"):
        case "text" if speaker == "assistant" and data in INTERRUPTIONS:
            return Event("system", as_str(data), label="notice")
        case "text":
            return Event(speaker, as_str(data))
        case "image":
            return Event(speaker, "[image]")
        case "thinking":
            return Event("thinking", as_str(data) or as_str(as_dict(data).get("text")))
        case "toolUse":
            return _call(as_dict(data))
        case "toolResult":
            return _result(as_dict(data), outcomes)
        case kind:
            return Unknown(f"block {kind}")


def _call(use: Json) -> Event:
    name = as_str(use.get("name"))
    arguments = as_dict(use.get("input"))
    event = tool_call(name, use.get("input"), as_str(use.get("toolUseId")))
    if name in ("read", "fs_read"):
        event.touches = [*event.touches, *_read_paths(dicts(arguments.get("operations")))]
    elif name in ("write", "fs_write") and arguments.get("command", "create") != "create":
        event.touches = [Touch(touch.path, "edit") for touch in event.touches]
    elif event.command and (directory := as_str(arguments.get("working_dir"))):
        located = tool_call(name, {"command": event.command, "cwd": directory})
        event.directory = directory
        event.touches = located.touches
    return event


def _read_paths(operations: list[Json]) -> Iterator[Touch]:
    for operation in operations:
        is_search = operation.get("mode") in ("Directory", "Search")
        paths = as_list(operation.get("image_paths")) or [operation.get("path")]
        yield from (Touch(as_str(path), "search" if is_search else "read") for path in paths if as_str(path))


def _result(result: Json, outcomes: Json) -> Event:
    call_id = as_str(result.get("toolUseId"))
    blocks = dicts(result.get("content"))
    outcome = as_dict(outcomes.get(call_id)).get("result")
    failed = (
        result.get("status") == "error"
        or outcome == "Cancelled"
        or any(_is_bad_exit(as_dict(block.get("data"))) for block in blocks)
    )
    return Event("tool_result", "\n".join(map(_output_text, blocks)), call_id=call_id, failed=failed)


def _is_bad_exit(output: Json) -> bool:
    """A command that ran has the status "success", whatever it exited with."""
    return "exit_status" in output and not SUCCESSFUL_EXIT.fullmatch(str(output["exit_status"]))


def _output_text(block: Json) -> str:
    if block.get("kind") == "image":
        return "[image]"
    output = as_dict(block.get("data"))
    if "exit_status" not in output:
        return call_text(block.get("data"))
    lines = [as_str(output.get("stdout")).rstrip(), as_str(output.get("stderr")).rstrip()]
    if _is_bad_exit(output) or not any(lines):
        lines.append(str(output["exit_status"]))
    return "\n".join(filter(None, lines))
