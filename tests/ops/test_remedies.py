"""Each remedy that the product prints is followed to the letter. The problem is then gone, and nothing is lost."""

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
    replace_in(machine.archive / "index.db", b'TABLE "conversations_thread"', b'T\xbeBLE "conversations_thread"')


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


def advice_of(machine, verb):
    """The first thing that the user is told to do."""
    if verb == "status":
        return machine.json("status")["problems"][0]["remedy"]
    return machine.run(verb, expect=None).err.splitlines()[0]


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
    ],
)
def test_a_remedy_that_is_followed_mends_the_problem_and_loses_nothing(prepared, cause, verb):
    cause(prepared)
    prepared.follow(advice_of(prepared, verb))
    prepared.assert_whole()
    prepared.run("verify")
