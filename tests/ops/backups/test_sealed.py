"""Backups and repairs of an archive whose files are sealed."""

import io

import pytest

from tests.encryption import encrypt, holding, unencrypted
from tests.machine import Machine, append
from tests.transcripts import Claude

SECRET = "secret-orca-word"


def spoil(path, position):
    data = bytearray(path.read_bytes())
    data[position] ^= 1
    path.write_bytes(data)


def sealed_machine(home, passphrase):
    machine = Machine(home)
    machine.source = Claude(home.name).chat("plant the quince", f"with {SECRET}").save(machine)
    machine.original_bytes = machine.source.read_bytes()
    machine.ingest()
    encrypt(machine, passphrase)
    machine.log = next(machine.archive.glob("truth/threads/*/*/*"))
    return machine


@pytest.fixture
def sealed(machine):
    return sealed_machine(machine.home, "ours")


@pytest.mark.parametrize("position", [100, -100], ids=["in age's header", "in the text"])
def test_a_damaged_frame_is_damage_and_its_repair_leaves_nothing_readable(sealed, position):
    disk = sealed.home / "disk"
    sealed.run("backup", disk)
    sealed.source.unlink()
    spoil(sealed.log, position)
    assert "passphrase" not in sealed.run("verify", expect=1).err
    assert sealed.json("verify", "--repair")["lost"] == []
    assert sealed.original("home") == sealed.original_bytes
    assert list(sealed.archive.glob("set-aside/*.frames"))
    assert unencrypted(sealed.archive, disk) == []


def test_a_torn_append_is_set_aside_and_the_log_goes_on(sealed):
    append(sealed.log, sealed.log.read_bytes()[24:200])
    grown = Claude("home").chat("plant the quince", f"with {SECRET}", "water the medlar")
    grown.save(sealed)
    sealed.ingest()
    assert sealed.original("home") == bytes(grown)
    sealed.run("verify")
    assert holding(["quince", "medlar"], sealed.archive) == []


def test_machines_with_different_passphrases_share_a_disk(sealed, tmp_path, monkeypatch):
    disk = tmp_path / "disk"
    with sealed_machine(tmp_path / "other", "theirs") as other:
        other.run("backup", disk)
    sealed.run("backup", disk)
    spoil(sealed.log, 100)
    sealed.run("verify", "--repair")
    sealed.run("drill", disk)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SECRET.encode())))
    forgetting = sealed.json("forget", "--text", "--yes")
    assert forgetting["records"] == 1
    assert any("another machine's encrypted backup" in place for place in forgetting["unreached"])
    assert sealed.problems() == []
