import base64
import io
import random

import pytest

from tests.ops.sync.fleet import say, sessions, texts
from tests.transcripts import Claude

SECRET = "hunter2-hunter2"
NO_GRACE = "[forget]\ngrace_days = 0\n"


@pytest.fixture
def scrub(monkeypatch):
    def run(machine):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SECRET.encode())))
        return machine.run("forget", "--text", "--yes")

    return run


def test_a_forget_takes_the_thread_its_images_and_its_notes_off_the_remote(fleet, laptop, desktop, newcomer):
    image = base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(20_000)).decode()
    Claude("s1").user("walrus").user([{"type": "image", "source": {"data": image}}]).save(laptop)
    say(laptop, "s2", "orca")
    laptop.ingest()
    laptop.run("note", "s1", "narwhal")
    fleet.sync_all(laptop, desktop)
    assert "until the next `threadark sync`" in laptop.run("forget", "s1", "--yes").out
    assert fleet.sync(laptop)["remaining"] == []
    assert fleet.sync(desktop)["received"]["pending"][0]["days_left"] == 7
    fleet.sync(newcomer)
    assert sessions(desktop) == sessions(newcomer) == ["s2"]
    desktop.run("forget", "--undo", "s1")
    fleet.sync_all(desktop, laptop)
    assert sessions(desktop) == ["s1", "s2"]
    assert sessions(laptop) == ["s2"]
    assert not any(map(fleet.holding, ["walrus", "narwhal", image[:99]]))


def test_another_machines_objects_go_after_its_grace_period(fleet, laptop, desktop):
    say(desktop, "s1", "walrus")
    desktop.ingest()
    desktop.run("note", "s1", "narwhal")
    fleet.sync_all(desktop, laptop)
    laptop.run("forget", "s1", "--yes")
    (remaining,) = fleet.sync(laptop)["remaining"]
    assert remaining.startswith("1 forgotten log and 1 forgotten journal item")
    assert fleet.id_of(desktop) in remaining
    assert "this machine's objects" in fleet.sync(desktop)["remaining"][0]
    assert fleet.holding("walrus")
    desktop.write(".threadark/config.toml", NO_GRACE)
    assert fleet.sync(desktop)["removed"] == 1
    assert fleet.sync(laptop)["remaining"] == []
    assert not any(map(fleet.holding, ["walrus", "narwhal"]))
    assert sessions(laptop) == sessions(desktop) == []


def test_forget_here_stays_here(fleet, laptop, newcomer):
    say(laptop, "s1", "walrus")
    laptop.ingest()
    laptop.run("note", "s1", "narwhal")
    fleet.sync(laptop)
    laptop.run("forget", "s1", "--here", "--yes")
    fleet.sync_all(laptop, newcomer, laptop)
    assert newcomer.found("narwhal") == ["s1"]
    assert sessions(laptop) == []
    assert not any(b"narwhal" in data for data in laptop.truth().values())


def test_a_title_that_forget_here_blanked_is_no_revision_elsewhere(fleet, laptop, desktop):
    say(laptop, "s1", "walrus")
    Claude("s2").raw(type="summary", summary="All about walruses", leafUuid="s1-0").user("orca").save(laptop)
    fleet.sync_all(laptop, desktop)
    before = desktop.truth()
    laptop.run("forget", "s1", "--here", "--yes")
    assert fleet.sync(laptop)["sent"] == 1
    fleet.sync(desktop)
    assert desktop.truth() == before


def test_a_scrub_reaches_every_machines_objects(fleet, laptop, desktop, newcomer, scrub):
    say(laptop, "s1", f"the key is {SECRET}", "orca")
    say(desktop, "s2", "walrus", f"{SECRET} again")
    desktop.ingest()
    desktop.run("note", "s2", f"a note of {SECRET}")
    fleet.sync_all(laptop, desktop, laptop)
    scrub(laptop)
    assert "scrubbed text" in fleet.sync(laptop)["remaining"][0]
    assert {path.parent.name for path in fleet.holding(SECRET)} == {fleet.id_of(desktop)}
    assert [report["remaining"] for report in fleet.sync_all(desktop, laptop, newcomer)] == [[], [], []]
    assert fleet.holding(SECRET) == []
    assert len(fleet.holding("orca")) == len(fleet.holding("walrus")) == 1
    for machine in (laptop, desktop, newcomer):
        assert not any(SECRET.encode() in data for data in machine.truth().values())
        assert texts(machine, "s1") == ["the key is " + "X" * len(SECRET), "orca"]
        machine.run("export", "s1", "--format", "original", "--revision", 2, expect=1)


def test_a_scrub_reaches_a_log_that_its_sender_has_forgotten_for_itself(fleet, laptop, desktop, newcomer, scrub):
    say(laptop, "s1", SECRET, "orca")
    fleet.sync_all(laptop, desktop)
    laptop.run("forget", "s1", "--here", "--yes")
    scrub(desktop)
    fleet.sync_all(desktop, laptop, desktop, newcomer)
    assert fleet.holding(SECRET) == []
    assert texts(newcomer, "s1")[1] == "orca"


def test_retiring_keeps_what_only_that_machine_sent(fleet, laptop, desktop, newcomer):
    say(laptop, "s1", "walrus")
    say(laptop, "s2", "orca")
    laptop.ingest()
    laptop.run("note", "s2", "narwhal")
    third = fleet.machine("third")
    fleet.sync_all(laptop, desktop, third)
    desktop.run("forget", "s1", "--yes")
    assert fleet.sync(desktop, "--retire", fleet.id_of(laptop)[:8])["remaining"] == []
    assert not [path for path in fleet.files() if fleet.id_of(laptop) in str(path)]
    fleet.sync_all(third, newcomer)
    assert newcomer.found("narwhal") == ["s2"]
    assert [len(fleet.holding(word)) for word in ("walrus", "orca", "narwhal")] == [0, 1, 1]
    say(laptop, "s3", "beluga")  # It was not gone after all.
    fleet.sync_all(laptop, newcomer)
    assert sessions(newcomer) == ["s2", "s3"]
    assert [len(fleet.holding(word)) for word in ("walrus", "orca")] == [0, 1]


def test_retiring_refuses_to_lose_what_this_machine_does_not_hold(fleet, laptop, desktop):
    say(laptop, "s1", "walrus")
    fleet.sync_all(laptop, desktop)
    desktop.run("forget", "s1", "--here", "--yes")
    assert "cannot send 1 log" in desktop.run("sync", "--retire", fleet.id_of(laptop), expect=1).err
    assert "That is this machine" in desktop.run("sync", "--retire", fleet.id_of(desktop), expect=2).err
    assert fleet.id_of(laptop) in desktop.run("sync", "--retire", "", expect=1).err
    assert fleet.holding("walrus")
    fleet.sync(desktop, "--retire", fleet.id_of(laptop), "--force")
    assert not fleet.holding("walrus")
