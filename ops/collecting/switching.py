"""Turns collectors on and off. All are tried first, so that one which cannot work is refused at once."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from conversations import projects
from conversations.lib import config, git, home, validation
from conversations.lib.errors import ArchiveError, UsageError
from conversations.masking import masked_line
from conversations.plugins import collectors, registry
from conversations.provider import SourceError
from conversations.truth import disk
from ingest import discovery
from ingest.collectors import beads, browser
from ingest.collectors.desktop import finding
from ops.auth import tokens
from ops.collecting.answers import Collectors, Pairing
from ops.serving import address
from retrieval import threads

_ROOT = Path(__file__).parents[2]


def turn_on(directory: str, names: list[str], skip: Sequence[str]) -> Collectors:
    folder = _folder(directory, names)
    if directory and not Path(folder).is_dir():
        raise UsageError(f"There is no directory {masked_line(folder, 200)}.")
    texts = [validation.line("--skip", text, 200, required=True) for text in skip]
    for name in names:
        _try(name, Path(folder))
    if set(names) & set(collectors.ON_THE_DESKTOP):
        finding.remember_this_session()
    for text in texts:
        config.set_membership(collectors.TABLE, collectors.SKIP_WINDOWS, text, present=True)
    pairing = _pair() if "extension" in names else None
    for name in names:
        collectors.switch(name, folder, on=True)
    return _answer(_notes(names), pairing)


def turn_off(directory: str, names: list[str], skip: Sequence[str]) -> Collectors:
    folder = _folder(directory, names)
    for name in names:
        collectors.switch(name, folder, on=False)
    for text in skip:
        config.set_membership(collectors.TABLE, collectors.SKIP_WINDOWS, text, present=False)
    if "extension" in names:
        tokens.unpair_extensions()
    return _answer([])


def _folder(directory: str, names: list[str]) -> str:
    if bool(directory) != any(name in collectors.IN_DIRECTORIES for name in names):
        raise UsageError("A directory goes with --git, --files or --beads, and each of those with a directory.")
    return projects.absolute(directory)


def _try(name: str, folder: Path) -> None:
    if name == "git" and not git.ask(folder, "rev-parse", "--git-dir"):
        raise UsageError(f"{masked_line(str(folder), 200)} is not in a git repository.")
    try:
        if name == "beads":
            beads.rows_in(folder)
        elif name in collectors.ON_THE_DESKTOP:
            finding.checked(name, os.environ)
    except (SourceError, OSError) as error:
        place = f"in {masked_line(str(folder), 200)}" if name == "beads" else "here"
        raise ArchiveError(f"--{name} cannot work {place}: {error}. Nothing was turned on.") from error


def _notes(names: list[str]) -> list[str]:
    notes = []
    if set(names) - set(collectors.NEEDING_THE_SERVER):
        notes.append("The next ingest collects them.")
    if live := " and ".join(f"--{name}" for name in names if name in collectors.NEEDING_THE_SERVER):
        if address.is_running():
            notes.append(f"The server records {live} from now on.")
        else:
            notes.append(f"Only the server records {live}, and it is not running. `threadark serve` starts it.")
    if "browser" in names and not browser.stores(discovery.this_machine()):
        notes.append("No browser's history was found on this machine.")
    for source in sorted({collectors.SOURCES[name] for name in names}.intersection(registry.load().disabled)):
        notes.append(f"Nothing is recorded until you run `threadark sources enable {source}`.")
    return notes


def _pair() -> Pairing:
    """Chrome knows an unpacked extension by its folder, so it is given one that no upgrade moves."""
    in_a_wheel = _ROOT / "archive_project/extensions/browser"
    folder = home.folder() / "browser-extension"
    home.create()
    with disk.writing(folder):
        shutil.copytree(in_a_wheel if in_a_wheel.is_dir() else _ROOT / "extensions/browser", folder, dirs_exist_ok=True)
    served = threads.viewer()
    local = served if urlsplit(served).hostname == "127.0.0.1" else threads.DEFAULT_ADDRESS
    return Pairing(str(folder), local, tokens.pair_extension())


def _answer(notes: list[str], pairing: Pairing | None = None) -> Collectors:
    enabled = vars(collectors.enabled_collectors())
    return Collectors(**enabled, skip_windows=collectors.skipped_windows(), notes=notes, pairing=pairing)
