import json
import shutil

from tests.machine import append
from tests.server import eventually, serving
from tests.transcripts import Claude


def outcomes(machine):
    return {result["step"].split()[0]: result["ok"] for result in machine.json("status")["nightly"]}


def test_nightly_reports_only_what_it_ran_and_a_vanished_disk_is_a_failure(machine, tmp_path):
    Claude().user("walrus").save(machine)
    machine.run("nightly")
    assert outcomes(machine) == {"backup": None, "ingest": True, "verify": True, "coverage": True}
    machine.run("backup", tmp_path / "disk")
    machine.run("nightly")
    assert outcomes(machine) == dict.fromkeys(["ingest", "backup", "verify", "drill", "coverage"], True)
    assert "Nightly verify: ok, within the hour." in machine.run("status").out
    shutil.rmtree(tmp_path / "disk")
    machine.run("nightly", expect=1)
    assert [step for step, ok in outcomes(machine).items() if not ok] == ["backup", "drill"]
    assert "The nightly backup" in machine.problems()[0]
    assert not (tmp_path / "disk").exists()


def test_nightly_finds_an_edit_that_an_append_hid(machine):
    path = Claude().chat("x" * 5000, "walrus", "y" * 5000).save(machine)
    machine.ingest()
    path.write_bytes(path.read_bytes().replace(b"walrus", b"wombat"))
    append(path, b'{"type":"mode"}\n')
    machine.ingest()
    assert machine.found('"wombat"') == []
    machine.run("nightly")
    assert machine.original("s1") == path.read_bytes()


def test_an_old_round_is_a_problem_and_the_server_runs_an_overdue_one(machine):
    machine.run("nightly")
    saved = machine.archive / "state/nightly.json"
    saved.write_text(json.dumps([result | {"at": "2020-01-01T00:00:00Z"} for result in json.loads(saved.read_text())]))
    assert "last ran" in machine.problems()[0]
    with serving(machine) as server:
        eventually(lambda: "Within the hour" in server.request("/health").text)
