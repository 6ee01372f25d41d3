"""Real uv and git, with a local remote and no network.

The releases are tiny packages. The installed one calls this checkout's code, which its environment is given a path to.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.programs import stand_in
from tests.repository import Repository
from tests.server import eventually

UV = shutil.which("uv", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
pytestmark = pytest.mark.skipif(not UV, reason="uv is not installed")

PROJECT = """
[project]
name = "{name}"
version = "{version}"
scripts = {{ {name} = "{name}:main" }}
optional-dependencies = {{ {extras} }}
[build-system]
requires = ["uv_build"]
build-backend = "uv_build"
"""
REAL = """
if sys.argv[1] in ("upgrade", "--version"):
    from archive_project import cli
    sys.exit(cli.main())
"""
# Waits for the test, when it is first run in the stage, or in its final place.
PAUSING = """
from pathlib import Path
if sys.argv[1] == "ingest" and (".threadark-upgrade" in sys.prefix) == {in_stage} and Path({pipe!r}).exists():
    Path({pipe!r}).read_text()
"""


class Installed:
    def __init__(self, machine):
        self.machine = machine
        stand_in(machine, "systemctl", 'echo "$*" >> "$HOME/service.log"')
        stand_in(machine, "launchctl", "exit 1")
        (machine.home / "bin/uv").symlink_to(UV)
        machine.env |= {"UV_OFFLINE": "1", "UV_PYTHON": os.path.realpath(sys.executable)}
        self.remote = Repository(machine, "remote")
        for name in ("grammar", "torch"):
            machine.write(f"{name}/pyproject.toml", PROJECT.format(name=name, version="1", extras=""))
            machine.write(f"{name}/src/{name}/__init__.py", "")
        machine.write("remote/.gitignore", ".venv\n__pycache__")
        self.release("0.2.0")

    def release(self, version, code="", symbols="grammar"):
        home = self.machine.home.as_uri()
        extras = f'symbols = ["{symbols} @ {home}/{symbols}"], heavy = ["absent"]'
        self.machine.write("remote/pyproject.toml", PROJECT.format(name="threadark", version=version, extras=extras))
        body = "".join(f"    {line}\n" for line in (code + REAL).splitlines())
        self.machine.write("remote/src/threadark/__init__.py", f"import sys\n# {version}\ndef main():\n{body}")
        self.remote.commit(version, "2026-03-01T10:00:00")
        self.remote.git("tag", "-a", "-m", version, f"v{version}")

    def call(self, *command):
        return subprocess.check_output(command, env=self.machine.env, cwd=self.machine.home, text=True)

    def as_clone(self):
        self.clone = self.machine.home / "my clone"
        self.call("git", "clone", "--quiet", "remote", self.clone)
        self.call("uv", "venv", "--quiet", self.clone / ".venv")
        self.call("uv", "pip", "install", "--quiet", "--python", self.clone / ".venv", "-e", self.clone)
        return self._in(self.clone / ".venv")

    def as_uv_tool(self):
        self.call("uv", "tool", "install", "--quiet", f"threadark[symbols] @ git+{self.remote.path.as_uri()}@v0.2.0")
        return self._in(self.machine.home / ".local/share/uv/tools/threadark")

    def _in(self, environment):
        self.environment = environment
        (packages,) = environment.glob("lib/*/site-packages")
        (packages / "zz.pth").write_text("\n".join([str(Path(__file__).parents[3]), *filter(None, sys.path)]))
        return self

    def start(self, *flags):
        command = [self.environment / "bin/threadark", "upgrade", "--json", *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=self.machine.env, text=True, start_new_session=True, **pipes)

    def upgrade(self, *flags, expect=0):
        process = self.start(*flags)
        out, err = process.communicate()
        assert process.returncode == expect, err
        assert not self.leftovers()
        return err if expect else json.loads(out)

    def leftovers(self):
        # Unlike `rglob`, this passes over a folder that is being removed.
        return [parent for parent, folders, _ in os.walk(self.machine.home) if ".threadark-upgrade" in folders]

    @property
    def version(self):
        return self.call(self.environment / "bin/threadark", "--version").split()[1]


def test_a_uv_tool_moves_to_the_highest_release_with_its_extras(machine):
    installed = Installed(machine).as_uv_tool()
    installed.release("0.10.0", symbols="torch")
    installed.release("0.9.0")
    installed.release("1.0.0rc1")
    machine.write(".config/systemd/user/threadark.service", "")
    for source, is_pinned in (("codex", False), ("amp", True)):
        state = {"tested": "abc", "release": "0.2.0/1", "is_pinned": is_pinned}
        machine.write(f".threadark/plugins/fixes/{source}/state.json", json.dumps(state))
    check = installed.upgrade("--check")
    assert (check["installed_by"], check["newest"], check["available"]) == ("uv tool", "v0.10.0", True)
    assert installed.version == "0.2.0"
    assert installed.upgrade()["retired"] == ["codex"]
    assert installed.version == "0.10.0"
    assert (installed.environment / "bin/torch").exists()
    states = machine.archive.glob("plugins/fixes/*/state.json")
    assert {path.parent.name: json.loads(path.read_text())["tested"] for path in states} == {"codex": "", "amp": "abc"}
    assert sys.platform != "linux" or "restart threadark.service" in (machine.home / "service.log").read_text()
    assert "?rev=v0.10.0" in (installed.environment / "uv-receipt.toml").read_text()
    installed.remote.git("tag", "-d", "v0.10.0")
    assert installed.upgrade()["available"] is False


def test_a_missing_uv_is_named(machine):
    installed = Installed(machine).as_uv_tool()
    installed.release("0.3.0")
    (machine.home / "bin/uv").unlink()
    (machine.home / "bin/git").symlink_to(shutil.which("git"))
    machine.env["PATH"] = str(machine.home / "bin")
    assert "is not on your PATH" in installed.upgrade(expect=1)
    assert installed.version == "0.2.0"


def test_a_clone_moves_only_forward_and_only_when_it_is_clean(machine):
    installed = Installed(machine).as_clone()
    installed.release("0.3.0")
    git = ["git", "-C", installed.clone, "-c", "user.name=Me", "-c", "user.email=me@example.org"]
    machine.write("my clone/.gitignore", ".venv\n__pycache__\nmine")
    assert "has local changes" in installed.upgrade(expect=1)
    installed.call(*git, "commit", "--quiet", "-am", "Mine")
    assert "commits that its remote lacks" in installed.upgrade(expect=1)
    installed.call(*git, "reset", "--quiet", "--hard", "HEAD~")
    assert installed.upgrade()["upgraded"]
    assert installed.version == "0.3.0"
    assert installed.call(*git, "log", "-1", "--format=%s %D").startswith("0.3.0 HEAD -> main")
    assert installed.call(*git, "status", "--short", "--branch") == "## main...origin/main\n"
    installed.call(*git, "commit", "--quiet", "--allow-empty", "-m", "Past the release")
    assert installed.upgrade()["available"] is False


def test_a_clone_keeps_an_ignored_file_that_the_release_would_replace(machine):
    installed = Installed(machine).as_clone()
    machine.write("my clone/.git/info/exclude", "NOTES.md")
    mine = machine.write("my clone/NOTES.md", "mine")
    machine.write("remote/NOTES.md", "theirs")
    installed.release("0.3.0")
    assert "NOTES.md" in installed.upgrade(expect=1)
    assert (mine.read_text(), installed.version) == ("mine", "0.2.0")


def test_a_commit_made_during_the_upgrade_stays_on_its_branch(machine):
    installed = Installed(machine).as_clone()
    git = ["git", "-C", installed.clone, "-c", "user.name=Me", "-c", "user.email=me@example.org"]
    pipe = machine.home / "pipe"
    os.mkfifo(pipe)
    installed.release("0.3.0", PAUSING.format(in_stage=True, pipe=str(pipe)))
    with installed.start() as process:
        with pipe.open("w"):
            installed.call(*git, "commit", "--quiet", "--allow-empty", "-m", "Mine")
        assert "0.2.0 stays in use" in process.communicate()[1]
    assert installed.call(*git, "log", "-1", "--format=%s", "main") == "Mine\n"
    assert installed.version == "0.2.0"


@pytest.mark.parametrize("condition", ["True", "'.threadark-upgrade' not in sys.prefix"])
def test_a_release_that_does_not_start_leaves_the_old_one(machine, condition):
    installed = Installed(machine).as_clone()
    installed.release("0.3.0", f"if {condition}: import no_such_module\n")
    error = installed.upgrade(expect=1)
    assert "0.2.0 stays in use" in error
    assert "no_such_module" in error
    assert installed.version == "0.2.0"
    assert installed.call("git", "-C", installed.clone, "log", "-1", "--format=%s %D").startswith("0.2.0 HEAD -> main")


def test_a_kill_leaves_one_release_or_the_other(machine):
    installed = Installed(machine).as_clone()
    pipe = machine.home / "pipe"
    for version, in_stage, expected in (("0.3.0", True, "0.2.0"), ("0.4.0", False, "0.4.0")):
        os.mkfifo(pipe)
        installed.release(version, PAUSING.format(in_stage=in_stage, pipe=str(pipe)))
        with installed.start() as process, pipe.open("w"):
            os.killpg(process.pid, signal.SIGKILL)
            pipe.unlink()
        eventually(lambda in_stage=in_stage: in_stage or not installed.leftovers())
        assert installed.version == expected


def test_another_kind_of_installation_is_told_what_to_do(machine, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(machine.home))
    assert "the way that you installed it" in machine.run("upgrade", expect=1).err
