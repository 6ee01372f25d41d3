"""Imports a home or a backup of the thread-archive tool, filing each session under the source that it came from."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from conversations.provider import (
    Bundle,
    LineFile,
    Part,
    Provider,
    Session,
    SourceError,
    WholeFile,
    as_dict,
    as_str,
    loads,
    moment,
    peek,
)
from ingest.providers.thread_archive.harnesses import MIRROR, is_mirrored_original, mirrored_session, session_of
from ingest.providers.thread_archive.parser import EVENTS, ThreadArchiveParser

NEWEST_VERSION = 2
PASSED_OVER = (".generations", ".recovery", "blobs")
BLOB_HASH = re.compile(rb'"blob_hash": ?"([0-9a-f]{64})"')


class ThreadArchive(Provider):
    name = EVENTS
    parser = ThreadArchiveParser
    imports = True

    def claim(self, path: Path) -> Bundle | None:
        for folder in reversed(path.parents):
            if folder.name == MIRROR and _is_truth(folder.with_name("truth")):
                _check_version(folder.with_name("truth"))
                return Bundle(folder, [path] if is_mirrored_original(folder, path) else [])
            if folder.name in PASSED_OVER and _is_truth(folder.parent):
                return Bundle(folder, [])  # so that no other provider takes it for a conversation
        with path.open("rb") as file:
            if not re.search(rb'"type": ?"(?:thread|event)"', file.read(4096)):
                return None
        first = next(peek(path), {})
        if not (first.keys() >= {"thread_type", "source_id"} or first.keys() >= {"event_type", "stream_id"}):
            return None
        truth = next((folder.parent for folder in path.parents if folder.name == "threads"), path.parent)
        _check_version(truth)
        return Bundle(truth, [path])

    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("recorded_at") or data.get("timestamp"))

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        (file,) = bundle.files
        if is_mirrored_original(bundle.root, file):
            yield mirrored_session(bundle.root, file)
            return
        thread: dict[str, Any] = {"id": file.stem}
        kinds = set()
        for line in peek(file):
            if line.get("type") == "thread":
                thread = line
            else:
                kinds.add(as_str(line.get("event_type")))
        if kinds:
            parts = [LineFile(EVENTS, bundle.root, file), *_blobs(bundle.root, file)]
            yield session_of(thread, parts, has_only_summaries=kinds == {"context_summary"})


def _is_truth(folder: Path) -> bool:
    return (folder / "manifest.json").is_file() and (folder / "threads").is_dir()


def _check_version(truth: Path) -> None:
    version = as_dict(loads((truth / "manifest.json").read_bytes())).get("version") if _is_truth(truth) else None
    if isinstance(version, int) and version > NEWEST_VERSION:
        raise SourceError(
            f"it is in version {version} of thread-archive's format, and Threadark reads up to {NEWEST_VERSION}"
        )


def _blobs(truth: Path, file: Path) -> Iterator[Part]:
    with file.open("rb") as lines:
        digests = {digest.decode() for line in lines for digest in BLOB_HASH.findall(line)}
    for digest in sorted(digests):
        for blob in sorted((truth / "blobs" / digest[:2]).glob(f"{digest}*")):
            if not blob.is_symlink():
                yield WholeFile(f"{EVENTS}/{blob.name}", truth, blob)
