"""Writes a story where its harness would have, and in that harness's format."""

import json
import random
import re
import uuid
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from ops.demo.script import Ask, Delegate, Edit, Run, Step, Story, Think

SUB_AGENT_MODEL = "claude-haiku-4-5-20251001"


def write(story: Story, home: Path, now: datetime) -> None:
    harness = ClaudeCodeWriter if story.model.startswith("claude") else CodexWriter
    harness(story, home, now - timedelta(days=story.days_ago, minutes=45 + story.days_ago * 37 % 180)).write()


class TranscriptWriter:
    def __init__(self, story: Story, home: Path, start: datetime) -> None:
        self.story = story
        self.home = home
        self.time = start.astimezone(UTC)
        # Inside the temporary home, because some sources are looked for in the folders of known projects.
        self.project = home / "code" / story.project
        self.random = random.Random(story.title)
        self.session = self.new_id()
        self.context = self.random.randint(18_000, 60_000)
        self.records: list[dict[str, Any]] = []

    def new_id(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def tick(self) -> str:
        self.time += timedelta(seconds=self.random.randint(4, 40))
        return self.time.strftime("%Y-%m-%dT%H:%M:%S.000Z")

    def spend(self) -> tuple[int, int, int]:
        """A reply's cached input, new input and output."""
        cached = self.context
        new = self.random.randint(1500, 9000)
        output = self.random.randint(200, 2400)
        self.context += new + output
        return cached, new, output

    def save(self, path: Path, records: list[dict[str, Any]]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)


class ClaudeCodeWriter(TranscriptWriter):
    agent = ""

    def write(self) -> None:
        for step in self.story.steps:
            self._play(step)
        folder = self.home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(self.project))
        if self.agent:
            self.save(folder / self.session / "subagents" / f"agent-{self.agent}.jsonl", self.records)
        else:
            title = {"type": "custom-title", "customTitle": self.story.title, "sessionId": self.session}
            self.save(folder / f"{self.session}.jsonl", [*self.records, title])

    def _play(self, step: Step) -> None:
        match step:
            case str():
                self._reply({"type": "text", "text": step})
            case Ask(text):
                self._line("user", content=text)
            case Think(text):
                self._reply({"type": "thinking", "thinking": text})
            case Run(command, output, fails):
                self._tool("Bash", {"command": command}, output, fails)
            case Edit(path, old, new):
                arguments = {"file_path": str(self.project / path), "old_string": old, "new_string": new}
                self._tool("Edit", arguments, f"The file {path} has been updated.")
            case Delegate(task, work, report):
                story = replace(self.story, title=task, model=SUB_AGENT_MODEL, steps=[Ask(task), work, report])
                sub_agent = ClaudeCodeWriter(story, self.home, self.time)
                sub_agent.agent = sub_agent.session[:7]
                sub_agent.session = self.session
                sub_agent.write()
                self.time = sub_agent.time
                self._tool("Task", {"subagent_type": "Explore", "prompt": task}, report)

    def _tool(self, name: str, arguments: dict[str, str], output: str, fails: bool = False) -> None:
        call = f"toolu_{self.new_id()}"
        self._reply({"type": "tool_use", "id": call, "name": name, "input": arguments})
        self._line("user", content=[{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": fails}])

    def _reply(self, block: dict[str, Any]) -> None:
        names = ("cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
        usage = dict(zip(names, self.spend(), strict=True), input_tokens=self.random.randint(3, 12))
        self._line("assistant", id=f"msg_{self.new_id()}", model=self.story.model, content=[block], usage=usage)

    def _line(self, role: str, **message: Any) -> None:
        record = {
            "type": role,
            "uuid": self.new_id(),
            "parentUuid": self.records[-1]["uuid"] if self.records else None,
            "timestamp": self.tick(),
            "sessionId": self.session,
            "cwd": str(self.project),
            "gitBranch": self.story.branch,
            "isSidechain": bool(self.agent),
            "message": {"role": role, **message},
        }
        self.records.append(record | ({"agentId": self.agent} if self.agent else {}))


class CodexWriter(TranscriptWriter):
    totals: tuple[int, ...] = (0, 0, 0)

    def write(self) -> None:
        folder = self.home / ".codex"
        name = f"{self.time:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.session}.jsonl"
        git = {"branch": self.story.branch}
        self._line("session_meta", id=self.session, timestamp=self.tick(), cwd=str(self.project), git=git)
        for step in self.story.steps:
            self._play(step)
            if not isinstance(step, Ask):
                self._count_tokens()
        self.save(folder / "sessions" / name, self.records)
        title = {"id": self.session, "thread_name": self.story.title, "updated_at": self.tick()}
        self.save(folder / "session_index.jsonl", [title])

    def _play(self, step: Step) -> None:
        match step:
            case str():
                self._item("message", role="assistant", content=[{"type": "output_text", "text": step}])
            case Ask(text):
                self._line("turn_context", turn_id=self.new_id(), cwd=str(self.project), model=self.story.model)
                self._item("message", role="user", content=[{"type": "input_text", "text": text}])
                self._line("event_msg", type="user_message", message=text)
            case Think(text):
                self._item("reasoning", summary=[{"type": "summary_text", "text": text}])
            case Run(command, output, fails):
                result = f"Wall time: 1.2 seconds\nProcess exited with code {int(fails)}\nOutput:\n{output}"
                self._tool("function_call", result, name="exec_command", arguments=json.dumps({"cmd": command}))
            case Edit(path, old, new):
                changes = [sign + line for sign, text in (("-", old), ("+", new)) for line in text.split("\n")]
                patch = "\n".join(["*** Begin Patch", f"*** Update File: {path}", "@@", *changes, "*** End Patch"])
                result = f"Success. Updated the following files:\nM {path}"
                self._tool("custom_tool_call", result, name="apply_patch", input=patch)

    def _tool(self, kind: str, output: str, **fields: str) -> None:
        call = f"call_{self.new_id()}"
        self._item(kind, call_id=call, **fields)
        self._item(f"{kind}_output", call_id=call, output=output)

    def _count_tokens(self) -> None:
        cached, new, output = self.spend()
        last = (cached + new, cached, output)
        self.totals = tuple(map(sum, zip(self.totals, last, strict=True)))
        names = ("input_tokens", "cached_input_tokens", "output_tokens")
        info = {
            "total_token_usage": dict(zip(names, self.totals, strict=True)),
            "last_token_usage": dict(zip(names, last, strict=True)),
        }
        self._line("event_msg", type="token_count", info=info)

    def _item(self, kind: str, **fields: Any) -> None:
        self._line("response_item", type=kind, **fields)

    def _line(self, kind: str, **payload: Any) -> None:
        self.records.append({"timestamp": self.tick(), "type": kind, "payload": payload})
