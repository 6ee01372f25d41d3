"""What keeps Threadark fast, held by counts, which do not depend on the machine."""

import json
import shutil
from pathlib import Path
from unittest.mock import patch

import pytest
from django.db import connection
from django.db.models.sql.compiler import SQLCompiler

from conversations.index import fulltext, reader
from conversations.models import Call, Event, Thread
from conversations.truth.reader import LogReader
from retrieval.search import loading, postings, pruning
from tests.machine import append
from tests.transcripts import Claude
from tests.viewer import LEVEL_PAGES, day_of_work, viewer

PAGES = ("/", "/threads", "/search?q=parser+error", "/stats", "/health", "/archive/s0", "/api/threads/s0", "/memory")
PAGES += ("/projects", "/projects/overview?project=/srv/project0", "/files", "/files/history?path=/srv/project0/b.py")


def grow(machine, threads, turns):
    for number in range(threads):
        thread = Claude(f"s{number}", f"2026-03-{1 + number % 28:02}T10:00:00", f"/srv/project{number % 7}")
        for turn in range(turns):
            thread.chat(f"the parser gives error {turn}", f"mended in {number}").tool("Read", {"file_path": "a.py"})
        thread.tool("Write", {"file_path": "b.py", "content": "pass"}).save(machine)
    machine.ingest()


def statements(visit):
    for path in PAGES:
        visit(path)  # It fills the caches.
    return {path: visit(path)["statements"] for path in PAGES}


def test_no_page_makes_more_queries_in_a_larger_archive(machine):
    with viewer(machine) as visit:
        grow(machine, 2, 2)
        few = statements(visit)
        grow(machine, 40, 40)
        assert statements(visit) == few
    assert 0 < min(few.values()) <= max(few.values()) <= 45


def test_finding_a_command_reads_no_other_calls(machine):
    Claude("deploy").user("ship it").tool("Bash", {"command": "kubectl rollout restart"}).save(machine)
    path = "/api/search?query=kubectl+rollout"
    steps = []
    with viewer(machine) as visit:
        for turns in (2, 300):
            grow(machine, 2, turns)
            assert json.loads(visit(path)["text"])["runs"][0]["command"] == "kubectl rollout restart"
            steps.append(visit(path)["steps"])
    assert steps[1] - steps[0] < 600  # less than one step for each call that was added


def test_a_threads_page_reads_no_other_threads(machine):
    Claude("parent").user("ask a helper").save(machine)
    helper = Claude("parent", isSidechain=True, agentId="a1").chat("look", "Done.")
    helper.save(machine, ".claude/projects/-srv-app/parent/subagents/agent-a1.jsonl")
    steps = []
    with viewer(machine) as visit:
        for threads in (2, 62):
            grow(machine, threads, 1)
            pages = ("/archive/parent", "/archive/agent-a1")
            visit(pages[0])  # It fills the caches.
            steps.append(sum(visit(page)["steps"] for page in pages))
    assert steps[1] - steps[0] < 60  # less than one step for each thread that was added


def test_a_large_import_leaves_the_word_index_in_one_piece(machine, monkeypatch):
    monkeypatch.setattr("ingest.projection.batch.MAX_WAITING_ROWS", 50)
    grow(machine, 5, 20)
    with machine.active(), reader.reading(), connection.cursor() as cursor:
        for table in fulltext.TABLES:
            assert cursor.execute(f"SELECT count(DISTINCT segid) FROM {table}_idx").fetchone() == (1,)
    assert len(machine.found("parser")) == 5


@pytest.mark.parametrize(("remembered_bytes", "read_back"), [(0, 10), (1 << 20, 0)])
def test_a_new_session_is_not_read_back_from_its_log(machine, monkeypatch, remembered_bytes, read_back):
    monkeypatch.setattr("ingest.capture.session.REMEMBERED_BYTES", remembered_bytes)
    Claude("new").chat(*(f"message {number}" for number in range(10))).save(machine)
    with patch.object(LogReader, "content", autospec=True, side_effect=LogReader.content) as content:
        assert machine.ingest()["events"] == 10
    assert content.call_count == read_back


