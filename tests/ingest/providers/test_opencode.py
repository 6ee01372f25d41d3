import json
import sqlite3
from contextlib import closing

STORE, START = ".local/share/opencode", 1778000000000
SESSION = {"id": "ses_1", "directory": "/app", "title": "Tidy up"}
TOKENS = {"input": 4, "output": 9, "reasoning": 1}


def put(machine, table, **row):
    (machine.home / STORE).mkdir(parents=True, exist_ok=True)
    row = {"time_created": START, "time_updated": START} | row
    with closing(sqlite3.connect(machine.home / STORE / "opencode.db")) as database, database:
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(row)}, PRIMARY KEY (id))")
        values = [json.dumps(value) if isinstance(value, dict) else value for value in row.values()]
        database.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", values)


def put_part(machine, number, message, data, **row):
    put(machine, "part", id=f"prt_{number}", message_id=message, session_id="ses_1", data=data, **row)


def save_v1(machine):
    put(machine, "session", **SESSION)
    put(machine, "message", id="msg_1", session_id="ses_1", data={"role": "user"})
    put(machine, "message", id="msg_2", session_id="ses_1", data={"role": "assistant", "tokens": TOKENS})
    put_part(machine, 1, "msg_1", {"type": "text", "text": "tidy the code"})
    put_part(machine, 2, "msg_2", {"type": "text", "text": "on"})


def save_tree(machine):
    files = {
        "session/p/ses_1": SESSION,
        "message/ses_1/msg_1": {"id": "msg_1", "role": "user", "time": {"created": START}},
        "part/msg_1/prt_1": {"id": "prt_1", "messageID": "msg_1", "type": "text", "text": "tidy the code"},
    }
    for name, value in files.items():
        machine.write(f"{STORE}/storage/{name}.json", "\ufeff" + json.dumps(value, indent=2).replace("\n", "\r\n"))


def test_a_streaming_part_is_finished_and_credentials_stay_out(machine):
    save_v1(machine)
    put(machine, "account", id="a", token="hunter2")
    machine.ingest()
    put_part(machine, 2, "msg_2", {"type": "text", "text": "on it"}, time_updated=START + 1)
    machine.ingest()
    assert machine.said("ses_1") == [("user", "tidy the code"), ("assistant", "on it")]
    assert machine.tokens("opencode") == 10
    assert not any(b"hunter2" in log for log in machine.truth().values())


def test_a_session_in_three_generations_is_told_once_by_the_newest(machine):
    save_tree(machine)
    save_v1(machine)
    put(machine, "session_v2", **SESSION | {"title": "Tidier"})
    tool = {"type": "tool", "id": "c", "name": "read", "state": {"input": {"path": "a.py"}, "content": [{"text": "x"}]}}
    messages = [("user", {"text": "tidy the code"}), ("assistant", {"content": [tool], "tokens": TOKENS})]
    for seq, (kind, data) in enumerate([*messages, ("model-switched", {})], 1):
        put(machine, "session_message", id=f"msg_{seq}", session_id="ses_1", type=kind, seq=seq, data=data)
    machine.ingest()
    assert machine.said("ses_1") == [("user", "tidy the code"), ("tool", "path: a.py"), ("tool_result", "x")]
    assert (machine.thread("ses_1")["title"], machine.tokens("opencode")) == ("Tidier", 10)
    assert machine.files("ses_1") == {"/app/a.py": {"read": 1}}


def test_an_export_is_recognised_by_its_content(machine):
    message = {"info": {"id": "msg_1", "role": "user"}, "parts": [{"type": "text", "text": "hello"}]}
    machine.ingest(machine.write("saved.json", json.dumps({"info": SESSION, "messages": [message]})))
    assert machine.said("ses_1") == [("user", "hello")]


def test_an_unknown_schema_is_a_problem_that_costs_only_the_database(machine):
    save_tree(machine)
    put(machine, "conversation_v3", id="x")
    machine.ingest()
    assert "neither the session tables" in machine.problems()[0]
    assert machine.said("ses_1") == [("user", "tidy the code")]


def test_opencode_conforms(machine):
    save_tree(machine)
    save_v1(machine)
    machine.conforms("opencode", {"ses_1": {"user": "tidy the code"}})
