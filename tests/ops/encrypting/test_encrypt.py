import io
import json
import random
import shutil
import subprocess
from unittest import mock

import pytest

from archive_project.cli import VERBS
from conversations import journal
from conversations.index.rescue import old_index
from conversations.truth import stored
from tests.encryption import PASSPHRASE, contents, encrypt, encrypted, holding, unencrypted
from tests.keyrings import give_keyring
from tests.machine import Machine, append
from tests.transcripts import Claude

WORDS = ["walrus", "narwhal", "beluga", "manatee", "dugong", "quokka", "numbat"]


def hook(machine):
    call = {"hook_event_name": "SessionStart", "session_id": "numbat", "cwd": "/srv/shop"}
    with mock.patch("sys.stdin", io.StringIO(json.dumps(call))):
        return machine.run("hook", "claude-code")


def spoil(path, at=None):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 if at is None else at] ^= 1
    path.unlink()  # It may have other names.
    path.write_bytes(data)


def log_of(machine, thread):
    return next(machine.archive.glob(f"truth/threads/*/*/{machine.thread(thread)['thread_id']}.jsonl"))


@pytest.fixture
def disk(machine):
    return machine.home / "disk"


@pytest.fixture
def used(machine, disk, monkeypatch):
    """A plain archive that has some of everything, and two backups."""
    monkeypatch.setattr("ingest.capture.records.MAX_INLINE_BYTES", 2000)  # So that there are blobs, cheaply.
    machine.write(".threadark/config.toml", "[hooks]\ndeadline_ms = 60000\n")
    Claude("first").chat("the walrus plan", "narwhal " * 400).save(machine)
    Claude("second").chat("a beluga", "agreed").save(machine)
    machine.ingest()
    machine.run("note", "first", "manatee")
    machine.run("memory", "add", "rule", "Feed the dugong", "--thread", "first")
    machine.write(".threadark/dumps/imported/export/notes.md", "# quokka")
    machine.write(".threadark/set-aside/abcdefghijklm-2026.tail", "half a quokka")
    machine.write(".threadark/state/service.log", "KeyError: quokka")
    machine.run("backup", disk)
    machine.run("backup", disk)
    assert "walrus" in hook(machine).out
    return machine


@pytest.fixture
def locked(used):
    encrypt(used)
    return used


def test_nothing_readable_is_left_and_every_answer_stays(used, disk):
    before = used.answers("walrus", "manatee")
    original = used.original("first")
    assert all(holding([word], used.archive) for word in WORDS)
    report = encrypt(used)
    assert (report["generations"], report["unreached"]) == (2, [])
    assert report["sources"] == [str(used.home / ".claude")]
    assert holding(WORDS, used.archive, disk) == []
    assert unencrypted(used.archive, disk) == []
    before["status"]["encrypted"] = True
    assert used.answers("walrus", "manatee") == before
    assert used.original("first") == original
    assert used.json("hook", "log")["runs"][0]["session_id"] == "numbat"
    assert {log.stat().st_nlink for log in disk.glob("*/*/truth/threads/*/*/*")} == {2}
    used.run("verify")


def test_nothing_readable_is_written_afterwards(locked, disk):
    machine = locked
    Claude("first").chat("the walrus plan", "rewritten narwhal " * 400).save(machine)
    Claude("third").chat("leaked-quokka-token", "oh").save(machine)
    machine.write("repo/seal.sh", "dugong() { true; }\n")
    subprocess.run(["git", "init", "-q", machine.home / "repo"], check=True)
    machine.ingest()
    machine.run("note", "third", "another manatee")
    machine.run("memory", "symbols", "--repo", machine.home / "repo")
    machine.run("backup", disk)
    hook(machine)
    with mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(b"leaked-quokka-token"))):
        machine.run("forget", "--text", "--yes")
    machine.run("forget", "second", "--yes")
    spoil(log_of(machine, "first"), at=100)
    machine.run("verify", expect=1)
    machine.run("verify", "--repair")
    assert machine.found("rewritten") == ["first"]
    assert machine.found("quokka") == machine.found("beluga") == []
    assert list(machine.archive.glob("symbols/*"))
    assert holding(WORDS, machine.archive, disk) == []
    assert unencrypted(machine.archive, disk) == []


