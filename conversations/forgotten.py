"""What the user has asked to forget. It is in the journal, so it travels with backups and merges.

A scrubbed secret is not stored. Each record that held it is known by a salted hash, with the places to blank out, so
any copy of that record can be scrubbed again.
"""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from conversations import journal
from conversations.truth.lines import Content
from conversations.truth.store import Truth

TOMBSTONE, SCRUB = "tombstone", "scrub"
BLANK = b"X"  # Of the same length as what it hides, and valid in a JSON string, in base64 and in a URL.
Span = tuple[int, int]


def blanked(data: bytes, spans: Iterable[Span]) -> bytes:
    result = bytearray(data)
    for start, end in spans:
        result[start:end] = BLANK * (end - start)
    return bytes(result)


def redaction(data: bytes, spans: list[Span]) -> dict[str, Any]:
    salt = os.urandom(16)
    return {"size": len(data), "salt": salt.hex(), "sha256": hashlib.sha256(salt + data).hexdigest(), "spans": spans}


@dataclass
class Forgotten:
    threads: set[str] = field(default_factory=set)
    redactions: dict[int, list[dict[str, Any]]] = field(default_factory=dict)  # by the size of the record
    written: set[str] = field(default_factory=set)  # the ids of memories, and of other entries of the journal

    @classmethod
    def in_any(cls, *truths: Truth) -> "Forgotten":
        found = cls()
        for truth in truths:
            for entry in journal.current(TOMBSTONE, truth):
                found.threads.update(entry.body["threads"])
                found.written.update(entry.body.get("written", ()))
            for entry in journal.current(SCRUB, truth):
                for record in entry.body["records"]:
                    found.redactions.setdefault(record["size"], []).append(record)
        return found

    def has_log(self, name: str) -> bool:
        return name.rpartition("/")[2].removesuffix(".jsonl") in self.threads

    def scrubbed(self, content: Content, truth: Truth) -> Content:
        """The record as the archive may hold it. The blob of the original, if it has one, is left to the caller."""
        if content.size not in self.redactions:
            return content
        original = b"".join(truth.read_blob(content.blob)) if content.blob else content.inline
        if (data := self.blanked(original)) == original:
            return content
        return replace(content, blob=truth.store_blob([data])[0]) if content.blob else replace(content, inline=data)

    def blanked(self, data: bytes) -> bytes:
        # Scrubbing keeps the size, and a record may have been scrubbed of one secret after another.
        of_size = self.redactions.get(len(data), [])
        for _ in of_size:
            if (match := next((record for record in of_size if _is_of(record, data)), None)) is None:
                break
            data = blanked(data, match["spans"])
        return data


def _is_of(record: dict[str, Any], data: bytes) -> bool:
    return bool(hashlib.sha256(bytes.fromhex(record["salt"]) + data).hexdigest() == record["sha256"])
