"""Roo Code, and Kilo Code, which began as its fork."""

import json
import shutil

import pytest

from tests.ingest.providers import test_opencode

STORAGE = ".vscode-server/data/User/globalStorage"
EXTENSIONS = {"roo": "rooveterinaryinc.roo-cline", "kilo": "kilocode.kilo-code"}
START = 1778000000000
DETAILS = "<environment_details>\n<model>gpt-4.1</model>\n# Current Workspace Directory (/app) Files\n"
FAILED = "Command executed in terminal within working directory '/app'. Exit code: 2\nOutput:\n2 failed"


def say(second, kind, text):
    return {"ts": START + second * 1000, "type": "say", "say": kind, "text": text}


def message(second, role, *blocks):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"ts": START + second * 1000, "role": role, "content": content}


SCREEN = [
    say(0, "text", "test @/web"),
    say(1, "api_req_started", json.dumps({"tokensIn": 100, "tokensOut": 7, "cacheReads": 40})),
    say(3, "text", "Running them."),
    say(5, "command", "make test"),
    say(6, "command_output", "2 failed"),
    say(8, "checkpoint_saved", "abc"),
    say(10, "user_feedback", "leave that file"),
    say(12, "completion_result", "Two fail."),
]
TASK = message(2, "user", "<task>\ntest 'web' (see below for folder content)\n</task>", DETAILS)
NATIVE = [
    TASK,
    message(
        4, "assistant", {"type": "tool_use", "id": "c1", "name": "execute_command", "input": {"command": "make test"}}
    ),
    message(7, "user", {"type": "tool_result", "tool_use_id": "c1", "content": FAILED}),
    message(9, "assistant", {"type": "tool_use", "id": "c2", "name": "read_file", "input": {"path": "a.py"}}),
    message(11, "user", {"type": "tool_result", "tool_use_id": "c2", "content": '{"status":"denied"}'}),
]
XML = [
    TASK,
    message(4, "assistant", "Running them.<execute_command><command>make test</command></execute_command>"),
    message(7, "user", "[execute_command for 'make test'] Result:", FAILED, DETAILS),
    message(9, "assistant", "<read_file><args><file><path>a.py</path></file></args></read_file>"),
    message(11, "user", "[read_file for 'a.py'] Result:", "The user denied this operation."),
]


def save(machine, folder, sent):
    machine.write(f"{folder}/ui_messages.json", json.dumps(SCREEN))
    machine.write(f"{folder}/api_conversation_history.json", json.dumps(sent))


@pytest.mark.parametrize(("source", "sent"), [("roo", NATIVE), ("kilo", XML)])
def test_a_task_has_the_screens_words_and_the_models_calls(machine, source, sent):
    save(machine, f"{STORAGE}/{EXTENSIONS[source]}/tasks/task-1", sent)
    machine.conforms(source, {"task-1": {"user": "leave that file"}})

    events = machine.events("task-1")
    kinds = ["user", "assistant", "tool", "tool_result", "tool", "user", "tool_result", "assistant"]
    assert [event["kind"] for event in events] == kinds
    assert events[0]["text"] == "test @/web"
    assert [run["command"] for run in machine.search("", "--failed")["runs"] if run["command"]] == ["make test"]
    assert machine.thread("task-1")["project"] == "/app"
    assert machine.tokens(source, "input_tokens") == 60
    assert machine.problems() == []


def test_a_subtask_given_by_path_is_not_taken_for_clines(machine):
    save(machine, "copy/task-2", NATIVE)
    machine.write("copy/task-2/history_item.json", json.dumps({"workspace": "/web", "parentTaskId": "task-1"}))
    machine.ingest(machine.home / "copy")
    thread = machine.thread("task-2")
    assert thread["source"] == "roo"
    assert thread["project"] == "/web"
    assert machine.said("task-2")[0] == ("system", "test @/web")


def test_kilos_database_is_not_taken_for_opencodes(machine):
    test_opencode.save_v1(machine)
    store = machine.home / ".local/share/kilo"
    shutil.move(machine.home / test_opencode.STORE, store)
    database = (store / "opencode.db").rename(store / "kilo.db")
    machine.conforms("kilo", {"ses_1": {"user": "tidy the code"}}, database)
    assert machine.json("resume", "ses_1")["command"] == "cd /app && kilo --session ses_1"
