"""The pictures inside an event's record, in whichever harness's spelling. They are read from the truth log."""

import base64
import binascii
from collections.abc import Iterator
from typing import NamedTuple

from conversations.lib import home
from conversations.models import Event
from conversations.provider import loads
from conversations.truth.layout import Place
from conversations.truth.reader import LogReader

# As their first bytes look in base64. SVG is left out, because it can hold a script.
SIGNATURES = {"iVBORw0KGg": "image/png", "/9j/": "image/jpeg", "R0lGOD": "image/gif", "UklGR": "image/webp"}


class Image(NamedTuple):
    media_type: str
    data: bytes


def images_of(event: Event) -> list[Image]:
    if "[image]" not in event.text:
        return []
    with LogReader(home.truth(), event.thread.log.name) as log:
        content = log.content(Place(0, 0, event.offset))
        record = loads(b"".join(content.chunks(log.truth))) if content else None
    return list(dict.fromkeys(_images_in(record)))


def _images_in(record: object) -> Iterator[Image]:
    pending = [record]
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += reversed(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, str) and len(value) > 40:
            data = value.partition(",")[2] if value.startswith("data:") else value
            if media_type := next((name for start, name in SIGNATURES.items() if data.startswith(start)), None):
                try:
                    yield Image(media_type, base64.b64decode(data, validate=True))
                except (binascii.Error, ValueError):
                    continue
