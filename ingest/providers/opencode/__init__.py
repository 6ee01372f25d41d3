"""OpenCode: where its databases and its older tree of JSON files are."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

from conversations.provider import (
    Bundle,
    Document,
    HarnessImport,
    Machine,
    Provider,
    Resumable,
    Session,
    as_dict,
    as_str,
    database_bundle,
    is_database,
    loads,
    moment,
)
from ingest.providers.opencode import database, importing, tree
from ingest.providers.opencode.parser import EXPORT, OpenCodeParser

HEAD_BYTES = 4096


class OpenCode(Provider):
    name = "opencode"
    version = 2
    parser = OpenCodeParser
    restores_by_import = True
    expected: ClassVar[tuple[str, ...]] = (
        "opencode*.db",
        "storage/session/*/*.json",
        "project/*/storage/session/info/*.json",
    )

    def stores(self, machine: Machine) -> list[Path]:
        store = machine.folder("XDG_DATA_HOME", ".local/share") / "opencode"
        override = machine.env.get("OPENCODE_DB", "")
        if not override or override == ":memory:":
            return [store]
        file = machine.folder("OPENCODE_DB", "") if override.startswith("~/") else store / override
        return [store] if file in store.glob("opencode*.db") else [store, file]

    def scan(self, store: Path) -> Iterator[Bundle]:
        if store.is_file():
            yield database_bundle(store.parent, store)
            return
        for file in [*store.glob("storage/session/*/*.json"), *store.glob("project/*/storage/session/info/*.json")]:
            yield tree.bundle(store, file)
        for file in sorted(store.glob("opencode*.db")):
            yield database_bundle(store, file)

    def claim(self, path: Path) -> Bundle | None:
        if is_database(path):
            return database_bundle(path.parent, path) if database.is_ours(path) else None
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        if b'"ses_' in head and _export(path):
            return Bundle(path.parent, [path])
        if path.parent.parent.name == "session" and as_dict(loads(head)).keys() >= {"id", "title", "time"}:
            return tree.bundle(path.parents[2].parent, path)
        return None

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        root = bundle.root
        file = bundle.files[0]
        if file.suffix == ".db" or is_database(file):
            yield from database.sessions(root, file)
        elif export := _export(file):
            part = Document(EXPORT, root, file, export, "messages")
            yield Session(
                export["info"]["id"], [part], parent=as_str(export["info"].get("parentID")) or None, snapshot=True
            )
        elif file.parent.parent.name == "session":
            yield tree.session(root, file)

    def resume(self, thread: Resumable) -> str | None:
        return thread.command("opencode", "--session", thread.session_id)

    def harness_import(self, parts: Mapping[str, bytes]) -> HarnessImport | None:
        return importing.prepare(parts)

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        times = as_dict(as_dict(data.get("info", data)).get("time"))
        return moment(
            data.get("time_updated") or times.get("updated") or times.get("completed") or times.get("created")
        )


def _export(file: Path) -> dict[str, Any]:
    """What `opencode export` printed, if that is what the file holds."""
    document = as_dict(loads(file.read_bytes()))
    return document if as_str(as_dict(document.get("info")).get("id")) and "messages" in document else {}
