"""Recognises a query that is a pasted error. Its quotation marks and capitals are then no operators."""

import re
from dataclasses import replace

from conversations.lib import options
from conversations.lib.errors import blaming
from conversations.models import Event
from retrieval.search.commands import errors, signatures
from retrieval.search.commands.errors import EarlierError
from retrieval.search.request import SearchRequest
from retrieval.search.scope import Scope

# A program separates the parts of a message with colons or brackets, and a person seldom does.
PRINTED = re.compile(r"\S: |:\d|\] |\(\d|[×✗✘]|</")
ONE_PHRASE = re.compile(r'["“][^"“”]*["”]')
MAX_QUERY_WORDS = 24


def recognise(request: SearchRequest) -> tuple[SearchRequest, EarlierError | None]:
    """Returns the request to search with, and the earlier occurrence if the query is an error that has one."""
    text = request.query.strip()
    has_lines = "\n" in text
    is_sentence = text.endswith(".") and signatures.COMPLAINT.search(text)
    looks_printed = has_lines or is_sentence or (PRINTED.search(text) and not ONE_PHRASE.fullmatch(text))
    if request.match == "token" and looks_printed:
        scope = Scope(request)
        earlier = errors.find_earlier(text, Event.objects.filter(scope.event_filter, thread__in=scope.threads()))
        words = _words(text)
        if words and (earlier or (has_lines and signatures.COMPLAINT.search(text))):
            is_shown = request.page == 1 and "tool_result" in scope.kinds
            return replace(request, query=words), earlier if is_shown else None
    with blaming("query"):
        options.check_length("query", request.query)
    return request, None


def _words(error: str) -> str:
    words = dict.fromkeys(word for line in errors.telling_lines(error) for word in line.words)
    return " ".join(list(words)[:MAX_QUERY_WORDS])
