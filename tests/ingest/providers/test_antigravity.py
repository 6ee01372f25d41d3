import json
import re

from tests.transcripts import jsonl

STORE = ".gemini/antigravity-cli"
SETTINGS = "The user changed setting `Model Selection` from None to Gemini 3.1 Pro (Low). No need to comment."


def step(index, kind, content="", source="MODEL", **fields):
    time = f"2026-06-01T09:00:{index:02}Z"
    return {"step_index": index, "source": source, "type": kind, "created_at": time, "content": content} | fields


def prompt(index, text, **fields):
    content = f"<USER_REQUEST>\n{text}\n</USER_REQUEST>\n<USER_SETTINGS_CHANGE>\n{SETTINGS}\n</USER_SETTINGS_CHANGE>"
    return step(index, "USER_INPUT", content, "USER_EXPLICIT", **fields)


def call(name, **arguments):
    return {"name": name, "args": {argument: json.dumps(value) for argument, value in arguments.items()}}


def save(machine, conversation, steps, name="transcript.jsonl"):
    return machine.write(f"{STORE}/brain/{conversation}/.system_generated/logs/{name}", jsonl(steps))


CALLS = [call("run_command", CommandLine="make tune", Cwd="/piano"), call("write_to_file", TargetFile="/piano/a.md")]
TALK = [
    prompt(0, "tune the piano"),
    step(1, "PLANNER_RESPONSE", tool_calls=CALLS),
    step(4, "CODE_ACTION", "Created file a.md"),
    step(2, "CHECKPOINT", "{{ CHECKPOINT 0 }}\n# USER Objective:\nPiano Tuning\n", "SYSTEM"),
    step(3, "RUN_COMMAND", "Created At: now\n\n\t\t\t\tThe command failed with exit code: 1\n"),
    step(5, "PLANNER_RESPONSE", "tuned by ear", output_tokens=12),
]


def test_it_conforms_and_pairs_results_that_were_written_out_of_order(machine):
    save(machine, "a1", TALK)
    machine.conforms("antigravity", {"a1": {"user": "tune the piano", "assistant": "tuned by ear"}})
    assert machine.said("a1")[0] == ("user", "tune the piano")
    shown = machine.run("read", "a1", "--mode", "full").out
    assert re.findall(r"tool_result (\w+) failed", shown) == ["run_command"]
    thread = machine.thread("a1")
    assert thread["title"] == "Piano Tuning"
    assert thread["model"] == "Gemini 3.1 Pro (Low)"
    assert thread["resume"] == "cd /piano && agy --conversation a1"
    assert machine.files("a1") == {"/piano/a.md": {"write": 1}}
    assert machine.tokens("antigravity") == 12


def test_a_parent_a_project_and_full_text_that_arrive_later_are_followed(machine):
    save(machine, "child", [prompt(0, "count the keys"), step(1, "PLANNER_RESPONSE", "eighty<truncated>")])
    machine.ingest()
    save(machine, "child", [step(1, "PLANNER_RESPONSE", "eighty-eight")], "transcript_full.jsonl")
    invocation = step(1, "PLANNER_RESPONSE", tool_calls=[call("invoke_subagent")])
    created = step(2, "INVOKE_SUBAGENT", 'Created the following subagents:\n{"conversationId":  "child"}')
    save(machine, "a1", [prompt(0, "delegate it"), invocation, created])
    machine.write(f"{STORE}/history.jsonl", jsonl([{"conversationId": "a1", "workspace": "/hall"}]))
    machine.ingest()
    assert machine.said("child") == [("system", "count the keys"), ("assistant", "eighty-eight")]
    assert machine.thread("child")["resume"] == "cd /hall && agy --conversation a1"


def test_a_rewind_abandons_the_turn_that_it_left_in_a_renamed_file(machine):
    own_path = "/brain/a1/.system_generated/logs/transcript.jsonl"
    checkpoint = step(1, "CHECKPOINT", own_path, "SYSTEM")
    steps = [prompt(0, "one"), checkpoint, prompt(2, "two"), prompt(2, "three", created_at="2026-06-01T10:00:00Z")]
    machine.ingest(machine.write("saved.jsonl", jsonl(steps)))
    prompts = [event for event in machine.events("a1") if event["kind"] == "user"]
    assert [event["text"] for event in prompts if event["standing"] == "abandoned"] == ["two"]
