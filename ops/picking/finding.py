"""Searches for the picker. What it returns is masked, and can be drawn without the index."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from conversations import index
from conversations.index import fulltext
from conversations.index.stopwords import STOP_WORDS
from conversations.lib import git
from conversations.lib.errors import NotFoundError
from conversations.masking import masked, masked_line
from conversations.models import Event
from conversations.projects import catalog
from retrieval import threads
from retrieval.search import answer
from retrieval.search.highlights import Highlighter
from retrieval.search.request import SearchRequest
from retrieval.search.results import Hit, ResultPage, ThreadResult

LAST_WORD = re.compile(r"(?<!\S)[^\W_]{2,}$")
PASSAGE_CHARACTERS = 600
REPLY_CHARACTERS = 2000
MINUTE = "%Y-%m-%d %H:%M"


@dataclass(frozen=True)
class PreviewPassage:
    heading: str
    text: str


@dataclass(frozen=True)
class Choice:
    thread_id: str
    event: int | None  # its best hit
    title: str
    day: str
    project: str
    facts: str
    passages: list[PreviewPassage]


@dataclass(frozen=True)
class Choices:
    shown: list[Choice] = field(default_factory=list)
    total: int = 0
    notices: list[str] = field(default_factory=list)
    highlighter: Highlighter | None = None


def current_project() -> str:
    """Returns the repository that the user is in, or nothing if the archive has no thread of it."""
    with index.reading() as has_archive:
        if not has_archive:
            raise NotFoundError(threads.EMPTY_ARCHIVE)
        here = git.project_of(Path.cwd())
        return here if catalog.directories_of(here) else ""


def find(request: SearchRequest) -> Choices:
    is_listing = not request.query.strip()
    with index.reading():
        # A sub-agent is resumed through its parent, so it is worth a row only for what it said.
        agents = "exclude" if is_listing else "include"
        page = answer.find(replace(request, query=_with_open_end(request.query), agents=agents))
        shown = [_choice(page, result, is_listing=is_listing) for result in page.results]
    return Choices(shown, page.total, page.notices, page.highlight)


def _with_open_end(query: str) -> str:
    """Lets a word that is still being typed match all that it starts. A whole word ranks as it does in `search`."""
    last = LAST_WORD.search(query)
    if not last:
        return query
    word = last[0].lower()
    is_whole = word in STOP_WORDS or word in fulltext.words_starting(word)
    return query if is_whole or not word.isalpha() else f"{query}*"


def _choice(page: ResultPage, result: ThreadResult, *, is_listing: bool) -> Choice:
    thread = result.thread
    project = masked_line(threads.project_name(thread), 30)
    kind = f"{thread.source} sub-agent" if thread.is_agent else thread.source
    facts = [kind, project, masked_line(thread.branch, 60), thread.uid, threads.marks(thread)]
    passages = [_passage(page, result, hit) for hit in result.shown]
    if is_listing and result.hits:
        passages += _last_reply(result)
    return Choice(
        thread_id=thread.uid,
        event=result.hits[0].event.number if result.hits else None,
        title=threads.title(thread),
        day=threads.local(thread.updated_at),
        project=project or thread.source,
        facts=" · ".join(filter(None, facts)),
        passages=passages,
    )


def _passage(page: ResultPage, result: ThreadResult, hit: Hit) -> PreviewPassage:
    return PreviewPassage(hit.outside or _heading(hit.event), answer.text_of(page, result, hit, PASSAGE_CHARACTERS))


def _last_reply(result: ThreadResult) -> list[PreviewPassage]:
    """With nothing to match, the preview shows where the conversation stopped."""
    replies = result.thread.events.filter(kind="assistant", pk__gt=result.hits[0].event.pk).order_by("-pk")
    return [PreviewPassage(_heading(reply), masked(reply.text, 0, REPLY_CHARACTERS)) for reply in replies[:1]]


def _heading(event: Event) -> str:
    return " · ".join(filter(None, [event.kind, threads.local(event.at, MINUTE), f"e{event.number}"]))
