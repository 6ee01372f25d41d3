"""A remote and a backup are both folders, and are easily given to the wrong verb."""

import pytest

from tests.encryption import PASSPHRASE, contents
from tests.transcripts import Claude


@pytest.fixture
def machine(machine):
    machine.env["THREADARK_PASSPHRASE"] = PASSPHRASE
    Claude().user("walrus").save(machine)
    machine.run("sync", machine.home / "remote")
    machine.run("backup", machine.home / "disk")
    return machine


def test_a_remote_is_no_backup_and_the_refusal_names_the_right_verb(machine):
    remote = machine.home / "remote"
    before = contents(remote)
    for arguments in (["merge", remote], ["restore", remote, "--list"], ["restore", remote, "--to", "new"]):
        assert f"`threadark sync {remote}`" in machine.run(*arguments, expect=2).err
    assert "is a remote" in machine.run("backup", remote, expect=2).err
    assert contents(remote) == before
    assert machine.problems() == []


def test_a_new_remote_needs_a_folder_of_its_own(machine):
    assert "inside the archive" in machine.run("sync", machine.archive / "remote", expect=2).err
    assert "threadark merge" in machine.run("sync", machine.home / "disk", expect=2).err
    assert len(machine.json("status")["remotes"]) == 1


def test_a_restore_names_the_remote_that_is_no_longer_synced(machine):
    restored = machine.run("restore", machine.home / "disk", "--to", machine.archive, "--replace")
    assert f"`threadark sync {machine.home / 'remote'}`" in restored.err
