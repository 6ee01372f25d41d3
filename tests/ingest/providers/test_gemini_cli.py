import json
from hashlib import sha256

from tests.machine import append
from tests.transcripts import Codex, jsonl

HASH = sha256(b"/srv/api").hexdigest()
FOLDER = f".gemini/tmp/{HASH}"
HEADER = {"sessionId": "g1", "projectHash": HASH, "startTime": "2026-05-01T10:00:00Z"}
ASK = {"id": "m1", "type": "user", "content": [{"text": "list the files"}]}
REPLY = {"id": "m2", "type": "gemini", "content": "looking now", "model": "flash"}


def save_document(machine, *messages):
    text = json.dumps(HEADER | {"messages": messages}, indent=2)
    machine.write(f"{FOLDER}/chats/session-1.json", "\ufeff" + text.replace("\n", "\r\n"))


def test_a_resumed_session_is_told_once_and_its_calls_reveal_its_project(machine):
    save_document(machine, ASK, REPLY)
    log = machine.write(f"{FOLDER}/chats/session-1.jsonl", jsonl([HEADER, ASK, REPLY]))
    machine.ingest()
    result = [{"functionResponse": {"id": "c", "response": {"output": "print()"}}}]
    call = {"id": "c", "name": "read_file", "args": {"file_path": "/srv/api/src/a.py"}, "result": result}
    tokens = {"input": 100, "cached": 70, "output": 5, "thoughts": 2}
    updates = [REPLY | {"toolCalls": [call], "tokens": tokens}, {"id": "m3", "type": "user", "content": result}]
    append(log, jsonl([*updates, {"$set": {"summary": "Listing"}}]))
    machine.ingest()
    assert [kind for kind, _ in machine.said("g1")] == ["user", "assistant", "tool", "tool_result"]
    assert [machine.thread("g1")[name] for name in ("project", "title", "model")] == ["/srv/api", "Listing", "flash"]
    assert (machine.tokens("gemini-cli", "input_tokens"), machine.tokens("gemini-cli")) == (30, 7)


def test_what_a_rewind_removes_is_kept_and_marked(machine):
    machine.write(f"{FOLDER}/chats/session-1.jsonl", jsonl([HEADER, ASK, REPLY, {"$rewindTo": "m2"}]))
    machine.ingest()
    assert [bool(event["standing"]) for event in machine.events("g1")] == [False, True]


def test_a_hash_is_matched_with_the_projects_of_other_sources(machine):
    Codex().user("hello").reply("hi").save(machine)
    machine.ingest()
    save_document(machine, ASK)
    machine.ingest()
    assert machine.thread("g1")["project"] == "/srv/api"


def test_the_prompt_log_stands_in_only_for_a_missing_transcript(machine):
    machine.env["GEMINI_CLI_HOME"] = str(machine.home / "other")
    prompts = {"g1": "list the files", "g2": "long gone", "g3": "/quit"}
    entries = [{"sessionId": session, "messageId": 0, "message": text} for session, text in prompts.items()]
    machine.write("other/.gemini/tmp/app/logs.json", json.dumps(entries))
    machine.write("other/.gemini/tmp/app/.project_root", "/app\n")
    machine.write("other/.gemini/tmp/app/chats/session-1.jsonl", jsonl([HEADER, ASK]))
    machine.ingest()
    assert sorted(machine.found("")) == ["g1", "g2"]
    assert machine.said("g1") == [("user", "list the files")]
    assert (machine.said("g2"), machine.thread("g2")["project"]) == ([("user", "long gone")], "/app")


def test_a_session_with_a_sub_agent_conforms(machine):
    save_document(machine, ASK, REPLY)
    machine.write(f"{FOLDER}/chats/g1/kid.jsonl", jsonl([HEADER | {"sessionId": "kid", "kind": "subagent"}, ASK]))
    machine.conforms("gemini-cli", {"g1": {"user": "list the files", "assistant": "looking now"}})
