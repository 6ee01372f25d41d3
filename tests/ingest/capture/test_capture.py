import os
import shutil
from pathlib import Path

import pytest
import zstandard

from conversations.truth import lines
from ingest.capture.records import LineReader
from tests.machine import append
from tests.transcripts import Claude, Codex


def test_a_second_pass_reads_nothing_and_adds_nothing(machine, monkeypatch):
    Claude().chat("one", "two").save(machine)
    Codex().user("three").save(machine)
    machine.ingest()
    truth = machine.truth()
    opened = []
    real_open = Path.open
    monkeypatch.setattr(Path, "open", lambda path, *a, **k: opened.append(path) or real_open(path, *a, **k))
    assert machine.ingest()["new_events"] == 0
    assert {path.name for path in opened if path.suffix == ".jsonl"} <= {"log-lengths.jsonl"}
    machine.drop_index()
    machine.ingest()
    assert machine.truth() == truth


def test_an_append_costs_only_the_append(machine, monkeypatch):
    transcript = Claude().chat(*(f"message {number} {'x' * 200}" for number in range(500)))
    path = transcript.save(machine)
    machine.ingest()
    calls = []
    for owner, name in ((LineReader, "_read"), (lines, "is_intact")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments, real=real: calls.append(1) or real(*arguments))
    machine.write(f"{transcript.folder}/s1/tool-results/out.txt", "a side file")
    new = bytes(transcript.user("the very last"))[path.stat().st_size :]
    for piece in (new[:20], new[20:-1], new[-1:]):
        append(path, piece)
        machine.ingest()
    assert len(calls) < 60
    assert machine.said("s1", "--offset", -1) == [("user", "the very last")]


def test_a_half_written_line_is_indexed_once_when_it_is_finished(machine):
    content = bytes(Claude().chat("question", "answer"))
    path = machine.write(Claude().path, content[:-30])
    machine.ingest()
    assert machine.problems() == []
    append(path, content[-30:-1])
    machine.ingest()
    events = machine.events("s1")
    assert [event["text"] for event in events] == ["question", "answer"]
    machine.drop_index()
    append(path, b"\n")
    machine.ingest()
    assert machine.events("s1") == events
    assert machine.original("s1", "--revision", 1) == content


def test_a_deleted_transcript_stays(machine):
    path = Claude().chat("walrus", "narwhal").save(machine)
    content = path.read_bytes()
    machine.ingest()
    shutil.rmtree(machine.home / ".claude")
    machine.ingest()
    assert machine.found("walrus") == ["s1"]
    assert machine.original("s1") == content


def test_a_moved_and_compressed_rollout_is_one_thread_under_its_new_name(machine):
    path = Codex().user("walrus").save(machine)
    content = path.read_bytes()
    machine.ingest()
    path.unlink()
    machine.write(f".codex/archived_sessions/{path.name}.zst", zstandard.compress(content))
    assert machine.ingest() | {"problems": []} == {
        "threads": 1,
        "events": 1,
        "new_threads": 0,
        "new_events": 0,
        "problems": [],
    }
    exported = machine.json("export", "c1", "--format", "original", "--to", machine.home / "out")
    assert exported == {"files": [f"{machine.home}/out/archived_sessions/{path.name}"], "revision": 1, "revisions": 1}
    assert Path(exported["files"][0]).read_bytes() == content


def test_a_truncated_compressed_file_is_reported_and_starts_no_revision(machine):
    rollout = Codex().user("walrus").reply(os.urandom(200_000).hex())
    path = machine.write(f"{rollout.path}.zst", packed := zstandard.compress(bytes(rollout)))
    machine.ingest()
    truth = machine.truth()
    path.write_bytes(packed[:-1000])
    machine.ingest()
    assert machine.truth() == truth
    assert "cut short" in machine.problems()[0]


@pytest.mark.parametrize("rewritten", [b"", bytes(Claude().chat("", "")), bytes(Claude().chat("walrus"))])
def test_text_that_a_rewrite_removes_stays_found_and_marked(machine, rewritten):
    path = Claude().chat("walrus", "narwhal").save(machine)
    first = path.read_bytes()
    machine.ingest()
    before = machine.events("s1")
    path.write_bytes(rewritten)
    machine.ingest()
    after = machine.events("s1")
    assert [event | {"standing": None} for event in after] == before
    assert after[1]["standing"] == "earlier revision"
    assert "(earlier revision)" in machine.run("search", "narwhal").out
    assert [machine.original("s1", "--revision", number) for number in (1, 2)] == [first, rewritten]
    assert machine.tokens("claude-code") == 10


def test_a_rewrite_stores_only_what_changed_and_keeps_event_numbers(machine):
    path = Claude().chat("walrus", "narwhal", "orca").save(machine)
    machine.ingest()
    before = machine.events("s1")
    path.write_bytes(b'{"type":"mode"}\n' + path.read_bytes().replace(b'"narwhal"}', b'"narwhal" }'))
    machine.ingest()
    assert machine.events("s1") == before
    assert b"".join(machine.truth().values()).count(b"orca") == 1


