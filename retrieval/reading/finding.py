"""What a reader can step through in a thread: the events that hold some text, and the calls that failed."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from django.utils.safestring import SafeString

from conversations.lib.errors import ArchiveError
from conversations.masking import masked, masked_line
from conversations.models import Call, Event, Thread, addresses
from retrieval import markup
from retrieval.search import highlights, query

MAX_SOUGHT = 200
MAX_LISTED = 50
CHARACTERS_BEFORE = 25
CHARACTERS_AFTER = 45


class Place(NamedTuple):
    position: int
    number: int

    def __str__(self) -> str:
        """The page's script reads this as JSON."""
        return f"[{self.position},{self.number}]"


class Excerpt(NamedTuple):
    number: int
    html: SafeString


@dataclass
class Found:
    places: list[Place] = field(default_factory=list)  # every one
    excerpts: list[Excerpt] = field(default_factory=list)  # of the first few


def failures(thread: Thread) -> list[Place]:
    calls = Call.objects.in_thread(thread).failures().values_list("pk", "event__number")
    return [Place(addresses.position_of(key), number) for key, number in calls]


def find(thread: Thread, sought: str) -> Found:
    """Case is ignored. A match inside a secret does not count, or the count would spell the secret out."""
    if len(sought) > MAX_SOUGHT:
        raise ArchiveError(f"Find takes at most {MAX_SOUGHT} characters.")
    found = Found()
    if not sought:
        return found
    highlighter = highlights.Substring(sought)
    for key, number, text in thread.events.order_by("pk").values_list("pk", "number", "text").iterator():
        match = next((match for match in highlighter.pattern.finditer(text) if _is_shown(match)), None)
        if match is None:
            continue
        found.places.append(Place(addresses.position_of(key), number))
        if len(found.excerpts) < MAX_LISTED:
            excerpt = masked(text, max(0, match.start() - CHARACTERS_BEFORE), match.end() + CHARACTERS_AFTER)
            found.excerpts.append(Excerpt(number, markup.marked(f"…{' '.join(excerpt.split())}…", highlighter)))
    return found


def words_to_find(searched: str, hit: Event) -> str:
    """Picks what to find after a search: the whole query if the hit has it, or else the longest word that matched."""
    text = masked(hit.text)
    phrase = searched[:MAX_SOUGHT].strip(' "')
    if phrase.lower() in text.lower():
        return phrase
    spans = highlights.Words(query.parse(searched[:MAX_SOUGHT]).terms).spans(text)
    return masked_line(max((text[span.start : span.end] for span in spans), key=len, default=""), MAX_SOUGHT)


def _is_shown(match: re.Match[str]) -> bool:
    return masked(match.string, match.start(), match.end()) == match[0]
