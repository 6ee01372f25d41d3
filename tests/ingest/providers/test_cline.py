import json

TASK = "1760000000000"
EXTENSION = ".config/Code/User/globalStorage/saoudrizwan.claude-dev"
SCREEN = [
    ("text", "add a health check"),
    ("api_req_started", '{"tokensIn": 900, "tokensOut": 60}'),
    ("tool", '{"tool": "editedExistingFile", "path": "app.ts"}'),
    ("checkpoint_created", ""),
    ("command", "npm testREQ_APP"),
    ("followup", '{"question": "Which port?"}'),
    ("user_feedback", "eighty"),
]
SENT = [
    {"role": "user", "content": "<task>\nadd a health check\n</task>"},
    {"role": "user", "content": "<environment_details>\n# Current Working Directory (/srv/sent) Files"},
    {"role": "assistant", "content": "Reading.\n<read_file><path>a.xml</path></read_file>"},
    {"role": "user", "content": "[read_file for 'a.xml'] Result:\n<task>build</task>"},
]


def task(machine, entries=SCREEN, store=EXTENSION):
    shown = [{"ts": int(TASK) + n, "type": "say", "say": kind, "text": text} for n, (kind, text) in enumerate(entries)]
    return machine.write(f"{store}/tasks/{TASK}/ui_messages.json", json.dumps(shown))


def sent(machine):
    machine.write(f"{EXTENSION}/tasks/{TASK}/api_conversation_history.json", json.dumps(SENT))


def command_line(machine, store=".cline/data/sessions"):
    for name, prompt in {"s1": "tidy the logs", "helper": "count the logs"}.items():
        reply = {"id": "m2", "role": "assistant", "content": "Tidied.", "metrics": {"outputTokens": 5}}
        messages = [{"id": "m1", "role": "user", "content": f'<user_input mode="act">{prompt}</user_input>'}, reply]
        text = json.dumps({"sessionId": "s1", "messages": messages}, indent=2).replace("\n", "\r\n")
        machine.write(f"{store}/s1/{name}.messages.json", "\ufeff" + text)
    machine.write(f"{store}/s1/s1.json", json.dumps({"cwd": "/srv/logs", "model": "m", "metadata": {"title": "Logs"}}))


def test_cline_conforms(machine):
    task(machine)
    sent(machine)
    command_line(machine)
    machine.conforms("cline", {TASK: {"user": "health check", "assistant": "Which port"}, "s1": {"user": "tidy"}})


def test_a_task_is_shown_once_as_the_user_saw_it(machine):
    task(machine)
    sent(machine)
    machine.write(f"{EXTENSION}/state/taskHistory.json", json.dumps([{"id": TASK, "cwdOnTaskInitialization": "/srv"}]))
    machine.ingest()
    assert machine.said(TASK) == [
        ("user", "add a health check"),
        ("tool", "path: app.ts"),
        ("tool", "command: npm test"),
        ("assistant", "Which port?"),
        ("user", "eighty"),
    ]
    assert machine.files(TASK) == {"/srv/app.ts": {"edit": 1}}
    assert machine.tokens("cline") == 60


def test_a_damaged_file_is_reported_and_the_other_one_is_read(machine):
    task(machine).write_text("[{")
    sent(machine)
    machine.ingest()
    assert machine.said(TASK, "--mode", "user") == [("user", "add a health check")]
    assert machine.files(TASK) == {"/srv/sent/a.xml": {"read": 1}}
    assert "ui_messages.json is not complete JSON" in machine.problems()[0]


def test_a_streamed_reply_is_finished_and_an_older_copy_does_not_undo_it(machine):
    for entries, store in [
        ([*SCREEN, ("text", "Port")], EXTENSION),
        ([*SCREEN, ("text", "Port eighty it is")], EXTENSION),
        (SCREEN[:2], ".cline/data"),
    ]:
        task(machine, entries, store)
        machine.ingest()
    assert machine.said(TASK)[-2:] == [("user", "eighty"), ("assistant", "Port eighty it is")]
    assert machine.tokens("cline") == 60


def test_a_cli_session_is_found_by_its_override_with_its_sub_agent(machine):
    machine.env["CLINE_SESSION_DATA_DIR"] = str(machine.home / "elsewhere")
    command_line(machine, "elsewhere")
    machine.ingest()
    assert machine.said("s1") == [("user", "tidy the logs"), ("assistant", "Tidied.")]
    assert (machine.thread("s1")["title"], machine.thread("s1")["project"]) == ("Logs", "/srv/logs")
    assert machine.said("helper")[0] == ("system", "count the logs")
    assert machine.tokens("cline") == 10


def test_a_renamed_file_is_the_same_task(machine):
    machine.ingest(task(machine).rename(machine.home / "saved.json"))
    assert machine.found("eighty") == [TASK]


def test_a_denied_edit_changed_nothing(machine):
    denial = "[write_to_file for 'a.ts'] Result:\nThe user denied this operation.\n<feedback>not there</feedback>"
    write = {"role": "assistant", "content": "<write_to_file><path>a.ts</path></write_to_file>"}
    messages = [*SENT[:2], write, {"role": "user", "content": denial}]
    machine.write(f"{EXTENSION}/tasks/{TASK}/api_conversation_history.json", json.dumps(messages))
    machine.ingest()
    assert machine.files(TASK) == {"/srv/sent/a.ts": {"run": 1}}


def test_the_cli_and_its_fork_give_commands_failures_and_tokens_without_the_cache(machine):
    call = {"type": "tool_use", "id": "c1", "name": "run_commands", "input": {"commands": ["make lint"]}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": [{"query": "make lint", "success": False}]}
    metrics = {"inputTokens": 90, "cacheReadTokens": 50, "cacheWriteTokens": 10, "outputTokens": 1}
    messages = [
        {"id": "m1", "role": "assistant", "content": [call], "metrics": metrics, "ts": int(TASK)},
        {"id": "m2", "role": "user", "content": [result]},
        {"id": "m3", "role": "user", "content": "Carry on.", "metadata": {"userRunSpan": 0}},
    ]
    for session in ("s1", "fork"):
        saved = {"sessionId": session, "messages": messages}
        machine.write(f".cline/data/sessions/{session}/{session}.messages.json", json.dumps(saved))
    machine.ingest()
    assert [kind for kind, _ in machine.said("s1")] == ["tool", "tool_result", "system"]
    assert {run["command"] for run in machine.search("", "--failed")["runs"]} == {"make lint"}
    assert machine.tokens("cline", "input_tokens") == 30