def test_undoing_gives_back_every_byte(used, disk):
    append(log_of(used, "second"), b'{"crc":"half a line')
    kept = [used.archive / name for name in ("truth", "set-aside", "dumps")]
    before = contents(*kept, disk)
    answers = used.answers("walrus")
    keyring = give_keyring(used)
    encrypt(used)
    assert used.json("encrypt", "--undo", "--yes")["generations"] == 2
    del used.env["THREADARK_PASSPHRASE"]
    assert contents(*kept, disk) == before
    assert used.answers("walrus") == answers
    assert used.archive / "index.db" not in encrypted(used.archive)
    assert holding(["age-encryption"], used.archive, disk) == []
    assert keyring.read_text() == "{}"


ARGUMENTS = {
    "blame": ["file.py"],
    "backup": ["disk"],
    "drill": ["disk"],
    "encrypt": ["--undo", "--yes"],
    "eval": ["cases.jsonl"],
    "export": ["first", "--format", "json"],
    "forget": ["first", "--yes"],
    "handoff": ["first"],
    "hook": ["log"],
    "memory": ["add", "rule", "More"],
    "merge": ["disk"],
    "note": ["first", "more"],
    "read": ["first"],
    "restore": ["disk", "--to", ".threadark", "--replace"],
    "resume": ["first"],
    "token": ["list"],
    "verify": ["--repair"],
}
WITHOUT_KEY = {"completion", "service", "uninstall", "upgrade", "web"}


@pytest.mark.parametrize("passphrase", ["", "wrong"])
def test_without_the_key_every_verb_refuses_and_changes_nothing(locked, passphrase, monkeypatch):
    monkeypatch.chdir(locked.home)
    Claude("new").user("more").save(locked)
    locked.env["THREADARK_PASSPHRASE"] = passphrase
    before = contents(locked.home)
    for verb in {verb for group in VERBS.values() for verb in group} - WITHOUT_KEY:
        refusal = locked.run(verb, *ARGUMENTS.get(verb, []), expect=1).err
        assert ("is wrong" if passphrase else "Set THREADARK_PASSPHRASE") in refusal, verb
    silence = hook(locked)
    assert (silence.out, silence.err) == ("", "")
    assert contents(locked.home) == before


def test_it_asks_first_and_needs_a_passphrase(machine):
    assert "--yes" in machine.run("encrypt", expect=2).err
    assert "THREADARK_PASSPHRASE" in machine.run("encrypt", "--yes", expect=1).err
    assert "not encrypted" in machine.run("encrypt", "--change-passphrase", expect=1).err
    assert not machine.archive.exists()


def test_an_archive_can_be_encrypted_from_its_start(machine):
    encrypt(machine)
    Claude().user("walrus").save(machine)
    machine.ingest()
    assert machine.found("walrus") == ["s1"]
    assert unencrypted(machine.archive) == []


def test_appends_do_not_make_a_sealed_file_ever_slower_to_read(machine, monkeypatch):
    monkeypatch.setattr(stored, "SPARE_FRAMES", 4)
    encrypt(machine)
    transcript = Claude()
    for turn in range(6):
        transcript.user(f"walrus {turn}").save(machine)
        machine.ingest()
        machine.run("note", "s1", f"manatee {turn}")
    with machine.active():
        for path in machine.archive.glob("truth/**/*.jsonl"):
            with stored.open_file(path) as file:
                assert stored.packing_of(file).frame_count() <= 4
        notes = [entry.body.get("text", "") for entry in journal.own_entries()]
    assert machine.original("s1") == bytes(transcript)
    assert [note for note in notes if note.startswith("manatee")] == [f"manatee {turn}" for turn in range(6)]
    assert unencrypted(machine.archive) == []
    machine.run("verify")


