import json
import re

from tests.transcripts import jsonl

STORE = ".kiro/sessions/cli"


def block(kind, data):
    return {"kind": kind, "data": data}


def entry(kind, message_id, *content, **fields):
    return {"version": "v1", "kind": kind, "data": {"message_id": message_id, "content": list(content)} | fields}


def prompt(message_id, text):
    return entry("Prompt", message_id, block("text", text), meta={"timestamp": 1780000000})


def use(call_id, name, **arguments):
    return block("toolUse", {"toolUseId": call_id, "name": name, "input": arguments})


def result(call_id, output, status="success"):
    return block("toolResult", {"toolUseId": call_id, "content": [output], "status": status})


TALK = [
    prompt("m1", "prune the roses"),
    entry(
        "AssistantMessage",
        "m2",
        use("a", "shell", command="make prune"),
        use("b", "read", operations=[{"mode": "Line", "path": "beds.txt"}]),
        use("c", "write", command="strReplace", path="plan.txt"),
        use("d", "shell", command="make burn"),
    ),
    entry(
        "ToolResults",
        "m3",
        result("a", block("json", {"exit_status": "exit status: 2", "stdout": "", "stderr": "no shears\n"})),
        result("b", block("text", "north bed")),
        result("c", block("text", "replaced")),
        result("d", block("text", "denied"), "error"),
    ),
    entry("AssistantMessage", "m4", block("text", "pruned by hand")),
    {"version": "v1", "kind": "Compaction", "data": {"summary": "roses are done", "messages_snapshot": []}},
]


def save(machine, session_id, entries, **details):
    machine.write(f"{STORE}/{session_id}.jsonl", jsonl(entries))
    usual = {"session_id": session_id, "cwd": "/garden", "session_created_reason": "subagent"}
    machine.write(f"{STORE}/{session_id}.json", json.dumps(usual | details))


def test_it_conforms_with_failures_files_tokens_and_sub_agents(machine):
    turn = {"message_ids": ["m1", "m4"], "end_timestamp": "2026-05-28T21:00:00Z", "output_token_count": 40}
    save(machine, "k1", TALK, session_state={"conversation_metadata": {"user_turn_metadatas": [turn]}})
    save(machine, "k2", [prompt("n1", "find the shears")], parent_session_id="k1")
    save(machine, "k3", [prompt("o1", "water them")], parent_session_id="k1", session_created_reason="rewind")
    save(machine, "unused", [])
    machine.conforms("kiro", {"k1": {"user": "prune the roses", "assistant": "pruned by hand"}})
    shown = machine.run("read", "k1", "--mode", "full").out
    assert re.findall(r"tool_result \w+ failed.*\n(.*)", shown) == ["no shears", "denied"]
    assert machine.said("k1")[-1] == ("summary", "roses are done")
    assert machine.files("k1") == {"/garden/beds.txt": {"read": 1}, "/garden/plan.txt": {"edit": 1}}
    assert machine.tokens("kiro") == 40
    assert machine.thread("k2")["resume"] == "cd /garden && kiro-cli chat --resume-id k1"
    assert machine.said("k3") == [("user", "water them")]


def test_a_file_given_by_path_is_restored_to_the_store_that_kiro_home_names(machine):
    session_id = "0b0b0b0b-1111-2222-3333-444444444444"
    machine.env["KIRO_HOME"] = str(machine.home / "elsewhere")
    machine.write(f"saved/{session_id}.json", json.dumps({"cwd": str(machine.home)}))
    machine.ingest(machine.write(f"saved/{session_id}.jsonl", jsonl(TALK)))
    machine.run("resume", session_id, "--restore")
    assert (machine.home / f"elsewhere/sessions/cli/{session_id}.jsonl").read_bytes() == jsonl(TALK)
