"""What is stored of a reader's work: it equals a fresh answer, and is kept no longer and shown no wider than it may."""

import fcntl
import io
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import zstandard
from django.db import connection

from archive_project.database.base import DatabaseWrapper
from conversations import access, index, masking
from conversations.index import keeping, shelves
from conversations.keys import databases
from conversations.lib import home
from ops.serving import shelving
from retrieval.code import changes
from retrieval.stats import usage
from retrieval.work import charts, gathering, grouping, streams
from tests.encryption import encrypt, holding
from tests.server import eventually, serving
from tests.transcripts import Claude
from tests.viewer import LEVEL_PAGES, day_of_work, viewer

QUESTIONS = (["work", "list"], ["work", "commitments"], ["stats"], ["stats", "--by", "project"], ["projects"])


@pytest.fixture
def shop(machine, monkeypatch):
    """A small archive that is treated as a large one."""
    monkeypatch.setattr(shelves, "MIN_INDEX_BYTES", 0)
    monkeypatch.setattr(shelves, "WORTH_WRITING_SECONDS", 0)
    monkeypatch.setattr(keeping, "THREADS_IN_BLOCK", 2)
    monkeypatch.setattr(keeping, "THREADS_IN_QUICK_BLOCK", 2)
    for number in range(4):
        day_of_work(number).save(machine)
    day_of_work(4, "/srv/blog").user("I will feed the quokka tomorrow").save(machine)
    machine.ingest()
    return machine


def answers(machine):
    """As new processes would give them."""
    keeping.free_memory()
    return [machine.run(*question).out for question in QUESTIONS]


def fresh_answers(machine):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shelves, "fetch", lambda versions, shape: {})
        patch.setattr(shelves, "put", lambda place, version, value: None)
        return answers(machine)


def execute(machine, statement):
    with machine.active(), closing(databases.connect(index.path())) as database, database:
        return database.execute(statement).fetchall()


def stored_text(machine):
    if not execute(machine, f"SELECT 1 FROM sqlite_master WHERE name = '{shelves.TABLE}'"):
        return ""
    rows = execute(machine, f"SELECT value FROM {shelves.TABLE}")
    return "\n".join(zstandard.decompress(value).decode() for (value,) in rows)


def spy(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments, **named: calls.append(arguments) or real(*arguments, **named))
    return calls


def test_stored_pages_equal_fresh_ones_after_each_kind_of_change(machine):
    def stream_of(project):
        return machine.json("work", "--project", project)["workstream"]["id"]

    pages = (*LEVEL_PAGES, "/workstreams?project=/srv/shop", "/api/workstreams", "/search?q=mend+parser")
    first = day_of_work(1)
    agent = Claude("s2", "2026-03-03T10:05:00", "/srv/scratch", isSidechain=True, agentId="a1").chat("look", "Done.")
    steps = [
        lambda: first.save(machine),
        lambda: agent.save(machine, ".claude/projects/-srv-shop/s2/subagents/agent-a1.jsonl"),
        lambda: day_of_work(2).save(machine),  # The sub-agent's directory is then no project of its own.
        lambda: day_of_work(3, "/srv/blog").save(machine),
        lambda: first.chat("and commit it", "Committed.").save(machine),
        lambda: first.fork("fork").reply("Fuller.", reply_id="msg-s1-1", output=900).save(machine),
        lambda: day_of_work(10).save(machine),  # It is older than all the others.
        lambda: machine.run("note", "s2", "--title", "The lexer"),
        lambda: machine.run("work", "rename", stream_of("/srv/shop"), "Parsing"),
        lambda: machine.run("work", "archive", stream_of("/srv/blog")),
        lambda: machine.run("work", "checkpoint", "I need to paint the shed", "--project", "/srv/shop"),
        lambda: machine.run("work", "done", machine.json("work", "commitments")["commitments"][0]["id"]),
        lambda: machine.run("projects", "join", "/srv/blog", "/srv/shop"),
        lambda: machine.run("forget", "s3", "--yes"),
    ]
    with viewer(machine, "--storing") as visit, viewer(machine, "--fresh") as fresh:
        seen = []
        for step in steps:
            step()
            machine.ingest()
            expected = {path: fresh(path)["text"] for path in pages}
            scoped = {path: fresh(path, ["/srv/blog"])["text"] for path in LEVEL_PAGES}
            assert {path: visit(path)["text"] for path in pages} == expected
            assert {path: visit(path, ["/srv/blog"])["text"] for path in LEVEL_PAGES} == scoped
            assert {path: visit(path, restart=True)["text"] for path in pages} == expected
            assert "/srv/shop" not in str(scoped)
            seen.append(str(expected))
    assert len(set(seen)) >= len(steps) - 1  # An old stream looks archived whether or not the user says so.


