import gzip
import io
import json
import random
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from conversations.truth import stored
from conversations.truth.frames import Form
from tests.encryption import PASSPHRASE, encrypt, unencrypted
from tests.machine import Machine, append
from tests.transcripts import Claude

SECRET = "hunter2-quince-medlar"
IMAGE = "iVBORw0KGg" + "A" * 20_000


def orchard():
    transcript = Claude("orchard").chat("plant the quince", f"planted, with {SECRET}")
    return transcript.user([{"type": "image", "source": {"type": "base64", "data": IMAGE}}])


@pytest.fixture
def machine(machine):
    orchard().save(machine)
    Claude("harbour").chat("count the walruses", "seven walruses").save(machine)
    machine.ingest()
    return machine


def log_of(machine, session):
    return next(machine.archive.glob(f"truth/threads/*/*/{machine.thread(session)['thread_id']}.jsonl"))


def forms(archive):
    return {stored.form_of(path) for path in [*archive.glob("truth/threads/*/*/*"), *archive.glob("truth/blobs/*/*")]}


def version(archive):
    return json.loads((archive / "truth" / "manifest.json").read_text())["version"]


def holds(folder, text):
    return any(text.encode() in stored.read_bytes(path) for path in folder.rglob("*") if path.is_file())


def flip(path, position=120):
    data = bytearray(path.read_bytes())
    data[position] ^= 0x10
    path.write_bytes(data)


def test_every_answer_stays_and_nothing_is_projected_again(machine, monkeypatch):
    before = machine.answers("quince", "walruses")
    report = machine.json("compact")
    assert (report["logs"], report["blobs"], report["nightly"]) == (2, 1, False)
    assert forms(machine.archive) == {Form.PACKED}
    assert version(machine.archive) == 3
    with monkeypatch.context() as patched:
        patched.setattr("ingest.ingester.Ingester.catch_up", lambda *_, **__: pytest.fail("it was projected again"))
        machine.ingest()
    assert machine.answers("quince", "walruses") == before
    assert machine.original("orchard") == bytes(orchard())
    assert machine.json("compact")["logs"] == 0
    machine.run("reindex")
    assert machine.answers("quince", "walruses") == before
    machine.run("verify")


def test_it_may_be_the_first_command_after_an_upgrade(tmp_path):
    released = Path(__file__).parents[2] / "released"
    with Machine(tmp_path / "other") as machine:
        shutil.copytree(released / "format-1-journal/truth", machine.archive / "truth")
        machine.write(".threadark/index.db", gzip.decompress((released / "index-4/index.db.gz").read_bytes()))
        assert machine.json("compact", "--idle-days", 0)["logs"] == 2


