import json
import sqlite3
from contextlib import closing

FOLDER = ".local/share/goose/sessions"
START = 1778000000
HIDDEN = {"userVisible": False}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def request(call_id, name, **arguments):
    return {"type": "toolRequest", "id": call_id, "toolCall": {"value": {"name": name, "arguments": arguments}}}


OUTPUT = [text("2 failed", annotations={"audience": [reader]}) for reader in ("assistant", "user")]
FAILURE = {"type": "toolResponse", "id": "c1", "toolResult": {"value": {"content": OUTPUT, "isError": True}}}
TURN = [
    ("user", text("run the tests"), {}),
    ("assistant", request("c1", "developer__shell", command="make test"), {}),
    ("user", FAILURE, {}),
    ("assistant", request("c2", "developer__text_editor", command="write", path="/app/fix.py"), {}),
]
COMPACTION = [
    ("user", text("so far"), HIDDEN),
    ("assistant", text("That was a summary."), HIDDEN),
    ("user", text("run the tests"), {}),
]


def save(machine, messages):
    """Writes every message again under a new row id, as Goose does when it compacts."""
    (machine.home / FOLDER).mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(machine.home / FOLDER / "sessions.db")) as database, database:
        database.executescript("""
            CREATE TABLE IF NOT EXISTS sessions AS SELECT '20260505_1' id, 'Mending tests' name, '/app' working_dir,
                'hunter2' extension_data, 100 accumulated_input_tokens, 40 accumulated_cache_read_tokens;
            CREATE TABLE IF NOT EXISTS messages (
                id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, role, content_json, created_timestamp, metadata_json
            );
            DELETE FROM messages;
        """)
        for place, (role, block, metadata) in enumerate(messages):
            row = [role, json.dumps([block]), START + place, json.dumps(metadata)]
            database.execute("INSERT INTO messages VALUES (NULL, '20260505_1', ?, ?, ?, ?)", row)


def standing(machine):
    return [(event["kind"], event["text"]) for event in machine.events("20260505_1") if not event["standing"]]


def test_both_generations_conform(machine):
    save(machine, TURN)
    lines = [
        {"description": "Early", "working_dir": "/app", "message_count": 1},
        {"role": "user", "created": START, "content": [text("an early prompt")]},
    ]
    machine.write(f"{FOLDER}/20250101_090000.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    machine.conforms("goose", {"20260505_1": {"user": "run the tests"}, "20250101_090000": {"user": "an early prompt"}})


def test_a_compaction_repeats_nothing_and_an_edit_abandons_what_it_cut(machine):
    save(machine, TURN)
    machine.ingest(machine.home / FOLDER / "sessions.db")
    before = machine.said("20260505_1")
    assert ("tool_result", "2 failed") in before
    assert [run["outcome"] for run in machine.search("", "--commands")["runs"]] == ["failed"]
    assert list(machine.files("20260505_1")) == ["/app/fix.py"]
    assert machine.tokens("goose", "input_tokens") == 60
    assert machine.json("resume", "20260505_1")["command"].endswith("goose session --resume --session-id 20260505_1")
    assert b"hunter2" not in b"".join(machine.truth().values())

    save(machine, [(role, block, {"agentVisible": False}) for role, block, _ in TURN] + COMPACTION)
    machine.ingest()
    assert machine.said("20260505_1") == [*before, ("summary", "so far"), ("system", "That was a summary.")]

    save(machine, [("user", text("run the linter"), {})])
    machine.ingest()
    assert standing(machine) == [("user", "run the linter")]
