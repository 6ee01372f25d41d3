"""Finds the open workstream that names a file."""

import re
import unicodedata
from datetime import UTC, datetime
from urllib.parse import unquote

from conversations.masking import masked_line
from conversations.models import OPENS_TURN, Event, Touch
from conversations.models.fields import among
from retrieval.work import describing, grouping, streams
from retrieval.work.activity import CONVERSATION
from retrieval.work.grouping import Stream

COPY_NUMBER = re.compile(r" ?\(\d+\)(?=\.|$)")  # what a browser adds to a name that is taken


class Mentions:
    def __init__(self) -> None:
        now = datetime.now(UTC)
        with streams.reading() as work:
            still_open = [stream for stream in work.streams() if stream.state(now) != grouping.ARCHIVED]
            labels = [f"{each.id} {masked_line(each.title, 50)}" for each in describing.summaries(still_open)]
            self.texts = dict(zip(labels, map(_text_of, still_open), strict=True))

    def stream_naming(self, file_name: str) -> str | None:
        """Returns its id and title. A name in passing is enough, since a mistake then only leaves a file in place."""
        for name in dict.fromkeys([_folded(file_name), _folded(COPY_NUMBER.sub("", file_name) or file_name)]):
            for label, text in self.texts.items():
                if name in text and re.search(rf"(?<![\w-]){re.escape(name)}(?!\w)", text):
                    return label
        return None


def _text_of(stream: Stream) -> str:
    """A stream holds only its prompts' starts and the files inside its project, so its threads are asked too."""
    thread_ids = among(sorted({activity.thread for activity in stream.activities if activity.kind == CONVERSATION}))
    texts = set(Event.objects.filter(OPENS_TURN, thread__uid__in=thread_ids).values_list("text", flat=True))
    texts.update(Touch.objects.filter(event__thread__uid__in=thread_ids).values_list("path", flat=True))
    for activity in stream.activities:
        texts.update([activity.text], activity.changed, activity.urls)
    return _folded("\n".join(texts))


def _folded(text: str) -> str:
    """Undoes the ways in which a name is spelled in an address, in a shell and on macOS."""
    return unicodedata.normalize("NFC", unquote(text).replace("\\", "")).casefold()
