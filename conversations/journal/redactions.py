"""Knows the records that held a scrubbed text without storing the text: by a salted hash, with the places to blank."""

import hashlib
import os
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

BLANK = b"X"  # Of the same length as what it hides, and valid in a JSON string and in a URL.
Span = tuple[int, int]
Fill = tuple[int, str]  # a place, and what is written there because X's would make the record unreadable
Redaction = dict[str, Any]  # as the journal holds it


def new_salt() -> bytes:
    return os.urandom(16)


def redaction(data: bytes, spans: list[Span], fills: Sequence[Fill] = (), salt: bytes = b"") -> Redaction:
    """Describes how to scrub a record. Records that share a salt are all looked up with one hash."""
    salt = salt or new_salt()
    found: Redaction = {"size": len(data), "salt": salt.hex(), "sha256": _digest(salt.hex(), data), "spans": spans}
    return found | {"fills": fills} if fills else found


def blanked(data: bytes, spans: Iterable[Span], fills: Iterable[Fill] = ()) -> bytes:
    result = bytearray(data)
    for start, end in spans:
        result[start:end] = BLANK * (end - start)
    for start, text in fills:
        fill = text.encode()
        result[start : start + len(fill)] = fill
    return bytes(result)


def _digest(salt: str, data: bytes) -> str:
    return hashlib.sha256(bytes.fromhex(salt) + data).hexdigest()


class Redactions:
    """`size in redactions` says whether a record of that size is worth hashing."""

    def __init__(self, records: Iterable[Redaction] = ()) -> None:
        self.by_size: dict[int, _OfOneSize] = defaultdict(_OfOneSize)
        for record in records:
            self.by_size[record["size"]].by_salt[record["salt"]][record["sha256"]] = record

    def __bool__(self) -> bool:
        return bool(self.by_size)

    def __contains__(self, size: int) -> bool:
        return size in self.by_size

    def applied(self, data: bytes) -> bytes:
        """Returns the record with every scrub applied. It may have been scrubbed of one secret after another."""
        if len(data) not in self:
            return data
        seen = set()
        while data not in seen:
            seen.add(data)
            if match := self.by_size[len(data)].find(data):
                data = blanked(data, match["spans"], match.get("fills", ()))
        return data


class _OfOneSize:
    def __init__(self) -> None:
        self.by_salt: dict[str, dict[str, Redaction]] = defaultdict(dict)

    def find(self, data: bytes) -> Redaction | None:
        for salt in self.shared_salts:
            if match := self.by_salt[salt].get(_digest(salt, data)):
                return match
        for spans, queue in self.salted_singly.items():
            if not any(data[start:end].strip(BLANK) for start, end in spans):
                continue
            # Records are read in the order in which they were listed, so the next in the queue is usually the one.
            for _ in range(len(queue)):
                queue.rotate(-1)
                if _digest(queue[-1]["salt"], data) == queue[-1]["sha256"]:
                    return queue[-1]
        return None

    @cached_property
    def shared_salts(self) -> list[str]:
        return [salt for salt, records in self.by_salt.items() if len(records) > 1]

    @cached_property
    def salted_singly(self) -> dict[tuple[Span, ...], deque[Redaction]]:
        """Each of these costs a hash, so they are grouped by their spans, to be passed over where those are blank."""
        queues: dict[tuple[Span, ...], deque[Redaction]] = defaultdict(deque)
        for records in self.by_salt.values():
            if len(records) == 1:
                (record,) = records.values()
                queues[tuple((start, end) for start, end in record["spans"])].append(record)
        return queues
