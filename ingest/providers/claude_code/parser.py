"""Parses Claude Code's records, in file order: following parent links would drop compacted and parallel turns.

Notes and memories cite an event by its position in its record, so a change here must not reorder a record's events.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from conversations.provider import (
    Anchor,
    Event,
    Facts,
    Item,
    Kind,
    Operation,
    Parser,
    Record,
    Title,
    Touch,
    Unknown,
    Usage,
    as_dict,
    as_str,
    call_text,
    dicts,
    fingerprint,
    moment,
    shell_touches,
)
from ingest.providers.claude_code import prompts, usage
from ingest.providers.claude_code.queued import Queue
from ingest.providers.claude_code.rewinds import Rewinds

Json = dict[str, Any]

TITLES = {"custom-title": ("customTitle", 4), "ai-title": ("aiTitle", 3), "agent-name": ("agentName", 1)}
SUMMARY_RANK = 2
BOOKKEEPING = {
    "progress",
    "file-history-snapshot",
    "file-history-delta",
    "last-prompt",
    "permission-mode",
    "mode",
    "bridge-session",
    "worktree-state",
    "relocated",
    "frame-link",
    "started",
    "result",
    "atis-latch",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "call-started",
    "cost-state",
    "tools-used",
    "agent-color",
    "agent-setting",
    "attribution-snapshot",
    "content-replacement",
    "tag",
}
FILE_TOOLS: dict[str, tuple[str, Operation]] = {
    "Read": ("file_path", "read"),
    "Write": ("file_path", "write"),
    "Edit": ("file_path", "edit"),
    "MultiEdit": ("file_path", "edit"),
    "NotebookEdit": ("notebook_path", "edit"),
    "NotebookRead": ("notebook_path", "read"),
    "Glob": ("path", "search"),
    "Grep": ("path", "search"),
    "LS": ("path", "search"),
}
SPILLED = re.compile(r"Full output saved to: .*?([^/\\\s]+)[ \t]*$", re.MULTILINE)
NO_REPLY = ("No response requested.", "(no content)")
MAX_REMEMBERED = 300
MAX_QUEUED = 10


class ClaudeCodeParser(Parser):
    resumable = True
    ignored = re.compile(rb'{"type":"file-history-snapshot"|{[^{]*"isSidechain":false,[^{]*"type":"progress"')

    @cached_property
    def queue(self) -> Queue:
        return Queue(self.state)

    @cached_property
    def rewinds(self) -> Rewinds:
        return Rewinds(self.state)

    def expects_json(self, part: str) -> bool:
        return part in ("transcript", "meta")

    def feed(self, record: Record) -> Iterator[Item]:
        line = record.data
        if line is None:
            if b"\0" not in record.raw:
                yield Event("tool_result", record.text, label=record.part)
            return
        if record.part == "meta":
            yield Title(as_str(line.get("description")), SUMMARY_RANK)
            return
        kind = as_str(line.get("type"))
        agent = self._inline_agent(line) if line.get("isSidechain") and not self.parent else None
        if kind in ("user", "assistant") and "content" not in as_dict(line.get("message")):
            yield Unknown(f"{kind} without content")
        if kind in ("user", "assistant", "system", "attachment"):
            items = list(self._message(kind, line, agent))
            if not (agent or self.parent):
                yield from self._overdue_prompts(kind, line, items)
                yield from self._rewind(kind, record, items)
            yield from items
        elif kind == "queue-operation":
            if not self.parent:
                yield from self.queue.operate(record)
        elif kind in TITLES:
            field, rank = TITLES[kind]
            yield Title(as_str(line.get(field)), rank)
        elif kind == "summary":
            yield Title(as_str(line.get("summary")), SUMMARY_RANK, anchor=as_str(line.get("leafUuid")) or None)
        elif kind == "pr-link":
            yield Event(
                "system", as_str(line.get("prUrl")), moment(line.get("timestamp")), id="pr", label="pull request"
            )
        elif kind not in BOOKKEEPING:
            # Every line of the conversation has a uuid, and notes on the session have none.
            is_note = "sessionId" in line and not line.keys() & {"uuid", "parentUuid", "role"}
            yield Unknown(kind or "(no type)", is_bookkeeping=is_note)

    def finish(self) -> list[Event]:
        return self.queue.release_all()

    def _overdue_prompts(self, kind: str, line: Json, items: list[Item]) -> list[Event]:
        """Returns the queued prompts that this line shows to have no record but the queue's."""
        at = as_str(line.get("timestamp"))
        if kind == "assistant":
            return self.queue.note_reply(at)
        for item in items:
            if isinstance(item, Event) and item.kind == "user" and item.label in ("", "queued"):
                return self.queue.note_delivery(item.text, at, is_mid_turn=kind == "attachment")
        return []

    def _rewind(self, kind: str, record: Record, items: list[Item]) -> Iterator[Item]:
        line = record.data
        if kind in ("system", "attachment"):
            self.rewinds.note_aside(line)
        if kind != "user":
            return
        events = [item for item in items if isinstance(item, Event)]
        if not events or any(event.call_id for event in events):
            return
        if line.get("parentUuid"):
            may_rewind = line.get("isMeta") or any(event.kind == "user" for event in events)
        else:  # In old versions, `/clear` starts a new chain in the same file.
            may_rewind = events[0].kind == "user" and not events[0].label
        if abandon := self.rewinds.note_prompt(line, record.event_number(), may_rewind=bool(may_rewind)):
            yield abandon

    def _inline_agent(self, line: Json) -> str:
        """Version 1.0 wrote sub-agents into the main file, interleaved, each as a chain from a null parent."""
        if agent_id := as_str(line.get("agentId")):
            return f"agent-{agent_id}"
        chains = self.state.setdefault("chains", {})
        uuid = as_str(line.get("uuid"))
        agent = chains[uuid] = chains.get(as_str(line.get("parentUuid"))) or f"agent-{uuid}"
        if len(chains) > MAX_REMEMBERED:
            del chains[next(iter(chains))]
        return str(agent)

    def _message(self, kind: str, line: Json, agent: str | None) -> Iterator[Item]:
        at = moment(line.get("timestamp"))
        uuid = as_str(line.get("uuid"))
        cwd = as_str(line.get("cwd"))
        branch = as_str(line.get("gitBranch"))
        if uuid and kind != "attachment":
            yield Anchor(uuid)
        if cwd and not self.state.get("located"):
            self.state["located"] = True
            yield Facts(project=cwd, branch=branch, is_noise=self.session_id.startswith("agent-acompact"))
        # A continuation may open with lines of the session before it.
        inherited = not self.parent and line.get("sessionId", self.session_id) != self.session_id
        inherited = inherited or bool(line.get("forkedFrom"))
        is_agent = bool(agent or self.parent)
        if kind == "assistant":
            items = self._assistant(line)
        elif kind == "user":
            items = self._user(line, is_agent)
        elif kind == "system":
            items = _system(line)
        else:
            items = self._attachment(as_dict(line.get("attachment")), is_agent)
        for position, item in enumerate(items):
            if isinstance(item, Event):
                item.id = item.id or (f"{uuid}/{position}" if uuid else None)
                item.cwd = cwd
                item.branch = branch
            if isinstance(item, (Event, Usage)):
                item.at = at
                item.agent = agent
                item.inherited = inherited
            elif isinstance(item, Facts):
                item.agent = agent
            yield item

    def _assistant(self, line: Json) -> Iterator[Item]:
        message = as_dict(line.get("message"))
        reply = as_str(message.get("id"))
        model = as_str(message.get("model"))
        is_made_up = model == "<synthetic>" or line.get("isApiErrorMessage")
        self.state["replies"] = self.state.get("replies", 0) + 1
        for block in _blocks(message.get("content")):
            kind = as_str(block.get("type"))
            if is_made_up:
                yield _made_up(as_str(block.get("text")), line)
            elif kind in ("text", "thinking"):
                speaker: Kind = "assistant" if kind == "text" else "thinking"
                yield Event(speaker, as_str(block.get(kind)), id=reply and f"{reply}/{kind}", model=model)
            elif kind.endswith("tool_use"):
                yield _call(block, model)
            elif kind.endswith("tool_result"):
                yield from self._result(block, {})
            elif kind != "redacted_thinking":
                yield Unknown(f"assistant block {kind}")
        counts = as_dict(message.get("usage"))
        if counts and not is_made_up:
            key = reply or as_str(line.get("requestId")) or as_str(line.get("uuid")) or str(line)
            yield from usage.reports(key, model, counts)

    def _user(self, line: Json, is_agent: bool) -> Iterator[Item]:
        blocks = _blocks(as_dict(line.get("message")).get("content"))
        for block in blocks:
            if block.get("type") == "tool_result":
                yield from self._result(block, as_dict(line.get("toolUseResult")))
        texts = [_block_text(block) for block in blocks if block.get("type") != "tool_result"]
        if line.get("isCompactSummary"):
            yield Event("summary", "\n\n".join(texts), label="compaction")
        elif line.get("isMeta") or line.get("promptSource") == "system":
            yield Event("system", "\n\n".join(texts), label="injected")
        else:
            form = "queued line" if line.get("promptSource") == "queued" else "line"
            yield from self._prompt(texts, line, is_agent, form)

    def _prompt(self, texts: list[str], envelope: Json, is_agent: bool, form: str) -> Iterator[Item]:
        pieces = [piece for text in texts for piece in prompts.pieces(text)]
        typed = prompts.typed(pieces)
        sender = prompts.sender("\n".join(texts), envelope) or prompts.sender(typed, envelope)
        if typed and is_agent:
            yield Event("system", typed, label="task")
            if typed == "Warmup":
                yield Facts(is_noise=True)
        elif typed and not self._is_second_record(typed, form):
            if sender:
                yield Event("system", typed, label="notice" if len(pieces) > 1 else sender)
            else:
                yield Event("user", typed, label="" if form == "line" else "queued")
        for kind, label, text in pieces:
            if (kind, label) != ("user", ""):
                yield Event("system" if is_agent and kind == "user" else kind, text, label=label)

    def _is_second_record(self, typed: str, form: str) -> bool:
        """A queued prompt may be written twice: as an attachment, and as a line marked queued or next to it."""
        recent = self.state.setdefault("prompts", [])
        replies = self.state.get("replies", 0)
        for earlier in recent:
            text = earlier[0]
            forms = {earlier[1], form}
            is_pair = forms == {"attachment", "queued line"} or (
                forms == {"attachment", "line"} and earlier[2] == replies
            )
            if is_pair and text == fingerprint(typed):
                recent.remove(earlier)
                return True
        recent[:] = [*recent[-MAX_QUEUED:], [fingerprint(typed), form, replies]]
        return False

    def _attachment(self, attachment: Json, is_agent: bool) -> Iterator[Item]:
        """The many other types are the harness's notes to the model."""
        if attachment.get("type") != "queued_command":
            return
        texts = [_block_text(block) for block in _blocks(attachment.get("prompt"))]
        if attachment.get("commandMode") == "task-notification" or attachment.get("isMeta"):
            yield Event("system", "\n\n".join(texts), label="notification")
        else:
            yield from self._prompt(texts, attachment, is_agent, "attachment")

    def _result(self, block: Json, details: Json) -> Iterator[Item]:
        call_id = as_str(block.get("tool_use_id"))
        text = prompts.without_reminders("\n".join(map(_block_text, _blocks(block.get("content")))))
        if "<persisted-output>" in text[:100] and (spilled := SPILLED.search(text[:2000])):
            # Only the name is taken: a transcript must not decide which file is opened.
            side_file = self.side_file(f"tool-results/{spilled[1]}")
            text = side_file.text if side_file and b"\0" not in side_file.raw else text
        # A tool that runs on the server, such as a web search, reports a failure by the type of its content.
        has_server_error = as_str(as_dict(block.get("content")).get("type")).endswith("_error")
        failed = bool(block.get("is_error")) or has_server_error or text.startswith("<tool_use_error>")
        result = Event("tool_result", text, id=call_id and f"result/{call_id}", call_id=call_id, failed=failed)
        result.unfinished = bool(details.get("backgroundTaskId")) or text.startswith("Command running in background")
        yield result
        if failed and (reason := prompts.reason_for_refusal(text)):
            yield Event("user", reason, label="refusal")
        if "questions" in details and (answers := as_dict(details.get("answers"))):
            yield Event("user", "\n".join(call_text(answer) for answer in answers.values()), label="answer")


