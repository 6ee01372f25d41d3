"""What keeps Threadark fast, held by counts, which do not depend on the machine."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from conversations.index import fulltext
from retrieval.search import postings, pruning
from tests.machine import append
from tests.transcripts import Claude

PAGES = ("/", "/threads", "/search?q=parser+error", "/stats", "/health", "/archive/s0", "/api/threads/s0", "/memory")
PAGES += ("/projects", "/projects/overview?project=/srv/project0", "/files", "/files/history?path=/srv/project0/b.py")


def grow(machine, threads, turns):
    for number in range(threads):
        thread = Claude(f"s{number}", f"2026-03-{1 + number % 28:02}T10:00:00", f"/srv/project{number % 7}")
        for turn in range(turns):
            thread.chat(f"the parser gives error {turn}", f"mended in {number}").tool("Read", {"file_path": "a.py"})
        thread.tool("Write", {"file_path": "b.py", "content": "pass"}).save(machine)
    machine.ingest()


def statements(machine):
    command = [sys.executable, "-m", "tests.bench.counting", *PAGES]
    return json.loads(subprocess.check_output(command, env=machine.env, cwd=Path(__file__).parents[2]))


def test_no_page_makes_more_queries_in_a_larger_archive(machine):
    grow(machine, 2, 2)
    few = statements(machine)
    grow(machine, 40, 40)
    assert statements(machine) == few
    assert 0 < min(few.values()) <= max(few.values()) <= 45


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


def test_common_words_are_not_read_whole(crowded, monkeypatch):
    read, real = [], fulltext.matches
    monkeypatch.setattr(fulltext, "matches", lambda *arguments: read.append(found := real(*arguments)) or found)
    assert len(crowded.found("parser error")) == 10
    assert max(found.count(b",") for found in read) < 100  # Each word is in over 300 passages.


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
