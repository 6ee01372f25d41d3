"""Reproduces the tables of docs/benchmarks.md: `python -m tests.bench DATA [BENCHMARK…]`.

DATA holds `samples/`, `histories/`, `labelled/locomo.json` and, in `clones/`, the repositories of those histories.
All of them together take about an hour, and 40 GB of disk.
"""

import argparse
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from tests.bench import commits, drive, history, hooks, measures, peers, ranking, recall, tenfold
from tests.bench.measures import cpu_seconds
from tests.bench.peers import THREADARK
from tests.machine import Machine, append, unpack
from tests.server import eventually, serving
from tests.transcripts import Claude

VECTORS = 250_000
DIMENSIONS = 384
SHELVING_SECONDS = 17  # by when the server has begun to store what a change affects
COLD_QUERY = "why are the tests failing"
PAGES = ("/", "/threads", "/search?q=type+error+in+the+template", "/stats", "/health", "/health/coverage", "/upload")
OTHER_PAGES = ("/workstreams", "/projects", "/files", "/archive/known", "/admin/", "/admin/conversations/event/")


def beside_peers(data):
    for tool in (peers.Threadark(isolated=True), peers.Peer("agentsview"), peers.Peer("threadlens")):
        with history.home_with(data / "samples", 1000) as home:
            yield tool.name, measures.ingest_figures(tool, home) | measures.search_times(tool.searcher(home), home)
        with tempfile.TemporaryDirectory() as folder:
            unpack(data / "histories/sessions.tar.xz", folder)
            yield f"{tool.name}, real history", measures.ingest_figures(tool, Path(folder))


def cold(data):
    peer = peers.Peer("thread-archive")
    with history.home_with(data / "samples", 100) as home:
        peers.Threadark().ingest(home)
        peer.ingest(home)
        yield "threadark", {"ms": measures.median_ms(drive.run, THREADARK, home, "search", COLD_QUERY)}
        yield peer.name, {"ms": measures.median_ms(peer.run, home, "search", COLD_QUERY)}


