"""An encrypted archive with its server, its service, its model and a terminal."""

import logging
import sys

import pexpect
import pytest

from ops.serving import discreet_log
from tests.encryption import PASSPHRASE, encrypt, holding, unencrypted
from tests.keyrings import give_keyring
from tests.machine import THREADARK
from tests.ops.serving.test_handover import ask, from_server
from tests.ops.serving.test_serve import multipart
from tests.ops.setup.test_setup import STUB
from tests.server import eventually, serving
from tests.transcripts import Claude


def test_the_server_writes_nothing_readable_and_lends_its_key_to_nobody(machine):
    Claude().chat("the walrus plan", "agreed").save(machine)
    encrypt(machine)
    with serving(machine) as server:
        assert server.request("/api/upload", "POST", *multipart("notes.md", b"# Dugong notes")).status == 202
        assert holding(["dugong"], machine.archive) == []
        eventually(lambda: server.request("/api/uploads").json[0]["state"] == "imported")
        assert server.found("dugong")
        assert "walrus" in from_server(machine, "search", "walrus")[1]
        who, (code, out, _) = ask(machine, "search", "walrus", THREADARK_PASSPHRASE="wrong")
        assert (who, code, out) == ("here", 1, "")
        assert "Stop `threadark serve`" in machine.run("encrypt", "--undo", "--yes", expect=1).err
        assert (machine.archive / "queue.db").exists()
        assert holding(["walrus", "dugong", "import_dumps"], machine.archive) == []
        assert unencrypted(machine.archive) == []


def test_the_service_is_paused_and_needs_the_keyring(machine, tmp_path):
    for name, script in (("systemctl", STUB), ("launchctl", "#!/bin/sh\nexit 1\n")):
        machine.write(f"bin/{name}", script).chmod(0o755)
    machine.env["PATH"] = str(machine.home / "bin")  # So that no real service manager can be reached.
    machine.env["THREADARK_PASSPHRASE"] = PASSPHRASE
    machine.run("service", "install")
    assert "keyring" in machine.run("encrypt", "--yes", expect=1).err
    assert not machine.json("status")["encrypted"]
    keyring = give_keyring(machine)
    calls = machine.write("bin/systemctl.log", "")
    assert "journal" in encrypt(machine)["unreached"][0]
    assert [word for word in calls.read_text().split() if word in ("disable", "restart")] == ["disable", "restart"]
    del machine.env["THREADARK_PASSPHRASE"]
    machine.run("service", "install")
    assert "AGE-SECRET" not in (machine.home / ".config/systemd/user/threadark.service").read_text()
    keyring.write_text("{}")
    assert "keyring" in machine.run("service", "install", expect=1).err
    machine.run("uninstall")


def test_the_services_log_gets_no_text(machine, monkeypatch, caplog):
    encrypt(machine)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(logging, "_logRecordFactory", logging.getLogRecordFactory())
    with machine.active():
        discreet_log.use_if_encrypted()
    word = "walrus"
    try:
        raise KeyError(word)
    except KeyError:
        logging.exception("Failed at /search?q=%s", word)
    assert "KeyError" in caplog.text
    assert word not in caplog.text


@pytest.mark.usefixtures("model")
def test_vectors_are_converted_and_made_encrypted(machine):
    del machine.env["THREADARK_SEMANTIC"]
    Claude("car").chat("My automobile will not start this morning", "Check the battery").save(machine)
    machine.ingest()
    machine.run("embed")
    encrypt(machine)
    assert machine.found("broken vehicle") == ["car"]
    assert unencrypted(machine.archive) == []
    for vectors in machine.archive.glob("vectors/*"):
        vectors.unlink()
    machine.run("embed")
    assert unencrypted(machine.archive) == []
    machine.run("encrypt", "--undo", "--yes")
    assert machine.found("broken vehicle") == ["car"]


def test_a_terminal_is_asked_and_shown_no_passphrase(machine):
    def start(*arguments):
        return pexpect.spawn(THREADARK, list(arguments), env=machine.env, encoding="utf-8", timeout=60)

    asked = start("encrypt")
    for prompt, answer in (("y/N", "y"), ("New passphrase", "one"), ("again", "other")):
        asked.expect(prompt)
        asked.sendline(answer)
    assert "passphrases differ" in asked.read()
    assert not machine.archive.exists()
    encrypt(machine)
    del machine.env["THREADARK_PASSPHRASE"]
    asked = start("status")
    asked.expect("Passphrase for")
    asked.sendline(PASSPHRASE)
    shown = asked.read()
    assert "encrypted" in shown
    assert PASSPHRASE not in shown
