import json

from tests.machine import append
from tests.transcripts import jsonl

STORE = ".local/share/amp"


def thread(reply="all green", output=40):
    tree = {"uri": "file:///my%20app", "repository": {"ref": "refs/heads/fix/loop"}}
    usage = {"model": "opus", "inputTokens": 5, "outputTokens": output}
    contents = [
        ("user", {"type": "text", "text": "check the loop"}),
        ("assistant", {"type": "tool_use", "id": "t", "name": "Bash", "input": {"cmd": "cat a.py"}}),
        ("user", {"type": "tool_result", "toolUseID": "t", "run": {"status": "done", "result": "while True"}}),
        ("assistant", {"type": "text", "text": reply}),
    ]
    messages = [{"role": role, "messageId": n, "content": [block]} for n, (role, block) in enumerate(contents)]
    messages[-1]["usage"] = usage
    return {"id": "T-1", "created": 1772000000000, "env": {"initial": {"trees": [tree]}}, "messages": messages}


def test_a_streaming_thread_is_finished_in_place(machine):
    for version in (thread("all", 1), thread()):
        machine.write(f"{STORE}/threads/T-1.json", json.dumps(version))
        machine.ingest()
    assert machine.said("T-1") == [
        ("user", "check the loop"),
        ("tool", "command: cat a.py"),
        ("tool_result", "while True"),
        ("assistant", "all green"),
    ]
    assert [machine.thread("T-1")[name] for name in ("project", "branch", "model")] == ["/my app", "fix/loop", "opus"]
    assert machine.files("T-1") == {"/my app/a.py": {"read": 1}}
    assert machine.tokens("amp") == 40


def test_the_prompt_history_is_one_thread_for_each_directory(machine):
    file = machine.write(
        f"{STORE}/history.jsonl", jsonl([{"text": "apples", "cwd": "/a"}, {"text": "beans", "cwd": "/b"}])
    )
    assert machine.ingest()["threads"] == 2
    append(file, b'{"text": "apricots", "cwd": "/a"}\r\n{"text": "half')
    machine.ingest()
    (session,) = machine.found("apples")
    assert machine.said(session) == [("user", "apples"), ("user", "apricots")]
    assert machine.thread(session)["project"] == "/a"
    assert machine.problems() == []


def test_a_renamed_export_with_a_bom_conforms(machine):
    file = machine.write("saved.txt", "\ufeff" + json.dumps(thread(), indent=2).replace("\n", "\r\n"))
    machine.conforms("amp", {"T-1": {"user": "check the loop", "assistant": "all green"}}, file)
