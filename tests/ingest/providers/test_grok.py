import json

from tests.machine import append
from tests.transcripts import jsonl

FOLDER = ".grok/sessions/%2Fsrv/g1/"
SUMMARY = {"info": {"id": "g1", "cwd": "/srv"}, "generated_title": "Sails", "head_branch": "dev"}


def update(name, **fields):
    params = {"sessionId": "g1", "update": {"sessionUpdate": name} | fields}
    return {"timestamp": 1772355600, "method": "session/update", "params": params}


def chunk(speaker, text, **meta):
    return update(f"{speaker}_chunk", content={"type": "text", "text": text}, _meta=meta)


TALK = [chunk("user_message", "mend the sail", promptIndex=0), chunk("agent_message", "stitch")]
HISTORY = [
    {"type": "user", "content": [{"type": "text", "text": "<user_info>mac</user_info><user_query>reef</user_query>"}]},
    {"type": "user", "content": "rules", "synthetic_reason": "project_instructions"},
    {"role": "assistant", "content": "", "tool_calls": [{"id": "c", "name": "Read", "arguments": '{"path":"a.py"}'}]},
    {"type": "user", "content": "faster", "synthetic_reason": "interjection"},
]


def test_pieces_are_joined_across_passes_and_the_history_is_not_read_as_well(machine):
    machine.write(f"{FOLDER}chat_history.jsonl", jsonl(HISTORY))
    file = machine.write(f"{FOLDER}updates.jsonl", jsonl(TALK))
    machine.ingest()
    result = [{"type": "content", "content": {"type": "text", "text": "patched"}}]
    more = [
        chunk("agent_message", "ing it"),
        update("tool_call", toolCallId="c", title="StrReplace"),
        update("tool_call_update", toolCallId="c", rawInput={"path": "sail.py"}, status="completed", content=result),
        update("turn_completed", usage={"inputTokens": 50, "cachedReadTokens": 30, "outputTokens": 4}),
    ]
    append(file, jsonl(more))
    machine.ingest()
    assert [text for _, text in machine.said("g1")] == ["mend the sail", "stitching it", "path: sail.py", "patched"]
    assert machine.files("g1") == {"/srv/sail.py": {"edit": 1}}
    assert (machine.tokens("grok"), machine.tokens("grok", "input_tokens")) == (4, 20)


def test_a_rewind_abandons_the_turns_from_its_target_on(machine):
    undone = [chunk("user_message", "burn it", promptIndex=1), update("rewind_marker", target_prompt_index=1)]
    machine.write(f"{FOLDER}updates.jsonl", jsonl([*TALK, *undone, chunk("user_message", "fold it", promptIndex=1)]))
    machine.ingest()
    assert [event["text"] for event in machine.events("g1") if event["standing"]] == ["burn it"]


def test_the_history_serves_without_updates_and_a_long_path_comes_from_its_note(machine):
    machine.env["GROK_HOME"] = "~/elsewhere"
    machine.write("elsewhere/sessions/slug-1f/.cwd", "/very/long\n")
    machine.write("elsewhere/sessions/slug-1f/g1/chat_history.jsonl", jsonl(HISTORY))
    machine.conforms("grok", {"g1": {"user": "reef"}})
    assert machine.said("g1", "--mode", "user") == [("user", "reef"), ("user", "faster")]
    assert machine.files("g1") == {"/very/long/a.py": {"read": 1}}


def test_a_renamed_log_of_bare_updates_with_a_bom_and_crlf_is_recognised(machine):
    lines = jsonl(line["params"] for line in [*TALK, chunk("user_message", "wake up", hostTurn=True)])
    machine.ingest(machine.write("saved.log", b"\xef\xbb\xbf" + lines.replace(b"\n", b"\r\n")))
    assert machine.said("g1") == [("user", "mend the sail"), ("assistant", "stitch"), ("system", "wake up")]


def test_it_conforms(machine):
    machine.write(f"{FOLDER}updates.jsonl", jsonl(TALK))
    machine.write(f"{FOLDER}summary.json", json.dumps(SUMMARY, indent=2))
    machine.conforms("grok", {"g1": {"user": "mend the sail", "assistant": "stitch"}})
    thread = machine.thread("g1")
    assert (thread["title"], thread["branch"], thread["resume"]) == ("Sails", "dev", "cd /srv && grok --resume g1")
