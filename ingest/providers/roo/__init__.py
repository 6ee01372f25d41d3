"""Roo Code: where its editor extension and its CLI keep tasks."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from conversations.provider import Bundle, Machine, Provider, Resumable, Session, moment
from ingest.providers.roo import tasks
from ingest.providers.roo.parser import RooParser

EXTENSIONS = ("rooveterinaryinc.roo-cline", "rooveterinaryinc.roo-code-nightly")
CLI_STORE = ".vscode-mock/global-storage"
HEAD_BYTES = 1 << 16
# Cline names its files alike, but writes none of these.
OWN_WORDS = re.compile(rb'"say"\s*:\s*"checkpoint_saved"|apiProtocol\\"|# Current Workspace Directory \(')


class Roo(Provider):
    name = "roo"
    parser = RooParser
    expected = tasks.PATTERNS

    def stores(self, machine: Machine) -> list[Path]:
        extensions = tasks.extension_stores(machine, EXTENSIONS, "roo-cline.customStoragePath")
        return [*extensions, machine.home / CLI_STORE]

    def scan(self, store: Path) -> Iterator[Bundle]:
        return tasks.scan(store)

    def claim(self, path: Path) -> Bundle | None:
        if path.name not in tasks.FILES:
            return None
        bundle = tasks.bundle(path.parent)
        is_in_store = any(f"/{store}/" in str(path) for store in (*EXTENSIONS, CLI_STORE))
        is_listed = path.with_name(tasks.LISTING_FILE).is_file()
        return bundle if is_in_store or is_listed or any(map(_has_own_words, bundle.files)) else None

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        return tasks.sessions(bundle)

    def resume(self, thread: Resumable) -> str | None:
        # No command opens a task of the extension's.
        return thread.command("roo", "--session-id", thread.session_id) if f"/{CLI_STORE}/" in thread.path else None

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("ts"))


def _has_own_words(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as content:
        return bool(OWN_WORDS.search(content.read(HEAD_BYTES)))
