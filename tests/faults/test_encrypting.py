"""`encrypt` is interrupted. The archive must still answer, its backup restore, and the next run finish the job.

It has hundreds of steps, so the suite takes a sample. `make interruptions` takes every step with every fault.
"""

import itertools
import shutil

import pytest

from conversations.keys import vault
from ops.backups import generations
from ops.backups.recovery import GenerationRecovery
from tests.encryption import PASSPHRASE, encrypt, holding, unencrypted
from tests.faults.injection import FAULTS, IS_THOROUGH, interrupted
from tests.faults.test_every_step import threads_in
from tests.keyrings import give_keyring
from tests.transcripts import Claude

STRIDE = 1 if IS_THOROUGH else 45

pytestmark = pytest.mark.parametrize("fault", FAULTS)


@pytest.fixture
def disk(machine):
    Claude().user("walrus").save(machine)
    machine.ingest()
    machine.run("note", "s1", "narwhal")
    machine.write(".threadark/dumps/imported/notes.md", "# narwhal")
    machine.run("backup", machine.home / "disk")
    machine.env["THREADARK_PASSPHRASE"] = PASSPHRASE
    return machine.home / "disk"


def held(machine, archive):
    with machine.active():
        vault.start_afresh()
        return threads_in(archive)


def restored(machine, disk):
    folder = machine.home / "restored"
    with machine.active():
        vault.start_afresh()
        recovery = GenerationRecovery(generations.choose(disk), [], folder)
        recovery.run(lambda done, total: None)
    assert [str(damage) for damage in recovery.damage if damage.is_loss] == []
    return held(machine, folder)


def each_interruption(machine, disk, fault, *arguments):
    """Yields when the next run has finished."""
    before = held(machine, machine.archive)
    snapshot = shutil.copytree(machine.home, machine.home.with_name("snapshot"))
    for step in itertools.count(1 + FAULTS.index(fault) * STRIDE // 3, STRIDE):
        if not interrupted(machine, arguments, fault, step):
            assert step > 10
            return
        assert machine.found("narwhal") == ["s1"], step
        assert held(machine, machine.archive) == before, step
        assert restored(machine, disk) == before, step
        assert machine.json(*arguments)["unreached"] == [], step
        assert held(machine, machine.archive) == before, step
        assert machine.problems() == [], step
        yield
        shutil.rmtree(machine.home)
        shutil.copytree(snapshot, machine.home)


def test_encrypt(machine, disk, fault):
    for _ in each_interruption(machine, disk, fault, "encrypt", "--yes"):
        assert unencrypted(machine.archive, disk) == []
        assert holding(["walrus", "narwhal"], machine.archive, disk) == []


def test_undo(machine, disk, fault):
    truth = machine.truth()
    encrypt(machine)
    for _ in each_interruption(machine, disk, fault, "encrypt", "--undo", "--yes"):
        assert {path: data for path, data in machine.truth().items() if ".draft-" not in path.name} == truth
        assert holding(["age-encryption"], machine.archive, disk) == []


def test_change_of_passphrase(machine, disk, fault):
    give_keyring(machine)  # It opens the archive, whichever passphrase has come to count.
    encrypt(machine)
    machine.env["THREADARK_NEW_PASSPHRASE"] = "battery staple"
    for _ in each_interruption(machine, disk, fault, "encrypt", "--change-passphrase"):
        for archive in (machine.archive, *generations.in_destination(disk)):
            assert vault.unwrap(archive, "battery staple")
            with pytest.raises(vault.WrongPassphraseError):
                vault.unwrap(archive, PASSPHRASE)
