"""Parses a Mistral Vibe transcript, with the project, the model and the token totals from the file beside it."""

import re
from collections.abc import Iterator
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
    content_text,
    dicts,
    moment,
    tool_call,
)

Json = dict[str, Any]

TRANSCRIPT = "transcript"
META = "meta"
CARRIED = "carried-totals"
FAILURE = re.compile(r"<(tool_error|user_cancellation)>(?P<text>.*)</\1>", re.DOTALL)
NOTICE = re.compile(r"<(user_cancellation|vibe_stop_event|vibe_warning)>(?P<text>.*)</\1>", re.DOTALL)
REFUSAL = re.compile(r"Tool '[^']+' is permanently disabled|Tool execution not permitted|User rejected the tool call")
BAD_EXIT = re.compile(r"\nreturncode: -?[1-9]\d*\s*\Z")
COMPACTION = re.compile(r"^<compaction_summary>\n(?P<summary>.*)</compaction_summary>", re.DOTALL | re.MULTILINE)
SHELL_ESCAPE = re.compile(
    r"Manual `!` command result from the user\.[^\n]*\n\n"
    r"Command: `(?P<command>.*?)`\n\n"
    r"Working directory: `[^\n]*`\s*(?P<output>.*)",
    re.DOTALL,
)


class VibeParser(Parser):
    """The meta file is rewritten after every reply and bears on every message, so the parser is not resumable."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.meta: Json = {}
        self.carried: Json = {}
        self.messages: list[Record] = []

    def feed(self, record: Record) -> list[Item]:
        if record.part == META:
            self.meta = record.data
        elif record.part == CARRIED:
            self.carried = as_dict(record.data)
        else:
            self.messages.append(record)
        return []

    def finish(self) -> Iterator[Item]:
        model = _model(as_dict(self.meta.get("config")))
        yield Facts(
            project=as_str(as_dict(self.meta.get("environment")).get("working_directory")),
            branch=as_str(self.meta.get("git_branch")),
            commit=as_str(self.meta.get("git_commit")),
            model=model,
            at=moment(self.meta.get("start_time")),
        )
        yield Facts(at=moment(self.meta.get("end_time")))
        # An automatic title is the start of the first message, from which the archive can make a better one.
        if self.meta.get("title_source") == "manual":
            yield Title(as_str(self.meta.get("title")))
        for record in self.messages:
            message_id = as_str(record.data.get("message_id") or record.data.get("tool_call_id"))
            for position, item in enumerate(self._message(record.data)):
                item.record = record
                if isinstance(item, Event) and message_id:
                    item.id = f"{message_id}/{position}"
                yield item
        yield self._usage(model)

    def _message(self, message: Json) -> Iterator[Event | Unknown]:
        text = content_text(message.get("content"))
        role = as_str(message.get("role"))
        if role == "tool":
            yield _result(message, text)
        elif notice := NOTICE.fullmatch(text):
            yield Event("system", notice["text"], label="notice")
        elif role == "assistant":
            yield from _reply(message, text)
        elif role == "system":
            yield Event("system", text, label="instructions")
        elif role != "user":
            yield Unknown(role or "(no role)")
        elif message.get("injected"):
            yield from _injected(text)
        elif self.parent:
            yield Event("system", text, label="task")
        else:
            images = ["[image]" for _ in dicts(message.get("images"))]
            yield Event("user", "\n".join([text, *images]))

    def _usage(self, model: str) -> Usage:
        totals = as_dict(self.meta.get("stats"))
        input_tokens = as_int(totals.get("session_prompt_tokens"))
        output_tokens = as_int(totals.get("session_completion_tokens"))
        carried_input = as_int(self.carried.get("session_prompt_tokens"))
        carried_output = as_int(self.carried.get("session_completion_tokens"))
        # Totals below those carried over show that Vibe was restarted, and counted from zero.
        if input_tokens >= carried_input and output_tokens >= carried_output:
            input_tokens -= carried_input
            output_tokens -= carried_output
        at = moment(self.meta.get("start_time"))
        return Usage(self.session_id, at, model, input=input_tokens, output=output_tokens)


def _model(config: Json) -> str:
    alias = as_str(config.get("active_model"))
    names = (as_str(model.get("name")) for model in dicts(config.get("models")) if model.get("alias") == alias)
    return next(names, alias)


def _reply(message: Json, text: str) -> Iterator[Event]:
    yield Event("thinking", content_text(message.get("reasoning_content")))
    yield Event("assistant", text)
    for call in dicts(message.get("tool_calls")):
        function = as_dict(call.get("function"))
        yield tool_call(as_str(function.get("name")), function.get("arguments"), as_str(call.get("id")))


def _result(message: Json, text: str) -> Event:
    call_id = as_str(message.get("tool_call_id"))
    if failure := FAILURE.match(text):
        return Event("tool_result", failure["text"] + text[failure.end() :], call_id=call_id, failed=True)
    is_bad_exit = message.get("name") == "bash" and BAD_EXIT.search(text)
    return Event("tool_result", text, call_id=call_id, failed=bool(is_bad_exit or REFUSAL.match(text)))


def _injected(text: str) -> Iterator[Event]:
    if escape := SHELL_ESCAPE.match(text):
        yield Event("user", f"!{escape['command']}", label="command")
        yield Event("system", escape["output"], label="command output")
    elif compaction := COMPACTION.search(text):
        # The rest quotes prompts that the session before this one holds.
        yield Event("summary", compaction["summary"].strip(), label="compaction")
    else:
        yield Event("system", text, label="injected")