def test_the_keyring_stands_in_for_the_passphrase_until_it_is_told_not_to(locked):
    keyring = give_keyring(locked)
    assert locked.json("encrypt")["in_keyring"]
    assert PASSPHRASE not in keyring.read_text()
    del locked.env["THREADARK_PASSPHRASE"]
    assert locked.found("walrus") == ["first"]
    locked.run("encrypt", "--no-keyring", expect=1)  # It may be the last way in.
    locked.env["THREADARK_PASSPHRASE"] = PASSPHRASE
    assert not locked.json("encrypt", "--no-keyring")["in_keyring"]
    assert keyring.read_text() == "{}"


def test_a_changed_passphrase_opens_the_archive_and_its_backups(locked, disk):
    logs = contents(locked.archive / "truth/threads")
    locked.env["THREADARK_NEW_PASSPHRASE"] = "battery staple"
    locked.run("encrypt", "--change-passphrase")
    locked.run("search", expect=1)
    other = Machine(locked.home.with_name("other"))
    other.env["THREADARK_PASSPHRASE"] = PASSPHRASE
    assert "is wrong" in other.run("merge", disk, expect=1).err
    locked.env["THREADARK_PASSPHRASE"] = other.env["THREADARK_PASSPHRASE"] = "battery staple"
    assert contents(locked.archive / "truth/threads") == logs
    assert locked.problems() == []
    other.run("merge", disk)
    assert other.found("manatee") == ["first"]


def test_a_new_machine_restores_with_the_passphrase_and_one_copy_of_the_key(locked, disk):
    for copy in disk.glob("*/*/truth/manifest.json"):
        copy.write_text("{")
    other = Machine(locked.home.with_name("other"))
    other.env["THREADARK_PASSPHRASE"] = PASSPHRASE
    other.run("restore", disk, "--to", other.archive)
    assert other.original("first") == locked.original("first")
    assert unencrypted(other.archive) == []
    other.run("verify")


@pytest.mark.parametrize("name", ["key.age", "manifest.json"])
@pytest.mark.parametrize("damage", [spoil, lambda path: path.unlink(), lambda path: path.write_text("")])
def test_one_copy_of_the_key_mends_the_other(machine, name, damage):
    Claude().user("walrus").save(machine)
    encrypt(machine)
    machine.ingest()
    before = machine.truth()
    damage(machine.archive / "truth" / name)
    machine.run("verify", expect=1)
    machine.run("verify", "--repair")
    assert machine.truth() == before
    assert machine.found("walrus") == ["s1"]


def test_with_both_copies_of_the_key_gone_nothing_is_rebuilt(locked):
    for name in ("key.age", "manifest.json"):
        (locked.archive / "truth" / name).unlink()
    before = contents(locked.archive)
    for verb in ("search", "ingest", "reindex"):
        assert "from a backup" in locked.run(verb, expect=1).err
    assert contents(locked.archive) == before


def test_a_damaged_index_is_still_told_and_rebuilt(locked):
    spoil(locked.archive / "index.db", at=200)
    refusal = locked.run("search", "walrus", expect=1).err
    assert "threadark reindex" in refusal
    locked.run("reindex")
    assert locked.found("walrus") == ["first"]


