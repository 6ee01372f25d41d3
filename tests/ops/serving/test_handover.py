import os
import pty
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from archive_project import handover
from tests.machine import scratch_machine
from tests.server import eventually, serving
from tests.transcripts import Claude

# The command, which then says whether it had to start Django.
TELLING = """
import atexit, sys
from archive_project.cli import main
atexit.register(lambda: print("here" if "django" in sys.modules else "server", file=sys.stderr))
sys.exit(main())
"""


def ask(machine, *arguments, cwd=None, stdout=subprocess.PIPE, **environment):
    """Returns who answered, and the answer."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", TELLING, *arguments],
        env=os.environ | machine.env | environment,
        cwd=cwd or machine.home,
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
    )
    *errors, who = done.stderr.splitlines()
    return who, (done.returncode, done.stdout, errors)


def socket_of(machine):
    return Path(handover.socket_path(str(machine.archive.resolve())))


def from_server(machine, *arguments, **options):
    """A loaded machine may miss the server's greeting, and then answers by itself."""

    def answer():
        who, outcome = ask(machine, *arguments, **options)
        return outcome if who == "server" else None

    return eventually(answer)


@pytest.fixture(scope="module")
def server():
    with scratch_machine() as machine:
        (machine.home / "shop").mkdir()
        Claude("mine", cwd=str(machine.home / "shop")).chat("the walrus plan", "agreed, señor").save(machine)
        Claude("theirs", cwd="/srv/api").chat("another walrus", "yes").save(machine)
        machine.ingest()
        with serving(machine) as server:
            yield server


@pytest.mark.parametrize(
    "arguments",
    [("search", "walrus"), ("read", "mine", "--json"), ("read", "nothing"), ("search", "--no-such-flag"), ("stats",)],
)
def test_the_server_answers_as_the_command_would(server, arguments):
    alone = server.machine.run(*arguments, expect=None)
    assert from_server(server.machine, *arguments) == (alone.code, alone.out, alone.err.splitlines())


def test_the_callers_directory_and_time_zone_hold(server):
    machine = server.machine
    _, text, _ = from_server(machine, "search", "walrus", "--project", ".", cwd=machine.home / "shop", TZ="Etc/GMT+12")
    assert "another walrus" not in text
    assert "2026-02-28" in text


def test_a_terminal_gets_colour(server):
    reader, terminal = pty.openpty()
    from_server(server.machine, "search", "walrus", stdout=terminal, NO_COLOR="")
    assert b"\x1b[1;33mwalrus" in os.read(reader, 4096)


def test_a_caller_with_another_model_answers_by_itself(server):
    from_server(server.machine, "stats")
    who, _ = ask(server.machine, "stats", THREADARK_MODEL="another")
    assert who == "here"


def test_only_the_owner_can_open_the_socket(server):
    assert stat.S_IMODE(socket_of(server.machine).parent.stat().st_mode) == 0o700


def test_a_folder_that_others_can_enter_is_not_trusted(tmp_path):
    tmp_path.chmod(0o755)
    with pytest.raises(PermissionError):
        handover.require_private(str(tmp_path / "any.sock"))


def test_a_command_answers_by_itself_when_the_answerer_is_killed_and_another_takes_over(server):
    expected = from_server(server.machine, "search", "walrus")
    answerer = subprocess.check_output(["pgrep", "-P", str(server.process.pid), "-f", "archive_project answer"])
    os.kill(int(answerer), signal.SIGKILL)
    assert ask(server.machine, "search", "walrus")[1] == expected
    assert from_server(server.machine, "search", "walrus") == expected


def test_the_socket_of_a_dead_server_is_passed_over(server):
    with scratch_machine() as machine:
        machine.ingest()
        with socket.socket(socket.AF_UNIX) as dead:
            dead.bind(str(socket_of(machine)))
        who, (code, _, _) = ask(machine, "stats")
        socket_of(machine).unlink()
    assert (who, code) == ("here", 0)