def test_a_new_process_reads_only_what_has_changed(shop, monkeypatch):
    before = answers(shop)
    conversations = spy(monkeypatch, gathering, "_conversation")
    blocks = spy(monkeypatch, usage, "priced_sums")
    compared = spy(monkeypatch, grouping, "_best")
    assert answers(shop) == before
    assert (conversations, blocks, compared) == ([], [], [])

    day_of_work(3).chat("and the printer", "Mended.").save(shop)
    shop.ingest()
    after = answers(shop)
    assert [thread.session_id for thread, _ in conversations] == ["s3"]
    assert (len(blocks), len(compared)) == (1, 1)
    assert before != after == fresh_answers(shop)


def test_the_sums_of_blocks_equal_those_of_one_query(shop):
    for by in ("day", "model", "project", "source"):
        assert shop.json("stats", "--by", by) == shop.json("stats", "--by", by, "--source", "claude-code")


def test_edits_beyond_the_stored_ones_follow_in_order(shop, monkeypatch):
    monkeypatch.setattr(changes, "STORED_LAST_EDITS", 3)
    with shop.active(), index.reading():
        every = list(changes.last_edits_among(changes.everywhere()))
        assert changes.last_edits_everywhere(0, 3) + changes.last_edits_everywhere(3, 6) == every
    assert len(every) == 5


def test_another_zone_or_price_gets_its_own_figures(shop):
    seen = [answers(shop)]
    shop.env["TZ"] = "Pacific/Kiritimati"
    seen.append(answers(shop))
    assert seen[-1] == fresh_answers(shop)
    model = shop.json("stats", "--by", "model")["rows"][0]["key"]
    shop.write(".threadark/config.toml", f'[prices."{model}"]\ninput = 900\noutput = 900\n')
    assert seen[0] != seen[1] != answers(shop) == fresh_answers(shop)


def test_a_stored_chart_ages(shop, monkeypatch):
    Claude("new", f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}", "/srv/new").chat("plant the garden", "Done.").save(shop)
    shop.ingest()
    states = []
    for stale_after in (grouping.STALE_AFTER, timedelta(days=-1)):
        monkeypatch.setattr(grouping, "STALE_AFTER", stale_after)
        keeping.free_memory()
        with shop.active(), streams.reading() as work:
            states.append(charts.of_projects(work, ["/srv/new"], None)[0].lanes[0].state)
    assert states == ["active", "stale"]


@pytest.mark.parametrize(
    "audience",
    [lambda: access.acting_as(access.Grant("test", access.READER, ("/srv/blog",))), lambda: masking.revealing(True)],
)
def test_a_limited_token_and_reveal_neither_read_nor_write(shop, audience):
    stored = keeping.Stored("test", str)
    with shop.active():
        with index.reading():
            stored.one("first", 1, lambda: "the owner's")
        with audience(), index.reading():
            assert stored.get("first", 1) is None
            stored.one("second", 1, lambda: "the other's")
    assert "the owner's" in stored_text(shop)
    assert "the other's" not in stored_text(shop)


@pytest.mark.parametrize("what", [["s4"], ["--text"]])
def test_nothing_forgotten_stays(shop, what, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"feed the quokka")))
    answers(shop)
    assert "feed the quokka" in stored_text(shop)
    shop.run("forget", *what, "--yes")
    assert stored_text(shop) == ""
    assert "quokka" not in str(answers(shop)) + stored_text(shop)


@pytest.mark.parametrize("moves_forward", [False, True])
def test_a_reader_that_a_forget_overtakes_stores_nothing(shop, moves_forward):
    with shop.active(), streams.reading() as work:
        assert "quokka" in str(work.streams_in("/srv/blog"))
        with shop.start("forget", "s4", "--yes") as forgetting:
            assert forgetting.wait() == 0
        if moves_forward:
            shop.run("note", "s1", "--star")
    assert "quokka" not in stored_text(shop)


def test_an_encrypted_archive_stores_nothing_in_the_clear(shop):
    before = answers(shop)
    encrypt(shop)
    day_of_work(5).user("I will comb the numbat tomorrow").save(shop)
    shop.ingest()
    assert before != answers(shop) == answers(shop) == fresh_answers(shop)
    assert "numbat" in stored_text(shop)
    ((packed,),) = execute(shop, f"SELECT value FROM {shelves.TABLE} LIMIT 1")
    assert not any(packed in path.read_bytes() for path in shop.archive.rglob("*") if path.is_file())
    assert not holding(["numbat"], shop.archive)


