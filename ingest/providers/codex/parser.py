"""Parses the three generations of Codex rollouts.

Almost everything is recorded twice. Replies, reasoning and calls are taken from what the model saw; what the interface
showed serves to tell typed prompts from injected ones.
"""

import re
from collections.abc import Iterator
from typing import Any

from conversations.provider import (
    Event,
    Facts,
    Item,
    Kind,
    Parser,
    Record,
    Title,
    Unknown,
    Usage,
    as_dict,
    as_int,
    as_str,
    dicts,
    fingerprint,
    moment,
)
from ingest.providers.codex import calls, prompts

Json = dict[str, Any]

TITLE_INDEX = "session_index.jsonl"
FIRST_ROLLOUT = "rollout"  # the name of a thread's first file. Each revert adds another
CALLS = {
    "function_call",
    "custom_tool_call",
    "local_shell_call",
    "web_search_call",
    "tool_search_call",
    "image_generation_call",
}
OUTPUTS = {"function_call_output", "custom_tool_call_output", "local_shell_call_output"}
OPAQUE_ITEMS = {"tool_search_output", "compaction", "context_compaction", "ghost_snapshot", "additional_tools"}
BOOKKEEPING = {
    "token_usage_record",
    "world_state",
    "inter_agent_communication",
    "inter_agent_communication_metadata",
    "retained_context",
    "security_risk_score",
    "realtime_item",
    "additional_tools",
}
TIME_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
MAX_PENDING = 500
MAX_FAILED_CALLS = 20  # that wait for their outputs
# Sub-agents that Codex starts for its own ends, such as the one that reviews requests for approval.
HOUSEKEEPERS = ("guardian", "compact", "memory_consolidation")
PROPOSED_PLAN = re.compile(r"<proposed_plan>(.*)</proposed_plan>", re.DOTALL)


class CodexParser(Parser):
    resumable = True
    ignored = re.compile(
        rb'{"timestamp":"[^"]+","type":"event_msg","payload":'
        rb'{"type":"(?:exec_command_end|agent_|patch_apply_end|task_complete)'
    )

    def feed(self, record: Record) -> Iterator[Item]:
        line = record.data
        if record.part == TITLE_INDEX:
            yield Title(as_str(line.get("thread_name")), 2, session=as_str(line.get("id")))
            return
        # One thread may own several files, and each has its own context.
        standing = prompts.StandingPrompts(self.state.setdefault("standing prompts", []))
        rollout = _Rollout(self.state.setdefault(record.part, {}), standing, self.session_id, record)
        at = moment(line.get("timestamp"))
        for item in rollout.items(line):
            if isinstance(item, Event):
                rollout.place(item)
            if isinstance(item, (Event, Usage)):
                item.at = at
                item.inherited = rollout.is_inherited(line)
            yield item


