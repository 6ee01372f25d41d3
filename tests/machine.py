"""A scratch machine on which tests run the real commands: in this process for speed, or in one of their own."""

import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import connections

from archive_project import cli
from ingest import conformance

THREADARK = str(Path(sys.executable).with_name("threadark"))
HARNESSES = (
    "AIDER",
    "CLAUDE",
    "CLINE",
    "CODEX",
    "COPILOT",
    "CURSOR",
    "GEMINI",
    "GOOSE",
    "GROK",
    "KILO",
    "KIRO",
    "OMP",
    "OPENCODE",
    "PI",
    "QWEN",
    "VIBE",
)
OVERRIDES = (*(f"{name}_" for name in HARNESSES), "AWS_", "SSH_", "THREAD", "XDG_")


@dataclass
class Run:
    code: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode()


class Machine:
    def __init__(self, home):
        self.home = home
        self.archive = home / ".threadark"
        self.env = {"HOME": str(home), "TZ": "UTC", "THREADARK_SEMANTIC": "off"}
        self.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"  # `give_keyring` gives it one.
        home.mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        connections.close_all()

    @contextmanager
    def active(self):
        """Makes this the machine that the process runs on."""
        before = dict(os.environ)
        os.environ.update(self.env)
        time.tzset()
        settings.ARCHIVE_HOME = self.archive
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)

    def run(self, *arguments, expect=0):
        out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline=""), io.StringIO()
        with self.active(), redirect_stdout(out), redirect_stderr(err):
            try:
                code = cli.main([str(argument) for argument in arguments])
            except SystemExit as stop:
                code = stop.code
        out.flush()
        run = Run(code, out.buffer.getvalue(), err.getvalue())
        assert expect in (None, run.code), run
        return run

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL} | options
        env = {name: value for name, value in os.environ.items() if not name.startswith(OVERRIDES)} | self.env
        return subprocess.Popen([THREADARK, *map(str, arguments)], env=env, cwd=self.home, **pipes)

    def json(self, verb, *arguments):
        return json.loads(self.run(verb, "--json", *arguments).out)

    def ingest(self, *arguments):
        return self.json("ingest", *arguments)

    def search(self, query, *flags):
        return self.json("search", *flags, "--", query)

    def found(self, query, *flags):
        return [result["session_id"] for result in self.search(query, *flags)["results"]]

    def events(self, thread, *flags):
        return self.json("read", thread, "--mode", "full", *flags)["events"]

    def said(self, thread, *flags):
        return [(event["kind"], event["text"]) for event in self.events(thread, *flags)]

    def thread(self, thread):
        return self.json("read", thread)["thread"]

    def original(self, thread, *flags):
        return self.run("export", thread, "--format", "original", *flags).raw

    def tokens(self, source, kind="output_tokens"):
        return next(row[kind] for row in self.json("status")["sources"] if row["name"] == source)

    def problems(self):
        return [problem["what"] for problem in self.json("status")["problems"]]

    def truth(self):
        return {path: path.read_bytes() for path in sorted((self.archive / "truth").rglob("*")) if path.is_file()}

    def conforms(self, source, said, *paths):
        conformance.check(source, self.home, said, paths, run=self.json)

    def files(self, thread):
        return {file["path"]: file["operations"] for file in self.json("read", thread, "--summary", "files")["files"]}

    def drop_index(self):
        for file in self.archive.glob("index.db*"):
            file.unlink()

    def answers(self, *queries):
        """Everything that the index can be asked, for comparing one index with another."""
        threads = [result["thread_id"] for result in self.search("", "--limit", 1000)["results"]]
        return {
            "status": self.json("status"),
            "threads": [self.json("read", thread, "--mode", "full") for thread in threads],
            "files": [self.json("read", thread, "--summary", "files")["files"] for thread in threads],
            "searches": [self.search(query) for query in queries],
        }

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path


@contextmanager
def scratch_machine():
    """For property tests, which need a fresh one for each example."""
    folder = Path(tempfile.mkdtemp())
    try:
        with Machine(folder) as machine:
            yield machine
    finally:
        shutil.rmtree(folder)


def unpack(archive, folder):
    """Python's own `tarfile` warns without a filter from 3.12 on, and takes none before 3.11.4."""
    subprocess.run(["tar", "--no-same-owner", "-xf", archive, "-C", folder], check=True)


def append(path, content):
    with path.open("ab") as file:
        file.write(content)
