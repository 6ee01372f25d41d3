import base64
import fcntl
import os
import re
from pathlib import Path

import pytest

from tests.machine import THREADARK
from tests.programs import fake_desktop, stand_in
from tests.repository import Repository
from tests.server import eventually
from tests.terminal import DOWN, ENTER, ESCAPE, PAGE_DOWN, TAB, Terminal
from tests.transcripts import Claude

CTRL_O, CTRL_U, CTRL_Y = "\x0f", "\x15", "\x19"
KEY = "ghp_" + "aB3dE5gH7j" * 3 + "kL9mN1"


@pytest.fixture
def shop(machine):
    """A repository whose name a shell would run, with two threads. A third is from elsewhere."""
    folder = Repository(machine, "shop $(touch ran)").path
    Claude("cart", "2026-03-01T10:00:00", str(folder)).chat("Fix the cart", "The walrus rounds it.").save(machine)
    Claude("login", "2026-03-02T10:00:00", str(folder)).chat("Add a login", "Sessions are in.").save(machine)
    Claude("other", "2026-03-03T10:00:00", "/srv/gone").chat("Feed the walrus", "It is fed.").save(machine)
    machine.ingest()
    stand_in(machine, "claude", 'echo "claude $* [$PWD] [$DJANGO_SETTINGS_MODULE]"; exit 7')
    return folder


def test_it_searches_as_you_type_and_restores_and_resumes(machine, shop):
    (transcript,) = machine.home.glob(".claude/projects/*/cart.jsonl")
    original = transcript.read_bytes()
    transcript.unlink()
    machine.env["DJANGO_SETTINGS_MODULE"] = "shop.settings"
    with Terminal(machine, [THREADARK, "pick"], cwd=shop, columns=200) as terminal:
        terminal.shows("2 threads in shop", "> 2026-03-02 Add a login", "│ Sessions are in.")
        terminal.type("wal")
        terminal.shows("1 thread in shop", "│ The walrus rounds it.")
        underlined = [cell.data for row in terminal.screen.buffer.values() for cell in row.values() if cell.underscore]
        assert "".join(underlined) == "walrus"
        terminal.type(TAB)
        terminal.shows("2 threads in all projects", "Feed the walrus")
        terminal.resize(50, 20)
        terminal.shows("─" * 50, "Esc quit")
        # Enter arrives before the search for what was typed.
        terminal.type(f"{CTRL_U}rounds{ENTER}")
        assert terminal.exit_code() == 7
    assert f"claude --resume cart [{shop}] [shop.settings]" in terminal.raw
    assert transcript.read_bytes() == original
    assert not list(machine.home.rglob("ran"))


def test_a_thread_whose_directory_is_gone_is_resumed_here_after_a_second_enter(machine, shop):
    with Terminal(machine, [THREADARK, "pick", "feed", "--all"], cwd=shop, columns=200) as terminal:
        terminal.shows("Feed the walrus")
        terminal.type(ENTER)
        terminal.shows("The directory /srv/gone is gone. Press Enter again")
        assert len(list(machine.home.glob(".claude/projects/*/other.jsonl"))) == 1
        terminal.type(ENTER)
        assert terminal.exit_code() == 7
    assert f"claude --resume other [{shop}]" in terminal.raw
    assert len(list(machine.home.glob(".claude/projects/*/other.jsonl"))) == 2


def test_the_other_keys_copy_a_handoff_and_open_the_viewer(machine, shop):
    opened = fake_desktop(machine)
    for copier in ("xclip", "xsel", "pbcopy"):
        stand_in(machine, copier, 'cat > "$HOME/clipboard/text"')
    handoff = machine.run("handoff", "cart").out.rstrip("\n")
    with Terminal(machine, [THREADARK, "pick"], cwd=shop) as terminal:
        terminal.shows("Fix the cart")
        terminal.type(DOWN + CTRL_Y)
        terminal.shows("Asked the terminal to copy")
        assert base64.b64decode(re.search("\x1b]52;c;(.*?)\x07", terminal.raw)[1]).decode() == handoff
        (machine.home / "clipboard").mkdir()
        terminal.type(CTRL_Y)
        terminal.shows("Copied a handoff")
        assert (machine.home / "clipboard/text").read_text() == handoff
        terminal.type(CTRL_O)
        terminal.shows("The viewer is not running")
        with (machine.archive / "state/serve.lock").open("ab") as as_if_serving:
            fcntl.flock(as_if_serving, fcntl.LOCK_EX)
            terminal.type(CTRL_O)
            terminal.shows("Opened in the viewer")
        terminal.type(ESCAPE)
        assert terminal.exit_code() == 0
    key = (machine.archive / "owner.key").read_text()
    assert eventually(opened) == [f"{machine.thread('cart')['url']}?key={key}&event=300#e300"]


def test_transcript_text_stays_text(machine):
    hostile = f"\x1b]0;owned\x07\x1b[2J \x9b31m <b>bold</b> [red]x[/red] \x01zero\x02 {KEY} 漢字"
    long_reply = "\n".join([hostile, *(f"line {number}" for number in range(30))])
    Claude("--yolo", cwd=str(machine.home), gitBranch=hostile).chat(hostile, long_reply).save(machine)
    machine.ingest()
    with Terminal(machine, [THREADARK, "pick"]) as terminal:
        terminal.shows("<b>bold</b> [red]x[/red]", "[masked]", "line 0")
        terminal.type(PAGE_DOWN * 9)
        terminal.shows("line 29")
        terminal.type(ENTER)
        terminal.shows("No command continues this")
    for sequence in ("\x1b]0;", "\x1b[2J", "\x9b", "\x01", KEY):
        assert sequence not in terminal.raw


def is_waited_for(lock):
    return re.search(rf"-> FLOCK .*:{os.fstat(lock.fileno()).st_ino} ", Path("/proc/locks").read_text())


@pytest.mark.skipif(not Path("/proc/locks").exists(), reason="only Linux says who waits for a lock")
def test_typing_and_leaving_do_not_wait_for_a_search(machine, shop):
    with Terminal(machine, [THREADARK, "pick"], cwd=shop) as terminal:
        terminal.shows("Fix the cart")
        with (machine.archive / "state/index.lock").open("ab") as lock:
            # A search must now catch up with the journal, and cannot until the lock is let go.
            fcntl.flock(lock, fcntl.LOCK_EX)
            machine.write(".threadark/truth/journal/0123456789ab/2026-03.jsonl", "\n")
            terminal.type("walr")
            terminal.until(lambda: is_waited_for(lock))
            terminal.type("us")
            terminal.shows("> walrus\n", "Searching")
            terminal.type(ESCAPE)
            assert terminal.exit_code() == 0


def test_without_a_terminal_it_says_so(machine):
    assert "needs a terminal" in machine.run("pick", expect=2).err
