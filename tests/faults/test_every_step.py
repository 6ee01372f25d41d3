"""Each command is interrupted at every step. It must leave the state before or after, and the next must converge.

The suite gives each step one of the faults, in turn. `make interruptions` gives each step all of them.
"""

import itertools
import shutil
from dataclasses import dataclass

import pytest

from conversations.truth import manifest, stored
from conversations.truth.checking import check_log
from conversations.truth.frames import Form
from conversations.truth.originals import original_bytes
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from ops.backups import generations, seals
from tests.faults.injection import FAULTS, IS_THOROUGH, interrupted
from tests.machine import Machine
from tests.transcripts import Claude

pytestmark = pytest.mark.parametrize("fault", FAULTS)


def threads_in(home):
    """Every revision of every log, read from the truth alone."""
    truth, found = Truth(home / "truth"), {}
    for name, _ in truth.logs():
        with LogReader(truth, name) as log:
            assert check_log(log).is_sound
            if log.committed:
                found[name] = [
                    [b"".join(original_bytes(log, part)) for part in parts] for parts in log.layout().revisions()
                ]
    return found


def sound_generations(disk):
    found = generations.in_destination(disk)
    for generation in found:
        for name, description in seals.read_seal(generation).items():
            assert seals.describe(generation / name) == description
    return [threads_in(generation) for generation in found]


@dataclass
class Scene:
    machine: Machine
    fault: str

    def each_interruption(self, *arguments):
        """Yields after each, with the files put back as they were before the next."""
        home, snapshot = self.machine.home, self.machine.home.with_name("snapshot")
        shutil.copytree(home, snapshot)
        steps = itertools.count(1) if IS_THOROUGH else itertools.count(1 + FAULTS.index(self.fault), len(FAULTS))
        for step in steps:
            if not interrupted(self.machine, arguments, self.fault, step):
                assert step > 5
                return
            yield
            shutil.rmtree(home)
            shutil.copytree(snapshot, home)

    def outcome_of(self, *arguments, at=None):
        home, spare = self.machine.home, self.machine.home.with_name("undisturbed")
        shutil.copytree(home, spare)
        self.machine.run(*arguments)
        outcome = threads_in(at or self.machine.archive)
        shutil.rmtree(home)
        spare.rename(home)
        return outcome


@pytest.fixture
def scene(machine, fault, monkeypatch):
    monkeypatch.setattr("ingest.capture.records.MAX_INLINE_BYTES", 2000)  # So that there are blobs, cheaply.
    Claude("grows").user("walrus").save(machine)
    Claude("changes").user("narwhal " * 300).save(machine)
    machine.ingest()
    return Scene(machine, fault)


def move_on(machine):
    Claude("grows").user("walrus").reply("orca").save(machine)
    Claude("changes").user("beluga " * 400).save(machine)
    Claude("new").user("manatee").save(machine)


def converges_on(scene, *arguments):
    machine = scene.machine
    before, after = threads_in(machine.archive), scene.outcome_of(*arguments)
    assert before != after
    for _ in scene.each_interruption(*arguments):
        now = threads_in(machine.archive)
        assert all(now.get(name) in (before.get(name), after[name]) for name in after)
        machine.run(*arguments)
        assert threads_in(machine.archive) == after
        assert sorted(machine.found("orca beluga manatee")) == ["changes", "grows", "new"]
        assert machine.problems() == []


def test_ingest(scene):
    move_on(scene.machine)
    converges_on(scene, "ingest")


def test_merge(scene):
    other = Machine(scene.machine.home.with_name("other"))
    move_on(other)
    Claude("changes", "2026-05-01T10:00:00").user("beluga " * 400).save(other)
    other.ingest()
    converges_on(scene, "merge", other.archive)


def test_backup(scene):
    machine, disk = scene.machine, scene.machine.home / "disk"
    machine.run("backup", disk)
    before = threads_in(machine.archive)
    move_on(machine)
    machine.ingest()
    after = threads_in(machine.archive)
    for _ in scene.each_interruption("backup", disk):
        assert sound_generations(disk) in ([before], [after, before])
        machine.run("backup", disk)
        assert sound_generations(disk)[0] == after


def test_restore(scene):
    machine, disk = scene.machine, scene.machine.home / "disk"
    machine.run("backup", disk)
    after = threads_in(machine.archive)
    move_on(machine)
    machine.ingest()
    before, arguments = threads_in(machine.archive), ["restore", disk, "--to", machine.archive, "--replace"]
    for _ in scene.each_interruption(*arguments):
        assert not machine.archive.exists() or threads_in(machine.archive) in (before, after)
        archives = [manifest.parents[1] for manifest in machine.home.glob("*/truth/manifest.json")]
        assert before in [threads_in(archive) for archive in archives if archive.suffix != ".restoring"]
    machine.run(*arguments)
    assert threads_in(machine.archive) == after
    assert machine.found("walrus") == ["grows"]


def test_forget(scene):
    machine, disk = scene.machine, scene.machine.home / "disk"
    machine.run("backup", disk)
    arguments = ["forget", "changes", "--yes"]
    before, after = threads_in(machine.archive), scene.outcome_of(*arguments)
    for _ in scene.each_interruption(*arguments):
        assert all(state in (before, after) for state in (threads_in(machine.archive), *sound_generations(disk)))
        if machine.run(*arguments, expect=None).code:
            machine.run("forget", "--again")
        assert [threads_in(machine.archive), *sound_generations(disk)] == [after, after]
        files = [path for folder in (machine.archive, disk) for path in folder.rglob("*") if path.is_file()]
        assert not any(b"narwhal" in path.read_bytes() for path in files)


@pytest.mark.parametrize("arguments", [["compact"], ["compact", "--undo"]], ids=["compact", "undo"])
def test_compact(scene, arguments):
    machine, truth = scene.machine, Truth(scene.machine.archive / "truth")
    if "--undo" in arguments:
        machine.run("compact")
    before = threads_in(machine.archive)
    for _ in scene.each_interruption(*arguments):
        assert threads_in(machine.archive) == before
        if Form.PACKED in map(stored.form_of, truth.stored_files()):
            assert manifest.read(truth.folder).version == manifest.PACKED
        machine.run(*arguments)
        assert set(map(stored.form_of, truth.stored_files())) == {Form.PLAIN if "--undo" in arguments else Form.PACKED}
        assert threads_in(machine.archive) == before
        assert not list(truth.folder.glob("*/**/.draft-*"))


def test_ingest_into_a_compacted_log(scene):
    machine = scene.machine
    machine.run("compact")
    Claude("grows").user("walrus").reply("orca").save(machine)
    before, after = threads_in(machine.archive), scene.outcome_of("ingest")
    for _ in scene.each_interruption("ingest"):
        assert threads_in(machine.archive) in (before, after)
        machine.ingest()
        assert threads_in(machine.archive) == after
        assert machine.problems() == []
