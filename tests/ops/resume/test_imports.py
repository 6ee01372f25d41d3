"""The real import is run by `make harnesses`. Here a script stands in for it, and keeps what it was given."""

import json

import pytest

from tests.ingest.providers.test_opencode import STORE, put, save_tree, save_v1

RECORDING_IMPORT = '#!/bin/sh\n[ "$1" = import ] && /bin/cat "$2" > imported.json\n'


@pytest.fixture
def opencode(machine):
    program = machine.write("bin/opencode", RECORDING_IMPORT)
    program.chmod(0o700)
    machine.env["PATH"] = str(program.parent)
    return program


@pytest.mark.parametrize("save", [save_v1, save_tree])
def test_opencode_is_given_the_session_in_its_project(machine, opencode, save):
    save(machine)
    machine.ingest()
    answer = machine.json("resume", "ses_1", "--restore", "--cwd", machine.home)
    assert answer["imported"] == ["ses_1"]
    document = json.loads((machine.home / "imported.json").read_text())
    assert document["info"]["title"] == "Tidy up"
    assert document["messages"][0]["info"]["role"] == "user"
    assert document["messages"][0]["parts"][0]["text"] == "tidy the code"


def test_each_reason_for_not_importing_is_named(machine, opencode):
    save_v1(machine)
    put(machine, "session", id="ses_1", directory=str(machine.home / "app"), title="Tidy up")
    machine.ingest()
    assert "still has this session" in machine.run("resume", "ses_1", "--restore").err
    (machine.home / STORE / "opencode.db").unlink()
    assert "--restore` puts it back" in machine.run("resume", "ses_1").err
    assert "app is gone" in machine.run("resume", "ses_1", "--restore", expect=1).err
    (machine.home / "app").mkdir()
    opencode.write_text("#!/bin/sh\necho the database is locked\nexit 1\n")
    assert "the database is locked" in machine.run("resume", "ses_1", "--restore", expect=1).err
    opencode.unlink()
    assert "not on the PATH" in machine.run("resume", "ses_1", "--restore", expect=1).err
