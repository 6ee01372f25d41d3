"""What is damaged in a backup costs no more than itself, and each remedy that is printed works as it is written."""

import errno
import json
import os
import re
import shlex
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from conversations import journal
from ops.backups import backup, generations, seals, staging
from tests.machine import Machine
from tests.transcripts import Claude

SPOILINGS = {
    "empty": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "garbled": lambda data: data[:-9] + b"\xff\x00" + data[-7:],
}


@pytest.fixture
def dest(machine, tmp_path):
    Claude("s1").chat("walrus migration", "tusks counted", "and the seals").save(machine)
    Claude("s2").chat("pelican invoices", "sent").save(machine)
    machine.ingest()
    return tmp_path / "my backups"


@pytest.fixture
def without_index(monkeypatch):
    """Spares a process, for tests that look only at the restored files."""
    monkeypatch.setattr(staging, "run_in", lambda *_: ({"threads": 0, "events": 0}, []))


def back_up(machine, dest, *flags):
    return Path(machine.json("backup", dest, *flags)["path"])


def holder(folder, text):
    return next(path for path in sorted(folder.rglob("*")) if path.is_file() and text in path.read_bytes())


def change(path, spoil):
    """Writes in place, as rot does, so that every hard link sees it."""
    path.write_bytes(spoil(path.read_bytes()))


def replacing(old, new):
    return lambda data: data.replace(old, new, 1)


def restore(machine, dest, target, *flags, expect=0):
    return json.loads(machine.run("restore", dest, "--to", target, "--json", *flags, expect=expect).out)


def follow(machine, message, dest=None):
    command = shlex.split(re.search(r"`threadark ([^`]+)`", message)[1])
    return machine.run(*(dest if word == "DEST" else word for word in command))


def listing(machine, dest):
    return machine.json("restore", dest, "--list")["generations"]


def test_a_rotten_byte_costs_one_line_and_leaves_an_archive_that_works(machine, dest):
    back_up(machine, dest)
    change(holder(back_up(machine, dest), b"tusks"), replacing(b"tusks", b"tuskz"))
    shutil.rmtree(machine.archive)
    said = machine.run("restore", dest, "--to", machine.archive, expect=1).err
    assert re.findall(r"Lost: .* no backup has (.*)\.", said) == ["line 4"]
    assert [text for _, text in machine.said("s1")] == ["walrus migration", "and the seals"]
    machine.run("verify")
    follow(machine, said)
    assert machine.found("tusks") == ["s1"]
    machine.run("verify")
    assert machine.json("backup", dest)["lost"] == []


@pytest.mark.usefixtures("without_index")
@pytest.mark.parametrize(
    "spoil",
    [
        replacing(b'"thread"', b'"thre\x00d"'),
        replacing(b'"form"', b'"fo\nm"'),
        replacing(b'"commit"', b'"commot"'),
        replacing(b"}\n", b"}x"),
        lambda data: data[:-1],
        lambda data: data + b"rubbish",
    ],
)
def test_a_rotten_byte_in_a_logs_structure_costs_nothing(machine, dest, tmp_path, spoil):
    generation = back_up(machine, dest)
    log = holder(generation, b"tusks")
    good = log.read_bytes()
    change(log, spoil)
    restore(machine, dest, tmp_path / "new")
    assert (tmp_path / "new" / log.relative_to(generation)).read_bytes() == good


def test_records_outlive_a_header_and_a_part_that_are_wiped_out(machine, dest):
    log = holder(back_up(machine, dest), b"tusks")
    change(log, lambda data: bytes(data.index(b"\n") + 60) + data[data.index(b"\n") + 60 :])
    restore(machine, dest, machine.archive, "--replace")
    assert len(machine.said("s1")) == 3
    machine.run("verify")


@pytest.mark.usefixtures("without_index")
@pytest.mark.parametrize("spoil", [*SPOILINGS.values(), None])
def test_every_kind_of_file_is_taken_from_another_destination(machine, dest, tmp_path, spoil):
    Claude("s3").user("large", padding="x" * (5 << 20)).save(machine)
    machine.ingest()
    machine.run("note", "s1", "a note")
    machine.write(".threadark/config.toml", "# my own settings\n")
    machine.write(".threadark/plugins/_mine.py", "# my own plugin\n")
    back_up(machine, tmp_path / "other")
    generation = back_up(machine, dest)
    files = [path for path in generation.rglob("*") if path.is_file() and path.name != "generation.json"]
    good = {path.relative_to(generation): path.read_bytes() for path in files}
    for path in files:
        change(path, spoil) if spoil else path.unlink()
    shutil.rmtree(machine.archive)
    assert len(restore(machine, dest, machine.archive)["mended"]) == len(good)
    assert {name: (machine.archive / name).read_bytes() for name in good} == good


