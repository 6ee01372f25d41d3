"""Puts a part's records together again as the file that they came from."""

import json
from collections.abc import Iterator

from conversations.truth.layout import Part
from conversations.truth.reader import LogReader


def original_bytes(log: LogReader, part: Part) -> Iterator[bytes]:
    if part.form in ("lines", "file"):
        for content in log.contents(part):
            yield from content.chunks(log.truth)
        return
    rows = ((content.key, json.loads(b"".join(content.chunks(log.truth)))) for content in log.contents(part))
    if part.form == "rows":
        for key, value in rows:
            yield json.dumps({"key": key, "value": value}).encode() + b"\n"
        return
    (_, document), *elements = rows
    split = part.fields["split"]
    empty = document if split is None else document.get(split)
    if isinstance(empty, dict):
        empty.update(elements)
    elif isinstance(empty, list):
        empty.extend(value for _, value in elements)
    yield json.dumps(document).encode() + b"\n"
