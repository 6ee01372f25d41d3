"""Clocks and gauges for the benchmarks. They need Linux."""

import json
import os
import statistics
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from tests.bench.drive import scratch_env
from tests.bench.peers import THREADARK


def seconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def median_ms(action, *arguments, runs=7):
    return round(1000 * statistics.median(seconds(action, *arguments) for _ in range(runs)))


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def ingest_figures(tool, home):
    sources = bytes_in(home)
    os.sync()  # Otherwise the tool would wait for the disk to take the history that was just written.
    first = seconds(tool.ingest, home)
    again = median_ms(tool.ingest, home)
    disk = bytes_in(home / tool.data)
    return {"ingest_s": round(first, 1), "nothing_new_ms": again, "disk_ratio": round(disk / sources, 2)}


def search_times(searcher, home):
    with searcher as search:
        search("warm up")
        times = sorted(1000 * seconds(search, query) for query in json.loads((home / "queries.json").read_text()))
    return {"p50_ms": round(statistics.median(times), 1), "p95_ms": round(times[int(0.95 * len(times)) - 1], 1)}


def cpu_seconds(pid):
    children = Path(f"/proc/{pid}/task").glob("*/children")
    own = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    return own / os.sysconf("SC_CLK_TCK") + sum(
        cpu_seconds(child) for file in children for child in file.read_text().split()
    )


def resident_mb(pid):
    """With its children. Pages that they share are counted for each."""
    with suppress(OSError):
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6 + sum(map(resident_mb, children))
    return 0


def watched(home, verb):
    """Runs a verb, and returns its time and the peaks of its memory and write-ahead log."""
    start, memory, log = time.perf_counter(), 0, 0
    with subprocess.Popen([THREADARK, verb], env=scratch_env(home), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            memory = max(memory, resident_mb(process.pid))
            with suppress(FileNotFoundError):
                log = max([log, *(file.stat().st_size / 1e6 for file in (home / ".threadark").glob("*.db-wal"))])
            time.sleep(0.1)
    assert process.returncode == 0
    return {"seconds": round(time.perf_counter() - start, 1), "peak_mb": round(memory), "wal_mb": round(log)}
