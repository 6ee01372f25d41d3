"""The record that an event was projected from, read from the truth log."""

import json

from conversations.admin import values
from conversations.lib import home
from conversations.lib.errors import NotFoundError
from conversations.models import Event
from conversations.truth.layout import Place
from conversations.truth.reader import LogReader

MAX_READ_BYTES = 4 << 20


def masked_record(event: Event) -> str:
    text = _beginning(event).decode(errors="replace")
    try:
        return values.excerpt(values.json_text(json.loads(text)))
    except (ValueError, RecursionError):
        return values.excerpt(text)


def _beginning(event: Event) -> bytes:
    with LogReader(home.truth(), event.thread.log.name) as log:
        content = log.content(Place(0, 0, event.offset))
        if content is None:
            raise NotFoundError("This event's record is damaged or missing in the truth log. Restore it from a backup.")
        data = b""
        for chunk in content.chunks(log.truth):
            data += chunk
            if len(data) >= MAX_READ_BYTES:
                break
        return data[:MAX_READ_BYTES]
