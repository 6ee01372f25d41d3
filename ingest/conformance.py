"""The checks that every provider must pass. Public: call `check` from a plugin's own tests."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

# Runs a command of Threadark's in the scratch home, and returns the JSON that it prints.
Runner = Callable[..., Any]


def check(
    source: str,
    home: Path,
    said: Mapping[str, Mapping[str, str]],
    paths: Sequence[Path] = (),
    *,
    run: Runner | None = None,
) -> None:
    """Raises AssertionError unless the provider keeps Threadark's promises for the files under `home`.

    `home` is a scratch home directory that holds the source's files. They are deleted by the check.
    `said` gives, for each session id that must be found, a phrase for each kind of event: {"s1": {"user": "hello"}}.
    `paths` are passed to `ingest`, for a source that is not discovered.
    """
    run = run or _runner(home)
    archive = home / ".threadark"
    files = _contents(home, leaving_out=archive)
    _require(not run("ingest", "--source", source, *paths)["problems"], "ingest reported problems")
    _require(not run("status")["problems"], f"status reports problems: {run('status')['problems']}")
    _require(_contents(home, leaving_out=archive) == files, "reading the source changed its files")
    for session, phrases in said.items():
        for kind, phrase in phrases.items():
            found = run("search", "--source", source, "--content-type", kind, f'"{phrase}"')["results"]
            _require(
                session in [thread["session_id"] for thread in found], f"{session} has no {kind} event with {phrase!r}"
            )

    answers = _answers(run, source)
    truth = _contents(archive / "truth")
    for answer in answers:
        numbers = [event["event"] for event in answer["events"]]
        _require(len(set(numbers)) == len(numbers), f"{answer['thread']['session_id']} repeats an event number")
        _require(
            not any(event["standing"] == "earlier revision" for event in answer["events"]),
            "a first ingest made two revisions",
        )
    for step in ("a second ingest", "an ingest without the index"):
        run("ingest", "--source", source, *paths)
        _require(_contents(archive / "truth") == truth, f"{step} added to the truth log")
        _require(_answers(run, source) == answers, f"{step} changed the threads")
        for file in archive.glob("index.db*"):
            file.unlink()

    for entry in home.iterdir():
        if entry != archive:
            _remove(entry)
    run("reindex")
    _require(_answers(run, source) == answers, "the threads differ when they are rebuilt without their source")
    for answer in answers:
        thread = answer["thread"]["thread_id"]
        _require(
            run("export", thread, "--format", "original", "--to", home / thread)["files"], f"{thread} exports nothing"
        )


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


def _require(condition: object, failure: str) -> None:
    if not condition:
        raise AssertionError(failure)


def _answers(run: Runner, source: str) -> list[Any]:
    threads = run("search", "--source", source, "--limit", 1000)["results"]
    return [run("read", thread["thread_id"], "--mode", "full", "--limit", 100_000) for thread in threads]


def _contents(folder: Path, leaving_out: Path | None = None) -> dict[Path, bytes]:
    # SQLite makes -shm and -wal files for any reader of a database in WAL mode.
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith(("-shm", "-wal")))
    return {path: path.read_bytes() for path in files if leaving_out not in path.parents}


def _runner(home: Path) -> Runner:
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}

    def run(*arguments: object) -> Any:
        command = [sys.executable, "-P", "-m", "archive_project", *map(str, arguments), "--json"]
        done = subprocess.run(command, env=environment | {"HOME": str(home)}, capture_output=True, text=True)
        _require(done.returncode == 0, f"{arguments[0]} failed: {done.stderr}")
        return json.loads(done.stdout)

    return run
