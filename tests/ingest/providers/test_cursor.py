import json
import sqlite3
from contextlib import closing

from tests.transcripts import jsonl

EDITOR = ".config/Cursor/User/globalStorage/state.vscdb"
TRANSCRIPTS = ".cursor/projects/srv-my-app/agent-transcripts"


def store(machine, name, columns="key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB", **tables):
    path = machine.home / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        for table, rows in tables.items():
            database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
            values = [(key, json.dumps(value) if isinstance(value, dict) else value) for key, value in rows.items()]
            database.executemany(f"INSERT INTO {table} VALUES (?, ?)", values)
    return path


def bubble(kind, second, text="", **fields):
    return {"type": kind, "text": text, "createdAt": f"2026-06-01T10:00:{second:02}Z", **fields}


def editor(machine):
    edit = {"name": "edit_file_v2", "params": '{"relativeWorkspacePath": "a.py"}'}
    edit["result"] = '{"afterContentId": "composer.content.ab"}'
    composer = {"name": "Ferry times", "modelConfig": {"modelName": "gpt-5"}, "subagentComposerIds": ["sub"]}
    composer |= {"blobEncryptionKey": "SECRET", "fullConversationHeadersOnly": [{"bubbleId": name} for name in "zxyq"]}
    header = {"composerId": "c1", "workspaceIdentifier": {"uri": {"fsPath": "/srv/my-app"}}}
    rows = {
        "composerData:c1": composer,
        "composerData:draft": None,
        "composerData:sub": {"conversation": [bubble(1, 5, "count the ferries")]},
        "bubbleId:c1:y": bubble(2, 4, "The ferry", tokenCount={"inputTokens": 9, "outputTokens": 2}),
        "bubbleId:c1:x": bubble(2, 3, toolFormerData=edit),
        "bubbleId:c1:z": bubble(1, 1, "list the ferries"),
        "composer.content.ab": "ferries = []",
    }
    items = {"cursorAuth/accessToken": "SECRET", "composer.composerHeaders": {"allComposers": [header]}}
    return store(machine, EDITOR, cursorDiskKV=rows, ItemTable=items)


def transcript(prompt):
    read = {"type": "tool_use", "name": "Read", "input": {"path": "/srv/my-app/src/b.py"}}
    query = {"type": "text", "text": f"<user_query>\n{prompt}\n</user_query>"}
    reply = [{"type": "text", "text": "Looking.\n\n[REDACTED]"}, read]
    return jsonl(
        [{"role": "user", "message": {"content": [query]}}, {"role": "assistant", "message": {"content": reply}}]
    )


def command_line(machine):
    name = ".cursor/chats/abc/k1/store.db"
    store(machine, name, meta={"0": json.dumps({"agentId": "k1", "lastUsedModel": "opus"}).encode().hex()})
    call = {"type": "tool-call", "toolCallId": "t", "toolName": "Write", "args": {"path": "n.md"}}
    blobs = {
        "d": {"role": "user", "content": "<user_info>\nWorkspace Path: /srv/cli\n</user_info>"},
        "c": {"role": "user", "content": "<user_query>take notes</user_query>"},
        "p": b"\n\x20\xff",
        "b": {"role": "assistant", "content": [call]},
        "a": {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "t", "result": "written"}]},
    }
    store(machine, name, "id, data", blobs=blobs)
    machine.write(".cursor/chats/abc/k1/meta.json", '\ufeff{\r\n"title": "Notes"}')


def test_cursor_conforms(machine):
    editor(machine)
    command_line(machine)
    machine.write(f"{TRANSCRIPTS}/t1/t1.jsonl", transcript("find the bug"))
    said = {"c1": {"user": "list the ferries"}, "k1": {"tool_result": "written"}, "t1": {"user": "find the bug"}}
    machine.conforms("cursor", said)


def test_an_editor_chat_is_shown_once_in_order_and_without_secrets(machine):
    machine.write(f"{TRANSCRIPTS}/c1/c1.jsonl", transcript("list the ferries"))
    machine.ingest()
    editor(machine)
    machine.ingest()
    assert machine.said("c1") == [
        ("user", "list the ferries"),
        ("tool", "relativeWorkspacePath: a.py\n@@ -0,0 +1 @@\n+ferries = []"),
        ("assistant", "The ferry"),
    ]
    thread = machine.thread("c1")
    assert (thread["title"], thread["project"], thread["model"]) == ("Ferry times", "/srv/my-app", "gpt-5")
    assert machine.files("c1") == {"/srv/my-app/a.py": {"edit": 1}}
    assert machine.said("sub") == [("system", "count the ferries")]
    assert not any(b"SECRET" in content for content in machine.truth().values())


