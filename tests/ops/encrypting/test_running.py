"""An encrypted archive with its server, its service, its model and a terminal."""

import io
import json
import logging
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import pexpect
import pytest
from django.test import RequestFactory

from conversations.keys import private_files
from conversations.truth import stored
from conversations.truth.frames import Form
from ingest.uploads import dumps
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
        eventually(lambda: server.uploads() == {"notes.md": "imported"})
        assert server.found("dugong")
        assert "walrus" in from_server(machine, "search", "walrus")[1]
        who, (code, out, _) = ask(machine, "search", "walrus", THREADARK_PASSPHRASE="wrong")
        assert (who, code, out) == ("here", 1, "")
        assert "Stop `threadark serve`" in machine.run("encrypt", "--undo", "--yes", expect=1).err
        assert (machine.archive / "queue.db").exists()
        assert holding(["walrus", "dugong", "import_dumps"], machine.archive) == []
        assert unencrypted(machine.archive) == []


@pytest.mark.skipif(sys.platform != "linux", reason="It looks in /proc.")
def test_a_large_upload_is_sealed_while_it_arrives_and_whole_afterwards(machine, tmp_path):
    machine.env["TMPDIR"] = str(tmp_path)
    encrypt(machine)
    content = b"dugong " * 600_000
    body, headers = multipart("large.bin", content)
    seen = []

    def slowly(server):
        yield body[:-100]
        # The file has no name, so only the server's own descriptor leads to it.
        spool = eventually(lambda: nameless_files(server.process.pid, at_least=2_000))[0]
        seen.append(spool.read_bytes())
        yield body[-100:]

    with serving(machine) as server:
        headers["Content-Length"] = str(len(body))
        assert server.request("/api/upload", "POST", slowly(server), headers).status == 202
        eventually(lambda: server.uploads() == {"large.bin": "failed"})
    assert seen[0].startswith(Form.SEALED.value)
    with machine.active():
        assert private_files.read(machine.archive / "dumps/failed/large.bin") == content


def nameless_files(process, at_least):
    found = []
    for link in Path(f"/proc/{process}/fd").iterdir():
        with suppress(OSError):
            if str(link.readlink()).endswith("(deleted)") and link.stat().st_size >= at_least:
                found.append(link)
    return found


def test_the_file_in_a_large_upload_is_sealed_too(machine):
    encrypt(machine)
    body, headers = multipart("large.bin", b"dugong " * 600_000)
    with machine.active():
        request = RequestFactory().generic("POST", "/api/upload", body, headers["Content-Type"])
        with request.FILES["file"] as upload:
            assert stored.form_of(upload.file) is Form.SEALED
            assert upload.read() == b"dugong " * 600_000


@pytest.mark.parametrize("has_runtime_folder", [True, False])
def test_an_uploaded_zip_stays_sealed_on_disk_if_it_can_be_imported_from_memory(
    machine, tmp_path, monkeypatch, has_runtime_folder
):
    runtime = tmp_path / "runtime"
    runtime.mkdir()
    machine.env["XDG_RUNTIME_DIR"] = str(runtime) if has_runtime_folder else ""
    encrypt(machine)
    message = {"uuid": "m1", "sender": "human", "text": "dugong", "created_at": "2026-01-01T00:00:00Z"}
    export = io.BytesIO()
    with zipfile.ZipFile(export, "w") as zipped:
        zipped.writestr("conversations.json", json.dumps([{"uuid": "c1", "name": "", "chat_messages": [message]}]))
    export.seek(0)
    monkeypatch.setattr(dumps, "QUIET_SECONDS", 0)
    plain = []
    with machine.active():
        dumps.receive("export.zip", export)
        dumps.import_settled(lambda done, total: plain.extend(holding(["dugong"], machine.archive)))
    assert set(plain) == (set() if has_runtime_folder else {machine.archive / "dumps/export.zip"})
    assert machine.found("dugong") == ["c1"]
    assert holding(["dugong"], machine.archive, runtime) == []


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
