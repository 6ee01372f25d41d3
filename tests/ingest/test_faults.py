import errno
import fcntl
import os
import resource
import signal
import time

import pytest

from tests.transcripts import Claude


def history(machine, threads, turns):
    return [
        Claude(f"s{number}")
        .chat(*(f"walrus {number} {turn} {'padding ' * 250}" for turn in range(turns)))
        .save(machine)
        for number in range(threads)
    ]


def assert_converges(machine, paths, turns):
    assert machine.ingest()["events"] == len(paths) * turns
    assert [machine.original(path.stem, "--revision", 1) for path in paths] == [path.read_bytes() for path in paths]
    assert machine.problems() == []


@pytest.mark.parametrize("call", ["write", "fsync"])
def test_a_full_disk_at_any_step_loses_nothing(machine, monkeypatch, call):
    real = getattr(os, call)
    for step in range(1, 9):
        paths = history(machine, 3, step)
        calls = []

        def fail(descriptor, *data, calls=calls, step=step):
            calls.append(1)
            if len(calls) < step % 6 + 1:
                return real(descriptor, *data)
            real(descriptor, *(part[:40] for part in data))
            raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(os, call, fail)
            assert "No space left on device. Everything archived so far is safe" in machine.run("ingest", expect=1).err
        assert_converges(machine, paths, step)


def test_an_index_that_cannot_grow_is_a_plain_error(machine):
    paths = history(machine, 30, 20)

    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000))

    process = machine.start("ingest", preexec_fn=limit_file_size)
    error = process.communicate()[1].decode()
    assert process.returncode == 1
    assert "Free some space" in error
    assert "Traceback" not in error
    assert_converges(machine, paths, 20)


def test_a_killed_ingest_is_finished_by_the_next(machine):
    paths = history(machine, 50, 100)
    for logs in (1, 15, 35):
        process = machine.start("ingest")
        while process.poll() is None and len(list(machine.archive.glob("truth/threads/*/*/*"))) < logs:
            time.sleep(0.002)
        process.kill()
        process.communicate()
    assert_converges(machine, paths, 100)


def test_what_was_captured_before_a_kill_is_indexed_although_its_source_is_gone(machine, monkeypatch):
    (path,) = history(machine, 1, 2)
    with monkeypatch.context() as patch:
        patch.setattr("ingest.projection.batch.Batch.flush", lambda batch: signal.raise_signal(signal.SIGINT))
        assert "Interrupted" in machine.run("ingest", expect=1).err
    path.unlink()
    assert machine.ingest()["events"] == 2


def test_one_process_captures_at_a_time_and_readers_do_not_wait(machine):
    history(machine, 1, 2)
    machine.ingest()
    with (machine.archive / "state/capture.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert machine.found("walrus") == ["s0"]
        assert "Another process" in machine.run("ingest", "--no-wait", expect=1).err
        waiting = machine.start("ingest")
        assert b"waiting" in waiting.stderr.readline()
    assert waiting.wait() == 0
