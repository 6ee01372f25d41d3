import os
import sys
from argparse import ArgumentParser
from typing import Any

from conversations.lib import options
from conversations.lib.command import Verb
from conversations.masking import revealing
from retrieval.search.answer import search
from retrieval.search.request import SearchRequest


class Command(Verb):
    help = "Search every conversation. With no query, list recent ones."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "query",
            nargs="*",
            help='words, "a required phrase", OR, AND, NOT, prefix*. Put -- before a query that starts with a dash',
        )
        options.add_flags(parser, SearchRequest)
        parser.add_argument("--reveal", action="store_true", help="do not mask secrets")

    def handle(self, *args: Any, **flags: Any) -> None:
        request = options.parse_flags(SearchRequest, flags | {"query": " ".join(flags["query"])})
        has_colour = sys.stdout.isatty() and not (os.environ.get("NO_COLOR") or flags["no_color"])
        with revealing(flags["reveal"]):
            self.stdout.write(search(request, (lambda match: f"\x1b[1;33m{match}\x1b[0m") if has_colour else None))
