"""Decides what becomes of each entry in the Downloads folder."""

import os
import re
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from conversations.lib.command import counted
from conversations.lib.errors import NotFoundError
from ingest import discovery
from ingest.uploads import dumps
from ops.tidying import exports, quarantine
from ops.tidying.mentions import Mentions

MOVE = "move"
KEEP = "keep"
IMPORT = "import"
DAY_SECONDS = 86400
UNFINISHED = (*dumps.UNFINISHED, ".opdownload", ".aria2", ".!qb", ".!ut", ".filepart", ".crswap", ".ytdl")
FRAGMENT = re.compile(r"\.part-Frag\d+$")  # of a video that yt-dlp has yet to put together
USER_DIRECTORY = re.compile(r'^XDG_DOWNLOAD_DIR="(.*)"', re.MULTILINE)


@dataclass(frozen=True)
class Verdict:
    path: Path
    status: os.stat_result
    action: str
    reason: str


def downloads_folder() -> Path:
    """A Linux desktop may give it another name, such as one in the user's language."""
    home = Path.home()
    names = discovery.this_machine().folder("XDG_CONFIG_HOME", ".config") / "user-dirs.dirs"
    named = USER_DIRECTORY.search(os.fsdecode(names.read_bytes())) if names.is_file() else None
    folder = (home / (named[1].replace("$HOME", str(home)) if named else "Downloads")).resolve()
    # Naming the home directory is how a desktop says that there is none.
    if not folder.is_dir() or home.resolve().is_relative_to(folder):
        raise NotFoundError(f"There is no Downloads folder at {folder}, so there is nothing to tidy.")
    return folder


def verdicts(folder: Path, days: int) -> list[Verdict]:
    """Leaves out hidden files and the quarantine."""
    entries = {}
    for path in sorted(folder.iterdir()):
        if not (path.name.startswith(".") or path.name == quarantine.NAME):
            with suppress(FileNotFoundError):
                entries[path] = path.lstat()
    unfinished = _unfinished(entries)
    files = [path for path, status in entries.items() if stat.S_ISREG(status.st_mode) and path not in unfinished]
    linked = {Path(os.path.realpath(path)) for path, status in entries.items() if stat.S_ISLNK(status.st_mode)}
    found = exports.among_files(files)
    mentions = Mentions()

    def judge(path: Path, status: os.stat_result) -> tuple[str, str]:
        age = int((time.time() - status.st_mtime) // DAY_SECONDS)
        if path in unfinished:
            return KEEP, "a download in progress"
        if not stat.S_ISREG(status.st_mode):
            return KEEP, "a folder" if stat.S_ISDIR(status.st_mode) else "a link, or no plain file"
        if path in found.waiting:
            return IMPORT, found.waiting[path]
        if age < days:
            return KEEP, f"changed in the last {counted(days, 'day')}"
        if path in found.doubtful:
            return KEEP, found.doubtful[path]
        if path in linked:
            return KEEP, "a link here leads to it"
        if stream := mentions.stream_naming(path.name):
            return KEEP, f"named in {stream}"
        return MOVE, f"{counted(age, 'day')} old, and in no open workstream"

    return [Verdict(path, status, *judge(path, status)) for path, status in entries.items()]


def _unfinished(entries: Iterable[Path]) -> set[Path]:
    """Firefox and aria2 also keep a file under the final name, beside the one that shows them to be at work."""
    marked = {path for path in entries if path.name.lower().endswith(UNFINISHED) or FRAGMENT.search(path.name)}
    return marked | {path.with_suffix("") for path in marked}
