import json
import re
import shutil

from tests.transcripts import jsonl

FIRST = "session_20260701_090000_aaaaaaaa"
SHELL_ESCAPE = (
    "Manual `!` command result from the user. Use this as context only.\n\n"
    "Command: `ls oven`\n\nWorking directory: `/bakery`\n\nExit code: 0"
)
COMPACTION = "Earlier prompts: bake the rye\n\n<compaction_summary>\nthe rye is baked\n</compaction_summary>"


def message(role, content, **fields):
    return {"role": role, "content": content, "injected": False} | fields


def call(call_id, name, **arguments):
    return {"id": call_id, "function": {"name": name, "arguments": json.dumps(arguments)}}


TALK = [
    message("user", "bake the rye", message_id="m1"),
    message("assistant", None, tool_calls=[call("a", "bash", command="make"), call("b", "write_file", path="rye.md")]),
    message("tool", "<tool_error>bash failed: no flour</tool_error>", name="bash", tool_call_id="a"),
    message("tool", "bytes_written: 3", name="write_file", tool_call_id="b"),
    message("assistant", "it has risen", message_id="m2"),
    message("user", SHELL_ESCAPE, injected=True),
]


def save(machine, folder, messages, output, **meta):
    machine.write(f"{folder}/messages.jsonl", jsonl(messages))
    usual = {
        "session_id": f"{folder[-8:]}-1",
        "start_time": "2026-07-01T09:00:00+00:00",
        "environment": {"working_directory": "/bakery"},
        "stats": {"session_completion_tokens": output},
    }
    machine.write(f"{folder}/meta.json", json.dumps(usual | meta, indent=2))


def test_it_conforms_and_counts_tokens_once_across_a_compaction(machine):
    store = ".vibe/logs/session"
    save(machine, f"{store}/{FIRST}", TALK, 100)
    save(machine, f"{store}/{FIRST}/agents/explore_20260701_090100_bbbbbbbb", [message("user", "find flour")], 5)
    continued = [message("user", COMPACTION, injected=True), message("user", "now spelt")]
    save(machine, f"{store}/session_20260701_100000_cccccccc", continued, 130, parent_session_id="aaaaaaaa-1")
    machine.conforms("vibe", {"aaaaaaaa-1": {"user": "bake the rye", "assistant": "it has risen"}})
    assert machine.said("aaaaaaaa-1", "--mode", "user") == [("user", "bake the rye"), ("user", "!ls oven")]
    shown = machine.run("read", "aaaaaaaa-1", "--mode", "full").out
    assert re.findall(r"tool_result (\w+) failed", shown) == ["bash"]
    assert machine.said("cccccccc-1") == [("summary", "the rye is baked"), ("user", "now spelt")]
    assert machine.thread("bbbbbbbb-1")["resume"] == "cd /bakery && vibe --resume aaaaaaaa-1"
    assert machine.tokens("vibe") == 135


def test_a_store_chosen_in_the_settings_is_read_and_restored_to(machine):
    machine.write(".vibe/config.toml", '[session_logging]\nsave_dir = "~/chats"\n')
    save(machine, f"chats/{FIRST}", TALK, 100, environment={"working_directory": str(machine.home)})
    folder = machine.home / "chats" / FIRST
    before = {file.name: file.read_bytes() for file in folder.iterdir()}
    machine.ingest()
    shutil.rmtree(folder)
    machine.run("resume", "aaaaaaaa-1", "--restore")
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == before


def test_a_renamed_file_is_recognised(machine):
    machine.ingest(machine.write("saved.jsonl", jsonl(TALK)))
    assert machine.thread("m1")["source"] == "vibe"
