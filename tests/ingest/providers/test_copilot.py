import json

from tests.machine import append
from tests.transcripts import jsonl

CHATS = ".config/Code/User/workspaceStorage/w1/chatSessions"


def line(kind, agent=None, **data):
    return {"type": kind, "data": data, "timestamp": "2026-07-01T10:00:00Z", "agentId": agent}


def cli_session():
    edit = {"toolCallId": "t1", "name": "edit", "arguments": {"path": "oven.py"}}
    task = {"toolCallId": "t2", "name": "task", "arguments": {"prompt": "count the loaves"}}
    totals = {"m1": {"usage": {"inputTokens": 100, "cacheReadTokens": 70, "outputTokens": 9}}}
    return [
        line("session.start", sessionId="s1", context={"cwd": "/bakery", "branch": "rye"}),
        line("user.message", content="heat the oven", transformedContent="<x/> heat the oven"),
        line("assistant.message", content="warming up", model="m1", outputTokens=9, toolRequests=[edit, task]),
        line("tool.execution_start", toolCallId="t1", toolName="edit", arguments=edit["arguments"]),
        line("tool.execution_complete", toolCallId="t1", success=True, result={"content": "saved"}),
        line("subagent.started", "helper", toolCallId="t2"),
        line("assistant.message", "helper", content="twelve"),
        line("session.shutdown", modelMetrics=totals),
    ]


def request(key, prompt, *response):
    return {"requestId": key, "timestamp": 1780000000000, "message": {"text": prompt}, "response": list(response)}


def chat(*requests):
    return {"sessionId": "v1", "creationDate": 1780000000000, "customTitle": "Dough", "requests": list(requests)}


def test_a_cli_session_in_two_forms_says_everything_once(machine):
    machine.write(".copilot/session-state/s1.jsonl", jsonl(cli_session()[:2]))
    machine.write(".copilot/session-state/s1/events.jsonl", b"\xef\xbb\xbf" + jsonl(cli_session()))
    machine.write(".copilot/session-state/s1/workspace.yaml", "cwd: /bakery\r\nname: 'Baker''s day'\r\n")
    machine.ingest()
    assert [kind for kind, _ in machine.said("s1")] == ["user", "assistant", "tool", "tool", "tool_result"]
    assert machine.said("helper") == [("system", "count the loaves"), ("assistant", "twelve")]
    thread = machine.thread("s1")
    assert (thread["title"], thread["branch"], thread["model"]) == ("Baker's day", "rye", "m1")
    assert thread["resume"] == "cd /bakery && copilot --resume=s1"
    assert machine.files("s1") == {"/bakery/oven.py": {"edit": 1}}
    assert (machine.tokens("copilot"), machine.tokens("copilot", "input_tokens")) == (9, 30)


def test_the_earliest_cli_history_is_read(machine):
    history = {"sessionId": "h1", "chatMessages": [{"role": "user", "content": "slice it"}]}
    machine.write(".copilot/history-session-state/session_h1_1.json", json.dumps(history, indent=2))
    machine.ingest()
    assert machine.said("h1") == [("user", "slice it")]


def test_an_editor_log_is_replayed_as_it_streams_and_after_it_is_compacted(machine):
    first = request("r1", "knead it", {"value": "Wait"})
    file = machine.write(f"{CHATS}/v1.jsonl", jsonl([{"kind": 0, "v": chat(first)}]))
    machine.write(f"{CHATS}/../workspace.json", json.dumps({"folder": "file:///my%20bakery"}))
    machine.ingest()
    reply = [{"value": "See "}, {"kind": "inlineReference", "inlineReference": {"path": "/b/dough.py"}}]
    reply.append({"kind": "textEditGroup", "uri": {"path": "/b/dough.py"}})
    append(file, jsonl([{"kind": 2, "k": ["requests", 0, "response"], "i": 0, "v": reply}]))
    said = [("user", "knead it"), ("assistant", "See dough.py"), ("tool", "path: /b/dough.py")]
    machine.ingest()
    assert machine.said("v1") == said
    file.write_bytes(jsonl([{"kind": 0, "v": chat(request("r1", "knead it", *reply))}]))
    machine.ingest()
    assert machine.said("v1") == said
    assert (machine.thread("v1")["project"], machine.thread("v1")["title"]) == ("/my bakery", "Dough")


