"""What each harness sends to a hook, and how it wants the answer."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from conversations import recalled
from conversations.lib.errors import UsageError

MAX_INPUT_CHARACTERS = 2_000_000
MAX_NAME_CHARACTERS = 4096  # of a session's id or a directory
GEMINI_FAILURE = re.compile(r"(?:<untrusted_context>\s)?Output: (.*)\nExit Code: [1-9]", re.DOTALL)
COPILOT_FAILURE = re.compile(r"(.*)<[^<>\n]{0,80} exit code [1-9]\d{0,2}>", re.DOTALL)


class Moment(StrEnum):
    START = "start"
    COMPACTION = "compaction"
    PROMPT = "prompt"
    COMMAND = "command"


@dataclass(frozen=True)
class HookCall:
    event_name: str  # the harness's own, which its answer must repeat
    moment: Moment
    session_id: str
    directory: str
    text: str  # the prompt, or the output of a command that may have failed

    @property
    def is_lookup(self) -> bool:
        return self.moment in (Moment.PROMPT, Moment.COMMAND)


@dataclass(frozen=True)
class Harness:
    name: str  # also the source of its threads
    moments: Mapping[str, Moment]  # by the name of the event
    shell_tool: str

    def parse(self, sent: str) -> HookCall:
        fields = _decoded(sent)
        event_name = _name(fields, "hook_event_name")
        moment = self.moments.get(event_name)
        if moment is None:
            raise UsageError(f"Only these events are answered: {', '.join(self.moments)}.")
        if moment == Moment.START and fields.get("source") == "compact":
            moment = Moment.COMPACTION
        text = ""
        if moment == Moment.PROMPT:
            text, _ = recalled.split(_text(fields.get("prompt")))  # Gemini CLI puts the brief in the first one.
        elif moment == Moment.COMMAND and fields.get("tool_name") == self.shell_tool:
            text = self.error_in(fields)
        return HookCall(event_name, moment, _name(fields, "session_id"), _name(fields, "cwd"), text)

    def error_in(self, fields: dict[str, Any]) -> str:
        return "" if fields.get("is_interrupt") else _text(fields.get("error"))

    def answer(self, call: HookCall, context: str) -> str:
        return json.dumps({"hookSpecificOutput": {"hookEventName": call.event_name, "additionalContext": context}})


class Codex(Harness):
    def error_in(self, fields: dict[str, Any]) -> str:
        """Codex does not say whether the command failed."""
        return _text(fields.get("tool_response"))


class GeminiCli(Harness):
    def error_in(self, fields: dict[str, Any]) -> str:
        return _output_if_failed(fields.get("tool_response"), "llmContent", GEMINI_FAILURE)


class Copilot(Harness):
    def error_in(self, fields: dict[str, Any]) -> str:
        return _output_if_failed(fields.get("tool_result"), "text_result_for_llm", COPILOT_FAILURE)

    def answer(self, call: HookCall, context: str) -> str:
        return json.dumps({"additionalContext": context})


_KNOWN = [
    Harness(
        "claude-code",
        {"SessionStart": Moment.START, "UserPromptSubmit": Moment.PROMPT, "PostToolUseFailure": Moment.COMMAND},
        shell_tool="Bash",
    ),
    Codex(
        "codex",
        {"SessionStart": Moment.START, "UserPromptSubmit": Moment.PROMPT, "PostToolUse": Moment.COMMAND},
        shell_tool="Bash",
    ),
    GeminiCli(
        "gemini-cli",
        {"SessionStart": Moment.START, "BeforeAgent": Moment.PROMPT, "AfterTool": Moment.COMMAND},
        shell_tool="run_shell_command",
    ),
    Copilot(
        "copilot",
        {"SessionStart": Moment.START, "UserPromptSubmit": Moment.PROMPT, "PostToolUse": Moment.COMMAND},
        shell_tool="Bash",
    ),
]
HARNESSES = {harness.name: harness for harness in _KNOWN}


def _decoded(sent: str) -> dict[str, Any]:
    if len(sent) > MAX_INPUT_CHARACTERS:
        raise UsageError(f"The input has over {MAX_INPUT_CHARACTERS:,} characters.")
    try:
        fields = json.loads(sent)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The input is not JSON: {error}.") from error
    if not isinstance(fields, dict):
        raise UsageError("The input is not a JSON object.")
    return fields


def _output_if_failed(result: object, key: str, failure: re.Pattern[str]) -> str:
    failed = failure.match(_text(result.get(key))) if isinstance(result, dict) else None
    return failed[1] if failed else ""


def _name(fields: dict[str, Any], key: str) -> str:
    name = _text(fields.get(key))
    if not name or len(name) > MAX_NAME_CHARACTERS or "\0" in name:
        raise UsageError(f"The input has no usable {key}.")
    return name


def _text(value: object) -> str:
    """JSON can hold half of a surrogate pair, which SQLite would refuse."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""
