import pytest

from retrieval.opening import safety
from tests.machine import THREADARK
from tests.programs import fake_desktop, stand_in
from tests.server import eventually
from tests.terminal import Terminal
from tests.transcripts import Claude

LINK = "https://example.org/spec?a=1&b=2"


@pytest.fixture(autouse=True)
def patience_with_openers(monkeypatch):
    monkeypatch.setattr("conversations.lib.desktop.OPENER_SECONDS", 30)


@pytest.fixture
def stream(machine):
    shop = machine.home / "shop"
    machine.write("shop/-plan $(touch ran).md", "# Plan")
    machine.write("shop/run.py", "print()")
    machine.write("shop/tool.txt", "echo").chmod(0o755)
    (shop / "notes.md").symlink_to("run.py")
    thread = Claude(cwd=str(shop)).user(f"Follow {LINK} and https://me:hunter2hunter2@example.org/private")
    for name in ("-plan $(touch ran).md", "run.py", "tool.txt", "notes.md", "gone.md"):
        thread.tool("Edit", {"file_path": str(shop / name)})
    thread.save(machine)
    machine.ingest()
    return machine.json("work")["workstream"]["id"]


def test_only_documents_and_links_are_opened_and_only_when_told(machine, stream):
    opened = fake_desktop(machine)
    plan = f"{machine.home}/shop/-plan $(touch ran).md"
    listing = machine.run("work", "open", stream).out
    assert f"To open:\n  {plan}\n  {LINK}\n" in listing
    assert "gone.md (it does not exist)" in listing
    assert "tool.txt (it is executable)" in listing
    assert "hunter2" not in listing
    assert opened() == []
    items = machine.json("work", "open", stream, "--yes")["items"]
    assert [item["target"] for item in items if item["opened"]] == opened() == [plan, LINK]
    assert len(items) == 7


def test_in_a_terminal_it_asks_and_looks_again_before_it_opens(machine, stream):
    opened = fake_desktop(machine)
    for reply, expected in (("", []), ("y", [LINK])):
        with Terminal(machine, [THREADARK, "work", "open", stream]) as terminal:
            terminal.shows("Open 2 items? [y/N]")
            if reply:
                machine.write("shop/-plan $(touch ran).md", "#!/bin/sh")
            terminal.type(f"{reply}\r")
            assert terminal.exit_code() == 0
        eventually(lambda expected=expected: opened() == expected)
    assert "it holds a program" in terminal.raw


def test_a_desktop_that_cannot_open_them_is_reported(machine, stream):
    fake_desktop(machine)
    for opener in ("xdg-open", "open"):
        stand_in(machine, opener, "exit 3")
    assert f"{LINK} (no application would open it)" in machine.run("work", "open", stream, "--yes").out


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *((f"a{suffix}", b"x") for suffix in (".desktop", ".command", ".sh", ".js", ".jar", ".html", ".svg", "")),
        ("a.pdf.app", b"x"),
        ("a.txt", b"# note\n[Desktop Entry]\nExec=x"),
        ("a.png", b"\x7fELF"),
        ("a.pdf", b"book\0\0\0\0mark"),
    ],
)
def test_what_a_system_might_run_is_refused(machine, name, content):
    assert safety.refusal_of_file(machine.write(name, content))


@pytest.mark.parametrize("url", ["file:///a.md", "javascript:a()", "-https://a.org", "https://", "http://[", "ssh://a"])
def test_only_web_links_pass(url):
    assert safety.refusal_of_link(url)


@pytest.mark.parametrize("hidden", ["\u200b", "\u202e", "\0"])
def test_a_link_that_does_not_read_as_it_opens_is_refused(hidden):
    assert (
        safety.refusal_of_link(f"https://example.org{hidden}.example.com/")
        == "it holds characters that cannot be shown"
    )
