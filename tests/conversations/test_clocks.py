"""The later edit wins, whatever the clocks say."""

import os
import re
import shlex
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from conversations import journal
from tests.machine import Machine
from tests.repository import Repository
from tests.transcripts import Claude

AHEAD = "2090-01-01T00:00:00.000Z"
BEHIND = "2001-01-01T00:00:00.000Z"
RIGHT = None


@contextmanager
def clock(at):
    with patch.object(journal.writer, "now", (lambda: at) if at else journal.writer.now):
        yield


@pytest.fixture
def archive(machine):
    Claude("a").chat("rotate the keys", "Done.").save(machine)
    machine.ingest()
    return machine


@pytest.fixture
def other(archive, tmp_path):
    with Machine(tmp_path / "other") as other:
        other.run("merge", archive.archive)
        yield other


def exchange(first, second):
    first.run("merge", second.archive)
    second.run("merge", first.archive)


@pytest.mark.parametrize(("first", "second"), [(AHEAD, RIGHT), (RIGHT, BEHIND), (BEHIND, BEHIND)])
def test_the_later_edit_wins_on_both_machines(archive, other, first, second):
    with clock(first):
        note = archive.json("note", "a", "a note", "--title", "Old", "--tag", "old", "--star")["notes"][0]["id"]
        rule, fact = (archive.json("memory", "add", "rule", title, "--project", "shop")["id"] for title in "xy")
        archive.run("memory", "link", rule, "about", fact)
        stream = archive.json("work", "list")["workstreams"][0]["id"]
        archive.run("work", "rename", stream, "Old")
    exchange(archive, other)
    with clock(second):
        other.run("note", "a", "--remove", note)
        other.run("note", "a", "--title", "New", "--untag", "old", "--no-star")
        other.run("memory", "unlink", rule, "about", fact)
        other.run("work", "rename", stream, "New")
    exchange(archive, other)
    for machine in (archive, other):
        thread = machine.thread("a")
        assert (thread["title"], thread["tags"], thread["starred"]) == ("New", [], False)
        assert machine.json("note", "a")["notes"] == []
        assert machine.json("memory", "show", rule)["links"] == []
        assert machine.json("work", "list")["workstreams"][0]["title"] == "New"


def test_after_a_clock_was_ahead_real_time_still_decides_between_machines(archive, other):
    with clock(AHEAD):
        archive.run("note", "a", "--title", "From the future")
    exchange(archive, other)
    for title in ("One", "Two", "Three"):
        archive.run("note", "a", "--title", title)
    other.run("note", "a", "--title", "Last")
    exchange(archive, other)
    assert archive.thread("a")["title"] == "Last"


def test_the_time_shown_is_the_writers_own(archive):
    for at in (AHEAD, BEHIND):
        with clock(at):
            archive.run("note", "a", "a note")
    assert [note["at"][:4] for note in archive.json("note", "a")["notes"]] == ["2090", "2001"]


@pytest.mark.parametrize("at", [AHEAD, BEHIND])
def test_an_archived_stream_is_archived(machine, at):
    machine.run("work", "checkpoint", "Parser is merged.", "--project", "shop")
    stream = machine.json("work", "list")["workstreams"][0]["id"]
    with clock(at):
        machine.run("work", "archive", stream)
    assert machine.json("work", "list")["workstreams"][0]["state"] == "archived"


@pytest.mark.parametrize("project", ["shop", "blog"])
def test_work_that_is_dated_ahead_does_not_stay_the_latest(machine, project):
    with clock(AHEAD), patch("retrieval.work.changes.now", lambda: AHEAD):
        machine.run("work", "checkpoint", "Parser is merged.", "--project", "shop")
    machine.run("work", "checkpoint", "Invoices look fine.", "--project", project)
    assert machine.run("work").out.startswith("# Invoices look fine")
    assert machine.json("work", "list")["workstreams"][0]["title"].startswith("Invoices")


@pytest.mark.parametrize("at", [AHEAD, BEHIND])
def test_only_a_later_commit_closes_a_reopened_commitment(machine, at):
    def state():
        return machine.json("work", "commitments", "--all")["commitments"][0]["state"]

    repository = Repository(machine, "shop")
    promise = "I'll add retries to the webhook sender tomorrow."
    Claude("a", "2026-03-01T09:00:00", str(repository.path)).chat(promise, "Good.").save(machine)
    repository.commit("Add retries to the webhook sender", "2026-03-02T10:00:00", "hooks.py")
    machine.run("work", "watch", repository.path, "--git")
    machine.ingest()
    assert state() == "done"
    with clock(at):
        machine.run("work", "reopen", machine.json("work", "commitments", "--all")["commitments"][0]["id"])
    assert state() == "open"
    repository.commit("Add retries to the webhook sender, properly", "2026-03-03T10:00:00", "retries.py")
    machine.ingest()
    assert state() == "done"


def test_a_forget_dated_ahead_keeps_out_only_the_plans_from_before_it(archive):
    earlier = time.time() - 60
    os.utime(archive.write(".claude/plans/old.md", "# Feed the heron"), (earlier, earlier))
    with clock(AHEAD):
        archive.run("forget", "a", "--yes")
    archive.run("work", "watch", "--plans")
    archive.ingest()
    archive.write(".claude/plans/new.md", "# Feed the otter")
    archive.ingest()
    assert archive.found("heron") == []
    assert len(archive.found("otter")) == 1


@pytest.mark.parametrize("damage", [b"", b"3fa9", b"\xff\xfe\0", b"../../threads"])
def test_a_damaged_writer_id_is_named_and_its_remedy_loses_nothing(archive, damage):
    archive.run("note", "a", "before")
    path = archive.write(".threadark/state/writer-id", damage)
    truth = archive.truth()
    error = archive.run("note", "a", "refused", expect=1).err
    assert f"{path} is damaged" in error
    assert archive.truth() == truth

    Path(shlex.split(re.search("`rm (.*?)`", error)[1])[0]).unlink()
    assert [note["text"] for note in archive.json("note", "a", "after")["notes"]] == ["before", "after"]
