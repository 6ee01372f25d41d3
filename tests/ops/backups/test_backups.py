import errno
import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from conversations import journal
from conversations.journal.tombstones import Forgotten, redaction
from conversations.lib import home
from conversations.lib.errors import ArchiveError
from conversations.truth.checking import expected_logs
from ops.backups import backup, generations, seals
from ops.forgetting.erasure import erase_forgotten
from tests.machine import Machine, append
from tests.transcripts import Claude


@pytest.fixture
def dest(machine, tmp_path):
    Claude("s1").chat("walrus migration", "done").save(machine)
    Claude("s2").chat("pelican invoices", "sent").save(machine)
    machine.ingest()
    return tmp_path / "backups"


def log_of(machine, session, folder=None):
    return next((folder or machine.archive).glob(f"truth/threads/*/*/{machine.thread(session)['thread_id']}.jsonl"))


def back_up(machine, dest, *flags):
    return Path(machine.json("backup", dest, *flags)["path"])


def spoil(path):
    path.write_bytes(path.read_bytes().replace(b"walrus", b"walruz"))


def test_a_backup_made_during_capture_restores_all_that_was_committed(machine, dest, tmp_path):
    Claude("s3").user("large", padding="x" * (5 << 20)).save(machine)
    machine.ingest()
    machine.write(".threadark/config.toml", "# mine\n")
    machine.write(".threadark/plugins/_notes.py", "# plugin\n")
    before = {path.relative_to(machine.archive): data for path, data in machine.truth().items()}
    append(log_of(machine, "s1"), b'{"crc":"half a line')
    with machine.active(), home.capture_lock(None):
        generation = back_up(machine, dest)
    assert generation.stat().st_mode & 0o777 == 0o700
    with Machine(tmp_path / "new") as new:
        assert new.json("restore", dest, "--to", new.archive)["threads"] == 3
        assert {name: (new.archive / name).read_bytes() for name in before} == before
        assert new.found("walrus") == ["s1"]
        assert (new.archive / "config.toml").read_text() == "# mine\n"
        assert (new.archive / "plugins/_notes.py").read_text() == "# plugin\n"
        assert not (new.archive / "state/writer-id").exists()
    next(machine.archive.glob("truth/blobs/*/*")).write_bytes(b"rot")
    assert "blob" in machine.run("backup", dest, expect=1).err


def test_only_sound_copies_are_linked(machine, dest, monkeypatch):
    first = back_up(machine, dest)
    spoil(log_of(machine, "s1", first))
    assert "has changed" in machine.run("drill", dest, expect=1).err
    second = back_up(machine, dest)
    assert log_of(machine, "s2", second).samefile(log_of(machine, "s2", first))
    assert log_of(machine, "s1", second).read_bytes() == log_of(machine, "s1").read_bytes()
    assert log_of(machine, "s1", first).samefile(log_of(machine, "s1", second))
    assert log_of(machine, "s1").stat().st_nlink == 1

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    result = machine.json("backup", dest)
    assert (result["linked"], result["copied_bytes"]) == (0, result["bytes"])


def test_a_changed_byte_never_displaces_a_good_copy(machine, dest):
    machine.write(".threadark/config.toml", "[backup]\nkeep_latest = 1\n")
    good = back_up(machine, dest)
    spoil(log_of(machine, "s1"))
    for flags in ((), ("--accept-loss",)):
        assert "damaged" in machine.run("backup", dest, *flags, expect=1).err
    assert list(good.parent.iterdir()) == [good]
    assert "live archive has lost" in machine.run("drill", dest, expect=1).err


@pytest.mark.parametrize("shrink", [Path.unlink, lambda path: os.truncate(path, path.stat().st_size - 200)])
def test_a_loss_is_refused_until_accepted_and_then_pins_the_full_generation(machine, dest, shrink):
    machine.write(".threadark/config.toml", "[backup]\nkeep_latest = 1\n")
    full = back_up(machine, dest)
    shrink(log_of(machine, "s1"))
    assert "--accept-loss" in machine.run("backup", dest, expect=1).err
    back_up(machine, dest, "--accept-loss")
    last = back_up(machine, dest)
    rows = machine.json("restore", dest, "--list")["generations"]
    assert [(dest / row["name"], row["pinned"]) for row in rows] == [(last, False), (full, True)]


def test_retention_thins_only_this_machines_generations(machine, dest):
    machine.write(".threadark/config.toml", "[backup]\nkeep_latest=1\nkeep_daily=2\nkeep_weekly=0\nkeep_monthly=3\n")
    first = back_up(machine, dest)
    for day in ("20200105", "20200210", "20200220", "20200301", "20200302"):
        for folder in (first.parent, dest / "other"):
            shutil.copytree(first, folder / f"{day}T000000.000000Z")
    shutil.rmtree(first)
    last = back_up(machine, dest)
    assert sorted(path.name[:8] for path in last.parent.iterdir()) == ["20200220", "20200302", last.name[:8]]
    assert len(list((dest / "other").iterdir())) == 5


