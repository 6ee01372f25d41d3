"""systemd's user units and launchd's agents, behind one interface."""

import os
import plistlib
import shutil
import subprocess
import time
from abc import ABC, abstractmethod
from pathlib import Path

from conversations.lib import home
from conversations.lib.errors import ArchiveError
from ingest import discovery

TIMEOUT_SECONDS = 120


class NoManagerError(ArchiveError):
    """Nothing on this machine can keep a user's service running."""


class ServiceManager(ABC):
    name: str
    program: tuple[str, ...]
    log_hint: str

    @abstractmethod
    def is_available(self) -> bool: ...

    @abstractmethod
    def path(self) -> Path: ...

    @abstractmethod
    def definition(self, command: list[str], environment: dict[str, str]) -> str: ...

    @abstractmethod
    def start(self) -> None:
        """Reads the definition anew, and starts or restarts the service, now and at each login."""

    @abstractmethod
    def stop(self) -> None:
        """Stops it for good."""

    @abstractmethod
    def reload(self) -> None:
        """Notices that the definition has gone."""

    @abstractmethod
    def is_running(self) -> bool: ...

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [*self.program, *arguments]
        try:
            return subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise ArchiveError(f"`{' '.join(command)}` did not answer. Check {self.name}, and try again.") from error

    def run_or_fail(self, *arguments: str) -> None:
        done = self.run(*arguments)
        if done.returncode:
            cause = done.stderr.strip() or f"exit status {done.returncode}"
            raise ArchiveError(f"`{' '.join(done.args)}` failed ({cause}). See {self.log_hint}, and try again.")


class Systemd(ServiceManager):
    name = "systemd"
    program = ("systemctl", "--user")
    unit = "threadark.service"
    log_hint = "`journalctl --user -u threadark`"

    def is_available(self) -> bool:
        # A container or WSL may have the program with no manager behind it.
        return bool(shutil.which("systemctl")) and self.run("show-environment").returncode == 0

    def path(self) -> Path:
        return discovery.this_machine().folder("XDG_CONFIG_HOME", ".config") / "systemd/user" / self.unit

    def definition(self, command: list[str], environment: dict[str, str]) -> str:
        if set(command[0]) & set("\"'\\"):
            raise ArchiveError(f"systemd cannot run {command[0]}: it has a quote or a backslash. Install it elsewhere.")
        lines = [
            "[Unit]",
            "Description=Threadark, the archive of conversations with AI agents",
            "",
            "[Service]",
            f"ExecStart={' '.join(map(_quoted, command))}",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items()),
            "Restart=on-failure",
            "RestartSec=10",
            "# The address that the server prints holds the owner's key.",
            "StandardOutput=null",
            "StandardError=journal",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def start(self) -> None:
        self.reload()
        self.run_or_fail("enable", self.unit)
        self.run_or_fail("restart", self.unit)

    def stop(self) -> None:
        if self.path().exists():
            self.run_or_fail("disable", "--now", self.unit)
        elif self.is_running():
            self.run_or_fail("stop", self.unit)

    def reload(self) -> None:
        self.run_or_fail("daemon-reload")

    def is_running(self) -> bool:
        return self.run("is-active", self.unit).returncode == 0


def _quoted(word: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n", "\r": "\\r"}
    return '"' + "".join(escapes.get(character, character) for character in word) + '"'


class Launchd(ServiceManager):
    name = "launchd"
    program = ("launchctl",)
    label = "local.threadark"
    log_hint = "state/service.log in the archive"
    domain = f"gui/{os.getuid()}"
    target = f"{domain}/{label}"

    def is_available(self) -> bool:
        return bool(shutil.which("launchctl")) and self.run("print", self.domain).returncode == 0

    def path(self) -> Path:
        return Path.home() / "Library/LaunchAgents" / f"{self.label}.plist"

    def definition(self, command: list[str], environment: dict[str, str]) -> str:
        agent = {
            "Label": self.label,
            "ProgramArguments": command,
            "EnvironmentVariables": environment,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "StandardErrorPath": str(home.state() / "service.log"),
        }
        return plistlib.dumps(agent).decode()

    def start(self) -> None:
        self.stop()
        self.run_or_fail("bootstrap", self.domain, str(self.path()))

    def stop(self) -> None:
        if self._is_loaded():
            self.run_or_fail("bootout", self.target)
        # `bootout` returns before the job has gone, and until then it cannot be loaded again.
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self._is_loaded():
            if time.monotonic() > deadline:
                raise ArchiveError(f"launchd has not stopped {self.target}. See {self.log_hint}, and try again.")
            time.sleep(0.2)

    def reload(self) -> None:
        """launchd keeps nothing of a job that was booted out."""

    def is_running(self) -> bool:
        return "state = running" in self.run("print", self.target).stdout

    def _is_loaded(self) -> bool:
        return self.run("print", self.target).returncode == 0


def find() -> ServiceManager | None:
    return next((manager for manager in (Launchd(), Systemd()) if manager.is_available()), None)


def require() -> ServiceManager:
    if manager := find():
        return manager
    raise NoManagerError(
        "No service manager answers here (a systemd user session, or launchd). "
        "Keep `threadark serve --no-browser` running yourself, or run `threadark ingest` from cron."
    )
