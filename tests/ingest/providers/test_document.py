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
