import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.machine import scratch_machine
from tests.server import serving

SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture(scope="module")
def server():
    with scratch_machine() as machine:
        token = machine.json("work", "watch", "--extension", "--browser")["pairing"]["token"]
        with serving(machine) as server:
            server.token = token
            yield server


def seconds(time):
    return datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp()


def send(server, *visits, token=None):
    listed = [{"url": url, "title": title, "at": int(seconds(time) * 1000)} for time, url, title in visits]
    headers = {"Authorization": f"Bearer {token or server.token}", "Content-Type": "application/json"}
    return server.request("/api/visits", "POST", json.dumps({"visits": listed}), headers)


def browse(machine, time, url):
    file = machine.home / ".config/chromium/Default/History"
    file.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS urls (id, url, title)")
        database.execute("CREATE TABLE IF NOT EXISTS visits (url, visit_time)")
        database.execute("INSERT INTO urls VALUES (?, ?, 'From history')", [time, url])
        database.execute("INSERT INTO visits VALUES (?, ?)", [time, int((seconds(time) + 11644473600) * 1e6)])
    machine.ingest()


def recorded(machine, site):
    machine.ingest()
    logs = machine.archive.glob("truth/threads/browser-history/*/*.jsonl")
    events = sorted((event for log in logs for event in machine.events(log.stem)), key=lambda event: event["at"])
    return [event["text"] for event in events if site in event["text"]]


def test_visits_are_cleaned_and_masked_and_odd_ones_hold_up_nothing(server):
    reply = send(
        server,
        ("2026-03-01T10:00", "https://ann:hunter2@clean.example/a?q=vat&sid=s3ss10n#fr4gment", f"Key {SECRET} \ud800"),
        ("2026-03-01T10:01", "file:///clean.example", "A file"),
        ("2026-03-01T10:02", "https://[clean.example", "No address"),
    )
    assert reply.json == {"received": 3}
    (text,) = recorded(server.machine, "clean.example")
    assert text.startswith("Key [masked]")
    assert text.endswith("\nhttps://clean.example/a?q=vat")
    assert SECRET.encode() not in b"".join(server.machine.truth().values())


def test_a_retry_or_a_return_to_a_tab_counts_once(server):
    first = ("2026-03-02T10:00", "https://tabs.example/item?id=1", "One")
    send(server, first)
    send(server, first, ("2026-03-02T10:05", "https://tabs.example/item?id=2", "Two"))
    send(server, ("2026-03-02T10:10", *first[1:]), ("2026-03-02T12:00", *first[1:]))
    assert [text[:3] for text in recorded(server.machine, "tabs.example")] == ["One", "Two", "One"]


def test_a_visit_counts_once_whichever_way_it_comes_first_even_over_midnight(server):
    send(server, ("2026-03-04T00:01", "https://both.example/a", "From a tab"))
    browse(server.machine, "2026-03-03T23:59", "https://both.example/a#top")
    browse(server.machine, "2026-03-04T09:00", "https://both.example/b")
    send(server, ("2026-03-04T09:01", "https://both.example/b", "From a tab"))
    browse(server.machine, "2026-03-04T15:00", "https://both.example/a")
    assert recorded(server.machine, "both.example") == [
        "From a tab\nhttps://both.example/a",
        "From history\nhttps://both.example/b",
        "From history\nhttps://both.example/a",
    ]


def test_a_forgotten_day_or_a_disabled_source_takes_no_more(server):
    send(server, ("2026-03-06T10:00", "https://gone.example/a", "A"))
    server.machine.run("forget", "--source", "browser-history", "--yes")
    send(server, ("2026-03-06T11:00", "https://gone.example/b", "B"))
    server.machine.run("sources", "disable", "browser-history")
    send(server, ("2026-03-07T11:00", "https://gone.example/c", "C"))
    server.machine.run("sources", "enable", "browser-history")
    assert b"gone.example" not in b"".join(server.machine.truth().values())


def test_unwatch_revokes_every_pairing(server):
    second = server.machine.json("work", "watch", "--extension")["pairing"]["token"]
    assert [send(server, token=token).status for token in (server.token, second)] == [200, 200]
    server.machine.run("work", "unwatch", "--extension")
    assert [send(server, token=token).status for token in (server.token, second)] == [401, 401]
    server.token = server.machine.json("work", "watch", "--extension")["pairing"]["token"]