@pytest.mark.usefixtures("without_index")
def test_lines_come_from_an_earlier_generation_and_from_a_later_one(machine, dest, tmp_path):
    first = back_up(machine, dest)
    Claude("s1").chat("walrus migration", "tusks counted", "and the seals", "narwhals").save(machine)
    machine.ingest()
    second = back_up(machine, dest)
    good = {generation: holder(generation, b"tusks").read_bytes() for generation in (first, second)}
    change(holder(first, b"tusks"), lambda data: data[: data.index(b"and the seals")])
    change(holder(second, b"tusks"), replacing(b"walrus", b"walruz"))
    for generation, content in good.items():
        restore(machine, dest, tmp_path / generation.name, "--generation", generation.name)
        assert holder(tmp_path / generation.name, b"tusks").read_bytes() == content


@pytest.mark.usefixtures("without_index")
def test_another_machines_version_of_a_missing_log_is_not_passed_off_as_the_same(machine, dest, tmp_path):
    with Machine(tmp_path / "laptop") as laptop:
        Claude("s1").chat("walrus migration", "another answer, and a longer one", "with more", "to come").save(laptop)
        laptop.ingest()
        back_up(laptop, dest)
    holder(back_up(machine, dest), b"tusks").unlink()
    (loss,) = restore(machine, dest, tmp_path / "new", expect=1)["lost"]
    assert "another machine's copy" in loss
    assert holder(tmp_path / "new", b"walrus")


def test_nightly_says_what_it_mended_and_goes_on_past_a_vanished_destination(machine, dest, tmp_path):
    back_up(machine, tmp_path / "away")
    shutil.rmtree(tmp_path / "away")
    log = holder(back_up(machine, dest), b"tusks")
    change(log, replacing(b"tusks", b"tuskz"))
    assert f"{log.name} was damaged in 1 generation" in machine.run("nightly", expect=1).out
    assert b"tusks" in log.read_bytes()


def test_what_no_backup_has_is_listed_and_the_rest_is_sound(machine, dest):
    Claude("s3").user("large", padding="x" * (5 << 20)).save(machine)
    machine.ingest()
    machine.run("note", "s1", "a note")
    machine.write(".threadark/config.toml", "# my own settings\n")
    generation = back_up(machine, dest)
    for text in (b"x" * 99, b"a note", b"my own settings", b'"threadark"', b"tusks"):
        change(holder(generation, text), SPOILINGS["cut"])
    holder(generation, b"pelican").unlink()
    shutil.rmtree(machine.archive)
    assert len(restore(machine, dest, machine.archive, expect=1)["lost"]) == 6
    assert (machine.archive / "set-aside/config.toml.damaged").read_text() == "# my own "
    machine.run("verify")
    machine.ingest()
    assert machine.found("seals") == ["s1"]
    back_up(machine, dest)


@pytest.mark.usefixtures("without_index")
@pytest.mark.parametrize("spoil", [*SPOILINGS.values(), replacing(b'"size": ', b'"size": 1'), None])
def test_a_damaged_seal_is_named_restorable_and_mended_by_its_remedy(machine, dest, tmp_path, spoil):
    seal = back_up(machine, dest) / "generation.json"
    change(seal, spoil) if spoil else seal.unlink()
    assert str(seal) in machine.run("restore", dest, "--list").out
    assert str(seal) in restore(machine, dest, tmp_path / "new")["warnings"][0]
    assert holder(tmp_path / "new", b"tusks").read_bytes() == holder(machine.archive / "truth", b"tusks").read_bytes()
    said = machine.run("drill", dest, expect=1).err
    assert str(seal) in said
    follow(machine, said)
    assert [row["problem"] for row in listing(machine, dest)] == [None, None]


@pytest.mark.usefixtures("without_index")
def test_rot_in_a_shared_file_is_said_and_mended_in_every_generation(machine, dest):
    older = [back_up(machine, dest), back_up(machine, dest)]
    log = holder(older[0], b"tusks")
    good = log.read_bytes()
    change(log, replacing(b"tusks", b"tuskz"))
    Claude("s1").chat("walrus migration", "tusks counted", "and the seals", "narwhals").save(machine)
    machine.ingest()
    said = follow(machine, machine.run("drill", dest, expect=1).err).err
    assert f"{log.name} was damaged in 2 generations" in said
    assert [holder(generation, b"walrus").read_bytes() for generation in older] == [good, good]
    assert machine.json("backup", dest)["warnings"] == []