class _Rollout:
    def __init__(self, state: Json, standing: prompts.StandingPrompts, session_id: str, record: Record) -> None:
        self.state = state
        self.standing = standing
        self.session_id = session_id
        self.record = record

    def items(self, line: Json) -> Iterator[Item]:
        kind = as_str(line.get("type"))
        payload = as_dict(line.get("payload"))
        if kind == "response_item":
            yield from self._response_item(payload)
        elif kind == "event_msg":
            yield from self._shown(payload)
        elif kind == "session_meta":
            yield from self._header(payload)
        elif kind == "turn_context":
            self._start_turn(as_str(payload.get("turn_id")))
            self.state |= {name: payload[name] for name in ("model", "cwd") if as_str(payload.get(name))}
        elif kind == "compacted":
            yield Event("summary", as_str(payload.get("message")), label="compaction")
        elif kind and "payload" not in line:
            yield from self._response_item(line)
        elif not kind and ("id" in line or "session" in line):
            self.state["bare"] = True
            yield from self._header(as_dict(line.get("session")) or line)
        elif kind not in BOOKKEEPING and "record_type" not in line:
            yield Unknown(kind or "(no type)")

    def place(self, event: Event) -> None:
        """Gives an event its context, and an id that a fork's replay of it will share."""
        event.cwd = self.state.get("cwd", "")
        if event.kind in ("assistant", "thinking", "tool"):
            event.model = self.state.get("model", "")
        if event.id is None and event.text:
            # The same words may really be said twice, so the id counts them within the turn.
            said = self.state.setdefault("said", {})
            text = str(fingerprint(event.text))
            said[text] = said.get(text, 0) + 1
            turn = self.state.get("turn") or f"{self.state.get('lineage', self.session_id)}/{self.record.part}"
            event.id = f"{turn}/{self.state.get('prompts', 0)}/{said[text]}"

    def is_inherited(self, line: Json) -> bool:
        if "ordinal" in line and "own_from" in self.state:
            return as_int(line["ordinal"]) < int(self.state["own_from"])
        return bool(self.state.get("replaying"))

    def _header(self, header: Json) -> Iterator[Item]:
        is_first = "lineage" not in self.state
        # A copying fork goes on with its ancestors' headers, the first of the line last.
        self.state["lineage"] = as_str(header.get("forked_from_id") or header.get("id")) or self.session_id
        if not is_first:
            self.state["replaying"] = header.get("id") != self.session_id and bool(
                TIME_ORDERED_ID.match(self.session_id)
            )
            return
        subagent = as_dict(header.get("source")).get("subagent")
        spawn = as_dict(as_dict(subagent).get("thread_spawn"))
        parent = as_str(header.get("parent_thread_id") or spawn.get("parent_thread_id"))
        self.state |= {"cwd": as_str(header.get("cwd")), "is_agent": bool(subagent or parent)}
        if own_from := as_int(header.get("subagent_history_start_ordinal")):
            self.state["own_from"] = own_from
        self.state["is_fork"] = bool(header.get("forked_from_id"))
        kept_ordinals = as_int(as_dict(header.get("history_base")).get("end_ordinal_exclusive"))
        if kept_ordinals and self.record.part != FIRST_ROLLOUT:
            yield from self.standing.undo_from(kept_ordinals)
        git = as_dict(header.get("git"))
        yield Facts(
            project=self.state["cwd"],
            branch=as_str(git.get("branch")),
            remote=as_str(git.get("repository_url")),
            commit=as_str(git.get("commit_hash")),
            at=moment(header.get("timestamp")),
            parent=parent,
            is_agent=self.state["is_agent"],
            is_noise=(as_dict(subagent).get("other") or subagent) in HOUSEKEEPERS,
        )

    def _start_turn(self, turn: str) -> None:
        if turn and turn != self.state.get("turn"):
            self.state |= {"turn": turn, "said": {}, "prompts": 0}
            # These ids start with the time, so a turn that was replayed sorts before the fork itself.
            if turn >= self.session_id:
                self.state["replaying"] = False
            elif self.state.get("is_fork") and TIME_ORDERED_ID.match(turn) and TIME_ORDERED_ID.match(self.session_id):
                self.state["replaying"] = True

    def _response_item(self, item: Json) -> Iterator[Item]:
        kind = as_str(item.get("type"))
        role = item.get("role")
        if role not in ("user", "developer") and self.state.get("marks_prompts"):
            yield from self.standing.disown(self.state.pop("pending", []))
        if kind == "message" and role == "user":
            yield from self._user_item(item.get("content"))
        elif kind == "message" and role == "assistant":
            self.state["shown"] = []
            yield from self._reply(calls.content_text(item.get("content")))
        elif kind == "message":
            yield Event("system", calls.content_text(item.get("content")), label="instructions")
        elif kind == "reasoning":
            yield Event("thinking", calls.content_text([*dicts(item.get("summary")), *dicts(item.get("content"))]))
        elif kind in CALLS:
            self.state["script"] = kind == "custom_tool_call" and item.get("name") == "exec"
            yield calls.call(item)
        elif kind in OUTPUTS:
            result = calls.output(item)
            result.failed = result.failed or result.call_id in self.state.get("failed_calls", ())
            yield result
        elif kind == "agent_message":
            yield Event("system", calls.content_text(item.get("content")), label="agent message")
        elif kind not in OPAQUE_ITEMS:
            yield Unknown(f"response_item {kind}")

    def _reply(self, text: str) -> Iterator[Event]:
        """A reply that proposes a plan repeats it, after the interface has shown it."""
        proposed = PROPOSED_PLAN.search(text)
        if proposed is None:
            yield Event("assistant", text)
            return
        if rest := PROPOSED_PLAN.sub("", text).strip():
            yield Event("assistant", rest)
        yield self._plan(proposed[1])

    def _plan(self, text: str) -> Event:
        turn = self.state.get("turn") or f"{self.session_id}/{self.state.get('prompts', 0)}"
        return Event("assistant", text.strip(), id=f"{turn}/plan", label="plan")

    def _prompt_kind(self) -> tuple[Kind, str]:
        """A sub-agent's prompts come from its parent, but the history that it inherited was typed by a person."""
        is_task = self.state.get("is_agent") and not self.is_inherited(self.record.data)
        return ("system", "task") if is_task else ("user", "")

    def _prompt(self, text: str) -> Event:
        if not self.state.get("turn"):
            self.state |= {"said": {}, "prompts": self.state.get("prompts", 0) + 1}
        self.standing.add(self.record)
        kind, label = self._prompt_kind()
        return Event(kind, text, label=label)

    def _user_item(self, content: object) -> Iterator[Item]:
        typed = []
        injected = []
        for text in [content] if isinstance(content, str) else map(calls.block_text, dicts(content)):
            if text.lstrip().startswith(prompts.INJECTED):
                injected.append(text)
            elif not text.startswith(prompts.IMAGE_FRAME):
                context, request = prompts.split_request(text)
                typed.append(request)
                injected += filter(None, [context])
        if text := "\n".join(typed).strip():
            words = prompts.words_of(text)
            if words in self.state.get("shown", ()):
                self.state["shown"].remove(words)
            else:
                # It counts as typed until the file, by marking its prompts, shows that it was not.
                yield self._prompt(text)
                if not self.state.get("bare"):
                    pending = [*self.state.get("pending", []), [words, self.record.event_number()]]
                    self.state["pending"] = pending[-MAX_PENDING:]
        for text in injected:
            if escape := prompts.SHELL_ESCAPE.match(text):
                yield Event("user", f"!{escape[1].strip()}", label="command")
                yield Event("system", escape[2].strip(), label="command output")
                continue
            if not self.state.get("cwd") and (cwd := re.search(r"<cwd>([^<]+)</cwd>", text)):
                self.state["cwd"] = cwd[1]
            yield Event("system", text, label="injected")

    def _shown_prompt(self, text: str) -> Iterator[Item]:
        text = prompts.split_request(text)[1].strip()
        words = prompts.words_of(text)
        pending = self.state.get("pending", [])
        self.state["marks_prompts"] = True
        match = next((at for at, (item, _) in enumerate(pending) if item == words), None)
        if match is not None:
            self.state["pending"] = pending[match + 1 :]
            yield from self.standing.disown(pending[:match])
        elif text:
            self.state.setdefault("shown", []).append(words)
            yield self._prompt(text)

    def _shown(self, event: Json) -> Iterator[Item]:
        kind = event.get("type")
        item = as_dict(event.get("item"))
        if failed_call := calls.failed_call(event):
            self.state["failed_calls"] = [*self.state.get("failed_calls", []), failed_call][-MAX_FAILED_CALLS:]
        if kind == "token_count":
            yield from self._usage(as_dict(event.get("info")))
        elif kind == "task_started":
            self._start_turn(as_str(event.get("turn_id")))
        elif kind == "user_message":
            yield from self._shown_prompt(as_str(event.get("message")))
        elif kind == "item_completed" and item.get("type") == "UserMessage":
            yield from self._shown_prompt(calls.content_text(item.get("content")))
        elif kind == "item_completed" and item.get("type") == "Plan":
            yield self._plan(as_str(item.get("text")))
        elif kind == "item_completed" and item.get("type") in ("CommandExecution", "FileChange"):
            if self.state.get("script"):
                yield from calls.inside_script(item)
        elif kind == "thread_name_updated" and event.get("thread_id", self.session_id) == self.session_id:
            yield Title(as_str(event.get("thread_name")))
        elif kind == "thread_rolled_back":
            yield from self.standing.undo_last(as_int(event.get("num_turns")))
            yield Event("system", f"The last {as_int(event.get('num_turns'))} turn(s) were undone.", label="rollback")
        elif kind == "error":
            yield Event("system", as_str(event.get("message")), label="error")

    def _usage(self, info: Json) -> Iterator[Item]:
        total = as_dict(info.get("total_token_usage"))
        last = as_dict(info.get("last_token_usage"))
        if not last or (total and total == self.state.get("total")):
            return  # The same count is often sent again.
        self.state["total"] = total
        counts = [as_int(usage.get(name)) for usage in (total, last) for name in ("input_tokens", "output_tokens")]
        cached = as_int(last.get("cached_input_tokens"))
        written = as_int(last.get("cache_write_input_tokens"))
        yield Usage(
            f"{self.state.get('lineage', self.session_id)}/{counts}",
            None,
            self.state.get("model", ""),
            input=max(0, as_int(last.get("input_tokens")) - cached - written),
            output=as_int(last.get("output_tokens")),
            cache_read=cached,
            cache_write=written,
        )
