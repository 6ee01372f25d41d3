"""Builds invented transcripts in the harnesses' formats."""

import json
from datetime import datetime, timedelta


def jsonl(records):
    return b"".join(json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in records)


class Transcript:
    def __init__(self, session, start):
        self.session, self.start, self.records = session, datetime.fromisoformat(start), []

    def now(self):
        return f"{(self.start + timedelta(seconds=len(self.records))).isoformat()}.000Z"

    def raw(self, **record):
        self.records.append(record)
        return self

    def __bytes__(self):
        return jsonl(self.records)

    def save(self, machine, path=None):
        return machine.write(path or self.path, bytes(self))


class Claude(Transcript):
    def __init__(self, session="s1", start="2026-03-01T10:00:00", cwd="/srv/shop", **envelope):
        super().__init__(session, start)
        self.envelope = {"sessionId": session, "cwd": cwd, "gitBranch": "main"} | envelope
        self.folder = f".claude/projects/{cwd.replace('/', '-')}"
        self.path = f"{self.folder}/{session}.jsonl"

    def line(self, kind, **fields):
        parent = next((record["uuid"] for record in reversed(self.records) if "uuid" in record), None)
        ids = {"uuid": f"{self.session}-{len(self.records)}", "parentUuid": parent, "timestamp": self.now()}
        return self.raw(**{"type": kind} | ids | self.envelope | fields)

    def user(self, content, **fields):
        return self.line("user", message={"role": "user", "content": content}, **fields)

    def reply(self, block, reply_id=None, output=10, model="claude-opus-4-6", **fields):
        message = {
            "id": reply_id or f"msg-{self.session}-{len(self.records)}",
            "model": model,
            "content": [{"type": "text", "text": block} if isinstance(block, str) else block],
            "usage": {"input_tokens": 3, "cache_read_input_tokens": 100, "output_tokens": output},
        }
        return self.line("assistant", message=message, **fields)

    def tool(self, name, arguments, result="ok", failed=False, **fields):
        call = f"call-{self.session}-{len(self.records)}"
        self.reply({"type": "tool_use", "id": call, "name": name, "input": arguments})
        return self.user(
            [{"type": "tool_result", "tool_use_id": call, "content": result, "is_error": failed}], **fields
        )

    def chat(self, *texts):
        for position, text in enumerate(texts):
            (self.reply if position % 2 else self.user)(text)
        return self

    def fork(self, session):
        fork = Claude(session, self.start.isoformat(), self.envelope["cwd"])
        fork.records = [record | {"sessionId": session} for record in self.records if "uuid" in record]
        return fork


class Codex(Transcript):
    def __init__(self, session="c1", start="2026-04-01T09:00:00", **header):
        super().__init__(session, start)
        self.path = f".codex/sessions/2026/04/01/rollout-2026-04-01T09-00-00-{session}.jsonl"
        self.total = 0
        self.line(
            "session_meta", id=session, timestamp=self.now(), **{"cwd": "/srv/api", "git": {"branch": "dev"}} | header
        )

    def line(self, kind, **payload):
        return self.raw(timestamp=self.now(), type=kind, payload=payload)

    def turn(self, turn_id, model="gpt-5.4"):
        return self.line("turn_context", turn_id=turn_id, cwd="/srv/api", model=model)

    def item(self, kind, **fields):
        return self.line("response_item", type=kind, **fields)

    def event(self, kind, **fields):
        return self.line("event_msg", type=kind, **fields)

    def user_item(self, *texts):
        return self.item("message", role="user", content=[{"type": "input_text", "text": text} for text in texts])

    def user(self, text):
        return self.user_item(text).event("user_message", message=text)

    def reply(self, text):
        self.event("agent_message", message=text)
        return self.item("message", role="assistant", content=[{"type": "output_text", "text": text}])

    def shell(self, command, output="", code=0):
        call = f"call-{self.session}-{len(self.records)}"
        self.item("function_call", name="exec_command", call_id=call, arguments=json.dumps({"cmd": command}))
        text = f"Wall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}"
        return self.item("function_call_output", call_id=call, output=text)

    def tokens(self, output):
        self.total += output
        last = {"input_tokens": 50, "cached_input_tokens": 30, "output_tokens": output}
        return self.event(
            "token_count", info={"total_token_usage": {"output_tokens": self.total}, "last_token_usage": last}
        )
