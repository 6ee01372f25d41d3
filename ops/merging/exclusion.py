"""Applies this machine's exclusions to another archive's log, as if it were the session that it was captured from."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from conversations import provider as api
from conversations.lib.errors import ArchiveError
from conversations.truth.layout import Part
from conversations.truth.originals import original_bytes
from conversations.truth.reader import LogReader
from conversations.truth.store import source_of
from ingest.sources.policy import Policy


def is_allowed(log: LogReader, policy: Policy, providers: dict[str, api.Provider]) -> bool:
    source = source_of(log.name)
    if source in policy.disabled:
        return False
    if not policy.excluded:
        return True
    if source not in providers:
        raise ArchiveError(f"Only the provider {source} can tell whether its project is excluded. Install it.")
    layout = log.layout()
    session_id = layout.header.get("session_id", "")
    parent = layout.header.get("parent")
    by_reader: dict[str, list[api.Part]] = {}
    for part in layout.current.values():
        # An importer's rendering of a thread is named after the importer, and only it can parse that.
        importer = providers.get(part.name.partition("/")[0])
        reader = importer.name if importer and importer.imports else source
        by_reader.setdefault(reader, []).append(_as_captured(log, part))
    return all(
        policy.admits(providers[reader], api.Session(session_id, parts, parent=parent), providers)
        for reader, parts in by_reader.items()
    )


def _as_captured(log: LogReader, part: Part) -> api.Part:
    root = Path(part.fields["root"])
    path = Path(part.origin)
    if part.form in ("lines", "file"):
        kind = api.LineFile if part.form == "lines" else api.WholeFile
        return kind(part.name, root, path, opener=lambda: io.BufferedReader(_ChunkStream(original_bytes(log, part))))
    return api.Rows(
        part.name,
        root,
        path,
        lambda: ((row.key or "", api.loads(b"".join(row.chunks(log.truth)))) for row in log.contents(part)),
    )


class _ChunkStream(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks = filter(None, chunks)
        self.rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.rest = self.rest or memoryview(next(self.chunks, b""))
        size = min(len(buffer), len(self.rest))
        buffer[:size] = self.rest[:size]
        self.rest = self.rest[size:]
        return size