def test_pages_cost_no_more_in_a_larger_archive(machine):
    live = Claude("live", "2026-03-20T10:00:00", "/srv/live").user("start the work")
    live.save(machine)
    costs = []
    with viewer(machine, "--storing") as visit:
        for threads in (30, 80):
            for number in range(threads):
                day_of_work(number).save(machine)
            machine.ingest()
            for path in LEVEL_PAGES:
                visit(path)
            later = {path: visit(path, count_calls=True) for path in LEVEL_PAGES}
            first = {path: visit(path, count_calls=True, restart=True) for path in LEVEL_PAGES}
            live.reply("More of it.").save(machine)
            machine.ingest()
            costs.append((later, first, {path: visit(path, restart=True) for path in LEVEL_PAGES}))
    (*small_unchanged, small_after_append), (*large_unchanged, large_after_append) = costs
    added = 50

    # The list of threads counts them along an index.
    for small, large in zip(small_unchanged, large_unchanged, strict=True):
        for path in LEVEL_PAGES:
            assert large[path]["calls"] < 1.2 * small[path]["calls"], path
            assert large[path]["steps"] - small[path]["steps"] < (15 if path == "/threads" else 2) * added, path
    # Each block's version is looked up, and a block has only two threads here. Commitments are listed anew.
    for path in LEVEL_PAGES:
        growth = large_after_append[path]["steps"] - small_after_append[path]["steps"]
        assert growth < (300 if path == "/workstreams" else 100) * added, path


def test_the_health_page_shows_the_last_coverage_without_looking_at_the_stores(machine):
    grow(machine, 2, 1)
    with viewer(machine) as visit:
        assert f"{machine.home}/.claude" not in visit("/health")["text"]
        assert f"{machine.home}/.claude" in visit("/health/coverage")["text"]
        shutil.rmtree(machine.home / ".claude")
        assert f"{machine.home}/.claude" in visit("/health")["text"]
        assert f"{machine.home}/.claude" not in visit("/health/coverage")["text"]


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="it needs Linux's accounting")
def test_an_append_reads_no_more_of_a_long_transcript(machine):
    costs = []
    for session, turns in (("warm", 1), ("short", 100), ("long", 3000)):
        path = Claude(session).chat(*(f"message {turn} {'x' * 3000}" for turn in range(turns))).save(machine)
        machine.ingest()
        append(path, bytes(Claude(session).user("one more", uuid="last")))
        before = bytes_read()
        assert machine.ingest()["new_events"] == 1
        costs.append(bytes_read() - before)
    assert costs[2] < 2 * costs[1] < path.stat().st_size


@pytest.fixture
def crowded(machine, monkeypatch):
    """An archive in which "parser" and "error" are common words."""
    monkeypatch.setattr(postings, "COMMON", 20)
    monkeypatch.setattr(pruning, "ENOUGH_THREADS", 5)
    for number in range(30):
        thread = Claude(f"s{number}").chat(f"the parser gives an error in case {number}", "Let me look.")
        for turn in range(20):
            thread.tool("Bash", {"command": "make"}, f"{('parser', 'error')[turn % 2]} {number} {turn}")
        thread.save(machine)
    old = Claude("old", "2021-01-01T10:00:00").chat("build it", "Building.")
    old.tool("Bash", {"command": "make"}, "error: the parser met a quokka").save(machine)
    machine.ingest()
    return machine


@pytest.mark.parametrize("output", ["text", "json"])
def test_a_search_opens_the_index_once(crowded, monkeypatch, output):
    openings, real = [], reader._make_readable
    monkeypatch.setattr(reader, "_make_readable", lambda: openings.append(1) or real())
    crowded.run("search", "parser error", "--output", output)
    assert len(openings) == 1


