"""The peers that install from PyPI, and Threadark, behind one interface.

Each peer runs in a scratch home, inside a network namespace that has only loopback (Linux, as root).
"""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.bench import drive
from tests.bench.history import CACHE

THREADARK = str(Path(sys.executable).with_name("threadark"))
ISOLATED = [
    *("unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"),
    *("sh", "-c", 'ip link set lo up && exec "$@"', "sh", "env"),
    *("DO_NOT_TRACK=1", "AGENTSVIEW_TELEMETRY_ENABLED=0", "AGENTSVIEW_DISABLE_UPDATE_CHECK=1"),
    *("AGENTSVIEW_NO_DAEMON=1", "HTTPS_PROXY=http://127.0.0.1:9", "HTTP_PROXY=http://127.0.0.1:9"),
    *("NO_PROXY=127.0.0.1", "THREAD_ARCHIVE_NO_DELEGATE=1", "THREAD_ARCHIVE_NO_THROTTLE=1", "THREAD_ARCHIVE_EMBED=off"),
]

# Each reads a query a line and prints the session ids found, as JSON.
AGENTSVIEW = """
import json, subprocess, sys, time, urllib.parse, urllib.request
flags = "serve --host 127.0.0.1 --port 18765 --no-browser --no-update-check --no-sync".split()
subprocess.Popen([sys.argv[1] + "/agentsview", *flags], stdout=subprocess.DEVNULL)
get = lambda path: urllib.request.urlopen("http://127.0.0.1:18765/api/" + path).read()
for _ in range(300):
    try: get("ping"); break
    except OSError: time.sleep(0.1)
for line in sys.stdin:
    reply = json.loads(get("v1/search?limit=10&q=" + urllib.parse.quote(json.loads(line))))
    print(json.dumps([r["session_id"] for r in reply["results"] or []]), flush=True)
"""
THREADLENS = """
import json, pathlib, sys
from threadlens.store import ThreadStore
store = ThreadStore(pathlib.Path.home() / ".local/share/threadlens/index.sqlite")
for line in sys.stdin:
    print(json.dumps([r["session_id"] for r in store.search_sessions(json.loads(line), limit=10)]), flush=True)
"""
PEERS = {  # requirement, ingest command, data folder, query loop
    "agentsview": ("agentsview==0.46.1", ["sync"], ".agentsview", AGENTSVIEW),
    "threadlens": ("threadlens==1.3.0", ["refresh"], ".local", THREADLENS),
    "thread-archive": ("thread-archive==0.0.15", ["watch", "--once", "--quiet"], ".thread", None),
}


def install(name, requirement, python=sys.executable):
    """pip-install into an environment of its own, once; returns its bin folder."""
    env = CACHE / name
    if not (env / "installed").exists():
        subprocess.run([python, "-m", "venv", "--clear", env], check=True)
        done = subprocess.run([env / "bin/pip", "install", "-q", requirement], capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"pip could not install {name}: {done.stderr[-300:]}")
        (env / "installed").touch()
    return env / "bin"


class Peer:
    def __init__(self, name):
        requirement, self.ingest_args, self.data, self.loop = PEERS[name]
        python = os.environ.get("PEER_PYTHON", "python3.12")
        self.name, self.bin = name, install(name, requirement, python)

    def ingest(self, home):
        self.run(home, *self.ingest_args)

    def run(self, home, *arguments):
        drive.run(ISOLATED[0], home, *ISOLATED[1:], self.bin / self.name, *arguments)

    @contextmanager
    def searcher(self, home):
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [*ISOLATED, self.bin / "python", "-c", self.loop, self.bin],
            env=drive.scratch_env(home),
            cwd=home,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as process:

            def search(query):
                print(json.dumps(query), file=process.stdin, flush=True)
                return json.loads(process.stdout.readline())

            yield search


class Threadark:
    name, data = "threadark", ".threadark"

    def __init__(self, *, isolated=False):
        """Beside a peer, it must pay for a namespace too."""
        self.command = [*ISOLATED, THREADARK] if isolated else [THREADARK]

    def ingest(self, home):
        drive.run(self.command[0], home, *self.command[1:], "ingest")

    @contextmanager
    def searcher(self, home, semantic="off"):
        with drive.mcp([THREADARK, "mcp"], home, THREADARK_SEMANTIC=semantic) as client:
            yield lambda query: json.loads(client.call("thread_search", query=query, output="json"))["results"]
