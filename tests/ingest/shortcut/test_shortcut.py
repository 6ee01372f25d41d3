"""An ingest with nothing new answers from a receipt, and no change gets past that."""

import fcntl
import os
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import pytest

from ingest.providers import codex
from ingest.shortcut import receipt, recording
from tests import encryption
from tests.ingest.providers import test_goose
from tests.machine import Machine, append
from tests.transcripts import Claude, Codex


def has_receipt(machine):
    with machine.active(), suppress(OSError):
        return receipt.current() is not None
    return False


def settle(machine):
    """A pass that has just written the journal, or found a new project, leaves no receipt."""
    for _ in range(3):
        time.sleep(recording.FINE_TICK / recording.SECOND)
        machine.ingest()
        if has_receipt(machine):
            return True
    return False


@pytest.fixture
def settled(machine):
    (machine.home / "shop").mkdir()
    (machine.home / ".config/Code/User/globalStorage/saoudrizwan.claude-dev/tasks/1").mkdir(parents=True)
    Claude("s1", cwd=str(machine.home / "shop")).user("rotate the keys").save(machine)
    machine.ingest()
    machine.run("note", "s1", "--star")
    assert settle(machine)
    return machine


def transcript(machine):
    return next(machine.home.glob(".claude/projects/*/s1.jsonl"))


def log(machine):
    return next(machine.archive.glob("truth/threads/*/*/*.jsonl"))


def edit_in_place(path):
    """Keeps the size, and puts the time back."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(30)
        file.write(b"#")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def merge(machine):
    with Machine(machine.home.with_name("other")) as other:
        Claude("s2").user("from elsewhere").save(other)
        other.ingest()
    machine.run("merge", other.archive)


CHANGES = {
    "an append": lambda machine: append(transcript(machine), b"{}\n"),
    "an edit in place": lambda machine: edit_in_place(transcript(machine)),
    "a new file": lambda machine: transcript(machine).with_name("s2.jsonl").touch(),
    "a new project folder": lambda machine: machine.write(".claude/projects/-new/s3.jsonl", ""),
    "a new harness": lambda machine: Codex().user("hello").save(machine),
    "a file that a pattern names": lambda machine: machine.write(
        ".config/Code/User/globalStorage/saoudrizwan.claude-dev/tasks/1/ui_messages.json", "[]"
    ),
    "a source in a project": lambda machine: machine.write("shop/.aider.chat.history.md", ""),
    "a harness's settings": lambda machine: machine.write("shop/.pi/settings.json", "{}"),
    "a new repository": lambda machine: machine.write("shop/.git/config", ""),
    "an override": lambda machine: machine.env.update(CODEX_HOME="/elsewhere"),
    "configuration": lambda machine: machine.write(".threadark/config.toml", ""),
    "a plugin": lambda machine: machine.write(".threadark/plugins/mine.py", ""),
    "a parser's fix": lambda machine: machine.write(".threadark/plugins/fixes/codex/state.json", "{}"),
    "a deleted index": Machine.drop_index,
    "a damaged index": lambda machine: edit_in_place(machine.archive / "index.db"),
    "a deleted log": lambda machine: log(machine).unlink(),
    "a short log": lambda machine: os.truncate(log(machine), 100),
    "a damaged journal": lambda machine: edit_in_place(next(machine.archive.glob("truth/journal/*/*.jsonl"))),
    "a damaged manifest": lambda machine: machine.write(".threadark/truth/manifest.json", ""),
    "lost lengths": lambda machine: (machine.archive / "state/log-lengths.jsonl").unlink(),
    "a garbled seal": lambda machine: machine.write(f".threadark/{receipt.SEAL}", "0"),
    "a merge": merge,
    "a forget": lambda machine: machine.run("forget", "s1", "--yes"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_brings_the_full_pass_back(settled, change):
    CHANGES[change](settled)
    assert not has_receipt(settled)


def test_what_a_pass_does_not_depend_on_leaves_the_receipt(settled):
    settled.write(".bash_history", "ls")
    settled.write("shop/main.py", "pass")
    settled.env["OLDPWD"] = "/somewhere"
    assert settled.found("rotate") == ["s1"]
    assert has_receipt(settled)


def test_an_index_with_a_receipt_verifies(settled):
    assert "damaged" not in settled.run("verify").out


def test_an_encrypted_archive_always_gets_the_full_pass_and_so_needs_its_key(settled):
    encryption.encrypt(settled)
    assert not settle(settled)
    del settled.env["THREADARK_PASSPHRASE"]
    without_key = settled.start("ingest")
    without_key.communicate()
    assert without_key.returncode == 1


def test_an_upgrade_brings_the_full_pass_back(machine, monkeypatch):
    code = machine.write("installed/codex.py", "version = 1")
    monkeypatch.setattr(codex, "__file__", str(code))
    assert settle(machine)
    code.write_text("version = 2")
    assert not has_receipt(machine)


def test_a_row_that_is_only_in_a_write_ahead_log_is_noticed(machine):
    test_goose.save(machine, test_goose.TURN)
    with closing(sqlite3.connect(machine.home / test_goose.FOLDER / "sessions.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; UPDATE sessions SET name = 'First'")
        assert settle(machine)
        database.execute("UPDATE sessions SET name = 'Second'")
        assert not has_receipt(machine)


def test_a_file_that_was_written_within_a_tick_of_the_pass_is_not_trusted(settled, monkeypatch):
    monkeypatch.setattr(recording, "FINE_TICK", 3600 * recording.SECOND)
    append(transcript(settled), b"{}\n")
    settled.ingest()
    assert not has_receipt(settled)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("config.toml", "[collect]\nplans = true"),
        ("plugins/mine.py", "import ingest.providers.amp as amp\nclass Mine(amp.Amp):\n    name = 'mine'"),
        ("plugins/broken.py", "raise ValueError"),
    ],
)
def test_a_collector_a_plugin_or_a_problem_always_gets_the_full_pass(settled, name, content):
    settled.write(f".threadark/{name}", content)
    assert not settle(settled)


def test_a_pass_over_one_source_vouches_for_no_other(settled):
    Codex().user("hello").save(settled)
    time.sleep(recording.FINE_TICK / recording.SECOND)
    settled.ingest("--source", "claude-code")
    assert not has_receipt(settled)


def test_the_command_answers_as_the_full_pass_does_without_loading_django(settled):
    def run(*flags):
        process = settled.start("ingest", *flags, stdout=subprocess.PIPE, text=True)
        out, err = process.communicate()
        return process.returncode, out, "django" in err

    settled.env["PYTHONPROFILEIMPORTTIME"] = "1"
    document = settled.run("ingest", "--json").out
    text = "No new events. The archive holds 1 thread with 1 event.\n"
    assert run() == (0, text, True)
    assert run() == (0, text, False)
    assert run("--json", "--no-wait") == (0, document, False)
    with (settled.archive / "state/capture.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert run("--no-wait") == (1, "", True)
    assert len((settled.archive / receipt.SEAL).read_text()) == 32  # a hash, and nothing of the user's
