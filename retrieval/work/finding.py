"""Finds workstreams by their words, or by a file or an address that is in them."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from conversations import projects
from conversations.index import fulltext, tokenizing
from retrieval.search import query, ranking
from retrieval.search.query import Term
from retrieval.work import describing
from retrieval.work.activity import VISIT, Activity, host_of
from retrieval.work.answers import ExplainedStream, Reason, StreamSummary
from retrieval.work.grouping import Stream

ACCENT = re.compile("[\u0300-\u036f]")


class StemmedText:
    """A text that is matched as the full-text index would match it.

    The index cannot answer for a stream, which is worked out when it is asked for, and from text that is masked.
    """

    def __init__(self, text: str) -> None:
        parts = tokenizing.identifier_parts(text.encode())
        whole = " ".join([text, parts, *tokenizing.symbolic_names(text)])
        self.stems = f" {_stemmed(query.split_words(whole))} "

    def holds(self, term: Term) -> bool:
        first, *others = map(_stemmed, term.spellings)
        if term.is_prefix and f" {first}" in self.stems:
            return True
        return any(f" {spelling} " in self.stems for spelling in [first, *others])


def _stemmed(words: Iterable[str]) -> str:
    unaccented = ACCENT.sub("", unicodedata.normalize("NFD", " ".join(words)))
    return " ".join(map(fulltext.stem, unaccented.split()))


def search(streams: list[Stream], text: str) -> list[StreamSummary]:
    """Returns the streams that match a query, the best first."""
    summaries = describing.summaries(streams)
    titles = [StemmedText(summary.title) for summary in summaries]
    details = [StemmedText(_details(stream, summary)) for stream, summary in zip(streams, summaries, strict=True)]

    def matches(term: Term) -> dict[int, float]:
        """Returns what the term's match is worth, by the place in the list of each stream that has one."""
        worth: dict[int, float] = {}
        for place in range(len(streams)):
            if titles[place].holds(term):
                worth[place] = 1
            elif details[place].holds(term):
                worth[place] = ranking.BODY
        return worth

    parsed = query.parse(text)
    scores: dict[int, float] = defaultdict(float)
    for term in parsed.terms:
        found = matches(term)
        rarity = ranking.rarity(len(found), len(streams))
        for place, worth in found.items():
            scores[place] += worth * term.weight * rarity
    allowed = query.allowed(parsed, set(scores), matches)
    return [summaries[place] for place in sorted(allowed, key=lambda place: (-scores[place], place))]


def explain(streams: list[Stream], subject: str) -> list[ExplainedStream]:
    """Returns the streams that hold a file or an address, each with how that got there."""
    explained = []
    for stream in streams:
        reasons = [
            Reason(
                **vars(describing.activity_facts(activity)), episode=number, how=how, why=describing.why_joined(member)
            )
            for number, member in enumerate(stream.members, 1)
            for activity in member.episode.activities
            if (how := _relation(activity, subject, stream.project))
        ]
        if reasons:
            explained.append(ExplainedStream(**vars(describing.summary(stream)), reasons=reasons))
    return explained


def _relation(activity: Activity, subject: str, project: str) -> str:
    """Says what an activity did with a file or an address, if anything."""

    def is_subject(path: str) -> bool:
        whole = posixpath.join(project, path)
        return whole == projects.absolute(subject) or whole.endswith(f"/{subject}")

    if any(url.startswith(subject.rstrip("/")) or host_of(url) == subject for url in activity.urls):
        return "visited" if activity.kind == VISIT else "named"
    if any(map(is_subject, activity.changed)):
        return "changed"
    if any(map(is_subject, activity.read)):
        return "read"
    return ""


def _details(stream: Stream, summary: StreamSummary) -> str:
    """Returns all that a stream can be found by, besides its title."""
    texts: set[str] = set()
    for activity in stream.activities:
        texts.update([activity.text, activity.branch], activity.changed, activity.urls, activity.words)
    titles = [thread.title for thread in summary.threads]
    return "\n".join(titles + sorted(texts))
