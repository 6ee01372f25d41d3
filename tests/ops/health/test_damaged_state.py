"""Every file that Threadark reads back, damaged in each way, against the verbs that read it."""

import json
import re
from dataclasses import dataclass

import pytest

from tests.machine import Machine
from tests.server import eventually, serving
from tests.transcripts import Claude

DAMAGES = {
    "empty": lambda sound: b"",
    "cut short": lambda sound: sound[: min(10, len(sound) // 2)],
    "not UTF-8": lambda sound: b"\xff\xfe\x00" + sound[3:],
    "an object of the wrong shape": lambda sound: b'{"at": 5}',
    "a list of the wrong shape": lambda sound: b"[1, null]",
}


@dataclass
class File:
    pattern: str
    named_by: tuple = ()  # the verbs besides `status` that must name it
    read_by: tuple = ()  # those that may do without it, or mend it
    made_by: str = ""  # a verb
    content: str = ""  # or what it holds, where only a server writes it
    harmless: tuple = ()  # the damages that leave a valid file
    is_mended_by_hand: bool = False


JOB = '{"name": "ingest", "is_running": false, "done": 0, "total": 0, "at": "", "error": ""}'
FILES = [
    File("backup disk/*/*/generation.json", read_by=("drill DEST", "restore DEST --list", "verify", "backup DEST")),
    File(".threadark/state/destinations.json", ("nightly",), ("verify", "uninstall --dry-run", "forget --again")),
    File(".threadark/state/nightly.json"),
    File(
        ".threadark/state/log-lengths.jsonl",
        read_by=("search quince", "verify", "ingest"),
        # Without a line's end, these look like a note that is still being written.
        harmless=("empty", "cut short", "an object of the wrong shape", "a list of the wrong shape"),
    ),
    File(".threadark/state/index.seal", read_by=("ingest",), content="0" * 32, harmless=tuple(DAMAGES)),
    File(".threadark/state/checks/verify.json"),
    File(".threadark/state/checks/backup-*.json"),
    File(".threadark/state/checks/drill-*.json"),
    File(".threadark/state/writer-id", ("note s1 more", "backup DEST"), ("verify", "ingest")),
    File(".threadark/state/tokens.json", ("token", "token create b", "token revoke a"), made_by="token create a"),
    File(".threadark/state/setup.json", ("uninstall", "setup --print"), content='{"choices": {}, "added": {}}'),
    File(".threadark/state/job-ingest.json", content=JOB),
    File(".threadark/state/job-embed.json", content=JOB),
    File(".threadark/state/address", read_by=("read s1 --json",), content="http://127.0.0.1:8787"),
    File(".threadark/owner.key", ("serve --port 0 --no-browser",), content="tark_" + "k" * 43),
    File(".threadark/truth/manifest.json", ("ingest", "search quince", "backup DEST", "nightly"), ("verify",)),
    File(
        ".threadark/config.toml",
        ("ingest", "sources", "backup DEST"),
        ("search quince",),
        content='[server]\nhost = "127.0.0.1"\n',
        harmless=("empty",),
        is_mended_by_hand=True,
    ),
]
WITH_REMEDIES = [file for file in FILES if not file.is_mended_by_hand and file.harmless != tuple(DAMAGES)]
# Those that remove things come last.
VERBS = (
    "status",
    "ingest",
    "search quince",
    "read s1",
    "note s1 more",
    "sources",
    "token",
    "verify --repair",
    "reindex",
    "backup DEST",
    "restore DEST --list",
    "merge DEST",
    "forget s1 --yes",
    "backup --remove DEST",
)


def run(machine, verb):
    """A traceback would be raised here, since the command runs in this process."""
    done = machine.run(*(machine.disk if word == "DEST" else word for word in verb.split()), expect=None)
    said = done.out + done.err
    assert not re.search("[Tt]here (is|are) no (backup|destination)", said), verb
    assert "fault in Threadark" not in said, verb
    return said


def damage(machine, file, how):
    if file.content:
        machine.write(file.pattern, file.content)
    if file.made_by and not (machine.home / file.pattern).exists():
        machine.run(*file.made_by.split())
    path = machine.file(file.pattern)
    sound = path.read_bytes()
    path.write_bytes(DAMAGES[how](sound))
    return path, sound


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.pattern)
def test_a_damaged_file_is_named(prepared, file):
    for how in DAMAGES:
        if how in file.harmless:
            continue
        path, sound = damage(prepared, file, how)
        for verb in ("status", *file.named_by):
            assert path.name in run(prepared, verb), (how, verb)
        damaged = path.read_bytes()
        for verb in file.read_by:
            path.write_bytes(damaged)
            run(prepared, verb)
        path.write_bytes(sound)


def test_damage_to_notes_of_lengths_is_seen_by_a_process_that_has_read_them(prepared):
    assert prepared.problems() == []
    path, _ = damage(prepared, File(".threadark/state/log-lengths.jsonl"), "not UTF-8")
    assert path.name in run(prepared, "status")


def test_an_answer_names_a_damaged_address_once(prepared):
    # In a process of its own, because each process says so only once.
    path = prepared.write(".threadark/state/address", b"\xff\xfe")
    out, err = prepared.start("search", "quince", "--json").communicate()
    assert b"plant the quince" in out
    assert err.decode().count(f"{path} ") == 1


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.pattern)
def test_no_verb_crashes_on_a_damaged_file_or_takes_it_for_no_backups(prepared, file):
    path, _ = damage(prepared, file, "not UTF-8")
    damaged = path.read_bytes()
    for verb in VERBS:
        path.write_bytes(damaged)  # The verb before may have mended it.
        run(prepared, verb)


