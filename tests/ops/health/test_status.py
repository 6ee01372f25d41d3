import json
import shlex
import shutil
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from ops.auth import tokens
from ops.backups import generations
from ops.health import nightly
from tests.machine import Machine
from tests.server import eventually, serving
from tests.transcripts import Claude


def states(machine):
    return [backup["state"] for backup in machine.json("status")["backups"]]


def date_the_round(machine, offset):
    saved = machine.archive / "state/nightly.json"
    at = (datetime.now(UTC) + offset).isoformat()
    saved.write_text(json.dumps([result | {"at": at} for result in json.loads(saved.read_text())]))


def test_status_and_the_page_follow_a_backup_from_none_to_good_to_vanished(machine, tmp_path):
    Claude().user("walrus").save(machine)
    machine.run("nightly")
    with serving(machine) as server:

        def both():
            return machine.run("status").out, server.request("/health").text

        for text in both():
            assert "There is no backup" in text
        machine.run("backup", tmp_path / "disk")
        for text in both():
            assert "The newest was made within the hour." in text
            assert "There is no" not in text
        shutil.rmtree(tmp_path / "disk")
        for text in both():
            assert f"The backups in {tmp_path / 'disk'} have vanished." in text
            assert "Nothing needs attention" not in text


def test_history_is_safe_only_with_a_copy_on_another_disk(machine):
    disks = [path for path in map(Path, ("/dev/shm", "/var/tmp")) if path.is_dir()]
    others = [path for path in disks if path.stat().st_dev != machine.home.stat().st_dev]
    if not others:
        pytest.skip("there is no second file system")
    Claude().user("walrus").save(machine)
    machine.ingest()
    machine.run("backup", machine.home / "near")
    assert "on the archive's own disk" in machine.run("status").out
    with tempfile.TemporaryDirectory(dir=others[0]) as far:
        machine.run("backup", far)
        machine.run("nightly")
        assert [backup["same_disk"] for backup in machine.json("status")["backups"]] == [True, False]
        with serving(machine) as server:
            eventually(lambda: "Yes. Nothing needs attention." in server.request("/health").text)


def test_the_remedy_for_a_ruined_list_names_the_destination(prepared):
    (prepared.archive / "state/destinations.json").write_text("")
    (problem,) = prepared.json("status")["problems"]
    prepared.run(*shlex.split(problem["remedy"].split("`")[1])[1:])
    assert [backup["path"] for backup in prepared.json("status")["backups"]] == [str(prepared.disk)]
    assert prepared.json("status")["problems"] == []


def test_a_failed_backup_is_said_until_one_succeeds(prepared):
    prepared.disk.rename(prepared.home / "unplugged")
    prepared.run("backup", prepared.disk, expect=1)
    (prepared.home / "unplugged").rename(prepared.disk)
    assert states(prepared) == ["failed"]
    assert "The last backup to" in prepared.problems()[0]
    prepared.run("backup", prepared.disk)
    assert prepared.problems() == []


def test_a_mistyped_destination_is_forgotten_after_a_good_backup(prepared):
    prepared.run("backup", prepared.home / "no/such/disk", expect=1)
    assert "no/such/disk failed" in prepared.problems()[0]
    prepared.run("backup", prepared.disk)
    assert prepared.problems() == []


def test_a_destination_that_is_given_up_takes_its_failures_with_it(prepared):
    shutil.rmtree(prepared.disk)
    prepared.run("nightly", expect=1)
    [problem] = prepared.json("status")["problems"]
    prepared.follow(problem["remedy"].partition("If you no longer")[2])
    assert prepared.problems() == []
    assert "failed" not in prepared.run("status").out


def test_an_old_backup_is_said_with_its_age(prepared):
    made = datetime.now(UTC) - timedelta(days=40, hours=1)
    for seal in prepared.disk.glob("*/*/generation.json"):
        made += timedelta(seconds=1)
        seal.parent.rename(seal.parent.with_name(made.strftime(generations.NAME_FORMAT)))
    [problem] = prepared.json("status")["problems"]
    assert "is old. The newest was made 40 days ago." in problem["what"]
    prepared.follow(problem["remedy"])
    assert states(prepared) == ["ok"]


def test_a_failure_that_only_the_nightly_round_recorded_is_still_said(prepared):
    shutil.rmtree(prepared.archive / "state/checks")
    failure = {"step": "verify", "ok": False, "summary": "1 fault.", "at": datetime.now(UTC).isoformat()}
    (prepared.archive / "state/nightly.json").write_text(json.dumps([failure]))
    assert prepared.problems() == ["The nightly verify failed within the hour: 1 fault."]
    prepared.run("verify")
    assert prepared.problems() == []


def test_a_fault_in_one_step_of_the_round_does_not_stop_the_others(prepared, monkeypatch):
    monkeypatch.setattr(nightly.pipeline, "ingest", lambda **_: 1 / 0)
    results = json.loads(prepared.run("nightly", "--json", expect=1).out)["results"]
    assert [result["step"] for result in results if not result["ok"]] == ["ingest"]
    assert len(results) == 5


@pytest.mark.parametrize(("hours", "is_overdue"), [(-25, True), (-23, False), (0.01, False), (2, True), (90_000, True)])
def test_a_round_is_due_whichever_way_the_clock_has_moved(prepared, hours, is_overdue):
    date_the_round(prepared, timedelta(hours=hours))
    with prepared.active():
        assert nightly.is_overdue() == is_overdue
    for result in prepared.json("status")["nightly"]:
        assert not result["ago"].startswith("-")


@pytest.mark.parametrize(("seconds_left", "is_valid"), [(-1, False), (3000, True), (10**8, False)])
def test_an_access_token_from_a_clock_that_was_ahead_does_not_outlive_its_term(machine, seconds_left, is_valid):
    token = tokens.Token("client", "reader", [], digest=tokens.digest("secret"), expires=time.time() + seconds_left)
    with machine.active():
        with tokens.changing() as store:
            store.tokens.append(token)
        assert (tokens.find("secret") is not None) == is_valid


def test_a_forget_from_another_machine_is_listed_until_it_is_undone(prepared, tmp_path):
    with Machine(tmp_path / "laptop") as laptop:
        laptop.run("merge", prepared.archive)
        laptop.run("forget", "s1", "--yes")
    thread = prepared.thread("s1")["thread_id"]
    prepared.run("merge", laptop.archive)
    assert [pending["threads"] for pending in prepared.json("status")["pending_forgets"]] == [[thread]]
    prepared.follow(prepared.run("status").out)
    assert prepared.json("status")["pending_forgets"] == []
    prepared.assert_whole()
