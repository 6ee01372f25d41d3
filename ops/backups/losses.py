"""Finds what an earlier copy of the truth holds and a later one has lost."""

from collections.abc import Iterable, Iterator

from conversations.forgotten import Forgotten
from conversations.truth.checking import check_log
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth


def losses(earlier: Truth, later: Truth, names: Iterable[str], forgotten: Forgotten) -> Iterator[str]:
    """Lines are counted, not bytes: a scrub or a repair changes a log's bytes, but keeps its line numbers."""
    for name in names:
        if forgotten.has_log(name):
            continue
        if not (later.folder / name).exists():
            yield f"{name} is gone"
            continue
        with LogReader(earlier, name) as old, LogReader(later, name) as new:
            had, has = old.layout().lines, new.layout().lines
            if has < had:
                yield f"{name} has {has} of its {had} lines"
            blobs = check_log(old).blobs
        for digest in sorted(blobs):
            blob = earlier.blob_path(digest)
            was_scrubbed = blob.exists() and blob.stat().st_size in forgotten.redactions
            if not (later.blob_path(digest).exists() or was_scrubbed):
                yield f"the blob {digest} of {name} is gone"


def listed(findings: list[str], most: int = 3) -> str:
    return "; ".join(findings[:most]) + (f"; and {len(findings) - most:,} more" if len(findings) > most else "")
