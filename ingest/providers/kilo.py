"""Kilo Code: a fork of OpenCode today, and before that a fork of Roo Code."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from conversations.provider import (
    Bundle,
    HarnessImport,
    Item,
    Machine,
    Record,
    Resumable,
    Session,
    database_bundle,
    moment,
)
from ingest.providers.opencode import OpenCode
from ingest.providers.opencode.parser import OpenCodeParser
from ingest.providers.roo import tasks
from ingest.providers.roo.parser import PARTS as TASK_PARTS
from ingest.providers.roo.parser import RooParser

EXTENSION = "kilocode.kilo-code"
EARLIER_CLI_STORE = ".kilocode/cli/global"
DATABASES = "kilo*.db"
HEAD_BYTES = 4096
# Only the version tells its export from OpenCode's: Kilo Code went on from the extension's numbers.
OWN_VERSION = re.compile(rb'"version"\s*:\s*"7\.')


class KiloParser(OpenCodeParser):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.task = RooParser(*arguments)

    def feed(self, record: Record) -> list[Item]:
        return self.task.feed(record) if record.part in TASK_PARTS else super().feed(record)

    def finish(self) -> Iterator[Item]:
        return self.task.finish() if self.task.records else super().finish()


class Kilo(OpenCode):
    name = "kilo"
    parser = KiloParser
    expected = (DATABASES, "storage/session/*/*.json", *tasks.PATTERNS)

    def stores(self, machine: Machine) -> list[Path]:
        store = machine.folder("XDG_DATA_HOME", ".local/share") / "kilo"
        extensions = tasks.extension_stores(machine, [EXTENSION], "kilo-code.customStoragePath")
        stores = [store, machine.home / EARLIER_CLI_STORE, *extensions]
        override = machine.env.get("KILO_DB", "")
        if override not in ("", ":memory:") and store / override not in store.glob(DATABASES):
            stores.append(store / override)
        return stores

    def scan(self, store: Path) -> Iterator[Bundle]:
        yield from super().scan(store)
        yield from (database_bundle(store, file) for file in sorted(store.glob(DATABASES)))
        yield from tasks.scan(store)

    def claim(self, path: Path) -> Bundle | None:
        if path.name in tasks.FILES:
            is_in_store = any(f"/{store}/" in str(path) for store in (EXTENSION, EARLIER_CLI_STORE))
            return tasks.bundle(path.parent) if is_in_store else None
        if path.suffix == ".db":
            return super().claim(path) if path.match(DATABASES) or path.match("kilo/opencode*.db") else None
        if path.suffix != ".json":
            return None
        with path.open("rb") as file:
            is_ours = "/kilo/storage/" in str(path) or OWN_VERSION.search(file.read(HEAD_BYTES))
        return super().claim(path) if is_ours else None

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        return tasks.sessions(bundle) if bundle.files[0].name in tasks.FILES else super().sessions(bundle)

    def resume(self, thread: Resumable) -> str | None:
        is_task = any(part in TASK_PARTS for part in thread.parts)
        return None if is_task else thread.command("kilo", "--session", thread.session_id)

    def harness_import(self, parts: Mapping[str, bytes]) -> HarnessImport | None:
        prepared = super().harness_import(parts)
        return replace(prepared, command=["kilo", *prepared.command[1:]]) if prepared else None

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("ts")) or super().time_of(data)
