"""The folders in which Roo Code, and the Kilo Code extension that was forked from it, keep one task each."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from conversations.provider import (
    Bundle,
    Document,
    Machine,
    Part,
    Rows,
    Session,
    SourceError,
    as_dict,
    as_str,
    loads,
)
from ingest.providers.roo.parser import API_HISTORY, LISTING, UI_MESSAGES

UI_FILE = "ui_messages.json"
API_FILE = "api_conversation_history.json"
LISTING_FILE = "history_item.json"
FILES = (UI_FILE, API_FILE, LISTING_FILE)
PATTERNS = (f"tasks/*/{UI_FILE}", f"tasks/*/{API_FILE}")
LISTED_FIELDS = ("workspace", "parentTaskId")  # The rest is totals, which change with every reply.


def extension_stores(machine: Machine, extensions: Sequence[str], setting: str) -> Iterator[Path]:
    """Yields an extension's folder in each editor, and the folder that the editor's `setting` names instead."""
    # Settings may hold comments, so they are not parsed as JSON.
    chosen_folder = re.compile(rf'"{re.escape(setting)}"\s*:\s*"(/[^"\\]+)"')
    for editor in machine.editor_folders():
        yield from (editor / "globalStorage" / extension for extension in extensions)
        try:
            settings = (editor / "settings.json").read_text(errors="replace")
        except OSError:
            continue
        yield from map(Path, chosen_folder.findall(settings))


def scan(store: Path) -> Iterator[Bundle]:
    folders = {file.parent for pattern in PATTERNS for file in store.glob(pattern)}
    return (bundle(folder) for folder in sorted(folders) if not folder.is_symlink())


def bundle(folder: Path) -> Bundle:
    root = folder.parent.parent if folder.parent.name == "tasks" else folder
    return Bundle(root, [folder / name for name in FILES if not (folder / name).is_symlink()])


def sessions(task: Bundle) -> Iterator[Session]:
    parts: list[Part] = []
    damaged = []
    parent = None
    for file in task.files:
        value = loads(file.read_bytes())
        if file.name == LISTING_FILE:
            listing = {name: field for name, field in as_dict(value).items() if name in LISTED_FIELDS}
            parent = as_str(listing.get("parentTaskId")) or None
            parts.append(Rows(LISTING, task.root, file, {"task": listing}.items))
        elif not isinstance(value, list):
            damaged.append(file.name)
        elif value and file.name == UI_FILE:
            parts.append(Document(UI_MESSAGES, task.root, file, value, key="ts"))
        elif value:
            parts.append(Document(API_HISTORY, task.root, file, value))
    if any(isinstance(part, Document) for part in parts):
        yield Session(task.files[0].parent.name, parts, parent=parent)
    # Reported last, so that one damaged file does not cost the other.
    if damaged:
        raise SourceError(f"{damaged[0]} is not a complete JSON list. If it is being written, the next ingest reads it")
