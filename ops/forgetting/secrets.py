"""Finds a text in records, however it was escaped or encoded."""

import base64
import hashlib
import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from conversations.journal.redactions import BLANK, Redaction, blanked, new_salt, redaction
from conversations.lib.errors import ArchiveError
from conversations.truth import lines
from conversations.truth.reader import LogReader
from conversations.truth.sealing import LockedError
from conversations.truth.store import Truth
from ops.forgetting.json_spans import spans_to_blank


class Secret:
    """Collects one redaction for each distinct record that is shown to hold the text."""

    def __init__(self, text: str) -> None:
        self.encoded = _encoded_forms(text)
        self.pattern = re.compile(b"|".join([b"".join(map(_character, text)), *map(re.escape, self.encoded)]))
        self.salt = new_salt()
        self.found: dict[bytes, Redaction] = {}

    def look_in(self, data: bytes) -> None:
        if self.pattern.search(data) and (digest := hashlib.sha256(data).digest()) not in self.found:
            matches = [(match.span(), self.encoded.get(match[0])) for match in self.pattern.finditer(data)]
            spans, fills = spans_to_blank(data, matches)
            if blanked(data, spans, fills) != data:
                self.found[digest] = redaction(data, spans, fills, self.salt)

    def look_in_logs(self, truths: Iterable[Truth]) -> None:
        files: set[tuple[int, int]] = set()  # Backups share most of theirs.
        for truth in truths:
            for name, status in truth.logs():
                if (status.st_dev, status.st_ino) not in files:
                    files.add((status.st_dev, status.st_ino))
                    for data in records(truth, name):
                        self.look_in(data)


def _encoded_forms(text: str) -> dict[bytes, bytes]:
    """Maps each encoding of the text to X's in the same encoding, so that what surrounds it can still be decoded."""
    data = text.encode()
    blank = BLANK * len(data)
    wide = text.encode("utf-16-le")
    forms = {
        data.hex().encode(): blank.hex().encode(),
        data.hex().upper().encode(): blank.hex().encode(),
        wide: (BLANK + b"\0") * (len(wide) // 2),
    }
    return forms | dict(zip(_base64_forms(data), _base64_forms(blank), strict=True))


def _character(character: str) -> bytes:
    """Makes a pattern for one character: as it is, as in a URL, or as in JSON, which may be in a JSON string."""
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
        first = math.ceil(8 * shift / 6)
        last = 8 * (shift + len(data)) // 6
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(bytes(shift) + data)[first:last]


def records(truth: Truth, name: str) -> Iterator[bytes]:
    # A backup that cannot be read is named by the sweep.
    with suppress(OSError), LogReader(truth, name) as log:
        log.file.seek(0)
        for line in log.file:
            if lines.is_intact(line) and "type" not in lines.decode_fields(line):
                content = lines.decode_content(line)
                try:
                    yield content.read(truth)
                except LockedError:
                    raise
                except ArchiveError:
                    continue  # A damaged blob is named among the places that still hold the text.
