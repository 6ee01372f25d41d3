"""What every harness's driver shares: a scratch home, an empty environment, and one turn at a time."""

import json
import shlex
import shutil
import subprocess
from abc import ABC, abstractmethod

from tests.harnesses.installs import NODE, Package

DUMMY_KEY = "not-a-real-key"
TURN_SECONDS = 300


class Harness(ABC):
    name: str
    source: str  # Its name in `sources`, and in `setup`.
    has_setup = True
    program: str
    package: Package
    session_paths: tuple[str, ...]  # Globs below the home, for everything that holds a session.

    def __init__(self, machine, model, package):
        self.machine = machine
        self.model = model
        self.package = package
        self.project = machine.home / "my project"
        self.project.mkdir()
        subprocess.run(["git", "init", "--quiet", self.project], check=True)
        temporary = machine.home.parent / "tmp"
        temporary.mkdir()
        self.env = machine.env | {
            "PATH": f"{package.programs}:{NODE.programs}:/usr/bin:/bin",
            "TMPDIR": str(temporary),
            "LANG": "C.UTF-8",
        }
        self.configure()

    @abstractmethod
    def configure(self):
        """Points the harness at the mock, and turns off its updates and telemetry."""

    @abstractmethod
    def turn_arguments(self, prompt, resuming):
        """Gives the arguments for one unattended turn. `resuming` has those of the command that `resume` printed."""

    @abstractmethod
    def shell(self, command):
        """Gives the reply that makes the harness run a shell command."""

    @abstractmethod
    def threadark_calls(self, tool, **arguments):
        """Gives the replies that make the harness call one of Threadark's MCP tools."""

    def ask(self, prompt, *replies, resume=None):
        """Runs one turn in which the model gives these replies, and returns the requests that it got.

        With `resume`, a command that Threadark printed, the turn continues that session.
        """
        directory = self.project
        resuming = []
        if resume:
            directory, resuming = self._parse_resume(resume)
        earlier = len(self.model.requests)
        self.model.script.extend(replies)
        output = self.run_turn(prompt, resuming, directory)
        requests = self.model.requests[earlier:]
        assert len(requests) == len(replies), output
        return requests

    def run_turn(self, prompt, resuming, directory):
        return self.run(*self.turn_arguments(prompt, resuming), directory=directory)

    def run(self, *arguments, directory=None):
        finished = subprocess.run(
            [self.package.programs / self.program, *arguments],
            env=self.env,
            cwd=directory or self.project,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=TURN_SECONDS,
        )
        assert finished.returncode == 0, finished.stdout
        return finished.stdout

    def delete_sessions(self):
        paths = [path for pattern in self.session_paths for path in self.machine.home.glob(pattern)]
        assert paths
        for path in paths:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()

    def write_json(self, name, settings):
        self.machine.write(name, json.dumps(settings, indent=2))

    def _parse_resume(self, command):
        match shlex.split(command):
            case ["cd", directory, "&&", self.program, *arguments]:
                return directory, arguments
        raise AssertionError(f"This does not start {self.program} in a project: {command}")