def vectors(data):
    """The query is embedded by the real model. The stored vectors are random, since making them would take hours."""
    with history.home_with(data / "samples", 1000) as home:
        seed = Claude("seed").user("A first passage, so that there is a store.").save(Machine(home))
        drive.run(THREADARK, home, "ingest", seed, "--embed")
        tool = peers.Threadark()
        tool.ingest(home)
        with closing(sqlite3.connect(home / ".threadark/index.db")) as index:
            digests = [digest for (digest,) in index.execute("SELECT DISTINCT digest FROM conversations_passage")]
        digests += [int.from_bytes(os.urandom(8), signed=True) for _ in range(VECTORS - len(digests))]
        with closing(sqlite3.connect(next((home / ".threadark/vectors").glob("*.db")))) as store, store:
            for table, size in (("vector", DIMENSIONS), ("sketch", DIMENSIONS // 8)):
                rows = ((digest, os.urandom(size)) for digest in sorted(digests))
                store.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", rows)
        for semantic in ("off", "on"):
            yield f"meaning {semantic}", measures.search_times(tool.searcher(home, semantic), home)


def scale(data):
    for mb in (1000, 10_000):
        with history.home_with(data / "samples", mb) as home:
            yield f"{mb} MB ingest", measures.watched(home, "ingest")
            yield f"{mb} MB search", measures.search_times(peers.Threadark().searcher(home), home)
            yield f"{mb} MB verbs, in ms", verb_times(home)
            yield from ((f"{mb} MB {page}, in ms", times) for page, times in page_times(home).items())
            yield f"{mb} MB reindex", measures.watched(home, "reindex")


def verb_times(home):
    Claude("known").chat(*(f"message {number}" for number in range(200))).save(Machine(home))
    drive.run(THREADARK, home, "ingest")
    verbs = (["read", "known"], ["stats"], ["status"], ["work"])
    return {
        verb[0]: {
            "first": measures.median_ms(drive.run, THREADARK, home, *verb, runs=1),
            "later": measures.median_ms(drive.run, THREADARK, home, *verb),
        }
        for verb in verbs
    }


def page_times(home):
    """Times each page in four ways.

    They are its first visit after a restart; later ones; one a little after a thread of the busiest project has
    grown; and one straight after it has, before the server has caught up.
    """
    projects = json.loads(drive.run(THREADARK, home, "projects", "--json").stdout)["projects"]
    busiest = max(projects, key=lambda project: project["threads"])["directory"]
    live = Claude("live", datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S"), busiest)
    machine = Machine(home)
    times = {page: {} for page in (*PAGES, *OTHER_PAGES)}

    def change():
        live.user(f"and now for {os.urandom(4).hex()}").save(machine)
        drive.run(THREADARK, home, "ingest")

    with serving(machine) as server:
        wait_until_idle(server)
    with serving(machine) as server:
        wait_until_quiet(server)
        server.request("/upload")  # The first request of any kind loads the viewer's code.
        for page in times:
            times[page]["first"] = measures.median_ms(server.request, page, runs=1)
            times[page]["later"] = measures.median_ms(server.request, page)
        change()
        time.sleep(SHELVING_SECONDS)
        wait_until_quiet(server)
        for page in times:
            times[page]["after_a_change"] = measures.median_ms(server.request, page, runs=1)
        for page in times:
            change()
            times[page]["straight_after"] = measures.median_ms(server.request, page, runs=1)
    return times


def wait_until_idle(server):
    """A new server ingests and warms up, which would share the cores with what is timed."""
    eventually(lambda: "Importing" not in server.request("/").text)
    wait_until_quiet(server)


def wait_until_quiet(server):
    while True:
        before = cpu_seconds(server.process.pid)
        time.sleep(3)
        if cpu_seconds(server.process.pid) - before < 0.15:
            return


def starts(data, mb=1000):
    """What it costs to ask from a new process, beside a Python that only starts."""
    with history.home_with(data / "samples", mb) as home:
        peers.Threadark().ingest(home)
        machine = Machine(home)
        queries = json.loads((home / "queries.json").read_text())

        def run(*command):
            subprocess.run(command, env=machine.env, cwd=home, capture_output=True, check=True)

        alone = measures.median_ms(run, THREADARK, "search", COLD_QUERY)
        with serving(machine) as server:
            wait_until_idle(server)
            eventually(lambda: measures.median_ms(run, THREADARK, "search", "warm up", runs=1) < alone / 2)
            pairs = [
                (
                    measures.seconds(run, sys.executable, "-c", "import json, socket"),
                    measures.seconds(run, THREADARK, "search", query),
                )
                for query in queries
            ]
        python, search = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
        yield (
            "search, with the server",
            {"ms": round(search), "python_ms": round(python), "starts": round(search / python, 1)},
        )
        yield "search, without it", {"ms": alone}
        yield "MCP handshake and list of tools", {"ms": round(statistics.median(handshake_ms(home) for _ in range(7)))}


def handshake_ms(home):
    start = time.perf_counter()
    with drive.mcp([THREADARK, "mcp"], home) as client:
        client.request("tools/list")
        return 1000 * (time.perf_counter() - start)


def long_transcripts(data):
    for mb in (1, 200, 2000):
        with tempfile.TemporaryDirectory() as folder:
            path = history.write_transcript(data / "samples", home := Path(folder), "long", mb)
            yield f"{mb} MB ingest", measures.watched(home, "ingest")
            yield f"{mb} MB append", {"ms": measures.median_ms(ingest_one_line, home, path)}
            yield f"{mb} MB reindex", measures.watched(home, "reindex")


def ingest_one_line(home, path):
    append(path, bytes(Claude("long").user(os.urandom(8).hex())))
    assert "Added 1 event" in drive.run(THREADARK, home, "ingest").stdout


def growth(data):
    for job in tenfold.SIZES:
        yield job.__name__, tenfold.figures(job)


def locomo(data):
    groups = json.loads((data / "labelled/locomo.json").read_text())["groups"]
    for name, lexical in (("default", False), ("keywords", True)):
        yield name, ranking.score(ranking.threadark(THREADARK, lexical), groups)


def answers(data):
    questions = recall.read_questions(data / "histories/questions.jsonl")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        unpack(data / "histories/sessions.tar.xz", home)
        drive.run(THREADARK, home, "ingest", "--embed")
        for name, semantic in (("default", "on"), ("keywords", "off")):
            for group, figures in recall.score(THREADARK, home, questions, semantic).items():
                yield f"{name}, {group}", figures


def hook(data):
    questions = recall.read_questions(data / "histories/questions.jsonl")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        unpack(data / "histories/sessions.tar.xz", home)
        drive.run(THREADARK, home, "ingest", "--embed")
        for name, semantic in (("default", "on"), ("keywords", "off")):
            yield name, hooks.score(THREADARK, home, questions, semantic)


def commit_sessions(data):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        unpack(data / "histories/sessions.tar.xz", home)
        drive.run(THREADARK, home, "ingest")
        yield from commits.score(THREADARK, home, data / "histories/commits.jsonl", data / "clones").items()


BENCHMARKS = {
    run.__name__: run
    for run in (
        beside_peers,
        starts,
        cold,
        vectors,
        scale,
        long_transcripts,
        growth,
        locomo,
        answers,
        hook,
        commit_sessions,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("only", nargs="*", metavar="BENCHMARK", help=", ".join(BENCHMARKS))
    arguments = parser.parse_args()
    for name in arguments.only or BENCHMARKS:
        for label, figures in BENCHMARKS[name](arguments.data.absolute()):
            print(f"{name}: {label}: {json.dumps(figures)}", flush=True)
