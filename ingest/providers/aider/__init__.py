"""aider: one Markdown file in each project, which holds every run there."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from itertools import pairwise
from pathlib import Path

from conversations.provider import Bundle, LineFile, Machine, Provider, Resumable, Session, WholeFile, fingerprint
from ingest.providers.aider.parser import HEADER, PROJECT, AiderParser

HISTORY = ".aider.chat.history.md"
SETTINGS = ".aider.conf.yml"
HISTORY_SETTING = re.compile(r"""^chat[-_]history[-_]file: *["']?([^"'#\r\n\0]+)""", re.MULTILINE)
RUN_START = re.compile(rb"^(?:\xef\xbb\xbf)?" + HEADER.pattern.encode(), re.MULTILINE)


class Aider(Provider):
    name = "aider"
    version = 2
    parser = AiderParser

    def stores(self, machine: Machine) -> list[Path]:
        override = machine.env.get("AIDER_CHAT_HISTORY_FILE") or _named_in_settings(machine.home)
        moved = machine.home / override[2:] if override.startswith("~/") else override
        stores = [folder / name for folder in (machine.home, *machine.projects()) for name in (HISTORY, moved)]
        for project in machine.projects():
            name = _named_in_settings(project)
            # A project's settings may be a stranger's, and must not lead out of the project.
            if name != HISTORY and (project / name).resolve().is_relative_to(project.resolve()):
                stores.append(project / name)
        return stores

    def scan(self, store: Path) -> list[Bundle]:
        try:
            # Projects are other people's repositories, and a link in one could lead anywhere.
            return [Bundle(store.parent, [store])] if store.is_file() and not store.is_symlink() else []
        except OSError:  # A project that cannot be entered says nothing about aider.
            return []

    def claim(self, path: Path) -> Bundle | None:
        with path.open("rb") as file:
            opening = file.read(256).lstrip(b"\xef\xbb\xbf \r\n")
        return Bundle(path.parent, [path]) if path.name == HISTORY or RUN_START.match(opening) else None

    def resume(self, thread: Resumable) -> str:
        return thread.command("aider", "--restore-chat-history")

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        (file,) = bundle.files
        history = file.read_bytes()
        # Not `Rows`, which each clone would rewrite in turn: a file's earlier contents are recognised.
        project = json.dumps({"path": str(file.parent)}).encode()
        place = WholeFile(PROJECT, bundle.root, file.with_name("project.json"), opener=partial(BytesIO, project))
        seen: Counter[str] = Counter()
        for start, end in pairwise([0, *(match.start() for match in RUN_START.finditer(history)), len(history)]):
            run = history[start:end]
            text = run.decode("utf-8-sig", "replace")
            if name := _run_name(text, is_over=end < len(history)):
                seen[name] += 1
                yield Session(
                    name if seen[name] == 1 else f"{name}-{seen[name]}",
                    [place, LineFile("run", bundle.root, file, opener=partial(BytesIO, run))],
                    stamp=str(fingerprint(text)),
                )


def _named_in_settings(folder: Path) -> str:
    """The history file that a folder's settings name, or else the usual one."""
    settings = folder / SETTINGS
    try:
        named = HISTORY_SETTING.search(settings.read_text(errors="replace")) if settings.is_file() else None
    except OSError:
        return HISTORY
    return named[1].strip() if named else HISTORY


def _run_name(run: str, *, is_over: bool) -> str | None:
    """The start time, and a hash of all up to the first prompt: the same in every clone, however the run goes on.

    A run that is still waiting for its first prompt has no name yet.
    """
    opening = []
    for line in filter(None, map(str.rstrip, run.split("\n"))):
        opening.append(line)
        if line.startswith("####"):
            break
    else:
        if not (opening and is_over):
            return None
    header = HEADER.match(opening[0])
    started = header[1].replace(" ", "T").replace(":", "-") if header else "undated"
    digest = fingerprint("\n".join(opening)) & 0xFFFFFFFF
    return f"{started}-{digest:08x}"