def test_a_streaming_bubble_is_finished_and_a_damaged_one_costs_only_itself(machine):
    editor(machine)
    machine.ingest()
    finished = bubble(2, 4, "The ferry leaves at six", tokenCount={"inputTokens": 9, "outputTokens": 7})
    store(machine, EDITOR, cursorDiskKV={"bubbleId:c1:y": finished, "bubbleId:c1:q": "{cut"})
    machine.ingest()
    assert machine.said("c1")[2:] == [("assistant", "The ferry leaves at six")]
    assert machine.tokens("cursor") == 7


def test_a_workspace_gives_old_chats_and_the_projects_of_composers(machine):
    folder = "Library/Application Support/Cursor/User/workspaceStorage/w"
    tab = {"tabId": "tab", "bubbles": [{"type": "user", "text": "hi"}, {"type": "ai", "rawText": "hello"}]}
    items = {"workbench.panel.aichat.view.aichat.chatdata": {"tabs": [tab]}}
    items["composer.composerData"] = {"allComposers": [{"composerId": "old"}]}
    store(machine, f"{folder}/state.vscdb", ItemTable=items)
    machine.write(f"{folder}/workspace.json", '{"folder": "file:///srv/old%20app"}')
    store(machine, EDITOR, cursorDiskKV={"composerData:old": {"conversation": [bubble(1, 1, "inline")]}})
    machine.ingest()
    assert machine.said("tab") == [("user", "hi"), ("assistant", "hello")]
    assert machine.thread("tab")["project"] == machine.thread("old")["project"] == "/srv/old app"


def test_the_cli_store_gives_the_prompt_the_project_and_the_title(machine):
    command_line(machine)
    machine.ingest()
    assert machine.said("k1", "--mode", "user") == [("user", "take notes")]
    assert (machine.thread("k1")["title"], machine.thread("k1")["model"]) == ("Notes", "opus")
    assert machine.files("k1") == {"/srv/cli/n.md": {"write": 1}}


def test_both_forms_of_transcript_survive_a_bom_and_crlf(machine):
    text = b"user:\n<user_query>\nfix it\n</user_query>\n\nassistant:\nLooking.\n"
    text += b"[Tool call] Read\n  path: /srv/my-app/src/b.py\n"
    for name, content in {"t1.jsonl": transcript("fix it"), "t2.txt": text}.items():
        machine.write(f"{TRANSCRIPTS}/{name}", b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"))
    machine.ingest()
    for session in ("t1", "t2"):
        assert machine.said(session) == [
            ("user", "fix it"),
            ("assistant", "Looking."),
            ("tool", "path: /srv/my-app/src/b.py"),
        ]
        assert machine.thread(session)["project"] == "/srv/my-app"


def test_a_renamed_database_is_recognised(machine):
    machine.ingest(editor(machine).rename(machine.home / "backup"))
    assert machine.found('"list the ferries"') == ["c1"]


def test_an_unknown_schema_is_named(machine):
    store(machine, EDITOR, other={})
    machine.run("ingest", expect=0)
    assert "none of the tables" in machine.problems()[0]


def test_a_rejected_edit_changed_nothing(machine):
    edit = {"name": "edit_file_v2", "params": '{"path": "/srv/a.py"}', "userDecision": "rejected"}
    composer = {"conversation": [bubble(1, 1, "list the ferries"), bubble(2, 2, toolFormerData=edit)]}
    store(machine, EDITOR, cursorDiskKV={"composerData:c1": composer}, ItemTable={})
    machine.ingest()
    assert machine.files("c1") == {"/srv/a.py": {"run": 1}}


def test_a_turn_has_the_time_that_its_prompt_states(machine):
    prompt = "<timestamp>Sunday, Feb 1, 2026, 12:05 AM (UTC+5:30)</timestamp>\n<user_query>oil the hinge</user_query>"
    lines = [
        {"role": role, "message": {"content": [{"type": "text", "text": text}]}}
        for role, text in (("user", prompt), ("assistant", "Oiled."))
    ]
    machine.env["CURSOR_CONFIG_DIR"] = "~/moved"
    machine.write("moved/projects/srv/agent-transcripts/t1.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    machine.ingest()
    assert {event["at"] for event in machine.events("t1")} == {"2026-01-31T18:35:00Z"}
