import pytest


def test_documents_conform(machine):
    notes = machine.write("docs/notes.md", "# Pruning\n\nCut the pear tree in winter.\n")
    machine.ingest(notes)
    (session,) = machine.found("pear tree")
    assert machine.thread(session)["title"] == "Pruning"
    assert [event["text"] for event in machine.json("read", session)["events"]] == [notes.read_text()]
    machine.conforms("document", {session: {"system": "pear tree"}}, notes)


def test_an_edited_document_is_the_same_thread(machine):
    machine.ingest(machine.write("list.txt", b"\xef\xbb\xbfleeks\r\nonions"))
    (session,) = machine.found("leeks")
    assert machine.said(session) == [("system", "leeks\nonions")]
    assert machine.ingest(machine.write("list.txt", "turnips"))["threads"] == 1
    assert machine.found("turnips") == [session]
    assert machine.thread(session)["title"] == "list.txt"


def test_a_folder_gives_one_thread_for_each_text_file(machine):
    for name in ("a/README.md", "b/README.md", "c.markdown", "d.py", ".aider.chat.history.md"):
        machine.write(f"docs/{name}", "# Same words")
    machine.write("docs/binary.txt", b"\0\1\2")
    assert machine.ingest("--source", "document", machine.home / "docs")["threads"] == 3


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Le café est prêt.", "cp1252"),
        ("plain\n" * 5000 + "Le café", "cp1252"),
        ("Привет, как дела", "cp1251"),
        ("会議の記録", "shift_jis"),
        ("No mark here", "utf-16-le"),
        ("Four bytes each", "utf-32"),
    ],
    ids=["western", "late", "cyrillic", "japanese", "unmarked", "wide"],
)
def test_a_document_that_is_not_utf8_is_kept_and_said_to_be_so(machine, text, encoding):
    path = machine.write("notes.txt", text.encode(encoding))
    run = machine.run("ingest", path)
    assert "notes.txt: it is not UTF-8" in run.err
    (session,) = machine.found("")
    assert machine.original(session) == path.read_bytes()
    assert machine.said(session)[0][1].replace("plain\n", "") == "[Not shown: text that is not UTF-8.]"

    machine.ingest(machine.write("notes.txt", text))
    assert machine.said(session)[-1] == ("system", text)
    assert machine.problems() == []


def test_a_custom_source_that_is_not_utf8_is_kept_and_said_to_be_so(machine):
    lines = '{"role":"user","text":"tea"}\n{"role":"user","text":"café"}\n'
    path = machine.write("logs/chat.jsonl", lines.encode("cp1252"))
    machine.run("sources", "add", "bot", "--path", path)
    run = machine.run("ingest")
    assert "line 2 is not UTF-8" in run.err
    assert [text for _, text in machine.said("chat")] == ["tea", "[Not shown: text that is not UTF-8.]"]
    assert machine.original("chat") == path.read_bytes()


@pytest.mark.parametrize("command", [["work", "import"], ["eval"], ["note", "tea.md", "--attach"]], ids=str)
def test_other_files_that_are_not_utf8_are_refused_by_cause(machine, command):
    machine.ingest(machine.write("tea.md", "tea"))
    command = [machine.found("tea")[0] if word == "tea.md" else word for word in command]
    run = machine.run(*command, machine.write("saved.json", '{"query": "café"}'.encode("cp1252")), expect=None)
    assert run.code
    assert "Save it as UTF-8" in run.err


def test_a_heading_ends_at_a_lone_carriage_return(machine):
    machine.ingest(machine.write("old.md", "# Pruning\rCut the pear tree."))
    assert machine.thread(machine.found("pear")[0])["title"] == "Pruning"
