import shutil

import pytest

from ops.sync.stores.folder import FolderStore
from tests.keyrings import give_keyring
from tests.ops.sync.fleet import say, sessions


@pytest.mark.parametrize(("passphrase", "message"), [("wrong", "is wrong"), ("", "Set THREADARK_PASSPHRASE")])
def test_without_the_passphrase_nothing_changes(fleet, laptop, desktop, passphrase, message):
    fleet.sync(laptop)
    say(desktop, "s1", "walrus")
    before = fleet.files()
    desktop.env["THREADARK_PASSPHRASE"] = passphrase
    assert message in desktop.run("sync", fleet.remote, expect=1).err
    assert fleet.files() == before
    assert "No remote is remembered" in desktop.run("sync", expect=2).err


def test_a_change_replaces_only_the_key(fleet, laptop, desktop, newcomer):
    give_keyring(desktop)
    say(laptop, "s1", "walrus")
    fleet.sync_all(laptop, desktop)
    before = fleet.files()
    laptop.env["THREADARK_NEW_PASSPHRASE"] = "another"
    laptop.run("sync", "--change-passphrase")
    assert [path.parent.name for path in before.keys() ^ fleet.files().keys()] == ["keys", "keys"]
    del desktop.env["THREADARK_PASSPHRASE"]
    fleet.sync(desktop)  # Its keyring has the key itself.
    for machine in (laptop, newcomer):
        assert "is wrong" in machine.run("sync", fleet.remote, expect=1).err
        machine.env["THREADARK_PASSPHRASE"] = "another"
        fleet.sync(machine)
    assert sessions(newcomer) == ["s1"]


def create_apart(fleet, laptop, desktop):
    say(laptop, "s1", "walrus")
    say(desktop, "s2", "orca")
    fleet.sync(laptop)
    fleet.remote.rename(fleet.folder / "in-transit")
    fleet.sync(desktop)
    shutil.copytree(fleet.folder / "in-transit", fleet.remote, dirs_exist_ok=True)


def test_two_machines_may_create_the_remote_at_once(fleet, laptop, desktop, newcomer):
    create_apart(fleet, laptop, desktop)
    fleet.sync_all(laptop, desktop, newcomer)
    assert [sessions(machine) for machine in (laptop, desktop, newcomer)] == [["s1", "s2"]] * 3


def test_a_key_that_appears_during_the_first_sync_is_used(fleet, laptop, desktop, monkeypatch):
    say(laptop, "s1", "walrus")
    fleet.sync(laptop)
    fleet.remote.rename(fleet.folder / "in-transit")
    real_put = FolderStore._put

    def put(store, name, data):
        real_put(store, name, data)
        shutil.copytree(fleet.folder / "in-transit", fleet.remote, dirs_exist_ok=True)

    monkeypatch.setattr(FolderStore, "_put", put)
    fleet.sync(desktop)
    assert sessions(desktop) == ["s1"]


def test_two_passphrases_for_one_remote_are_named_with_the_remedy(fleet, laptop, desktop):
    desktop.env["THREADARK_PASSPHRASE"] = "another"
    create_apart(fleet, laptop, desktop)
    assert "--change-passphrase" in laptop.run("sync", expect=1).err
    laptop.env["THREADARK_NEW_PASSPHRASE"] = "another"
    laptop.run("sync", "--change-passphrase")
    laptop.env["THREADARK_PASSPHRASE"] = "another"
    fleet.sync_all(laptop, desktop)
    assert sessions(laptop) == sessions(desktop) == ["s1", "s2"]


@pytest.mark.parametrize("damage", ["missing", "cut", "altered"])
def test_a_bad_key_is_never_replaced_by_a_new_one_and_is_put_back(fleet, laptop, desktop, damage):
    say(laptop, "s1", "walrus")
    fleet.sync(laptop)
    (key,) = fleet.remote.glob("keys/*")
    data = key.read_bytes()
    key.unlink()
    if damage != "missing":
        key.write_bytes(data[:100] if damage == "cut" else data[:-1] + bytes([data[-1] ^ 1]))
    before = fleet.files()
    assert "on a machine that has used this remote" in desktop.run("sync", fleet.remote, expect=1).err
    assert fleet.files() == before
    fleet.sync_all(laptop, desktop)
    assert sessions(desktop) == ["s1"]
