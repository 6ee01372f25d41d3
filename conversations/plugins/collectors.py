"""Which collectors the user has turned on, under [collect] in config.toml."""

from dataclasses import dataclass
from pathlib import Path

from conversations import projects
from conversations.lib import config, git
from conversations.lib.errors import UsageError
from conversations.masking import masked_line

TABLE = "collect"
IN_DIRECTORIES = ("git", "files")


@dataclass(frozen=True)
class EnabledCollectors:
    git: list[str]
    files: list[str]
    browser: bool
    plans: bool


def enabled_collectors() -> EnabledCollectors:
    return EnabledCollectors(
        git=_directories("git"),
        files=_directories("files"),
        browser=config.section(TABLE).get("browser") is True,
        plans=config.section(TABLE).get("plans") is True,
    )


def _directories(collector: str) -> list[str]:
    return [projects.absolute(folder) for folder in config.strings(TABLE, collector)]


def switch(directory: str | None, names: list[str], *, on: bool) -> None:
    in_directory = [name for name in names if name in IN_DIRECTORIES]
    if bool(directory) != bool(in_directory):
        raise UsageError("A directory goes with --git or --files, and each of those with a directory.")
    folder = projects.absolute(directory or "")
    if on and directory and not Path(folder).is_dir():
        raise UsageError(f"There is no directory {masked_line(folder, 200)}.")
    if on and "git" in names and not git.ask(Path(folder), "rev-parse", "--git-dir"):
        raise UsageError(f"{masked_line(folder, 200)} is not in a git repository.")
    for name in names:
        if name in IN_DIRECTORIES:
            config.set_membership(TABLE, name, folder, present=on)
        else:
            config.put(TABLE, name, lambda: on)
