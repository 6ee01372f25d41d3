"""Finds workstreams by their words, or by a file or an address that is in them."""

import posixpath
from collections import defaultdict

from conversations import projects
from conversations.index import fulltext
from retrieval.search import query, ranking
from retrieval.work import documents
from retrieval.work.activity import VISIT, Activity, host_of
from retrieval.work.documents import Document, View
from retrieval.work.grouping import Stream


def search(view: View, text: str, project: str) -> list[Document]:
    streams = view.streams(project)
    summaries = view.summaries(streams)
    shelf = fulltext.Shelf(
        text for stream, summary in zip(streams, summaries, strict=True) for text in _texts(stream, summary)
    )
    parsed = query.parse(text)
    scores: dict[int, float] = defaultdict(float)
    for term in parsed.terms:
        holders = {place // 2: ranking.BODY if place % 2 else 1 for place in reversed(shelf.holding(term.expression))}
        for place, share in holders.items():
            scores[place] += share * term.weight * ranking.rarity(len(holders), len(streams))
    allowed = query.allowed(parsed, set(scores), lambda term: {place // 2 for place in shelf.holding(term.expression)})
    return [summaries[place] for place in sorted(allowed, key=lambda place: (-scores[place], place))]


def explain(view: View, subject: str, project: str) -> list[Document]:
    """The streams that hold a file or an address, each with how it got into an episode and that into the stream."""
    found = []
    for stream in view.streams(project):
        reasons = [
            {"episode": number, "how": how, "why": documents.why_joined(member.why, member.shared)}
            | documents.activity(own)
            for number, member in enumerate(stream.members, 1)
            for own in member.episode.activities
            if (how := _relation(own, subject, stream.project))
        ]
        found += [view.summaries([stream])[0] | {"reasons": reasons}] if reasons else []
    return found


def _relation(own: Activity, subject: str, project: str) -> str:
    def names(path: str) -> bool:
        whole = posixpath.join(project, path)
        return whole == projects.absolute(subject) or whole.endswith(f"/{subject}")

    if any(url.startswith(subject.rstrip("/")) or host_of(url) == subject for url in own.urls):
        return "visited" if own.kind == VISIT else "named"
    return "changed" if any(map(names, own.changed)) else "read" if any(map(names, own.read)) else ""


def _texts(stream: Stream, summary: Document) -> tuple[str, str]:
    every = stream.activities
    details = {text for own in every for text in (own.text, own.branch, *own.changed, *own.urls, *own.words)}
    titles = (thread["title"] for thread in summary["threads"])
    return summary["title"], "\n".join([*titles, *sorted(details)])