def test_an_undone_request_is_kept_and_a_change_that_does_not_fit_costs_nothing_else(machine):
    changes = [{"kind": 0, "v": chat(request("r1", "add salt"))}, {"kind": 1, "k": ["requests", 7, "x"]}]
    changes.append({"kind": 2, "k": ["requests"], "i": 0, "v": [request("r2", "add sugar")]})
    machine.write(f"{CHATS}/v1.jsonl", jsonl(changes))
    machine.ingest()
    assert [(event["text"], bool(event["standing"])) for event in machine.events("v1")] == [
        ("add salt", True),
        ("add sugar", False),
    ]


def test_a_renamed_pretty_printed_snapshot_is_recognised(machine):
    text = json.dumps(chat(request("r1", "knead it", {"value": "Done"})), indent=2)
    machine.ingest(machine.write("saved/chat.txt", "\ufeff" + text.replace("\n", "\r\n")))
    assert machine.said("v1") == [("user", "knead it"), ("assistant", "Done")]


def test_copilot_conforms(machine):
    machine.write(".copilot/session-state/s1/events.jsonl", jsonl(cli_session()))
    machine.write(f"{CHATS}/v1.json", json.dumps(chat(request("r1", "knead it"))))
    machine.conforms("copilot", {"s1": {"user": "heat the oven"}, "v1": {"user": "knead it"}})


def test_a_skipped_command_changed_nothing(machine):
    call = {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "isConfirmed": {"type": 5}}
    call["toolSpecificData"] = {"command": "echo rye > /bakery/menu.txt"}
    machine.write(f"{CHATS}/v1.json", json.dumps(chat(request("r1", "write the menu", call))))
    machine.ingest()
    assert machine.files("v1") == {"/bakery/menu.txt": {"run": 1}}


def test_a_resumed_and_forked_session_counts_each_call_once(machine):
    def shutdown(sent, received):
        totals = {"m1": {"usage": {"inputTokens": sent, "outputTokens": received}}}
        return line("session.shutdown", modelMetrics=totals, sessionStartTime=1)

    call = {"model": "m1", "inputTokens": 50, "cacheReadTokens": 20, "outputTokens": 4}
    lines = [line("user.message", content="bake"), shutdown(100, 1), line("session.resume"), shutdown(300, 3)]
    lines += [line("session.resume"), line("assistant.message", content="baked", outputTokens=4)]
    lines += [line("session.usage_record", usage=call), shutdown(350, 7)]
    lines = [entry | {"id": f"e{number}"} for number, entry in enumerate(lines)]
    for session in ("s1", "fork"):
        start = line("session.start", sessionId=session)
        machine.write(f".copilot/session-state/{session}/events.jsonl", jsonl([start, *lines]))
    machine.ingest()
    assert machine.tokens("copilot") == 7
    assert machine.tokens("copilot", "input_tokens") == 330


def test_a_shell_escape_is_the_users_and_a_bad_exit_is_a_failure(machine):
    output = "<shellId: 0 completed with exit code 3>"
    lines = [
        line("session.start", sessionId="s1"),
        line("tool.user_requested", toolCallId="t1", arguments={"command": "date"}),
        line("tool.execution_complete", toolCallId="t1", success=True, result={"content": output}),
        line("session.something_new", note="this is no conversation"),
        line("session.something_new", note="and neither is this"),
    ]
    machine.write(".copilot/session-state/s1/events.jsonl", jsonl(lines))
    machine.ingest()
    assert machine.said("s1") == [("user", "!date"), ("tool_result", output)]
    assert "failed" in machine.run("read", "s1", "--mode", "full").out
    assert machine.problems() == []


def test_chats_are_found_in_a_remote_server_and_in_a_profile(machine):
    for session, user in {"v1": ".vscode-server/data/User", "v2": ".config/Code/User/profiles/p1"}.items():
        saved = chat(request("r1", "knead it")) | {"sessionId": session}
        machine.write(f"{user}/globalStorage/emptyWindowChatSessions/{session}.json", json.dumps(saved))
    machine.ingest()
    assert sorted(machine.found("")) == ["v1", "v2"]
