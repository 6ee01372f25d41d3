"""Finds a text in records, however it was escaped or encoded."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from conversations.errors import ArchiveError
from conversations.forgotten import Span, redaction
from conversations.truth import lines
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth


def pattern_of(text: str) -> re.Pattern[bytes]:
    data = text.encode()
    encoded = [data.hex().encode(), text.encode("utf-16-le"), *_base64_forms(data)]
    return re.compile(b"|".join([b"".join(map(_character, text)), *map(re.escape, filter(None, encoded))]))


def _character(character: str) -> bytes:
    """As it is, as in a URL, or as in JSON, which may itself be in a JSON string."""
    units = character.encode("utf-16-be").hex(" ", 2).split()
    forms = [rb"(?i:%b)" % b"".join(rb"\\{1,8}u" + unit.encode() for unit in units)]
    forms.append(rb"(?i:%b)" % b"".join(b"%%%02x" % byte for byte in character.encode()))
    escaped = json.dumps(character, ensure_ascii=False)[1:-1]
    if character == "\\":
        forms.append(rb"\\{4}|\\{2}")
    elif character == "/" or len(escaped) == 2:
        forms.append(rb"\\{1,8}" + re.escape(escaped[-1].encode()))
    return b"(?:%b)" % b"|".join([*forms, re.escape(character.encode())])


def _base64_forms(data: bytes) -> Iterator[bytes]:
    """The characters that depend on `data` alone, for each place where it can start in a group of three bytes."""
    for shift in range(3):
        first, last = -(-8 * shift // 6), 8 * (shift + len(data)) // 6
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(bytes(shift) + data)[first:last]


def spans_in(data: bytes, pattern: re.Pattern[bytes]) -> list[Span]:
    spans = []
    for match in pattern.finditer(data):
        before = data[max(0, match.start() - 16) : match.start()]
        # If the match starts inside an escape such as \n, blanking that letter would break the JSON.
        spans.append((match.start() + (len(before) - len(before.rstrip(b"\\"))) % 2, match.end()))
    return spans


def redactions(logs: Iterable[tuple[Truth, str]], pattern: re.Pattern[bytes]) -> list[dict[str, Any]]:
    """One for each distinct record that holds the text."""
    found: dict[bytes, dict[str, Any]] = {}
    files: set[tuple[int, int]] = set()  # Backups share most of theirs.
    for truth, name in logs:
        status = (truth.folder / name).stat()
        if (status.st_dev, status.st_ino) in files:
            continue
        files.add((status.st_dev, status.st_ino))
        for data in _records(truth, name):
            if spans := spans_in(data, pattern):
                found.setdefault(hashlib.sha256(data).digest(), redaction(data, spans))
    return list(found.values())


def _records(truth: Truth, name: str) -> Iterator[bytes]:
    with LogReader(truth, name) as log:
        log.file.seek(0)
        for line in log.file:
            if lines.is_intact(line) and "type" not in lines.decode_fields(line):
                content = lines.decode_content(line)
                try:
                    yield b"".join(truth.read_blob(content.blob)) if content.blob else content.inline
                except ArchiveError:
                    continue  # A damaged blob is named among the places that still hold the text.