@pytest.mark.parametrize("spoil", [*SPOILINGS.values(), lambda data: b"{}", lambda data: b"[1]"])
def test_a_damaged_list_of_destinations_is_kept_and_made_afresh(machine, dest, spoil):
    back_up(machine, dest)
    path = machine.archive / "state/destinations.json"
    change(path, spoil)
    damaged = path.read_bytes()
    said = machine.run("backup", "--remove", dest.with_name("another"), expect=1).err
    assert str(path) in said
    assert str(path) in follow(machine, said, dest).err
    assert next(path.parent.glob("destinations.damaged-*")).read_bytes() == damaged
    assert json.loads(path.read_bytes()) == [str(dest)]


def test_a_vanished_destination_is_given_up_by_its_remedy(machine, dest, tmp_path):
    back_up(machine, dest)
    back_up(machine, tmp_path / "other")
    shutil.rmtree(dest)
    follow(machine, machine.run("backup", dest, expect=1).err)
    assert json.loads((machine.archive / "state/destinations.json").read_bytes()) == [str(tmp_path / "other")]
    assert machine.problems() == []


@pytest.mark.usefixtures("without_index")
def test_replacing_an_archive_keeps_its_destinations(machine, dest, tmp_path):
    back_up(machine, dest)
    back_up(machine, tmp_path / "away")
    shutil.rmtree(tmp_path / "away")
    restore(machine, dest, machine.archive, "--replace")
    assert json.loads((machine.archive / "state/destinations.json").read_bytes()) == [str(dest), str(tmp_path / "away")]


def test_a_first_backup_needs_no_room_in_the_archive(machine, dest, monkeypatch):
    (machine.archive / "state/writer-id").unlink(missing_ok=True)
    real_open = os.open

    def full(path, flags, *arguments, **options):
        if flags & os.O_CREAT and Path(path).is_relative_to(machine.archive):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_open(path, flags, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", full)
        said = machine.run("backup", dest).err
    assert holder(dest, b"tusks")
    follow(machine, said)
    assert [row["this_machine"] for row in listing(machine, dest)] == [True, True]
    assert json.loads((machine.archive / "state/destinations.json").read_bytes()) == [str(dest)]


def test_a_log_that_was_lost_and_has_grown_again_does_not_displace_its_backup(machine, dest):
    machine.write(".threadark/config.toml", "[backup]\nkeep_latest = 1\n")
    full = back_up(machine, dest)
    shutil.rmtree(machine.archive / "truth/threads")
    machine.drop_index()
    (machine.archive / "state/log-lengths.jsonl").unlink()
    Claude("s1").chat("one", "two", "three", "four", "five").save(machine)
    machine.ingest()
    assert "lacks 3 records" in machine.run("backup", dest, expect=1).err
    back_up(machine, dest, "--accept-loss")
    back_up(machine, dest)
    assert holder(full, b"tusks")


@pytest.mark.parametrize("text", [b"tusks", b"second note"])
def test_a_short_log_or_journal_is_refused_until_its_remedy_is_followed(machine, dest, text):
    machine.run("note", "s1", "first note")
    machine.run("note", "s1", "second note")
    back_up(machine, dest)
    change(holder(machine.archive / "truth", text), lambda data: data[: data.rindex(b"\n", 0, data.index(text)) + 1])
    follow(machine, machine.run("backup", dest, expect=1).err)
    assert holder(back_up(machine, dest), text)


def test_a_journal_that_another_machines_forget_left_in_a_generation_is_no_loss(machine, dest, tmp_path):
    generation = back_up(machine, dest)
    with Machine(tmp_path / "laptop") as laptop, laptop.active():
        journal.append("tombstone", {"threads": ["a" * 13]})
    shutil.copytree(laptop.archive / "truth/journal", generation / "truth/journal", dirs_exist_ok=True)
    generations.write_seal(
        generation, {name: seals.describe(generation / name) for name in generations.files_of(generation)}
    )
    assert machine.json("backup", dest)["lost"] == []


@pytest.mark.usefixtures("without_index")
@pytest.mark.parametrize("years", [(2020, 2099, 2021, 2022), (2020, 2021, 2022, 1980)])
def test_a_wrong_clock_changes_neither_the_newest_nor_what_is_kept(machine, dest, tmp_path, monkeypatch, years):
    machine.write(".threadark/config.toml", "[backup]\nkeep_latest=1\nkeep_daily=2\nkeep_weekly=0\nkeep_monthly=0\n")
    made = []
    for year in years:
        clock = type("Clock", (), {"now": lambda zone, year=year: datetime(year, 1, 1, tzinfo=UTC)})
        monkeypatch.setattr(backup, "datetime", clock)
        made.append(machine.json("backup", dest)["generation"])
    assert [row["name"] for row in listing(machine, dest)] == [made[3], made[2]]
    assert restore(machine, dest, tmp_path / "new")["generation"] == made[3]