def test_an_edit_in_place_is_seen_although_size_and_time_are_the_same(machine):
    path = Claude().chat("x" * 5000, "walrus", "y" * 5000).save(machine)
    machine.ingest()
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"walrus", b"wombat"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    machine.ingest()
    assert machine.original("s1") == path.read_bytes()


def test_a_stale_copy_adds_nothing(machine):
    transcript = Claude().chat("one", "two", "three")
    transcript.save(machine)
    machine.ingest()
    truth = machine.truth()
    machine.ingest(machine.write("backup/s1.jsonl", bytes(transcript)[:-40]))
    machine.write(".config/claude/projects/-old/s1.jsonl", bytes(Claude().chat("one")))
    machine.ingest()
    assert machine.truth() == truth


@pytest.mark.parametrize("order", ["abc", "cba", "bca", "acb"])
def test_the_copies_own_times_decide_which_is_current(machine, order):
    copies = {
        name: bytes(Claude(start=f"2026-03-0{day}T10:00:00").chat(f"copy {name}")) for day, name in enumerate("abc", 1)
    }
    for name in order:
        machine.ingest(machine.write(f"{name}/s1.jsonl", copies[name]))
    assert machine.original("s1") == copies["c"]
    assert [event["text"] for event in machine.events("s1") if not event["standing"]] == ["copy c"]
    assert [machine.original("s1", "--revision", number) for number in (1, 2, 3)] == list(copies.values())


def test_an_unreadable_file_costs_only_itself(machine, monkeypatch):
    transcript = Claude().user("walrus")
    transcript.save(machine)
    Claude("s2").user("narwhal").save(machine)
    locked = [
        Claude("s3").user("orca").save(machine),
        machine.write(f"{transcript.folder}/s1/tool-results/a.txt", "seal"),
    ]
    real_open = Path.open

    def refuse(path, *arguments, **options):  # chmod would not stop root.
        if path in locked:
            raise PermissionError(13, "Permission denied")
        return real_open(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refuse)
        machine.ingest()
    assert sorted(machine.problems()) == sorted(f"Cannot read {path}: Permission denied." for path in locked)
    assert sorted(machine.found("walrus narwhal orca seal")) == ["s1", "s2"]
    machine.ingest()
    assert machine.problems() == []
    assert sorted(machine.found("orca seal")) == ["s1", "s3"]


def test_a_named_path_may_be_a_file_a_store_or_a_home(machine):
    Claude("s1").user("one").save(machine, "old-home/.claude/projects/-p/s1.jsonl")
    Codex("c1").user("two").save(machine, "store/sessions/2026/04/01/rollout-2026-04-01T09-00-00-c1.jsonl")
    renamed = Codex("c2").user("three").save(machine, "loose/renamed.txt")
    assert machine.ingest(machine.home / "old-home", machine.home / "store", renamed)["threads"] == 3
    assert sorted(machine.found("")) == ["c1", "c2", "s1"]


def test_a_path_that_is_missing_or_unknown_is_an_error(machine):
    assert "no file or folder" in machine.run("ingest", machine.home / "nothing", expect=1).err
    assert "nothing in a format" in machine.run("ingest", machine.write("a.bin", b"\x00\x01"), expect=1).err
    assert "claude-code, codex" in machine.run("ingest", "--source", "clod", expect=2).err
    assert not machine.archive.exists()


def test_the_newest_threads_are_captured_first(machine, monkeypatch):
    for age, session in enumerate(["b", "c", "a"]):
        os.utime(Claude(session).user("hello").save(machine), (2e9 - age, 2e9 - age))
    order = []
    real_open = Path.open
    monkeypatch.setattr(Path, "open", lambda path, *a, **k: order.append(path.stem) or real_open(path, *a, **k))
    machine.ingest()
    assert [name for name in dict.fromkeys(order) if len(name) == 1] == ["b", "c", "a"]


def test_a_stale_copy_does_not_refill_a_truncated_file(machine):
    first, second, third = bytes(Claude().chat("a", "b", "c")).splitlines(keepends=True)
    for content in (first + second + third, first):
        machine.write(Claude().path, content)
        machine.ingest()
    truth = machine.truth()
    machine.ingest(machine.write("old/s1.jsonl", first + second))
    assert machine.truth() == truth


def test_a_longer_copy_extends_a_thread_without_taking_the_live_files_place(machine):
    live = Claude().chat("a", "b").save(machine)
    machine.ingest()
    machine.ingest(longer := Claude().chat("a", "b", "c").save(machine, "downloads/s1.jsonl"))
    machine.drop_index()
    machine.ingest()
    (file,) = machine.json("export", "s1", "--format", "original", "--to", machine.home / "out")["files"]
    assert file.endswith("out/projects/-srv-shop/s1.jsonl")
    assert Path(file).read_bytes() == longer.read_bytes()
    Claude().chat("a", "rewritten").save(machine)
    machine.ingest()
    assert machine.original("s1") == live.read_bytes()