def test_common_words_are_not_read_whole(crowded, monkeypatch):
    read, real = [], fulltext.matches
    monkeypatch.setattr(fulltext, "matches", lambda *arguments: read.append(found := real(*arguments)) or found)
    assert len(crowded.found("parser error")) == 10
    assert max(found.count(b",") for found in read) < 100  # Each word is in over 300 passages.


@pytest.fixture
def asked(monkeypatch):
    """Lists each expression that a full-text table is asked for, with the table."""
    questions, real = [], fulltext._from_each

    def noting(tables, query, parameters):
        questions.extend((parameters["expression"], table) for table in tables)
        return real(tables, query, parameters)

    monkeypatch.setattr(fulltext, "_from_each", noting)
    return questions


def test_prose_that_was_read_whole_is_combined_without_asking_again(crowded, asked):
    assert crowded.found("parser error case")
    in_prose = [expression for expression, table in asked if table == fulltext.PROSE]
    assert in_prose.count('"parser"') == 1
    assert not [expression for expression in in_prose if " AND " in expression]


def test_a_phrase_is_sought_only_where_its_pairs_stand_together(crowded, asked):
    assert crowded.found("the parser gives an error")
    assert [table for expression, table in asked if "the parser" in expression] == [fulltext.PROSE]


@pytest.mark.parametrize("query", ["parser", "parser error", "error in case 7", "error quokka", "let me look"])
def test_how_much_prose_is_read_at_first_changes_no_answer(crowded, monkeypatch, query):
    for session in ("s3", "s29"):
        crowded.run("note", session, "This parser error is the one to look at")
    answer = crowded.search(query)
    monkeypatch.setattr(postings, "WHOLE_PROSE_FACTOR", 1)
    assert answer["results"]
    assert crowded.search(query) == answer


def test_a_warm_search_has_the_orm_write_no_sql(crowded, monkeypatch):
    agent = Claude("s2", isSidechain=True, agentId="a1").chat("look for the parser error", "There is none.")
    agent.save(crowded, ".claude/projects/-srv-shop/s2/subagents/agent-a1.jsonl")
    crowded.ingest()
    crowded.search("quokka")  # It fills the caches.
    written, real = [], SQLCompiler.as_sql
    monkeypatch.setattr(
        SQLCompiler, "as_sql", lambda self, **named: written.append(self.query.model) or real(self, **named)
    )
    assert any(result["parent_id"] for result in crowded.search("look parser error", "--limit", 40)["results"])
    assert written == []


def test_rows_that_are_loaded_quickly_equal_the_orms(crowded):
    def columns(rows):
        return {row.pk: [repr(getattr(row, field.attname)) for field in row._meta.concrete_fields] for row in rows}

    with crowded.active(), reader.reading():
        threads, events, calls = (columns(model.objects.all()) for model in (Thread, Event, Call))
        assert columns(loading.threads(threads).values()) == threads
        assert columns(loading.events(events).values()) == events
        assert columns(loading.calls([key + 1 for key in calls])) == calls  # by their results


@pytest.mark.parametrize("query", ["parser error quokka", "quokka", "error: the parser met"])
def test_old_tool_output_is_still_found_among_common_words(crowded, query):
    assert crowded.found(query)[0] == "old"


def test_a_skimmed_search_says_so_and_a_filter_or_a_count_reads_everything(crowded):
    skimmed = crowded.search("parser error", "--limit", 100)
    assert (skimmed["total"], "left out" in skimmed["notices"][0]) == (30, True)
    assert "of 30+" in crowded.run("search", "parser error").out
    for flags in (["--sort", "newest"], ["--project", "shop"]):
        assert crowded.search("parser error", *flags)["total"] == 31
    assert "in 31 threads" in crowded.run("search", "parser error", "--output", "count").out


def test_a_search_that_runs_out_of_time_says_so(crowded, monkeypatch):
    monkeypatch.setattr(postings, "SCAN_SECONDS", -1)
    assert "Time ran out" in crowded.search("quok", "--match", "substring")["notices"][0]
