import json
import shlex
import shutil
from datetime import UTC, datetime

import pytest

from tests.repository import Repository

SECRET = "ghp_" + "a1B2" * 9
CREATED = "2026-03-01T09:00:00.123456789-07:00"


def issue(number, title, **fields):
    times = {"created_at": CREATED, "updated_at": CREATED}
    return {"_type": "issue", "id": f"shop-{number}", "title": title, "status": "open", "priority": 2} | times | fields


def export(machine, *rows):
    return machine.write("shop/.beads/issues.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))


def watch(machine, *rows):
    export(machine, *rows)
    machine.run("work", "watch", machine.home / "shop", "--beads")


def states(machine):
    assert machine.ingest()["problems"] == []
    assert machine.ingest()["new_events"] == 0
    return {found["text"]: found["state"] for found in machine.json("work", "commitments", "--all")["commitments"]}


def test_open_issues_are_commitments_and_nothing_else_is(machine):
    watch(
        machine,
        issue(1, "Round tax", description=f"Per invoice. Use {SECRET}", due_at="2026-03-05T12:00:00Z"),
        issue(2, "Print labels", status="in_progress"),
        issue(3, "Finished long ago", status="closed"),
        issue(4, "Deleted long ago", status="tombstone"),
        issue(5, "Standing orders", status="pinned"),
        issue(6, "Heartbeat", ephemeral=True),
        issue(7, "Mail", issue_type="message"),
        {"_type": "memory", "key": "deploys", "value": "on Fridays"},
    )
    assert states(machine) == {"shop-1 Round tax": "open", "shop-2 Print labels": "open"}
    status = machine.json("status")
    assert [(due["text"], due["due"], due["origin"]) for due in status["commitments"]] == [
        ("shop-1 Round tax", "2026-03-05", "issue")
    ]
    assert f"Collector beads in {machine.home}/shop: last record 2026-03-01 16:00." in machine.run("status").out
    assert len(machine.found("invoice")) == 1
    assert machine.json("work", "list")["workstreams"] == []
    assert SECRET.encode() not in b"".join(machine.truth().values())


def test_a_commitment_follows_its_issue_and_keeps_its_id(machine):
    watch(machine, issue(1, "Round tax"), issue(2, "Print labels"))
    machine.ingest()
    ids = {found["id"] for found in machine.json("work", "commitments")["commitments"]}
    export(machine, issue(1, "Round tax up", status="closed", updated_at="2026-03-02T09:00:00Z"))
    assert states(machine) == {"shop-1 Round tax up": "done", "shop-2 Print labels": "dropped"}
    export(machine, issue(1, "Round tax"), issue(2, "Print labels"))  # as after a checkout of an older branch
    assert states(machine) == {"shop-1 Round tax": "open", "shop-2 Print labels": "open"}
    machine.run("reindex")
    assert {found["id"] for found in machine.json("work", "commitments")["commitments"]} == ids


def test_a_commit_closes_no_issue_and_the_users_word_holds_until_the_issue_changes(machine):
    repository = Repository(machine, "shop")
    repository.commit("Fix the tax rounding of invoices", "2026-03-02T09:00:00", "tax.py")
    watch(machine, issue(1, "Fix the tax rounding of invoices"))
    machine.run("work", "watch", repository.path, "--git")
    assert list(states(machine).values()) == ["open"]
    machine.run("work", "drop", machine.json("work", "commitments")["commitments"][0]["id"])
    assert list(states(machine).values()) == ["dropped"]
    export(machine, issue(1, "Fix it", status="closed", updated_at=datetime.now(UTC).isoformat()))
    assert list(states(machine).values()) == ["done"]


def test_of_two_lines_for_one_issue_the_later_counts(machine):
    watch(machine, issue(1, "Round tax"))
    machine.ingest()
    export(machine, issue(1, "Round tax", status="closed", updated_at="2026-03-02T09:00:00Z"), issue(1, "Round tax"))
    assert states(machine) == {"shop-1 Round tax": "done"}


def test_a_bom_crlf_and_blank_lines_change_nothing(machine):
    watch(machine, issue(1, "Round tâx"), issue(2, "Print labels"))
    before = states(machine)
    file = machine.home / "shop/.beads/issues.jsonl"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert states(machine) == before


@pytest.mark.parametrize("content", [b"<<<<<<< HEAD\n", b'{"id": "shop-1", "ti', "{}".encode("utf-16")])
def test_a_file_that_cannot_be_read_is_named_and_drops_nothing(machine, content):
    watch(machine, issue(1, "Round tax"))
    machine.ingest()
    machine.write("shop/.beads/issues.jsonl", content)
    assert "line 1 of .beads/issues.jsonl" in machine.ingest()["problems"][0]["what"]
    assert len(machine.json("work", "commitments")["commitments"]) == 1


def test_a_folder_with_no_export_is_refused_at_once(machine):
    refusal = machine.run("work", "watch", machine.home, "--beads", "--plans", expect=1).err
    assert "bd config set export.auto true" in refusal
    assert machine.json("work", "watch")["plans"] is False


def test_what_was_forgotten_does_not_come_back_from_the_same_file(machine):
    watch(machine, issue(1, "Call Ann Quarrington"))
    machine.ingest()
    with machine.start("forget", "--text", stdin=-1) as forgetting:
        forgetting.communicate(b"Quarrington")
    assert "Quarrington" not in str(states(machine))
    machine.run("forget", "--source", "beads", "--yes")
    assert states(machine) == {}


def test_the_remedy_for_a_folder_that_has_gone_can_be_pasted(machine):
    export(machine, issue(1, "Round tax"))
    folder = (machine.home / "shop").rename(machine.home / "Ann's  shop")
    machine.run("work", "watch", folder, "--beads")
    shutil.rmtree(folder)
    (problem,) = machine.ingest()["problems"]
    machine.run(*shlex.split(problem["remedy"].split("`")[1])[1:])
    assert machine.ingest()["problems"] == []