def test_only_idle_threads_are_compacted(machine):
    Claude("today", datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S")).user("just now").save(machine)
    machine.ingest()
    assert machine.json("compact", "--idle-days", 100_000)["logs"] == 0
    assert version(machine.archive) == 2
    assert machine.json("compact", "--idle-days", 1)["active"] == 1
    assert stored.form_of(log_of(machine, "today")) is Form.PLAIN
    assert machine.json("compact", "--idle-days", 0)["logs"] == 1


@pytest.mark.parametrize("flags", [["--idle-days=-1"], ["--idle-days=nan"], ["--undo", "--nightly"]])
def test_a_wrong_request_changes_nothing(machine, flags):
    machine.run("compact", *flags, expect=2)
    assert forms(machine.archive) == {Form.PLAIN}


def test_a_compacted_thread_grows_and_is_rewritten(machine):
    machine.run("compact")
    grown = orchard().user("water the medlar")
    grown.save(machine)
    assert machine.ingest()["new_events"] == 1
    assert machine.original("orchard") == bytes(grown)
    Claude("orchard").user("fell the quince").save(machine)
    machine.ingest()
    assert machine.json("compact")["logs"] == 1
    assert machine.original("orchard", "--revision", 1) == bytes(grown)
    assert machine.found("fell") == ["orchard"]
    machine.run("verify")


def test_an_uncommitted_tail_outlives_compaction(machine):
    append(log_of(machine, "harbour"), b'{"crc":"half a line')
    machine.run("compact")
    machine.ingest()
    assert [path.read_bytes() for path in machine.archive.glob("set-aside/*")] == [b'{"crc":"half a line']
    machine.run("verify")


def test_undo_gives_back_the_very_files(machine):
    before = machine.truth()
    machine.run("compact", "--nightly")
    assert machine.json("compact", "--undo")["nightly"] is False
    assert machine.truth() == before


def test_nightly_compacts_only_once_the_owner_has_agreed(machine):
    machine.run("nightly")
    assert forms(machine.archive) == {Form.PLAIN}
    machine.run("compact", "--nightly", "--idle-days", 100_000)
    machine.run("compact", "--no-nightly")
    assert forms(machine.archive) == {Form.PLAIN}
    machine.write(".threadark/config.toml", "[compact]\nnightly = true\n")
    assert "Compacted 2 logs" in machine.run("nightly").out
    assert forms(machine.archive) == {Form.PACKED}


def test_setup_offers_it_for_a_large_history_and_never_assumes_a_yes(machine, monkeypatch):
    assert "compact" not in machine.json("setup")["offers"]
    monkeypatch.setattr("ops.setup.offers.WORTH_COMPACTING", 1000)
    assert machine.json("setup")["offers"]["compact"] is False
    machine.run("setup", "--yes", "--compact", "--no-service", "--no-mcp", "--no-skill", "--no-hooks")
    assert machine.json("compact")["nightly"] is True


def test_a_damaged_log_is_left_for_repair(machine):
    log = log_of(machine, "harbour")
    flip(log, 500)
    damaged = log.read_bytes()
    assert "verify --repair" in machine.run("compact", expect=1).err
    assert log.read_bytes() == damaged
    assert stored.form_of(log_of(machine, "orchard")) is Form.PACKED


def test_backups_neither_double_nor_report_a_loss(machine):
    disk = machine.home / "disk"
    machine.run("backup", disk)
    machine.run("compact")
    backup = machine.json("backup", disk)
    assert (backup["files"] - backup["linked"], backup["lost"], backup["warnings"]) == (1, [], [])  # the manifest
    grown = orchard().user("water the medlar")
    grown.save(machine)
    machine.ingest()
    assert machine.json("backup", disk)["lost"] == []
    machine.run("drill", disk)
    machine.run("restore", disk, "--to", machine.archive, "--replace")
    assert machine.original("orchard") == bytes(grown)
    assert stored.form_of(log_of(machine, "orchard")) is Form.PACKED


def test_only_a_backup_of_the_first_version_has_the_seal_that_the_first_release_sweeps(tmp_path):
    disk = tmp_path / "disk"
    with Machine(tmp_path / "other") as machine:
        for transcript in (Claude("harbour").user("count the walruses"), orchard()):
            transcript.save(machine)
            machine.ingest()
            machine.run("backup", disk)
        machine.run("compact")
        machine.run("backup", disk)
    seals = sorted(disk.glob("*/*/generation.json"))
    assert [version(seal.parent) for seal in seals] == [1, 2, 3]
    assert ["files" in json.loads(seal.read_text()) for seal in seals] == [True, False, False]


def test_undo_gives_back_the_first_version_even_with_blobs(tmp_path, monkeypatch):
    monkeypatch.setattr("ingest.capture.records.MAX_INLINE_BYTES", 2000)
    with Machine(tmp_path / "other") as machine:
        Claude().user("walrus " * 400).save(machine)
        machine.ingest()
        assert machine.json("compact")["blobs"] == 1
        machine.run("compact", "--undo")
        assert version(machine.archive) == 1


def test_a_damaged_packed_backup_restores_from_another_and_is_mended(machine):
    machine.run("compact")
    first, second = (machine.home / name for name in ("first", "second"))
    machine.run("backup", first)
    machine.run("backup", second)
    flip(next(first.rglob(log_of(machine, "orchard").name)))
    machine.run("drill", first, expect=1)
    restored = Machine(machine.home.with_name("restored"))
    assert machine.json("restore", first, "--to", restored.archive)["lost"] == []
    assert restored.original("orchard") == bytes(orchard())
    assert "written afresh" in machine.json("backup", first)["warnings"][0]


@pytest.mark.parametrize("damage", ["opening", "frame", "label", "cut", "manifest"])
def test_repair_mends_a_packed_log_from_a_plain_backup(machine, damage):
    machine.run("backup", machine.home / "disk")
    machine.run("compact")
    orchard().save(machine).unlink()
    log = log_of(machine, "orchard")
    if damage == "cut":
        log.write_bytes(log.read_bytes()[:200])
    elif damage == "manifest":
        machine.write(".threadark/truth/manifest.json", "{")
    else:
        flip(log, {"opening": 3, "frame": 120, "label": -10}[damage])
    machine.run("verify", expect=0 if damage in ("opening", "label") else 1)  # Those two hold no line.
    assert machine.json("verify", "--repair")["lost"] == []
    assert machine.original("orchard") == bytes(orchard())
    assert forms(machine.archive) == {Form.PACKED}
    assert version(machine.archive) == 3


def test_line_ends_that_damage_adds_are_not_lost_lines(machine):
    """A damaged frame decodes to such bytes now and then."""
    machine.run("backup", machine.home / "disk")
    log = log_of(machine, "harbour")
    sound = log.read_bytes()
    log.write_bytes(sound.replace(b"walruses", b"\n" * 8).replace(b'"modified"', b'"modifiex"'))
    assert machine.json("verify", "--repair")["lost"] == []
    assert log.read_bytes() == sound


def test_forgetting_reaches_into_packed_files(machine, monkeypatch):
    machine.run("compact")
    machine.run("backup", machine.home / "disk")
    left_by_a_kill = log_of(machine, "harbour").with_name(".draft-left")
    left_by_a_kill.write_bytes(log_of(machine, "harbour").read_bytes())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SECRET.encode())))
    machine.run("forget", "--text", "--yes")
    machine.run("forget", "harbour", "--yes")
    for folder in (machine.archive, machine.home / "disk"):
        assert holds(folder, "plant the quince")
        assert not holds(folder, SECRET)
        assert not holds(folder, "walruses")
    assert forms(machine.archive) == {Form.PACKED}
    machine.run("drill", machine.home / "disk")


