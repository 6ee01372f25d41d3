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


def put_v2(machine, session, *messages):
    put(machine, "session_v2", **SESSION | {"id": session})
    for seq, (kind, data) in enumerate(messages, 1):
        row = {"id": f"msg_{session}_{seq}", "session_id": session, "type": kind, "seq": seq, "data": data}
        put(machine, "session_message", **row, time_created=START + seq)


def run_sql(machine, script):
    with closing(sqlite3.connect(machine.home / STORE / "opencode.db")) as database:
        database.executescript(script)


def test_a_fork_counts_only_its_own_replies_and_a_stranger_of_the_same_moment_counts_too(machine):
    reply = ("assistant", {"content": [{"type": "text", "text": "swept"}], "tokens": TOKENS})
    put_v2(machine, "ses_1", ("user", {"text": "sweep"}), reply)
    put_v2(machine, "ses_fork", ("user", {"text": "sweep"}), reply, reply)
    put_v2(machine, "ses_other", ("user", {"text": "mop"}), reply)
    machine.ingest()
    assert machine.tokens("opencode") == 30


def test_parts_and_pictures_in_their_own_tables_are_kept_and_a_failed_shell_escape_is_failed(machine):
    shell = {"command": "make", "status": "exited", "exit": 2, "output": {"output": "no rule"}}
    put_v2(machine, "ses_1", ("assistant", {"content": []}), ("shell", shell), ("idle", {}))
    run_sql(
        machine,
        """CREATE TABLE session_part (message_id, session_id, ordinal, type, time_updated, data);
        INSERT INTO session_part VALUES ('msg_ses_1_1', 'ses_1', 10, 'text', 1, '{"text": "last"}'),
            ('msg_ses_1_1', 'ses_1', 2, 'text', 1, '{"text": "first"}');
        CREATE TABLE blob (hash, data); INSERT INTO blob VALUES ('ab12', CAST('a picture' AS BLOB));
        CREATE TABLE blob_ref (session_id, hash); INSERT INTO blob_ref VALUES ('ses_1', 'ab12');""",
    )
    machine.ingest()
    assert [text for _, text in machine.said("ses_1")] == ["first", "last", "command: make", "no rule"]
    assert [run["command"] for run in machine.search("", "--failed")["runs"]] == ["make"]
    assert any(b"a picture" in log for log in machine.truth().values())
    assert machine.json("status")["sources"][0]["unknown_records"] == {}


def test_a_flat_export_keeps_its_order_and_its_project(machine):
    messages = [{"id": "b", "type": "user", "text": "hello"}, {"id": "a", "type": "assistant", "text": "hi"}]
    info = {"id": "ses_1", "location": {"directory": "/app"}}
    machine.ingest(machine.write("saved.json", json.dumps({"info": info, "messages": messages})))
    assert machine.said("ses_1") == [("user", "hello"), ("assistant", "hi")]
    assert machine.thread("ses_1")["project"] == "/app"


def test_new_rows_that_give_nothing_are_a_problem_only_if_they_look_like_conversation(machine):
    save_v1(machine)
    machine.ingest()
    put(machine, "session_counter", id="c", data={"opened": 1, "closed": 2})
    put(machine, "release_note", id="r", data="what is new today")
    machine.ingest()
    assert machine.problems() == []
    put(machine, "chat_next", id="n", data={"words": "where has it gone"})
    machine.ingest()
    machine.ingest()
    assert "has new rows in chat_next" in machine.problems()[0]
