import os
import shlex
import shutil
import time
from pathlib import Path

import pytest
import zstandard

from tests.machine import Machine
from tests.transcripts import Claude, Codex


def files(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


@pytest.fixture
def transcript(machine):
    thread = Claude(cwd="/srv/it's $(gone)").chat("one", "two", "three", "four")
    thread.folder = ".claude/projects/-srv-it-s---gone-"
    path = thread.save(machine, f"{thread.folder}/s1.jsonl")
    machine.write(f"{thread.folder}/s1/tool-results/out.txt", b"\xff side")
    Claude(isSidechain=True).chat("look", "seen").save(machine, f"{thread.folder}/s1/subagents/agent-a1.jsonl")
    machine.ingest()
    return path


def test_resume_prints_a_quoted_command_and_says_when_the_session_is_gone(machine, transcript):
    run = machine.run("resume", "s1")
    assert shlex.split(run.out) == ["cd", "/srv/it's $(gone)", "&&", "claude", "--resume", "s1"]
    assert "no longer has" not in run.err
    assert machine.run("resume", "agent-a1").out == run.out == machine.search("three")["results"][0]["resume"] + "\n"
    transcript.unlink()
    assert "claude-code no longer has this session" in machine.run("resume", "s1").err
    assert not transcript.exists()


def test_restore_gives_back_the_fullest_original_with_its_side_files(machine, transcript):
    before = files(machine.home / ".claude")
    transcript.write_bytes(before[transcript].splitlines(keepends=True)[0])
    machine.ingest()
    shutil.rmtree(machine.home / ".claude")
    outcome = machine.json("resume", "s1", "--restore")
    assert files(machine.home / ".claude") == before
    assert (outcome["in_harness"], outcome["set_aside"]) == (True, [])
    assert "is gone" in outcome["notices"][-1]
    os.utime(transcript, (0, 0))
    assert machine.json("resume", "s1", "--restore")["set_aside"] == []
    assert transcript.stat().st_mtime > time.time() - 60
    assert machine.ingest()["new_events"] == 0


def test_a_differing_file_is_set_aside(machine, transcript):
    original = transcript.read_bytes()
    for content in (b"mine", b"mine too"):
        transcript.write_bytes(content)
        (aside,) = machine.json("resume", "s1", "--restore")["set_aside"]
        assert (Path(aside).read_bytes(), transcript.read_bytes()) == (content, original)
    assert len(list(transcript.parent.glob("*.set-aside"))) == 2
    machine.ingest()
    assert not any(source["unrecognised_files"] for source in machine.json("sources", "coverage")["sources"])


def test_a_session_that_has_gone_on_is_not_rolled_back(machine, transcript):
    transcript.write_bytes(longer := transcript.read_bytes() + bytes(Claude().user("five", uuid="new")))
    assert "has gone on" in machine.run("resume", "s1", "--restore").err
    assert transcript.read_bytes() == longer


def test_a_moved_project_gets_the_files_in_its_own_folder(machine, transcript):
    (new := machine.home / "new.place").mkdir()
    assert "for that directory" in machine.run("resume", "s1", "--cwd", new).err
    outcome = machine.json("resume", "s1", "--restore", "--cwd", new)
    folder = machine.home / ".claude/projects" / "".join(c if c.isalnum() else "-" for c in str(new))
    assert list(files(folder).values()) == list(files(transcript.parent).values())
    assert (outcome["command"], outcome["notices"]) == (f"cd {new} && claude --resume s1", [])
    assert machine.json("resume", "s1")["command"] == outcome["command"]
    assert "is none" in machine.run("resume", "s1", "--restore", "--cwd", new / "typo", expect=2).err


def test_a_thread_from_elsewhere_goes_into_this_machines_store(machine, tmp_path):
    rollout = Codex().user("hello").reply("hi")
    with Machine(tmp_path / "old") as old:
        old.write(f".codex/archived_sessions/{Path(rollout.path).name}.zst", zstandard.compress(bytes(rollout)))
        loose = Claude().chat("one", "two").save(old, "downloads/s1.jsonl")
    before = files(old.home)
    machine.env["CODEX_HOME"] = str(machine.home / "codex")
    machine.ingest(old.home / ".codex", loose)
    for thread in ("c1", "s1"):
        machine.run("resume", thread, "--restore")
    assert (machine.home / rollout.path.removeprefix(".")).read_bytes() == bytes(rollout)
    assert (machine.home / Claude().path).read_bytes() == loose.read_bytes()
    assert files(old.home) == before


def test_a_thread_without_a_command_points_to_handoff(machine):
    machine.ingest(machine.write("notes.md", "# Notes"))
    assert "handoff" in machine.run("resume", machine.found("")[0], expect=1).err


def test_the_samples_come_back_byte_for_byte(samples):
    samples.ingest()
    restored = set()
    for thread in samples.search("", "--limit", 1000, "--agents", "exclude")["results"]:
        store = samples.home / f".{thread['source'].split('-')[0]}"
        gone = {path: path.read_bytes() for path in store.rglob("*.jsonl") if thread["session_id"] in str(path)}
        if gone and thread["resume"]:
            assert samples.json("resume", thread["thread_id"])["in_harness"], thread
            for path in gone:
                path.unlink()
            assert not samples.json("resume", thread["thread_id"])["in_harness"], thread
            back = samples.json("resume", thread["thread_id"], "--restore")["restored"]
            # An archived rollout goes back among the live ones.
            assert {(p.name, c) for p, c in gone.items()} <= {(Path(p).name, Path(p).read_bytes()) for p in back}
            assert all(path.exists() for path in gone if "archived" not in str(path)), thread
            restored.add(thread["source"])
    assert restored >= {"claude-code", "codex", "pi"}
