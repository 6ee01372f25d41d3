import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from ingest.collectors.browser import without_secrets
from tests.machine import Machine
from tests.repository import Repository
from tests.transcripts import Claude

SECRET = "ghp_" + "a1B2" * 9
VISITED = datetime(2026, 3, 1, 10, 5, tzinfo=UTC).timestamp()


def held(machine):
    return b"".join(machine.truth().values()).decode()


def activities(machine, kind):
    listed = machine.json("work", "list")["workstreams"]
    episodes = (episode for stream in listed for episode in machine.json("work", "show", stream["id"])["timeline"])
    return [activity for episode in episodes for activity in episode["activities"] if activity["kind"] == kind]


def write_history(machine, name, schema, *row):
    with closing(sqlite3.connect(machine.write(name, b""))) as database, database:
        database.executescript(schema.format(*row))
    return machine.home / name


@pytest.fixture
def repository(machine):
    repository = Repository(machine, "shop")
    repository.commit("Start", "2026-03-01T09:00:00", "README")
    repository.git("switch", "-c", "tax")
    repository.commit(f"Round tax with {SECRET}\n\nBecause of cents.", "2026-03-02T09:00:00", "src/tâx é.py", "b.py")
    repository.commit("Someone else's", "2026-03-02T09:05:00", "other.py", author="them@example.org")
    repository.git("commit", "--allow-empty", "-m", "Nothing", at="2026-03-02T09:06:00")
    repository.commit("Credit notes", "2026-03-04T09:00:00", "credit.py")
    return repository


@pytest.fixture
def chromium(machine):
    Claude().chat("read the tax rules", "ok").save(machine)
    schema = """CREATE TABLE urls (id, url, title); CREATE TABLE visits (url, visit_time);
        INSERT INTO urls VALUES (1, '{0}', 'Tax rules'), (2, 'file:///etc/passwd', 'local'), (3, '{0}', '{0}');
        INSERT INTO visits VALUES (1, {1}), (2, {1}), (3, {1} + 1)"""
    url = "https://ann:hunter2@tax.example/rules?q=vat&sid=s3ss10n#token=fr4gment"
    return write_history(machine, ".config/chromium/Default/History", schema, url, int((VISITED + 11644473600) * 1e6))


def test_nothing_is_collected_until_it_is_turned_on(machine, repository, chromium):
    machine.write(".claude/plans/plan.md", "# A plan")
    assert machine.ingest()["threads"] == 1
    machine.run("work", "watch", repository.path, "--git", "--files", "--browser", "--plans")
    machine.run("work", "unwatch", repository.path, "--git", "--files", "--browser", "--plans")
    assert machine.ingest()["threads"] == 1
    assert "not in a git repository" in machine.run("work", "watch", machine.home, "--git", expect=2).err


def test_ones_own_commits_are_recorded_masked_and_outlive_the_repository(machine, repository):
    machine.run("work", "watch", repository.path, "--git")
    machine.ingest()
    commits = {activity["text"][8:]: activity["files"] for activity in activities(machine, "commit")}
    assert commits == {
        "Start": ["README"],
        "Round tax with [masked]": ["b.py", "src/tâx é.py"],
        "Credit notes": ["credit.py"],
    }
    listed = machine.json("work", "list")["workstreams"]
    assert [(activity["branch"], activity["commits"]) for activity in listed] == [("tax", 2), (None, 1)]
    assert SECRET not in (before := held(machine))
    machine.drop_index()
    machine.ingest()
    assert held(machine) == before
    shutil.rmtree(repository.path)
    assert "it is missing" in machine.ingest()["problems"][0]["what"]
    machine.run("reindex")
    machine.run("verify")
    assert machine.json("work", "list")["workstreams"] == listed


def test_two_machines_records_of_one_day_are_merged(machine, repository, tmp_path):
    with Machine(tmp_path / "other") as other:
        for one, minute in ((machine, 10), (other, 20)):
            repository.commit(f"At {minute}", f"2026-03-04T09:{minute}:00", "credit.py")
            one.run("work", "watch", repository.path, "--git")
            one.ingest()
        machine.run("merge", other.archive)
    assert [activity["text"][8:] for activity in activities(machine, "commit")][1:4] == [
        "Credit notes",
        "At 10",
        "At 20",
    ]


