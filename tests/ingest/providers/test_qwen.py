import json

FOLDER = ".qwen/projects/-app"


def line(number, kind, *parts, **fields):
    envelope = {"uuid": f"u{number}", "parentUuid": f"u{number - 1}", "sessionId": "q1", "type": kind, "cwd": "/app"}
    message = {"message": {"parts": list(parts)}} if parts else {}
    return envelope | {"timestamp": f"2026-12-01T09:00:{number:02}Z"} | message | fields


def system(number, subtype, payload, **fields):
    return line(number, "system", subtype=subtype, systemPayload=payload, **fields)


def save(machine, name, lines):
    machine.write(name, "".join(json.dumps(each) + "\n" for each in lines))
    return machine.home / name


CALL = {"id": "c1", "name": "run_shell_command", "args": {"command": "make test"}}
ANSWER = {"id": "c1", "name": "run_shell_command", "response": {"output": "Output: no\nExit Code: 2\nSignal: (none)"}}
BILL = {
    "event.name": "qwen-code.api_response",
    "input_token_count": 100,
    "cached_content_token_count": 40,
    "output_token_count": 7,
    "total_token_count": 107,
}
LINES = [
    line(1, "user", {"text": "<system-reminder>be brief</system-reminder>"}, {"text": "run the tests"}),
    system(2, "ui_telemetry", {"uiEvent": BILL}),
    line(3, "assistant", {"functionCall": CALL}, usageMetadata={"promptTokenCount": 100, "candidatesTokenCount": 7}),
    line(4, "tool_result", {"functionResponse": ANSWER}),
    line(5, "user", {"text": "delete them"}),
    system(6, "rewind", {}, parentUuid="u4"),
    line(
        7,
        "user",
        {"text": "[sent] mend them"},
        subtype="mid_turn_user_message",
        systemPayload={"displayText": "mend them"},
    ),
    line(8, "user", {"text": "a job has ended"}, subtype="notification"),
    system(
        9, "chat_compression", {"compressedHistory": [{"parts": [{"text": "so far"}]}, {"parts": [{"text": "ok"}]}]}
    ),
    system(10, "custom_title", {"customTitle": "Mending tests"}),
]


def test_a_session_is_read_with_its_rewind_its_fork_and_its_sub_agent(machine):
    save(machine, f"{FOLDER}/chats/q1.jsonl", LINES)
    copied = {"sessionId": "q2", "forkedFrom": {"sessionId": "q1"}}
    save(machine, f"{FOLDER}/chats/q2.jsonl", [each | copied for each in LINES[:4]])
    task = line(20, "user", {"text": "look around"}, isSidechain=True, agentId="a1")
    save(machine, f"{FOLDER}/subagents/q1/agent-a1.jsonl", [task])
    machine.ingest()
    prompts = [(event["text"], event["standing"]) for event in machine.events("q1") if event["kind"] == "user"]
    assert prompts == [("run the tests", None), ("delete them", "abandoned"), ("mend them", None)]
    assert ("summary", "so far") in machine.said("q1")
    assert machine.said("agent-a1") == [("system", "look around")]
    assert [run["outcome"] for run in machine.search("", "--commands")["runs"]] == ["failed"]
    assert machine.tokens("qwen", "input_tokens") == 60
    assert machine.thread("q1")["title"] == "Mending tests"
    assert machine.json("resume", "q1")["command"] == "cd /app && qwen --resume q1"


def test_it_conforms(machine):
    save(machine, f"{FOLDER}/chats/q1.jsonl", LINES)
    machine.conforms("qwen", {"q1": {"user": "run the tests"}})


def test_files_given_by_path_are_not_taken_for_claude_codes_or_gemini_clis(machine):
    messages = [{"id": "1", "type": "user", "content": "hello"}, {"id": "2", "type": "qwen", "content": "hi"}]
    machine.write("loose/early.json", json.dumps({"sessionId": "q0", "projectHash": "0", "messages": messages}))
    machine.ingest(save(machine, "loose/copy.jsonl", LINES).parent)
    assert sorted(machine.found("", "--source", "qwen")) == ["q0", "q1"]
    assert machine.said("q0") == [("user", "hello"), ("assistant", "hi")]