def test_a_damaged_page_costs_a_rescue_only_what_is_on_it(machine):
    Claude().chat(*(random.Random(number).randbytes(600).hex() for number in range(40))).save(machine)
    machine.ingest()
    encrypt(machine)
    name = log_of(machine, "s1").relative_to(machine.archive / "truth").as_posix()
    index = machine.archive / "index.db"
    sound = index.read_bytes()
    counts = []
    for page in range(1, len(sound) // 4096, 4):
        index.write_bytes(sound)
        spoil(index, at=4096 * page)
        with machine.active(), old_index.opened(index) as damaged:
            counts.append(len(damaged.holdings(name).events))
    # A page either leads to all the events, or holds a few of them at most.
    assert any(35 <= count < 40 for count in counts)
    assert all(count == 0 or count >= 35 for count in counts)


def test_a_backup_that_was_away_is_named_and_reached_later(used, disk):
    away = disk.rename(disk.with_name("away"))
    assert str(disk) in encrypt(used)["unreached"][0]
    away.rename(disk)
    used.run("backup", disk)
    assert used.problems() == [f"{disk} holds plain backups of this encrypted archive."]
    assert encrypt(used)["generations"] == 3
    assert unencrypted(disk) == []
    assert used.problems() == []


def test_a_backup_with_an_earlier_key_is_never_shared_and_gets_the_new_one(locked, disk):
    away = disk.rename(disk.with_name("away"))
    locked.run("encrypt", "--undo", "--yes")
    encrypt(locked)
    away.rename(disk)
    assert locked.json("backup", disk)["linked"] <= 1  # the settings
    assert encrypt(locked)["unreached"] == []
    assert len({path.read_bytes() for path in disk.glob("*/*/truth/key.age")}) == 1
    assert locked.json("backup", disk)["warnings"] == []  # It reads every generation.


def test_what_a_merge_or_a_sync_brings_is_encrypted_too(machine):
    remote = machine.home / "remote"
    other = Machine(machine.home.with_name("other"))
    other.env["THREADARK_PASSPHRASE"] = PASSPHRASE
    encrypt(machine)
    Claude("merged").user("walrus").save(other)
    other.ingest()
    machine.run("merge", other.archive)
    Claude("synced").user("narwhal").save(other)
    other.ingest()
    other.run("sync", remote)
    machine.run("sync", remote)
    machine.run("compact", "--idle-days", 0)
    assert sorted(machine.found("walrus narwhal")) == ["merged", "synced"]
    assert holding(WORDS, machine.archive) == []
    assert unencrypted(machine.archive) == []
    machine.run("encrypt", "--undo", "--yes")
    machine.run("sync")


def test_copies_of_logs_that_others_put_in_the_truth_are_converted_too(machine):
    Claude().user("walrus").save(machine)
    machine.ingest()
    log = log_of(machine, "s1")
    lines = log.read_bytes()
    conflict = machine.write(log.with_suffix(".sync-conflict-2026.jsonl"), lines)
    encrypt(machine)
    assert unencrypted(machine.archive) == []
    log.write_bytes(lines)
    encrypt(machine)
    assert unencrypted(machine.archive) == []
    machine.run("encrypt", "--undo", "--yes")
    assert conflict.read_bytes() == lines


def test_a_remote_with_another_passphrase_than_the_archives_is_explained(machine):
    machine.env["THREADARK_PASSPHRASE"] = "battery staple"
    machine.run("sync", machine.home / "remote")
    encrypt(machine)
    assert "The archive has a passphrase of its own" in machine.run("sync", expect=1).err


def test_plain_copies_that_are_not_its_to_change_are_named(used, disk):
    theirs = disk / "0123456789ab"
    shutil.copytree(next(disk.glob("*/")), theirs)
    replaced = shutil.copytree(used.archive, used.archive.with_name(".threadark.replaced-2026"))
    outside = used.write("export.md", "# quokka")
    link = used.archive / "dumps/imported/link.md"
    link.symlink_to(outside)
    samples = used.write(".threadark/plugins/fixes/codex/samples.json", "[]").parent
    before = contents(theirs, replaced)
    named = [place.split(" (")[0] for place in encrypt(used)["unreached"]]
    assert sorted(named) == sorted(map(str, [theirs, replaced, link, samples]))
    assert contents(theirs, replaced) == before
    assert outside.read_text() == "# quokka"