@pytest.mark.parametrize("is_repository", [True, False])
def test_changed_files_are_recorded_by_path_and_time_unless_ignored(machine, is_repository):
    folder = Repository(machine, "shop").path if is_repository else machine.home / "shop"
    rules = {".gitignore": "build/\n", "src/.gitignore": "*.log\n", ".ignore": "private.txt\n"}
    for name, text in (rules | dict.fromkeys(["src/a.py", "src/a.log", "build/b", "private.txt"], "CONTENT")).items():
        file = machine.write(f"shop/{name}", text)
        os.utime(file, (1e9, 1e9) if name in rules else (time.time() - 60,) * 2)
    machine.run("work", "watch", folder, "--files")
    assert [machine.ingest()["new_events"] for _ in range(2)] == [1, 0]
    (folder / "src/a.py").write_text("CONTENT again")
    machine.ingest()
    assert [activity["text"] for activity in activities(machine, "file")] == ["src/a.py"] * 2
    assert "CONTENT" not in held(machine)


def test_a_checkout_is_no_work_on_the_files_that_it_writes(machine, repository):
    repository.git("switch", "main", at=(now := f"{time.time():.0f} +0000"))
    repository.git("switch", "tax", at=now)
    os.utime(repository.path / "README", (1e9, 1e9))
    (repository.path / "credit.py").write_text("edited at once")
    machine.run("work", "watch", repository.path, "--files")
    machine.ingest()
    assert [activity["text"] for activity in activities(machine, "file")] == ["credit.py"]


def test_related_visits_join_the_work_of_their_time_without_their_secrets(machine, chromium):
    schema = """CREATE TABLE moz_places (id, url, title); CREATE TABLE moz_historyvisits (place_id, visit_date);
        INSERT INTO moz_places VALUES (1, 'https://docs.example/tax', NULL),
            (2, 'https://news.example/', 'Tax at night'), (3, 'https://bank.example/', 'Accounts');
        INSERT INTO moz_historyvisits VALUES (1, {0}), (2, {0} + 40e9), (1, NULL), (3, {0})"""
    write_history(machine, ".mozilla/firefox/a.default/places.sqlite", schema, int(VISITED * 1e6))
    machine.run("work", "watch", "--browser")
    assert machine.ingest()["problems"] == []
    assert set(machine.json("work")["workstream"]["links"]) == {
        "https://tax.example/rules?q=vat",
        "https://docs.example/tax",
    }
    assert not any(secret in held(machine) for secret in ("hunter2", "s3ss10n", "fr4gment", "passwd"))
    machine.run("forget", "--source", "browser-history", "--yes")
    machine.ingest()
    assert "example" not in held(machine)


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("https://a.example/password-reset/0123456789abcdef01/x", "https://a.example/password-reset/[masked]"),
        ("http://a.example:8000/cart;jsessionid=ABC?code=1&page=2", "http://a.example:8000/cart?page=2"),
        ("https://a.example/docs/auth/overview", "https://a.example/docs/auth/overview"),
    ],
)
def test_an_address_loses_only_what_may_be_secret(url, kept):
    assert without_secrets(url) == kept


def test_a_locked_or_missing_store_is_reported_and_skipped(machine, chromium):
    machine.run("work", "watch", "--browser", "--plans")
    with closing(sqlite3.connect(chromium)) as browser:
        browser.execute("BEGIN EXCLUSIVE")
        assert machine.ingest()["threads"] == 1
    plans, locked = machine.problems()
    assert "has it locked" in locked and "no folder" in plans
    machine.run("work", "unwatch", "--plans")
    assert (machine.ingest()["threads"], machine.problems()) == (2, [])


@pytest.mark.parametrize("what", [["s1"], ["--project", "shop"]])
def test_plans_and_tasks_find_their_thread_and_are_forgotten_with_it(machine, what):
    plan = machine.write(".claude/plans/quiet-otter.md", f"# Move to the tax service\n\nUse {SECRET}.")
    machine.write(".claude/tasks/s1/1.json", json.dumps({"subject": "Write the client", "status": "pending"}))
    Claude().user("plan it").tool("Write", {"file_path": str(plan)}).save(machine)
    Claude("reader", cwd="/srv/api").user("look").tool("Read", {"file_path": str(plan)}).save(machine)
    machine.run("work", "watch", "--plans")
    machine.run("sources", "exclude", "/srv/shop")
    machine.ingest()
    assert "tax service" not in held(machine)
    machine.run("sources", "include", "/srv/shop")
    machine.ingest()
    assert {activity["text"] for activity in activities(machine, "plan")} == {
        "Move to the tax service",
        "Write the client (pending)",
    }
    assert SECRET not in held(machine)
    machine.run("forget", *what, "--yes")
    machine.ingest()
    assert "tax service" not in held(machine) and "the client" not in held(machine)


def test_an_excluded_project_or_a_disabled_source_is_not_collected(machine, repository):
    machine.run("work", "watch", repository.path, "--git")
    for keep_out, let_in, subject in (("exclude", "include", repository.path), ("disable", "enable", "git-commits")):
        machine.run("sources", keep_out, subject)
        assert machine.ingest()["threads"] == 0
        machine.run("sources", let_in, subject)
    assert machine.ingest()["threads"] == 3
