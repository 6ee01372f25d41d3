import json
import shutil

import pytest

from conversations import journal
from conversations.journal.tombstones import SCRUB, TOMBSTONE, redaction
from conversations.models import Event
from ops.backups import destinations, generations
from tests.transcripts import Claude

SAID = ("plant the quince", "quince planted", "water the medlar", "medlar watered")


@pytest.fixture
def source(machine):
    path = Claude().chat(*SAID).save(machine)
    machine.ingest()
    return path


@pytest.fixture
def log(machine, source):
    return next(machine.archive.glob("truth/threads/*/*/*.jsonl"))


def back_up(machine):
    with machine.active():
        generation = machine.home / "disk" / journal.writer_id() / "2026-05-01"
        shutil.copytree(machine.archive / "truth", generation / "truth")
        generations.write_seal(generation, {})
        destinations.remember(machine.home / "disk")


def spoil(path, old=b"water the", new=b"wader the"):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))


def repair(machine, expect=0):
    machine.run("verify", expect=1)
    report = json.loads(machine.run("verify", "--repair", "--json", expect=expect).out)
    assert machine.json("verify")["problems"] == report["problems"] == []
    return report


def numbered(machine):
    return [(event["event"], event["kind"], event["text"]) for event in machine.events("s1")]


def test_a_sound_archive_passes_with_its_counts(machine, log):
    report = machine.json("verify")
    assert [report[name] for name in ("problems", "unchecked", "logs", "threads", "events")] == [[], [], 1, 1, 4]


def test_a_changed_byte_fails_every_time_until_the_harness_mends_it(machine, log):
    before = log.read_bytes()
    spoil(log)
    assert "no intact line 5" in machine.run("verify", expect=1).out
    machine.run("reindex")
    repair(machine)
    assert log.read_bytes() == before
    assert b"wader the" in next(machine.archive.glob("set-aside/*.damaged")).read_bytes()


@pytest.mark.parametrize("harm", [spoil, lambda log: log.unlink(), lambda log: log.write_bytes(log.read_bytes()[:900])])
def test_a_backup_restores_a_log_byte_for_byte(machine, source, log, harm):
    before = machine.truth()
    back_up(machine)
    source.unlink()
    harm(log)
    repair(machine)
    assert machine.truth() == before


@pytest.mark.parametrize("harm", [spoil, lambda log: log.unlink()])
def test_the_index_is_salvaged_under_the_same_numbers(machine, source, log, harm):
    before = numbered(machine)
    Claude().chat("all", "of it", "rewritten").save(machine)
    harm(log)
    assert "salvaged" in repair(machine, expect=1)["lost"][0]
    assert numbered(machine) == before
    assert machine.events("s1")[2]["label"] == "salvaged"


@pytest.mark.parametrize("word", [b'"session_id"', b'"form"', b'"commit"'])
def test_a_structural_line_is_rebuilt(machine, source, log, word):
    before = machine.events("s1")
    source.unlink()
    spoil(log, word, word.upper())
    repair(machine)
    assert machine.events("s1") == before


def test_a_line_with_no_copy_is_named_as_lost(machine, source, log):
    source.unlink()
    spoil(log)
    machine.drop_index()
    assert "line 5 lost, and nothing could be salvaged" in repair(machine, expect=1)["lost"][0]


def test_a_blob_and_a_journal_come_back_from_a_backup(machine):
    Claude().user("hello", padding="x" * (5 << 20)).save(machine)
    machine.ingest()
    with machine.active():
        journal.append("note", {})
    before = machine.truth()
    back_up(machine)
    spoil(next(machine.archive.glob("truth/blobs/*/*")), b"hello", b"jello")
    next(machine.archive.glob("truth/journal/*/*")).unlink()
    repair(machine)
    assert machine.truth() == before


def test_an_index_that_is_wrong_damaged_or_missing_is_rebuilt(machine, log):
    with machine.active():
        Event.objects.filter(kind="user").update(text="never said")
    repair(machine)
    machine.drop_index()
    repair(machine)
    machine.drop_index()
    (machine.archive / "index.db").write_bytes(b"rubbish" * 1000)
    repair(machine)
    assert tuple(text for _, text in machine.said("s1")) == SAID


def test_repair_does_not_bring_back_what_was_forgotten(machine, source, log):
    back_up(machine)
    record = source.read_bytes().splitlines()[2]
    start = record.index(b"medlar")
    with machine.active():
        journal.append(SCRUB, {"records": [redaction(record, [(start, start + 6)])]})
    spoil(log)
    repair(machine)
    assert machine.said("s1")[2] == ("user", "water the XXXXXX")
    with machine.active():
        journal.append(TOMBSTONE, {"threads": [log.stem]})
    log.unlink()
    machine.run("verify", "--repair")
    assert not log.exists()


def test_a_changed_line_end_or_a_removed_line_loses_nothing_in_a_log_of_two_appends(machine, source, log):
    Claude().chat(*SAID, "pick the sloes", "sloes picked").save(machine)
    machine.ingest()
    before = numbered(machine)
    whole = log.read_bytes().splitlines(keepends=True)
    for position in (5, 6):  # the last record of the first append, and its commit
        for harmed in (whole[position][:-1] + b" ", b""):
            log.write_bytes(b"".join([*whole[:position], harmed, *whole[position + 1 :]]))
            machine.run("verify", expect=1)
            machine.run("verify", "--repair", expect=int(position == 6 and not harmed))
            assert numbered(machine) == before, (position, harmed)
            log.write_bytes(b"".join(whole))
            machine.run("reindex")


def test_ingest_after_a_salvage_keeps_the_numbers_and_brings_the_record_back(machine, source, log):
    before = numbered(machine)
    original = source.read_bytes()
    source.unlink()
    spoil(log)
    repair(machine, expect=1)
    machine.run("export", "s1", "--format", "original", expect=1)
    source.write_bytes(original)
    machine.ingest()
    assert numbered(machine) == before
    assert machine.original("s1") == original
    machine.run("verify")
