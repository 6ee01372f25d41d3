"""No order of commands loses text that only the index holds, or hides that a log has lost its end."""

import gzip
import io
import json
import shutil
from pathlib import Path

import pytest

from conversations import index
from ingest.providers import claude_code
from tests.transcripts import Claude

RELEASED = Path(__file__).parents[2] / "released"
FIRST = ("plant the quince", "quince planted")
SAID = (*FIRST, "water the medlar with key-4711-abc", "medlar watered")
MORE = (*SAID, "pick the sloes", "sloes picked")


@pytest.fixture
def source(machine):
    """Its log has two appends."""
    Claude().chat(*FIRST).save(machine)
    machine.ingest()
    path = Claude().chat(*SAID).save(machine)
    machine.ingest()
    return path


@pytest.fixture
def log(machine, source):
    return next(machine.archive.glob("truth/threads/*/*/*.jsonl"))


def change(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))


def spoil(log):
    change(log, b"water the", b"wader the")


def spoil_last_record(log):
    change(log, b"medlar watered", b"medlar wadered")


def spoil_header(log):
    change(log, b'"session_id"', b'"SESSION_ID"')


def spoil_part(log):
    change(log, b'"form"', b'"FORM"')


def cut_after_first_commit(log):
    data = log.read_bytes()
    log.write_bytes(data[: data.index(b"\n", data.index(b'"type":"commit"')) + 1])


def remove(log):
    log.unlink()


def texts(machine):
    return tuple(text for _, text in machine.said("s1"))


def numbered(machine):
    return [(event["event"], event["text"]) for event in machine.events("s1")]


def holders(machine, text):
    return [path for path in machine.archive.rglob("*") if path.is_file() and text in path.read_bytes()]


def reindex(machine, monkeypatch):
    machine.run("reindex")


def upgrade_schema(machine, monkeypatch):
    monkeypatch.setattr(index.file, "SCHEMA_VERSION", index.file.SCHEMA_VERSION + 1)
    machine.ingest()


def upgrade_parser(machine, monkeypatch):
    monkeypatch.setattr(claude_code.ClaudeCode, "version", claude_code.ClaudeCode.version + 1)
    machine.ingest()


@pytest.mark.parametrize("rebuild", [reindex, upgrade_schema, upgrade_parser])
@pytest.mark.parametrize("harm", [spoil, spoil_part, cut_after_first_commit, remove])
def test_a_rebuild_keeps_what_only_the_index_holds(machine, source, log, harm, rebuild, monkeypatch):
    before = numbered(machine)
    source.unlink()
    harm(log)
    rebuild(machine, monkeypatch)
    assert numbered(machine) == before
    machine.run("verify", expect=1)
    machine.run("verify", "--repair", expect=None)
    machine.drop_index()
    machine.run("reindex")
    assert numbered(machine) == before
    machine.run("verify")


@pytest.mark.parametrize("harm", [lambda log: change(log, b"RabbitMQ", b"RabbitMO"), remove])
def test_an_upgrade_keeps_what_only_a_released_index_holds(machine, harm, monkeypatch):
    shutil.copytree(RELEASED / "format-1-journal/truth", machine.archive / "truth")
    (machine.archive / "index.db").write_bytes(gzip.decompress((RELEASED / "index-4/index.db.gz").read_bytes()))
    harm(next(machine.archive.glob("truth/threads/claude-code/*/*.jsonl")))
    upgrade_schema(machine, monkeypatch)
    assert texts(machine) == ("Which queue? I'll ask Finance tomorrow.", "RabbitMQ.")
    assert "s1" in machine.found("RabbitMQ")


def test_the_text_of_a_missing_blob_is_kept(machine):
    source = Claude().user("graft the pear", padding="x" * (5 << 20)).save(machine)
    machine.ingest()
    source.unlink()
    next(machine.archive.glob("truth/blobs/*/*")).unlink()
    machine.run("reindex")
    machine.run("verify", "--repair", expect=1)
    assert machine.found("pear") == ["s1"]


def test_a_partly_damaged_index_gives_what_it_can(machine, source, log):
    source.unlink()
    log.unlink()
    # Everywhere, since a page that was split keeps a dead copy of what it held.
    file = machine.archive / "index.db"
    file.write_bytes(file.read_bytes().replace(b'TABLE "conversations_log"', b'T\xbeBLE "conversations_log"'))
    machine.run("verify", "--repair", expect=1)
    assert machine.found("medlar") != []


@pytest.mark.parametrize("harm", [spoil, cut_after_first_commit, remove])
def test_a_backup_that_turns_up_later_replaces_what_was_salvaged(machine, source, log, harm):
    original = source.read_bytes()
    disk = machine.home / "disk"
    machine.run("backup", disk)
    source.unlink()
    harm(log)
    away = disk.rename(machine.home / "away")
    machine.run("verify", "--repair", expect=1)
    away.rename(disk)
    machine.run("verify", "--repair")
    assert machine.original("s1") == original


