"""Finds the user's desktop. A service starts before anyone logs in, so its own environment seldom names one."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from conversations.lib import home, state_files
from conversations.provider import SourceError
from ingest.collectors.desktop.linux import X11, Wayland
from ingest.collectors.desktop.macos import MacOS
from ingest.collectors.desktop.programs import TIMEOUT_SECONDS, Desktop

IS_MACOS = sys.platform == "darwin"
VARIABLES = (
    "DISPLAY",
    "XAUTHORITY",
    "WAYLAND_DISPLAY",
    "XDG_RUNTIME_DIR",
    "SWAYSOCK",
    "HYPRLAND_INSTANCE_SIGNATURE",
    "PATH",
)


def checked(collector: str, environment: Mapping[str, str]) -> Desktop:
    """Returns the desktop that an environment names, or raises a `SourceError` if the collector cannot work there."""
    desktop = _named_by(environment)
    if desktop is None:
        raise SourceError("there is no desktop, as neither DISPLAY nor WAYLAND_DISPLAY is set")
    if collector == "clipboard":
        desktop.check_clipboard()
    else:
        desktop.check_windows()
    return desktop


def for_the_server(collector: str) -> Desktop:
    """Tries each environment that names a desktop. If none works, the first one's failure is raised."""
    failures = []
    for environment in filter(_named_by, _environments()):
        try:
            return checked(collector, environment)
        except SourceError as error:
            failures.append(error)
    raise failures[0] if failures else SourceError("the server knows of no desktop")


def remember_this_session() -> None:
    home.create()
    state_files.write(_saved_path(), {name: os.environ[name] for name in VARIABLES if name in os.environ})


def _named_by(environment: Mapping[str, str]) -> Desktop | None:
    if IS_MACOS:
        return MacOS(environment)
    # A Wayland session has a DISPLAY too, which shows only some of its windows.
    if environment.get("WAYLAND_DISPLAY"):
        return Wayland(environment)
    return X11(environment) if environment.get("DISPLAY") else None


def _environments() -> Iterator[Mapping[str, str]]:
    yield os.environ
    saved = state_files.read(_saved_path(), dict[str, str], remedy=_remedy()) or {}
    base = {name: value for name, value in os.environ.items() if name not in VARIABLES}
    base["PATH"] = saved.get("PATH") or os.environ.get("PATH", os.defpath)
    yield base | _known_to_systemd()
    yield base | saved


def _known_to_systemd() -> dict[str, str]:
    """Most desktops tell systemd at each login, when some of the values change."""
    try:
        listing = subprocess.run(
            ["systemctl", "--user", "show-environment"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return {}
    pairs = (line.partition("=") for line in os.fsdecode(listing.stdout).splitlines())
    return {name: value for name, _, value in pairs if name in VARIABLES and name != "PATH"}


def _saved_path() -> Path:
    return home.state() / "desktop.json"


def _remedy() -> str:
    return "Turn the collector on again with `threadark work watch`, from a terminal on your desktop."
