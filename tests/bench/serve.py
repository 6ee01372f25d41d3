"""Measures the running server, on Linux: `python -m tests.bench.serve HISTORY`, for a home full of transcripts."""

import shutil
import statistics
import sys
import threading
import time

import tests.conftest  # noqa: F401  It sets Django up, away from the real home directory.
from tests.bench.measures import cpu_seconds
from tests.machine import append, scratch_machine
from tests.server import eventually, serving
from tests.transcripts import Claude

CLIENTS = 8
IDLE_SECONDS = 65  # Takes in one sweep.


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def search_during_import(server):
    statuses, is_done = [], threading.Event()

    def client():
        while not is_done.is_set():
            statuses.append(server.request("/api/search?query=why+are+the+tests+failing").status)

    clients = [threading.Thread(target=client) for _ in range(CLIENTS)]
    for thread in clients:
        thread.start()
    try:
        eventually(lambda: server.found("zyzzyva") and "Importing" not in server.request("/").text, seconds=1800)
    finally:
        is_done.set()
    for thread in clients:
        thread.join()
    print(f"during the import: {len(statuses)} searches, {sum(status != 200 for status in statuses)} errors")


def main():
    with scratch_machine() as machine:
        shutil.copytree(sys.argv[1], machine.home, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".threadark"))
        live = Claude("live").user("zyzzyva")
        path = live.save(machine)
        for name, events in (("short", 200), ("long", 20_000)):
            Claude(name).chat(*(f"message **{number}** of a thread" for number in range(events))).save(machine)
        with serving(machine) as server:
            search_during_import(server)
            delays = []
            for number in range(10):
                time.sleep(4)  # Lets the consumer slow down to its idle pace.
                append(path, bytes(live.user(f"marker{number}x"))[path.stat().st_size :])
                delays.append(timed(lambda: eventually(lambda: server.found(f"%22marker{number}x%22"))))  # noqa: B023
            print(f"append to searchable: median {statistics.median(delays):.2f} s, worst {max(delays):.2f} s")
            for name in ("short", "long"):
                times = [timed(lambda: server.request(f"/archive/{name}")) for _ in range(9)]  # noqa: B023
                print(f"page of the {name} thread: {1000 * statistics.median(times):.0f} ms")
            before = cpu_seconds(server.process.pid)
            time.sleep(IDLE_SECONDS)
            print(f"idle: {100 * (cpu_seconds(server.process.pid) - before) / IDLE_SECONDS:.2f}% of a core")


if __name__ == "__main__":
    main()