def test_the_table_has_every_file_that_everyday_use_leaves_in_state(prepared):
    listed = {path for file in FILES for path in prepared.home.glob(file.pattern)}
    found = {path for path in (prepared.archive / "state").rglob("*") if path.is_file() and path.suffix != ".lock"}
    assert found <= listed


@pytest.mark.parametrize("how", DAMAGES)
def test_a_damaged_count_of_a_grace_period_is_named_and_erases_nothing(prepared, tmp_path, how):
    with Machine(tmp_path / "laptop") as laptop:
        laptop.run("merge", prepared.archive)
        laptop.run("forget", "s1", "--yes")
    prepared.run("merge", laptop.archive)
    path, _ = damage(prepared, File(".threadark/state/grace.json"), how)
    for verb in ("ingest", "search quince", "backup DEST", "verify", "forget --again"):
        run(prepared, verb)
    prepared.follow(run(prepared, "status").partition(path.name)[2].partition("\n\n")[0])
    (pending,) = prepared.json("status")["pending_forgets"]
    prepared.run("forget", "--undo", pending["id"])
    assert prepared.run("export", "s1", "--format", "original").raw == prepared.original


@pytest.mark.parametrize("file", WITH_REMEDIES, ids=lambda file: file.pattern)
def test_the_remedy_for_a_damaged_file_works(prepared, file):
    path, _ = damage(prepared, file, "not UTF-8")
    prepared.follow(run(prepared, "status").partition(path.name)[2].partition("\n\n")[0])
    prepared.assert_whole()


@pytest.mark.parametrize("how", DAMAGES)
def test_a_damaged_note_of_a_move_is_not_taken_for_a_directory(prepared, how):
    (prepared.home / "moved").mkdir()
    prepared.run("resume", "s1", "--restore", "--cwd", prepared.home / "moved")
    path, _ = damage(prepared, File(".threadark/state/moved/*"), how)
    said = run(prepared, "resume s1")
    assert str(path) in said
    prepared.follow(re.search("`rm [^`]+`", said)[0])
    assert "/srv/shop" in prepared.run("resume", "s1").out


@pytest.mark.parametrize("how", DAMAGES)
def test_a_failed_dump_is_reported_whatever_its_note_holds(prepared, how):
    prepared.write(".threadark/dumps/failed/export.zip", "not a zip")
    damage(prepared, File(".threadark/dumps/failed/export.zip.outcome.txt", content="It is no zip file."), how)
    assert "export.zip was set aside" in run(prepared, "status")


def test_one_bad_destination_does_not_stop_the_other(prepared):
    prepared.run("backup", prepared.home / "second")
    prepared.disk.rename(prepared.home / "unplugged")
    results = json.loads(prepared.run("nightly", "--json", expect=1).out)["results"]
    assert [result["ok"] for result in results if "second" in result["step"]] == [True, True]


def test_a_server_works_with_a_garbled_queue_jobs_and_round(prepared):
    for name in ("queue.db", "state/job-ingest.json", "state/nightly.json", "state/address"):
        prepared.write(f".threadark/{name}", b"\xff garbage" * 500)
    Claude("s2").user("walrus").save(prepared)
    with serving(prepared) as server:
        eventually(lambda: server.found("walrus"))
        # The test's backup is on the archive's own disk, so this is the best verdict that it can get.
        eventually(lambda: "Only while this disk lasts" in server.request("/health").text)
        eventually(lambda: prepared.problems() == [])
