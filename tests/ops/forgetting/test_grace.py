"""Forgetting between two machines."""

import json

import pytest

from ops.forgetting import grace
from tests.machine import Machine
from tests.ops.forgetting.test_forget import traces
from tests.transcripts import Claude, jsonl

DAY = grace.SECONDS_IN_DAY


@pytest.fixture
def stay_up(monkeypatch):
    now = [grace.Uptime("first boot", 1000)]
    monkeypatch.setattr(grace, "uptime", lambda: now[0])

    def for_days(days):
        now[0] = grace.Uptime("first boot", now[0].seconds + days * DAY)

    return for_days


@pytest.fixture
def desktop(machine):
    """It has the only copy of a thread, with a note, a sub-agent and a summary in another file."""
    doomed = Claude("doomed").chat("the quokka plan", "agreed")
    summary = {"type": "summary", "summary": "About a quokka", "leafUuid": "doomed-1"}
    sources = [doomed.save(machine), machine.write(f"{doomed.folder}/sums.jsonl", jsonl([summary]))]
    machine.ingest()
    machine.run("note", "doomed", "a quokka note")
    for source in sources:
        source.unlink()
    return machine


@pytest.fixture
def laptop(desktop, tmp_path_factory):
    with Machine(tmp_path_factory.mktemp("laptop")) as laptop:
        laptop.run("merge", desktop.archive)
        Claude("a").chat("quokka task").save(desktop, f"{Claude().folder}/doomed/subagents/agent-a.jsonl")
        desktop.ingest()
        yield laptop


def test_another_machines_forget_hides_at_once_and_erases_after_a_week(desktop, laptop, stay_up):
    laptop.run("forget", "doomed", "--yes")
    stay_up(30)
    merged = desktop.json("merge", laptop.archive)
    assert (merged["hidden"], merged["forgotten"], merged["pending"][0]["days_left"]) == (2, 2, 7)
    assert "quokka" not in json.dumps(desktop.search("quokka")["results"])
    desktop.run("read", "doomed", expect=1)
    stay_up(6.9)
    assert desktop.json("forget", "--again")["threads"] == 0
    stay_up(0.2)
    assert desktop.json("merge", laptop.archive)["erased"] == 2
    assert traces(desktop.archive, b"quokka") == []
    desktop.run("forget", "--undo", "doomed", expect=1)


def test_undo_brings_back_everything_for_good_and_on_that_machine_alone(desktop, laptop, stay_up, tmp_path):
    before = desktop.json("read", "doomed")
    laptop.run("forget", "doomed", "--yes")
    assert "forget --undo" in desktop.run("merge", laptop.archive).out
    for arguments in (["reindex"], ["verify"], ["backup", tmp_path / "disk"]):
        desktop.run(*arguments)
    desktop.run("restore", tmp_path / "disk", "--to", desktop.archive, "--replace")
    assert desktop.found("quokka") == []
    assert desktop.json("forget", "--undo", "doomed")["threads"] == 2
    stay_up(30)
    desktop.run("merge", laptop.archive)
    laptop.run("merge", desktop.archive)
    assert desktop.json("read", "doomed") == before
    assert traces(laptop.archive, b"quokka") == []


def test_what_the_harness_adds_to_a_hidden_thread_is_kept_and_hidden(desktop, laptop):
    laptop.run("forget", "doomed", "--yes")
    desktop.run("merge", laptop.archive)
    Claude("doomed").chat("the quokka plan", "agreed", "a wombat too").save(desktop)
    Claude("b").chat("wombat task").save(desktop, f"{Claude().folder}/doomed/subagents/agent-b.jsonl")
    desktop.ingest()
    assert desktop.found("wombat") == []
    desktop.run("forget", "--undo", desktop.json("merge", laptop.archive)["pending"][0]["id"])
    assert sorted(desktop.found("wombat")) == ["agent-b", "doomed"]


def test_a_sub_agent_that_was_brought_back_outlives_its_parent(desktop, laptop, stay_up):
    laptop.run("forget", "doomed", "--yes")
    desktop.run("merge", laptop.archive)
    desktop.run("forget", "--undo", "agent-a")
    stay_up(8)
    assert "Erased 1 thread" in desktop.run("forget", "--again").out
    desktop.ingest()
    assert desktop.found("quokka") == ["agent-a"]


def test_nightly_erases_what_status_lists_once_it_is_due(desktop, laptop, stay_up):
    laptop.run("forget", "doomed", "--yes")
    desktop.run("merge", laptop.archive)
    assert "forget --undo" in desktop.run("status").out
    stay_up(8)
    desktop.run("nightly")
    assert traces(desktop.archive, b"quokka") == []


def test_forget_here_does_not_travel(desktop, laptop, tmp_path):
    before = desktop.json("read", "doomed")
    for each in (desktop, laptop):
        each.run("backup", tmp_path / "sync")
    laptop.run("forget", "doomed", "--here", "--yes")
    laptop.run("backup", tmp_path / "sync")
    for place in (laptop.archive, tmp_path / "sync"):
        assert desktop.json("merge", place)["pending"] == []
    laptop.run("merge", tmp_path / "sync")
    assert desktop.json("read", "doomed") == before
    assert traces(laptop.archive, b"quokka") == []


def test_another_machines_backups_are_named_and_left_alone(desktop, laptop, tmp_path):
    theirs = desktop.json("backup", tmp_path / "sync")["path"]
    held = traces(tmp_path / "sync", b"quokka")
    laptop.run("backup", tmp_path / "sync")
    (place,) = laptop.json("forget", "doomed", "--yes")["unreached"]
    assert place.startswith(theirs)
    assert traces(tmp_path / "sync", b"quokka") == held
    for arguments in (["backup", tmp_path / "sync"], ["verify"], ["drill", tmp_path / "sync"]):
        desktop.run(*arguments)


def test_a_restored_archive_still_sweeps_the_backups_that_it_came_from(desktop, tmp_path):
    desktop.run("backup", tmp_path / "disk")
    desktop.run("restore", tmp_path / "disk", "--to", desktop.archive, "--replace")
    desktop.run("forget", "doomed", "--yes")
    assert traces(tmp_path / "disk", b"quokka") == []


def test_a_copy_leaves_the_backups_of_a_machine_in_use_whose_clock_was_once_ahead(desktop, tmp_path_factory):
    disk = tmp_path_factory.mktemp("disk")
    desktop.run("backup", disk)
    (first,) = disk.glob("*/[0-9]*Z")
    first.rename(first.with_name("20900101T000000.000000Z"))
    with Machine(tmp_path_factory.mktemp("copy")) as copy:
        copy.run("restore", disk, "--to", copy.archive)
        desktop.run("backup", disk)
        before = traces(first.parent, b"quokka")
        copy.run("backup", disk)
        copy.run("forget", "doomed", "--yes", expect=None)
    assert before
    assert traces(first.parent, b"quokka") == before


@pytest.mark.parametrize(("later", "passed"), [(("a", 500), 400), (("b", 500), 500), (("a", 30), 30)])
def test_only_time_that_has_surely_passed_is_counted(later, passed):
    assert grace.Uptime(*later).since(grace.Uptime("a", 100)) == passed
