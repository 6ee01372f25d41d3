"""Each remedy that the product prints is followed to the letter. The problem is then gone, and nothing is lost."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.transcripts import Claude

LOG = ".threadark/truth/threads/*/*/*.jsonl"
JOURNAL = ".threadark/truth/journal/*/*.jsonl"


def replace_in(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))


def rot_a_line(machine):
    replace_in(machine.file(LOG), b"plant the", b"plank the")


def rot_a_line_and_reindex(machine):
    rot_a_line(machine)
    machine.run("reindex")


def rot_a_line_and_verify(machine):
    rot_a_line(machine)
    machine.run("verify", expect=1)


def rot_a_line_before_the_night(machine):
    rot_a_line(machine)
    machine.run("nightly", expect=1)


def cut_the_log(machine):
    machine.source.write_bytes(machine.original)
    log = machine.file(LOG)
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:3]))


def cut_the_log_and_ingest(machine):
    cut_the_log(machine)
    machine.ingest()


def delete_the_log(machine):
    machine.source.write_bytes(machine.original)
    machine.file(LOG).unlink()


def rot_the_journal(machine):
    replace_in(machine.file(JOURNAL), b"older than", b"elder than")


def rot_the_journal_and_ingest(machine):
    rot_the_journal(machine)
    machine.ingest()


def delete_the_index(machine):
    machine.drop_index()


def garble_the_index(machine):
    (machine.archive / "index.db").write_bytes(b"\xff garbage" * 500)


def garble_the_schema(machine):
    # Everywhere, since a page that was split keeps a dead copy of what it held.
    file = machine.archive / "index.db"
    file.write_bytes(file.read_bytes().replace(b'TABLE "conversations_thread"', b'T\xbeBLE "conversations_thread"'))


def outdate_the_index(machine):
    with closing(sqlite3.connect(machine.archive / "index.db")) as index:
        index.execute("PRAGMA user_version = 1")


def fail_a_drill(machine):
    log = machine.file("backup disk/*/*/truth/threads/*/*/*.jsonl")
    replace_in(log, b"plant the", b"plank the")
    machine.run("drill", machine.disk, expect=1)


def unplug_the_disk_for_a_night(machine):
    away = shutil.move(machine.disk, machine.home / "unplugged")
    machine.run("nightly", expect=1)
    shutil.move(away, machine.disk)


def miss_many_nights(machine):
    saved = machine.archive / "state/nightly.json"
    saved.write_text('[{"step": "coverage", "ok": true, "summary": "", "at": "2020-01-01T00:00:00Z"}]')


def forget_with_the_disk_unplugged(machine):
    away = shutil.move(machine.disk, machine.home / "unplugged")
    Claude("s2").user("a passing remark").save(machine)
    machine.ingest()
    machine.run("forget", "s2", "--yes", expect=None)
    shutil.move(away, machine.disk)


def delete_the_seals(machine):
    for seal in machine.disk.glob("*/*/generation.json"):
        seal.unlink()


def delete_the_newest_seal(machine):
    machine.file("backup disk/*/*/generation.json").unlink()


def rot_the_only_copy_of_an_old_setting(machine):
    machine.write(".threadark/config.toml", "# first thoughts\n")
    machine.run("backup", machine.disk)
    machine.write(".threadark/config.toml", "# second thoughts\n")
    replace_in(machine.file("backup disk/*/*/config.toml"), b"first", b"worst")


def rot_the_backup(machine):
    replace_in(machine.file(f"backup disk/*/*/{LOG.removeprefix('.threadark/')}"), b"plant the", b"plank the")


def empty_the_disk(machine):
    shutil.rmtree(machine.disk)
    machine.disk.mkdir()


def delete_the_generations(machine):
    shutil.rmtree(machine.file("backup disk/*/"))


def age_the_backups(machine):
    for generation in list(machine.disk.glob("*/*Z")):
        generation.rename(generation.with_name(f"2020{generation.name[4:]}"))


def fail_a_backup(machine):
    rot_a_line(machine)
    machine.run("backup", machine.disk, expect=1)


def fail_a_drill_by_the_archive(machine):
    rot_a_line(machine)
    machine.run("drill", machine.disk, expect=1)


def cut_the_journal(machine):
    machine.run("backup", machine.disk)
    journal = machine.file(JOURNAL)
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:2]))


def advice_of(machine, verb):
    """The first thing that the user is told to do."""
    if verb == "status":
        return machine.json("status")["problems"][0]["remedy"]
    words = [machine.disk if word == "DEST" else word for word in verb.split()]
    return machine.run(*words, expect=None).err.splitlines()[0]


@pytest.mark.parametrize(
    ("cause", "verb"),
    [
        (rot_a_line, "verify"),
        (rot_a_line_and_reindex, "status"),
        (rot_a_line_and_verify, "status"),
        (rot_a_line_before_the_night, "status"),
        (cut_the_log, "ingest"),
        (cut_the_log, "verify"),
        (cut_the_log_and_ingest, "status"),
        (delete_the_log, "ingest"),
        (delete_the_log, "verify"),
        (rot_the_journal, "ingest"),
        (rot_the_journal, "verify"),
        (rot_the_journal_and_ingest, "status"),
        (delete_the_index, "status"),
        (garble_the_index, "status"),
        (garble_the_index, "ingest"),
        (garble_the_index, "verify"),
        (garble_the_schema, "status"),
        (garble_the_schema, "ingest"),
        (garble_the_schema, "verify"),
        (outdate_the_index, "status"),
        (fail_a_drill, "status"),
        (unplug_the_disk_for_a_night, "status"),
        (miss_many_nights, "status"),
        (forget_with_the_disk_unplugged, "status"),
        (delete_the_seals, "status"),
        (delete_the_newest_seal, "status"),
        (delete_the_newest_seal, "drill DEST"),
        (rot_the_only_copy_of_an_old_setting, "drill DEST"),
        (rot_the_backup, "drill DEST"),
        (delete_the_generations, "status"),
        (age_the_backups, "status"),
        (fail_a_backup, "status"),
        (fail_a_drill_by_the_archive, "status"),
        (rot_a_line, "backup DEST"),
        (rot_a_line, "drill DEST"),
        (rot_a_line, "export s1 --format original"),
        (rot_a_line, "resume s1 --restore"),
        (cut_the_log, "backup DEST"),
        (delete_the_log, "backup DEST"),
        (cut_the_journal, "backup DEST"),
        (cut_the_journal, "verify"),
        (cut_the_journal, "ingest"),
    ],
)
def test_a_remedy_that_is_followed_mends_the_problem_and_loses_nothing(prepared, cause, verb):
    cause(prepared)
    prepared.follow(advice_of(prepared, verb))
    prepared.assert_whole()
    prepared.run("verify")


def test_a_repair_draws_on_a_backup_that_has_lost_its_seal(prepared):
    delete_the_seals(prepared)
    rot_a_line(prepared)
    assert "No backup" not in prepared.run("verify", "--repair").err
    assert prepared.run("export", "s1", "--format", "original").raw == prepared.original


def test_another_machines_missing_seal_is_left_alone_until_its_remedy_is_followed(prepared):
    theirs = shutil.copytree(prepared.file("backup disk/*/"), prepared.disk / "0123456789ab")
    seal = max(theirs.glob("*/generation.json"))
    seal.unlink()
    prepared.run("backup", prepared.disk)
    assert not seal.exists()
    prepared.follow(prepared.run("restore", prepared.disk, "--list").out)
    assert not any(row["problem"] for row in prepared.json("restore", prepared.disk, "--list")["generations"])


def test_rot_in_a_backup_is_mended_from_another_destination(prepared):
    prepared.write(".threadark/config.toml", "# first thoughts\n")
    prepared.run("backup", prepared.home / "second")
    rot_the_only_copy_of_an_old_setting(prepared)
    rotten = prepared.file("backup disk/*/*/config.toml")
    prepared.run("backup", prepared.disk)
    assert rotten.read_text() == "# first thoughts\n"
    assert not rotten.samefile(prepared.file("second/*/*/config.toml"))


@pytest.mark.parametrize("verb", ["status", "backup DEST"])
def test_a_wiped_disk_is_given_up_and_used_afresh(prepared, verb):
    empty_the_disk(prepared)
    advice = advice_of(prepared, verb)
    assert "If its disk was wiped" in advice
    prepared.follow(re.search("`threadark backup --remove [^`]+`", advice)[0])
    prepared.run("backup", prepared.disk)
    prepared.assert_whole()