def test_a_source_that_turns_up_later_replaces_what_was_salvaged(machine, source, log):
    original = source.read_bytes()
    before = log.read_bytes()
    source.unlink()
    spoil_last_record(log)
    machine.run("verify", "--repair", expect=1)
    source.write_bytes(original)
    machine.run("verify", "--repair")
    assert log.read_bytes() == before


def test_forgetting_a_thread_takes_its_rescued_text(machine, source, log):
    source.unlink()
    log.unlink()
    machine.run("reindex")
    machine.run("forget", "s1", "--yes")
    machine.run("verify", "--repair")
    assert holders(machine, b"medlar") == []


def test_a_secret_scrubbed_from_salvaged_text_does_not_come_back(machine, source, log, monkeypatch):
    original = source.read_bytes()
    source.unlink()
    spoil(log)
    machine.run("reindex")
    machine.run("verify", "--repair", expect=1)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"key-4711-abc")))
    machine.run("forget", "--text", "--yes")
    source.write_bytes(original)
    machine.run("verify", "--repair")
    machine.ingest()
    assert holders(machine, b"key-4711-abc") == []
    assert texts(machine)[2] == "water the medlar with XXXXXXXXXXXX"


@pytest.mark.parametrize("harm", [cut_after_first_commit, remove])
def test_a_short_log_is_noticed_with_no_index_and_no_backup(machine, source, log, harm):
    harm(log)
    machine.drop_index()
    assert "shorter than it was" in machine.ingest()["problems"][0]["what"]
    machine.run("verify", expect=1)
    machine.run("verify", "--repair", expect=1)
    machine.ingest()
    assert texts(machine) == SAID


def test_a_short_log_is_noticed_by_the_backup_when_nothing_else_remembers_it(machine, source, log):
    before = log.read_bytes()
    machine.run("backup", machine.home / "disk")
    cut_after_first_commit(log)
    machine.drop_index()
    (machine.archive / "state/log-lengths.jsonl").write_bytes(b"\xff\x00garbled\n")
    machine.run("verify", "--repair")
    assert log.read_bytes() == before


@pytest.mark.parametrize("harm", [cut_after_first_commit, remove])
def test_a_note_written_after_the_journal_was_cut_does_not_bury_the_loss(machine, source, harm):
    machine.run("note", "s1", "prune in March")
    machine.run("note", "s1", "mulch in April")
    machine.run("backup", machine.home / "disk")
    journal = next(machine.archive.glob("truth/journal/*/*.jsonl"))
    harm(journal)
    machine.run("note", "s1", "net in May")
    machine.run("verify", expect=1)
    machine.run("verify", "--repair")
    entries = (json.loads(line) for line in journal.read_bytes().splitlines())
    notes = [entry["body"]["text"] for entry in entries if entry["type"] == "entry"]
    assert notes == ["prune in March", "mulch in April", "net in May"]


@pytest.mark.parametrize("has_index", [True, False])
@pytest.mark.parametrize("harm", [spoil, spoil_last_record, spoil_header, spoil_part])
def test_an_ingest_before_the_repair_makes_no_revision_and_no_loss(machine, source, log, harm, has_index):
    harm(log)
    if not has_index:
        machine.run("reindex")
        machine.drop_index()
    source.unlink()
    Claude().chat(*MORE).save(machine)
    machine.ingest()
    machine.run("verify", "--repair")
    machine.ingest()
    assert texts(machine) == MORE
    assert machine.original("s1") == source.read_bytes()
    assert log.read_bytes().count(b'"type":"part"') == 1


HARMS_TO_INDEX = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "garbled schema": lambda data: data.replace(b'TABLE "conversations_thread"', b'T\xbeBLE "conversations_thread"'),
    "garbled column": lambda data: data.replace(b'"event_count" integer', b'"event_cOint" integer'),
    "garbled text": lambda data: data.replace(b"plant the quince", b"plant the quin\xff\xfe"),
    "garbled packed text": lambda data: data.replace(b"\x28\xb5\x2f\xfd", b"\x28\xb5\x2f\x00"),
}


@pytest.mark.parametrize("harm", HARMS_TO_INDEX)
def test_a_damaged_index_is_named_with_its_remedy(machine, harm):
    Claude().chat(*FIRST, "a long story " * 50, "quite").save(machine)
    machine.ingest()
    file = machine.archive / "index.db"
    file.write_bytes(HARMS_TO_INDEX[harm](file.read_bytes()))
    for verb in (["search", "quince"], ["status"], ["stats"], ["handoff", "s1"], ["export", "s1"]):
        machine.run(*verb, expect=None)
    message = machine.run("read", "s1", "--mode", "full", expect=1).err
    assert str(file) in message
    assert "`threadark reindex`" in message
    machine.run("verify", expect=1)
    machine.run("verify", "--repair")
    assert texts(machine)[:2] == FIRST


@pytest.mark.parametrize("content", [b"", b'{"format": "threa', b"\xff\xfe\x00", b"[]"])
def test_a_damaged_manifest_is_named_and_repaired(machine, source, content):
    (machine.archive / "truth/manifest.json").write_bytes(content)
    assert "manifest.json is damaged" in machine.run("search", "quince", expect=1).err
    machine.run("verify", "--repair")
    assert machine.found("quince") == ["s1"]
