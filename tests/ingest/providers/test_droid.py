import json

from tests.transcripts import jsonl

STEM = ".factory/sessions/-srv/d1"
HEADER = {"type": "session_start", "id": "d1", "title": "oil the hinge", "sessionTitle": "New Session", "cwd": "/srv"}


def message(number, role, *blocks, **fields):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    body = {"role": role, "content": content} | fields
    return {"type": "message", "id": f"m{number}", "timestamp": f"2026-03-01T09:00:0{number}Z", "message": body}


TALK = [
    message(1, "user", "<system-reminder>be brief</system-reminder>oil the hinge", "Contents of /srv/door.ts: squeak"),
    message(2, "assistant", "oiled", {"type": "tool_use", "id": "c", "name": "Create", "input": {"file_path": "a.ts"}}),
    message(3, "user", {"type": "tool_result", "tool_use_id": "c", "content": "made"}),
    message(4, "user", "a hook spoke", visibility="llm_only"),
    {"type": "todo_state"},
]


def save_settings(machine, output):
    settings = {"model": "m-1", "tokenUsage": {"outputTokens": output}, "inclusiveTokenUsage": {"outputTokens": 999}}
    machine.write(f"{STEM}.settings.json", json.dumps(settings, indent=2))


def test_only_the_prompt_is_typed_in_a_renamed_file_with_a_bom_and_crlf(machine):
    machine.ingest(machine.write("saved.log", b"\xef\xbb\xbf" + jsonl([HEADER, *TALK]).replace(b"\n", b"\r\n")))
    assert machine.said("d1", "--mode", "user") == [("user", "oil the hinge")]
    assert machine.thread("d1")["title"] == "oil the hinge"
    assert machine.files("d1") == {"/srv/a.ts": {"write": 1}}


def test_late_and_rewritten_settings_and_a_new_title_are_followed(machine):
    machine.write(f"{STEM}.jsonl", jsonl([HEADER, *TALK]))
    machine.ingest()
    before = machine.said("d1")
    for output in (10, 250):
        save_settings(machine, output)
        machine.ingest()
        assert machine.tokens("droid") == output
    machine.write(f"{STEM}.jsonl", jsonl([HEADER | {"sessionTitle": "Hinges"}, *TALK]))
    machine.ingest()
    thread = machine.thread("d1")
    assert (thread["title"], thread["model"], machine.tokens("droid")) == ("Hinges", "m-1", 250)
    assert machine.said("d1") == before


def test_it_conforms_and_a_sub_agent_is_resumed_through_its_caller(machine):
    machine.write(f"{STEM}.jsonl", jsonl([HEADER, *TALK]))
    save_settings(machine, 10)
    child = [HEADER | {"id": "d2", "callingSessionId": "d1"}, message(5, "user", "find oil")]
    machine.write(".factory/sessions/d2.jsonl", jsonl(child))
    machine.conforms("droid", {"d1": {"user": "oil the hinge", "assistant": "oiled"}})
    assert machine.said("d2") == [("system", "find oil")]
    assert machine.thread("d2")["resume"] == "cd /srv && droid --resume d1"