def _made_up(text: str, line: Json) -> Event:
    """Claude Code writes these replies itself. One that is no error holds what had arrived before an interruption."""
    if text in NO_REPLY:
        return Event("system", text, label="notice")
    if line.get("isApiErrorMessage") is False and not text.startswith("API Error"):
        return Event("assistant", text, label="interrupted")
    return Event("system", text, label="error")


def _blocks(content: object) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [content] if isinstance(content, dict) else dicts(content)


def _block_text(block: Json) -> str:
    kind = as_str(block.get("type"))
    source = as_dict(block.get("source"))
    if kind == "text":
        return as_str(block.get("text"))
    if source.get("type") == "text":
        return as_str(source.get("data"))
    if kind in ("image", "document"):
        return f"[{kind}]"
    return call_text({name: value for name, value in block.items() if not name.startswith("encrypted")})


def _call(block: Json, model: str) -> Event:
    name = as_str(block.get("name"))
    arguments = as_dict(block.get("input"))
    call_id = as_str(block.get("id"))
    command = as_str(arguments.get("command")) if name in ("Bash", "PowerShell") else ""
    touches = []
    if name in FILE_TOOLS and (path := as_str(arguments.get(FILE_TOOLS[name][0]))):
        touches = [Touch(path, FILE_TOOLS[name][1])]
    elif name == "Bash":
        touches = shell_touches(command)
    text = call_text(block.get("input"))
    return Event(
        "tool",
        text,
        id=call_id and f"call/{call_id}",
        tool=name,
        call_id=call_id,
        touches=touches,
        model=model,
        command=command,
    )


def _system(line: Json) -> Iterator[Item]:
    subtype = as_str(line.get("subtype"))
    content = as_str(line.get("content"))
    if subtype == "away_summary":
        yield Event("summary", content, label="recap")
    elif subtype == "local_command":
        for kind, _, text in prompts.pieces(content):
            was_typed = kind == "user" and "<command-name>" in content and not line.get("isSidechain")
            yield Event("user" if was_typed else "system", text, label="command")
    elif subtype in ("api_error", "error"):
        error = as_dict(line.get("error"))
        yield Event("system", content or as_str(error.get("formatted") or error.get("message")), label="error")
    else:
        yield Event("system", content or as_str(line.get("apiRefusalExplanation")), label=subtype.replace("_", " "))