def test_verify_accepts_them_and_reindex_drops_them(shop):
    answers(shop)
    shop.run("verify")
    assert stored_text(shop)
    shop.run("reindex")
    assert not stored_text(shop)


def test_other_code_does_not_trust_them(shop, monkeypatch):
    answers(shop)
    conversations = spy(monkeypatch, gathering, "_conversation")
    monkeypatch.setattr(shelves, "_CODE", ["another release"])
    answers(shop)
    assert len(conversations) == 5


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE {table} SET value = substr(value, 1, length(value) - 1)",
        "UPDATE {table} SET value = NULL",
        "UPDATE {table} SET value = 7, seal = CAST(x'ff' AS TEXT)",
        "UPDATE {table} SET (seal, value) = (SELECT seal, value FROM {table} LIMIT 1)",
        "DELETE FROM {table} WHERE place % 2",
        "ALTER TABLE {table} DROP COLUMN seal",
    ],
)
def test_damage_changes_no_answer(shop, damage):
    answers(shop)
    execute(shop, damage.format(table=shelves.TABLE))
    day_of_work(3).chat("and the printer", "Mended.").save(shop)
    shop.ingest()
    assert answers(shop) == fresh_answers(shop)


def test_a_garbled_page_changes_no_answer(shop):
    expected = answers(shop)
    ((page,),) = execute(shop, f"SELECT rootpage FROM sqlite_master WHERE name = '{shelves.TABLE}'")
    connection.close()
    with (shop.archive / "index.db").open("r+b") as file:
        file.seek((page - 1) * index.file.PAGE_BYTES)
        file.write(b"\xff" * 100)
    assert answers(shop) == expected


def test_a_reader_waits_for_no_writer(shop):
    expected = fresh_answers(shop)
    with (shop.archive / "state/index.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert answers(shop) == expected
    with closing(sqlite3.connect(shop.archive / "index.db", isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert answers(shop) == expected
    assert not stored_text(shop)


@pytest.mark.parametrize("fault", ["query_only = ON", "max_page_count = 1"])
def test_a_read_only_or_full_disk_costs_no_answer(shop, fault, monkeypatch):
    expected = fresh_answers(shop)
    execute(shop, "VACUUM")  # No free page is left.
    connect = DatabaseWrapper.get_new_connection

    def connect_with_fault(*arguments):
        database = connect(*arguments)
        database.execute(f"PRAGMA {fault}")
        return database

    monkeypatch.setattr(DatabaseWrapper, "get_new_connection", connect_with_fault)
    assert answers(shop) == expected
    assert not stored_text(shop)


def test_a_small_archive_and_an_ingest_store_nothing(shop, monkeypatch):
    with shop.active(), home.capture_lock(None):
        answers(shop)
    monkeypatch.setattr(shelves, "MIN_INDEX_BYTES", 1 << 30)
    answers(shop)
    assert not stored_text(shop)


def test_the_worker_gives_way_and_then_leaves_a_visitor_nothing_to_work_out(shop):
    with shop.active():
        shelving.bring_up_to_date(iter([False, True]).__next__)
        assert "quokka" not in stored_text(shop)
        shelving.bring_up_to_date()
    filled = stored_text(shop)
    with viewer(shop, "--storing") as visit:
        for path in (*LEVEL_PAGES, "/", "/health"):
            visit(path)
    assert stored_text(shop) == filled


def test_the_server_fills_the_shelves_of_a_large_index(machine):
    day_of_work(1).user("I will feed the quokka tomorrow").save(machine)
    machine.ingest()
    execute(machine, f"CREATE TABLE padding AS SELECT zeroblob({shelves.MIN_INDEX_BYTES})")
    with serving(machine):
        assert eventually(lambda: "quokka" in stored_text(machine))


def test_many_source_files_are_compared_again_only_on_request(shop):
    store = f"{shop.home}/.claude"
    with viewer(shop, "--storing") as visit:
        assert "Compare again" not in visit("/health/coverage")["text"]
        (shop.home / ".claude").rename(shop.home / "moved")
        earlier = visit("/health/coverage", restart=True)["text"]
        assert store in earlier and "Compare again" in earlier
        assert store not in visit("/health/coverage", ["/srv/blog"])["text"]
        assert store not in visit("/health/coverage?again=true")["text"]
        shop.run("sources", "disable", "claude-code")
        assert "disabled" in visit("/health/coverage")["text"]