def scrub(machine, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SECRET.encode())))
    return machine.json("forget", "--text", "--yes")["unreached"]


@pytest.mark.parametrize("has_backup", [True, False])
def test_a_scrub_deletes_damaged_frames_unless_they_are_a_last_copy(machine, monkeypatch, has_backup):
    if has_backup:
        machine.run("backup", machine.home / "disk")
    machine.run("compact")
    orchard().save(machine).unlink()
    log = log_of(machine, "orchard")
    for position in range(120, 160):  # A repair would correct a single byte.
        flip(log, position)
    machine.run("verify", "--repair", expect=0 if has_backup else 1)
    (frames,) = machine.archive.glob("set-aside/*.frames")
    assert machine.json("forget", "harbour", "--yes")["unreached"] == []
    named = [place.split(" (")[0] for place in scrub(machine, monkeypatch)]
    assert named == ([] if has_backup else [str(frames)])
    assert frames.exists() != has_backup


@pytest.mark.parametrize("verb", [["compact", "--undo"], ["encrypt", "--yes"]])
def test_a_damaged_blob_that_was_set_aside_stops_no_conversion(machine, verb):
    machine.env["THREADARK_PASSPHRASE"] = PASSPHRASE
    machine.run("backup", machine.home / "disk")
    machine.run("compact")
    blob = next(machine.archive.glob("truth/blobs/*/*"))
    flip(blob, 40)
    damaged = blob.read_bytes()
    machine.run("verify", "--repair")
    machine.run(*verb)
    with machine.active():
        assert damaged.endswith(stored.read_bytes(machine.archive / "set-aside" / f"{blob.name}.frames"))


def test_forgetting_removes_the_copies_that_a_killed_conversion_left(machine):
    machine.run("note", "harbour", "more walruses")
    journal = next(machine.archive.glob("truth/journal/*"))
    drafts = [journal / ".draft-left", machine.archive / ".draft-index.db", machine.archive / "set-aside/.draft-left"]
    for draft in drafts:
        machine.write(draft, "walruses")
    machine.run("forget", "harbour", "--yes")
    assert not holds(machine.archive, "walruses")


def test_merging_leaves_each_archive_in_its_own_format(machine, tmp_path):
    machine.run("compact")
    with Machine(tmp_path / "other") as other:
        other.run("merge", machine.archive)
        assert other.original("orchard") == bytes(orchard())
        assert (forms(other.archive), version(other.archive)) == ({Form.PLAIN}, 2)
        Claude("harbour", "2026-05-01T10:00:00").user("count the seals").save(other)
        other.ingest()
        machine.run("merge", other.archive)
    assert machine.found("seals") == ["harbour"]
    assert forms(machine.archive) == {Form.PACKED}
    machine.run("verify")


def test_an_encrypted_archive_is_compacted_and_stays_encrypted(machine):
    _, said = talk_at_length(machine)
    encrypt(machine)
    grown = orchard().user("water the medlar")
    grown.save(machine)
    machine.ingest()
    before = (machine.archive / "index.db").stat().st_size
    assert machine.json("compact")["logs"] == 1
    assert (machine.archive / "index.db").stat().st_size < before - 200_000
    machine.run("compact", "--undo")
    assert unencrypted(machine.archive) == []
    assert machine.original("orchard") == bytes(grown)
    assert machine.said("long")[0][1] == said[0]
    machine.run("verify")


def talk_at_length(machine):
    """Enough text for a dictionary: the same paragraphs, again and again."""
    chance = random.Random(1)
    paragraphs = [" ".join(chance.randbytes(4).hex() for _ in range(150)) for _ in range(8)]
    said = [f"{number} {chance.choice(paragraphs)} {SECRET}" for number in range(400)]
    source = Claude("long").chat(*said).save(machine)
    machine.ingest()
    return source, said


def test_the_index_shrinks_and_gives_the_same_text(machine):
    _, said = talk_at_length(machine)
    before = (machine.archive / "index.db").stat().st_size
    found = machine.search(said[7][:30])
    machine.run("compact")
    assert (machine.archive / "index.db").stat().st_size < before - 200_000
    assert machine.search(said[7][:30]) == found
    machine.run("forget", "harbour", "--yes")
    assert (machine.archive / "index.db").stat().st_size < before - 200_000
    assert machine.said("long")[7][1] == said[7]
    machine.run("verify")
    machine.run("forget", "long", "--yes")
    assert b"text_dictionaries" not in (machine.archive / "index.db").read_bytes()


def test_a_shrunken_index_still_saves_the_text_of_a_lost_log(machine):
    source, said = talk_at_length(machine)
    machine.run("compact")
    source.unlink()
    log_of(machine, "long").unlink()
    repair = machine.start("verify", "--repair")  # A process of its own, which has loaded no dictionary yet.
    repair.communicate()
    assert [event["text"] for event in machine.events("long", "--limit", 5)][:5] == said[:5]
