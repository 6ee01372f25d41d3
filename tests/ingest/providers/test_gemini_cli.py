import json
from hashlib import sha256

import pytest

from ingest.providers.gemini_cli.messages import message_items
from ingest.providers.gemini_cli.transcript import Transcript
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


def message(name, kind, text, minute=0):
    return {"id": name, "type": kind, "content": [{"text": text}], "timestamp": f"2026-05-01T10:{minute:02}:00Z"}


def save_log(machine, *records, folder=FOLDER):
    return machine.write(f"{folder}/chats/session-1.jsonl", jsonl([HEADER, *records]))


EARLY = [message("a", "user", "name a bird", 1), message("b", "gemini", "wren", 2)]
LATE = [message("c", "user", "and a fish", 3), message("d", "gemini", "perch", 4)]
COMPACTED = [
    message("e", "user", "They talked about animals.", 9),
    message("f", "gemini", "Got it. Thanks for the additional context!", 9),
    message("g", "user", "and a fish", 9),
    message("h", "gemini", "perch", 9),
]


@pytest.mark.parametrize(
    "compaction",
    [[{"$set": {"messages": COMPACTED}}], [*COMPACTED, {"$patch": {"removeIds": ["a", "b", "c", "d"]}}]],
    ids=["replaced", "patched"],
)
def test_compaction_repeats_and_abandons_nothing_but_a_rewind_past_it_does(machine, compaction):
    resumed = {"$set": {"messages": COMPACTED}}
    log = save_log(machine, *EARLY, *LATE, *compaction, message("i", "info", "Compressed."), resumed)
    machine.ingest()
    events = machine.events("g1")
    assert [event["kind"] for event in events] == ["user", "assistant"] * 2 + ["summary", "system", "system"]
    assert events[2]["at"] == "2026-05-01T10:03:00Z"
    assert not any(event["standing"] for event in events)
    assert machine.json("status")["sources"][0]["unknown_records"] == {}
    append(log, jsonl([{"$rewindTo": "g"}]))
    machine.ingest()
    assert [event["text"] for event in machine.events("g1") if event["standing"]][:2] == ["and a fish", "perch"]


def test_a_memory_that_cites_a_repeat_leads_to_the_original(machine, monkeypatch):
    save_log(machine, *EARLY, *LATE, {"$set": {"messages": COMPACTED}})
    with monkeypatch.context() as earlier_parser:
        earlier_parser.setattr(Transcript, "_match_repeats", lambda *_: None)
        machine.ingest()
    repeat = machine.events("g1")[-1]["event"]
    memory = machine.json("memory", "add", "decision", "Stock perch", "--thread", "g1", "--event", repeat)
    machine.run("reindex")
    cited = machine.json("memory", "show", memory["id"])["evidence"]
    assert (cited["event"], cited["quote"]) == (machine.events("g1")[3]["event"], "perch")


def test_only_what_was_typed_is_the_users(machine):
    escape = (
        "I ran the following shell command:\n```sh\npwd\n```\n\nThis produced the following result:\n```\n/srv\n```"
    )
    steering = "User steering update:\n<user_input>\nuse tabs\n</user_input>\nInternal instruction: think again."
    texts = [escape, steering, "[System: You previously returned an empty response.]"]
    save_log(machine, *(message(text, "user", text) for text in texts))
    machine.ingest()
    assert machine.said("g1") == [("user", "!pwd"), ("system", "/srv"), ("user", "use tabs"), ("system", texts[2])]


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("<untrusted_context>\nOutput: no\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>", True),
        ("Output: (empty)\nSignal: 9\nProcess Group PGID: 7", True),
        ("Command was cancelled by user before it could start.", True),
        ("Output: ok\nError: (none)\nExit Code: 0\nSignal: (none)\nProcess Group PGID: 7", False),
        ("Output: the log says\nExit Code: 1\nand more\nProcess Group PGID: 7", False),
    ],
)
def test_a_commands_failure_is_read_from_its_output(output, failed):
    answer = {"functionResponse": {"name": "run_shell_command", "response": {"output": output}}}
    call = {"name": "run_shell_command", "args": {"command": "make"}, "status": "success", "result": [answer]}
    *_, result = message_items({"type": "gemini", "toolCalls": [call]}, "reply")
    assert result.failed is failed


def test_a_sub_agent_has_its_parents_project_at_the_first_ingest(machine):
    call = {"id": "c", "name": "read_file", "args": {"file_path": "/srv/api/a.py"}}
    save_log(machine, ASK, REPLY | {"toolCalls": [call]})
    machine.write(f"{FOLDER}/chats/g1/kid.jsonl", jsonl([HEADER | {"sessionId": "kid", "kind": "subagent"}, ASK]))
    machine.ingest()
    assert machine.thread("kid")["project"] == "/srv/api"


def test_a_sandboxed_session_is_found_and_restored_with_a_warning(machine):
    log = save_log(machine, ASK, folder=".cache/.gemini/tmp/app")
    machine.ingest()
    log.unlink()
    restoring = machine.run("resume", "g1", "--restore")
    assert log.exists()
    assert restoring.out.strip() == "gemini --sandbox --resume g1"
    assert "deletes" in restoring.err