def test_a_destination_that_is_unmounted_or_inside_the_archive_is_an_error(machine, dest):
    back_up(machine, dest)
    shutil.rmtree(dest)
    assert "Mount" in machine.run("backup", dest, expect=1).err
    dest.mkdir()
    machine.run("backup", dest, expect=1)
    assert not any(dest.iterdir())
    machine.run("backup", machine.archive / "copies", expect=2)


def test_a_drill_rebuilds_compares_searches_and_reads(machine, dest):
    back_up(machine, dest)
    Claude("s1").chat("walrus migration", "done", "and more").save(machine)
    machine.ingest()
    result = machine.json("drill", dest)
    counts = ("threads", "events", "logs_compared", "threads_compared", "threads_read", "searches")
    assert [result[name] for name in counts] == [2, 4, 2, 1, 1, 1]
    assert not (machine.archive / "state/drill").exists()


def test_a_forgotten_thread_does_not_come_back_from_an_older_generation(machine, dest, tmp_path):
    old = back_up(machine, dest)
    log = log_of(machine, "s1")
    with machine.active():
        journal.append("tombstone", {"threads": [log.stem]})
    log.unlink()
    back_up(machine, dest)
    with Machine(tmp_path / "new") as new:
        new.run("restore", dest, "--to", new.archive, "--generation", old.name)
        assert new.found("") == ["s2"]
        assert not any(b"walrus" in data for data in new.truth().values())
        with new.active():
            assert [entry.body for entry in journal.current("tombstone")] == [{"threads": [log.stem]}]


def test_an_archive_is_replaced_only_when_told_and_idle_and_is_kept(machine, dest):
    back_up(machine, dest)
    Claude("s3").chat("later").save(machine)
    machine.ingest()
    restore = ("restore", dest, "--to", machine.archive)
    assert "--replace" in machine.run(*restore, expect=1).err
    assert "other than an archive" in machine.run(*restore[:3], machine.home, "--replace", expect=1).err
    with machine.active(), home.capture_lock(None):
        assert "in use" in machine.run(*restore, "--replace", expect=1).err
    aside = Path(machine.json(*restore, "--replace")["set_aside"])
    assert len(list(aside.glob("truth/threads/*/*/*"))) == 3
    assert sorted(machine.found("")) == ["s1", "s2"]


def test_a_restore_killed_between_its_renames_is_finished_by_the_next(machine, dest):
    back_up(machine, dest)
    thread = machine.thread("s1")["thread_id"]
    with machine.active():
        journal.append("tombstone", {"threads": [thread]})
    machine.archive.rename(machine.home / ".threadark.replaced-1")
    left = machine.write("..threadark.restoring/truth/manifest.json", "{}")
    machine.run("restore", dest, "--to", machine.archive, "--replace")
    assert machine.found("") == ["s2"]
    assert not left.exists()


def test_a_scrub_is_no_loss_and_reaches_an_older_generation_that_is_restored(machine, dest, tmp_path):
    old = back_up(machine, dest)
    record = machine.original("s1").splitlines()[0]
    start = record.index(b"walrus")
    with machine.active():
        journal.append("scrub", {"records": [redaction(record, [(start, start + 6)])]})
        erase_forgotten(home.truth(), Forgotten.in_any(home.truth()))
    assert machine.json("backup", dest)["lost"] == []
    machine.run("restore", dest, "--to", tmp_path / "copy", "--generation", old.name)
    assert b"XXXXXX migration" in log_of(machine, "s1", tmp_path / "copy").read_bytes()


def test_a_disk_that_fills_at_any_sync_spoils_no_generation(machine, dest, monkeypatch):
    machine.write(".threadark/config.toml", "[backup]\nkeep_latest = 1\nkeep_daily = 0\n")
    back_up(machine, dest)
    for failing in itertools.count():
        calls = itertools.count()

        def sync(_, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr("conversations.truth.disk.sync", sync)
        with machine.active():
            try:
                backup.back_up(dest)
                break
            except ArchiveError:
                pass
        for generation in generations.available(dest):
            held = {name: seals.describe(generation / name) for name in generations.files_of(generation)}
            assert held == seals.read_seal(generation)
    assert failing > 10
    assert len(list(dest.glob("*/*"))) == 1


def test_a_backup_gets_the_version_of_an_image_that_arrives_while_it_runs(machine, monkeypatch):
    Claude("plain").user("walrus").save(machine)
    machine.ingest()

    def logs_after_an_ingest(truth):
        picture = {"type": "image", "source": {"type": "base64", "data": "iVBORw0KGg" + "A" * 20_000}}
        Claude("picture").user([picture]).save(machine)
        machine.start("ingest").communicate()
        return expected_logs(truth)

    monkeypatch.setattr("ops.backups.draft.expected_logs", logs_after_an_ingest)
    generation = Path(machine.json("backup", machine.home / "elsewhere")["path"])
    assert list(generation.glob("truth/blobs/*/*"))
    assert json.loads((generation / "truth/manifest.json").read_text())["version"] == 2
