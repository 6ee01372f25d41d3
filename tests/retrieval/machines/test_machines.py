import shutil
import socket

import pytest

from conversations.lib import home
from conversations.machines import this_machine
from tests.machine import Machine
from tests.ops.mcp.test_mcp import call, with_client
from tests.server import serving
from tests.transcripts import Claude


@pytest.fixture(autouse=True)
def hosts_are_named_for_their_homes(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: f"{home.folder().parent.name}.local")


@pytest.fixture
def laptop(tmp_path):
    with Machine(tmp_path / "laptop") as machine:
        yield machine


@pytest.fixture
def desktop(tmp_path):
    with Machine(tmp_path / "desktop") as machine:
        yield machine


def capture(machine, session, *prompts):
    transcript = Claude(session)
    for prompt in prompts:
        transcript.user(prompt)
    transcript.save(machine)
    machine.ingest()
    return machine.home / transcript.path


def exchange(one, other):
    one.run("merge", other.archive)
    other.run("merge", one.archive)


def test_one_machine_is_not_mentioned_in_text(laptop):
    capture(laptop, "s1", "walrus")
    assert laptop.thread("s1")["machines"] == ["laptop"]
    assert "laptop" not in laptop.run("search", "walrus").out + laptop.run("read", "s1").out


def test_threads_keep_their_machine_through_merge_and_reindex(laptop, desktop):
    capture(laptop, "s1", "walrus one")
    capture(desktop, "s2", "walrus two")
    exchange(laptop, desktop)
    desktop.run("reindex")
    for machine in (laptop, desktop):
        assert machine.found("walrus", "--machine", "LAPTOP") == ["s1"]
        assert machine.found("", "--machine", "desktop") == ["s2"]
        assert "on desktop)" in machine.run("search", "two").out
        assert "on laptop" in machine.run("read", "s1").out
    listed = [(row["name"], row["threads"], row["is_this_one"]) for row in laptop.json("machines")["machines"]]
    assert listed == [("desktop", 1, False), ("laptop", 1, True)]
    assert "The machines are: desktop, laptop." in laptop.run("search", "--machine", "nas", expect=2).err


def test_a_thread_gains_a_second_machine_only_when_it_goes_on_there(laptop, desktop):
    capture(laptop, "s1", "walrus")
    desktop.run("merge", laptop.archive)
    capture(desktop, "s1", "walrus")
    assert desktop.thread("s1")["machines"] == ["laptop"]
    capture(desktop, "s1", "walrus", "and narwhal")
    exchange(laptop, desktop)
    for machine in (laptop, desktop):
        assert machine.thread("s1")["machines"] == ["laptop", "desktop"]
        assert machine.found("walrus", "--machine", "desktop") == ["s1"]
        machine.run("verify")


def test_two_machines_that_captured_the_same_file_agree(laptop, desktop):
    capture(laptop, "s1", "walrus")
    capture(desktop, "s1", "walrus")
    exchange(laptop, desktop)
    assert laptop.thread("s1")["machines"] == desktop.thread("s1")["machines"] == ["laptop", "desktop"]
    settled = laptop.truth(), desktop.truth()
    exchange(laptop, desktop)
    assert (laptop.truth(), desktop.truth()) == settled


def test_a_new_name_applies_to_old_threads_and_travels(laptop, desktop):
    capture(laptop, "s1", "walrus")
    capture(desktop, "s2", "narwhal")
    laptop.run("machines", "rename", "Work <b>")
    exchange(laptop, desktop)
    assert desktop.found("", "--machine", "work <b>") == ["s1"]
    desktop.run("machines", "rename", "", "--machine", "Work <b>")
    exchange(laptop, desktop)
    assert laptop.thread("s1")["machines"] == ["laptop"]
    assert "the limit is 64" in laptop.run("machines", "rename", "x" * 65, expect=2).err


def test_machines_and_their_names_come_through_a_sync(laptop, desktop, tmp_path):
    capture(laptop, "s1", "walrus")
    laptop.run("machines", "rename", "work")
    for machine in (laptop, desktop):
        machine.env["THREADARK_PASSPHRASE"] = "correct horse"
        (report,) = machine.json("sync", tmp_path / "remote")["remotes"]
    assert [other["name"] for other in report["machines"] if not other["is_this_one"]] == ["work"]
    capture(desktop, "s1", "walrus", "and narwhal")
    desktop.run("sync")
    laptop.run("sync")
    assert laptop.thread("s1")["machines"] == desktop.thread("s1")["machines"] == ["work", "desktop"]


def test_threads_from_an_earlier_release_go_to_the_machine_that_has_their_files(laptop, desktop, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(this_machine, "mark", lambda: None)
        capture(laptop, "kept", "walrus")
        capture(laptop, "deleted", "walrus").unlink()
        capture(desktop, "theirs", "walrus")
        laptop.run("merge", desktop.archive)
    away = desktop.home / "away"
    shutil.move(desktop.home / ".claude", away)  # The laptop cannot see the desktop's disk.
    laptop.ingest()
    assert sorted(laptop.found("", "--machine", "laptop")) == ["deleted", "kept"]
    assert laptop.thread("theirs")["machines"] == []
    truth = laptop.truth()
    laptop.run("reindex")
    laptop.ingest()
    assert laptop.truth() == truth

    shutil.move(away, desktop.home / ".claude")
    desktop.ingest()
    exchange(laptop, desktop)
    for machine in (laptop, desktop):
        assert machine.thread("theirs")["machines"] == ["desktop"]
        assert machine.thread("deleted")["machines"] == ["laptop"]


def test_mcp_and_the_api_filter_by_machine(laptop, desktop):
    capture(laptop, "s1", "walrus one")
    capture(desktop, "s2", "walrus two")
    laptop.run("merge", desktop.archive)

    async def conversation(client):
        answer = await call(client, "thread_search", query="walrus", machine="desktop")
        assert "two" in answer
        assert "walrus one" not in answer

    with_client(laptop, conversation)
    with serving(laptop) as server:
        assert server.found("walrus&machine=desktop") == ["s2"]
        assert sorted(server.found("walrus")) == ["s1", "s2"]
