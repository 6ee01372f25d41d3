"""Which collectors the user has turned on, under [collect] in config.toml."""

from dataclasses import dataclass

from conversations import projects
from conversations.lib import config

TABLE = "collect"
# Each collector's flag, and the source under which it records.
SOURCES = {
    "git": "git-commits",
    "files": "file-changes",
    "beads": "beads",
    "browser": "browser-history",
    "extension": "browser-history",
    "plans": "agent-plans",
    "clipboard": "clipboard",
    "windows": "windows",
}
IN_DIRECTORIES = ("git", "files", "beads")
ON_THE_DESKTOP = ("clipboard", "windows")
NEEDING_THE_SERVER = ("extension", *ON_THE_DESKTOP)
RECORDED_LIVE = ("browser-history", "clipboard", "windows")  # the sources that the server adds to between ingests
SKIP_WINDOWS = "skip_windows"


@dataclass(frozen=True)
class EnabledCollectors:
    git: list[str]
    files: list[str]
    beads: list[str]
    browser: bool
    extension: bool
    plans: bool
    clipboard: bool
    windows: bool


def enabled_collectors() -> EnabledCollectors:
    return EnabledCollectors(
        git=_directories("git"),
        files=_directories("files"),
        beads=_directories("beads"),
        browser=is_on("browser"),
        extension=is_on("extension"),
        plans=is_on("plans"),
        clipboard=is_on("clipboard"),
        windows=is_on("windows"),
    )


def is_on(collector: str) -> bool:
    return config.section(TABLE).get(collector) is True


def skipped_windows() -> list[str]:
    return config.strings(TABLE, SKIP_WINDOWS)


def _directories(collector: str) -> list[str]:
    return [projects.absolute(folder) for folder in config.strings(TABLE, collector)]


def switch(collector: str, folder: str, *, on: bool) -> None:
    if collector in IN_DIRECTORIES:
        config.set_membership(TABLE, collector, folder, present=on)
    else:
        config.put(TABLE, collector, lambda: on)
