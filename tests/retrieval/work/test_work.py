"""Stories of several days, in interleaved projects."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.machine import Machine
from tests.repository import Repository
from tests.transcripts import Claude, Codex


def talk(machine, session, start, prompt, *files, cwd="/srv/shop", branch="main"):
    thread = Claude(session, start, str(cwd), gitBranch=branch).user(prompt)
    for file in files:
        thread.tool("Edit", {"file_path": file})
    thread.reply("Done.").save(machine)
    return thread


def streams(machine, *flags):
    """By the sessions of each, in order of time."""
    sessions = {thread["thread_id"]: thread["session_id"] for thread in machine.search("", "--limit", 99)["results"]}
    listed = machine.json("work", "list", *flags)["workstreams"]
    return {" ".join(sessions[t["thread_id"]] for t in reversed(stream["threads"])): stream for stream in listed}


def commitments(machine, *flags):
    return {commitment["text"]: commitment for commitment in machine.json("work", "commitments", *flags)["commitments"]}


@pytest.fixture
def week(machine):
    """Tax rounding and a flaky test take turns in the shop, while the API has work of its own on the same files."""
    talk(machine, "tax1", "2026-03-02T09:00:00", "Invoice tax rounding is off by a cent", "tax.py", "README.md")
    talk(machine, "api1", "2026-03-02T09:10:00", "Invoice tax rounding in the API", "tax.py", cwd="/srv/api")
    talk(machine, "flaky1", "2026-03-02T14:00:00", "The checkout browser test is flaky", "e2e/checkout.ts", "README.md")
    talk(machine, "tax2", "2026-03-03T09:00:00", "Round tax per invoice, see https://tax.example/rules", "tax.py")
    talk(machine, "dark1", "2026-03-03T15:00:00", "Add a dark theme", "theme.css", branch="dark-mode")
    Codex("flaky2", "2026-03-04T10:00:00", cwd="/srv/shop", git={"branch": "main"}).user(
        "The checkout test is still flaky in the browser"
    ).shell("cat e2e/checkout.ts").save(machine)
    talk(machine, "dark2", "2026-03-05T09:00:00", "Icons look wrong", "icons.svg", branch="dark-mode")
    talk(machine, "tax3", "2026-03-06T09:00:00", "Credit notes need the same rounding", "tax.py", "credit.py")
    machine.ingest()
    return machine


def test_interleaved_work_falls_into_its_streams(week):
    found = streams(week)
    assert list(found) == ["tax1 tax2 tax3", "dark1 dark2", "flaky1 flaky2", "api1"]
    assert list(streams(week, "--project", "api")) == ["api1"]
    card = week.json("work")["workstream"]
    assert card["title"] == "Invoice tax rounding is off by a cent"
    assert card["files"][0] == "tax.py"
    assert card["links"] == ["https://tax.example/rules"]
    assert card["recent"][0]["text"] == "Credit notes need the same rounding"
    assert week.json("work", "--project", "/srv/api")["workstream"]["id"] == found["api1"]["id"]
    assert len(week.run("work", "--max-chars", 400).out) <= 400
    assert "Latest state" in week.run("work", "handoff", card["id"]).out
    week.run("reindex")
    assert streams(week) == found


def test_streams_are_searched_and_explained(week):
    assert [stream["title"] for stream in week.json("work", "search", "icons")["workstreams"]] == ["Add a dark theme"]
    (stream,) = week.json("work", "why", "credit.py")["workstreams"]
    assert stream["reasons"][0]["how"] == "changed"
    assert "changed files tax.py" in stream["reasons"][0]["why"]
    assert stream["id"] in week.run("work", "why", "tax.example").out
    assert "branch dark-mode" in week.run("work", "show", streams(week)["dark1 dark2"]["id"]).out


def test_corrections_survive_reindex_and_merge_and_steer_later_work(week, tmp_path):
    found = streams(week)
    credit = week.json("work", "split", found["tax1 tax2 tax3"]["id"], 3)["id"]
    week.run("work", "rename", credit, "Credit notes")
    week.run("work", "merge", found["dark1 dark2"]["id"], found["flaky1 flaky2"]["id"])
    week.run("work", "archive", credit)
    assert week.json("work")["workstream"]["id"] == found["dark1 dark2"]["id"]
    talk(week, "tax4", "2026-03-07T09:00:00", "Invoice tax rounding again", "tax.py")
    week.ingest()
    corrected = streams(week)
    assert list(corrected) == ["tax1 tax2 tax4", "tax3", "flaky1 dark1 flaky2 dark2", "api1"]
    assert corrected["tax3"]["title"] == "Credit notes"
    assert corrected["tax3"]["id"] == credit
    week.run("reindex")
    with Machine(tmp_path / "other") as other:
        other.run("merge", week.archive)
        assert streams(other) == streams(week) == corrected
    assert "two streams" in week.run("work", "split", credit, 1, expect=2).err
    assert "one project" in week.run("work", "merge", credit, found["api1"]["id"], expect=2).err


def test_a_stream_is_active_stale_or_archived_and_a_thread_resumed_days_later_stays_in_it(machine):
    def ago(days):
        return (datetime.now(UTC) - timedelta(days=days)).strftime("%Y-%m-%dT%H:%M:%S")

    talk(machine, "old", ago(40), "Rotate the keys")
    talk(machine, "idle", ago(10), "Translate the help pages")
    resumed = talk(machine, "resumed", ago(20), "Profile the importer")
    machine.ingest()
    resumed.start = datetime.fromisoformat(ago(1))
    resumed.user("and the exporter").save(machine)
    machine.ingest()
    found = streams(machine)
    assert {name: (stream["state"], stream["episodes"]) for name, stream in found.items()} == {
        "resumed": ("active", 2),
        "idle": ("stale", 1),
        "old": ("archived", 1),
    }
    assert machine.json("work", "archive", found["resumed"]["id"])["state"] == "archived"
    assert machine.json("work", "unarchive", found["old"]["id"])["state"] == "active"


def test_commitments_come_from_prompts_lists_and_checkpoints_and_commits_close_them(machine):
    machine.env["TZ"] = "America/Los_Angeles"
    repository = Repository(machine, "shop")
    repository.commit("Add retries to the webhook sender", "2026-03-01T10:00:00", "old.py")
    said = "Fix the parser. I'll add retries to the webhook sender tomorrow. I need to call the bank by Friday."
    thread = talk(machine, "mon", "2026-03-03T04:00:00", said, cwd=repository.path)  # Monday evening there
    items = [
        ("Parse dates", "completed"),
        ("Document the date formats", "pending"),
        ("Benchmark the parser", "pending"),
    ]
    thread.tool("TodoWrite", {"todos": [{"content": text, "status": state} for text, state in items]}).save(machine)
    thread.fork("fork").save(machine)
    machine.ingest()
    machine.run("work", "checkpoint", "Parser is merged. Need to tell support.", "--project", "shop")
    found = commitments(machine)
    assert [(text, commitment["due"], commitment["origin"]) for text, commitment in found.items()] == [
        ("I'll add retries to the webhook sender tomorrow.", "2026-03-03", "prompt"),
        ("I need to call the bank by Friday.", "2026-03-06", "prompt"),
        ("Need to tell support.", None, "checkpoint"),
        ("Benchmark the parser", None, "to-do"),
        ("Document the date formats", None, "to-do"),
    ]
    retries, bank = list(found.values())[:2]
    assert machine.json("read", bank["thread_id"], "--around-event", bank["event"])["events"][0]["text"] == said
    assert "2026-03-06  I need to call the bank" in machine.run("status").out

    machine.run("work", "watch", repository.path, "--git")
    repository.commit("WIP: webhook sender retries", "2026-03-03T18:00:00", "a.py")
    repository.commit("Speed up the parser", "2026-03-03T18:30:00", "b.py")
    machine.ingest()
    assert commitments(machine).keys() == found.keys()
    repository.commit("Webhook sender: add retries", "2026-03-03T19:00:00", "a.py")
    printed = Repository(machine, "unwatched").commit("Document date formats", "2026-03-04T10:00:00", "docs.md")
    Claude("wed", "2026-03-04T10:00:00", str(repository.path)).user("commit").tool("Bash", {}, printed).save(machine)
    machine.ingest()
    machine.run("work", "drop", bank["id"])
    assert [
        (commitment["state"], (commitment["closed_by"] or "")[8:])
        for commitment in commitments(machine, "--all").values()
    ] == [
        ("done", "Webhook sender: add retries"),
        ("dropped", ""),
        ("open", ""),
        ("open", ""),
        ("done", "Document date formats"),
    ]
    assert machine.json("status")["commitments"] == []
    machine.run("work", "reopen", retries["id"])
    machine.run("reindex")
    assert [commitment["id"] for commitment in machine.json("status")["commitments"]] == [retries["id"]]


def test_a_to_do_that_was_finished_elsewhere_or_long_passed_by_is_not_open(machine):
    for session, day, state in (("first", 2, "pending"), ("second", 3, "completed")):
        thread = Claude(session, f"2026-03-0{day}T10:00:00").user("go")
        thread.tool("TodoWrite", {"todos": [{"content": "Write the guide", "status": state}]}).save(machine)
    passed = Claude("passed").user("go").tool("TodoWrite", {"todos": [{"content": "Old plan", "status": "pending"}]})
    passed.chat(*["more", "done"] * 5).save(machine)
    machine.ingest()
    assert commitments(machine, "--all") == {}


def test_a_stream_is_carried_to_another_archive_and_bad_files_store_nothing(week, tmp_path):
    talk(week, "tax4", "2026-03-07T09:00:00", "I'll ask the auditor tomorrow. PASSWORD=hunter2hunter2", "tax.py")
    week.ingest()
    card = week.json("work")["workstream"]
    week.run("work", "export", card["id"], "--to", file := tmp_path / "tax.json")
    assert "hunter2" not in file.read_text()
    with Machine(tmp_path / "other") as other:
        other.run("work", "import", file, "--project", "/home/shop")
        truth = other.truth()
        copy = other.json("work")["workstream"]
        assert copy["title"] == card["title"]
        assert copy["episodes"] == 4
        assert copy["links"] == card["links"]
        assert [(commitment["text"], commitment["due"]) for commitment in copy["commitments"]] == [
            ("I'll ask the auditor tomorrow.", "2026-03-08")
        ]
        other.run("work", "import", file, "--project", "/home/shop")
        for bad in ("", "[]", file.read_text()[:-9], json.dumps(json.loads(file.read_text()) | {"version": 2})):
            assert "Nothing was stored" in other.run("work", "import", other.write("bad.json", bad), expect=2).err
        assert other.truth() == truth
        other.run("forget", "--project", "/home/shop", "--yes")
        assert other.json("work")["workstream"] is None
        assert not any(b"auditor" in content for content in other.truth().values())
    before = streams(week).keys()
    week.run("work", "import", file)
    assert streams(week).keys() == before
    assert len(commitments(week)) == 1
    week.run("forget", "tax4", "--yes")
    week.run("work", "import", file)
    assert not any(b"auditor" in content for content in week.truth().values())


def test_an_empty_archive_has_no_work_until_a_checkpoint(machine):
    assert "no work here yet" in machine.run("work").out
    assert "limit is 4,000" in machine.run("work", "checkpoint", "x" * 4001, expect=2).err
    machine.run("work", "checkpoint", "Halfway through the importer", "--project", "/srv/shop")
    assert machine.json("work")["workstream"]["title"] == "Halfway through the importer"


def test_a_checkpoints_secret_is_never_shown_and_it_can_be_forgotten(machine):
    project = "/srv/my  sk-learn-experiments-2024-final"
    for _ in range(2):
        noted = machine.json("work", "checkpoint", 'login has password="correcthorse"', "--project", project)
    stream = machine.json("work")["workstream"]
    assert "correcthors" not in machine.run("work", "show", stream["id"], "--json").out
    assert machine.run("work", "search", "correcthorse").out == "No workstreams.\n"
    machine.run("forget", "--written", noted["id"], "--yes")
    assert machine.json("forget", "--project", project, "--yes")["written"] == 1


def test_a_folder_of_a_repository_is_part_of_its_project_but_a_home_directory_swallows_nothing(machine):
    talk(machine, "top", "2026-03-02T09:00:00", "Add a dark theme", "web/theme.css", cwd="/home/me/shop")
    talk(machine, "inner", "2026-03-03T09:00:00", "Contrast is low", "theme.css", cwd="/home/me/shop/web")
    talk(machine, "dots", "2026-03-02T09:05:00", "Tidy my aliases", ".bashrc", cwd="/home/me")
    machine.ingest()
    assert {name: stream["project"] for name, stream in streams(machine).items()} == {
        "top inner": "/home/me/shop",
        "dots": "/home/me",
    }
    assert machine.json("work", "--project", "/home/me/shop/web")["workstream"]["files"] == ["web/theme.css"]
    assert "No work is in 'shpo'" in machine.run("work", "--project", "shpo").out


def test_a_thousand_threads_with_lists_are_within_sqlites_limits(machine):
    for number in range(1010):
        todos = {"todos": [{"content": f"Step {number}", "status": "completed" if number else "pending"}]}
        Claude(f"s{number}").user("go").tool("TodoWrite", todos).save(machine)
    machine.ingest()
    assert [commitment["text"] for commitment in machine.json("work")["workstream"]["commitments"]] == ["Step 0"]
