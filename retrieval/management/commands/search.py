import os
import sys
from collections.abc import Mapping
from typing import Any

from conversations.lib.operations import Operation
from conversations.lib.verbs import OperationVerb
from retrieval.search import text
from retrieval.search.operations import search
from retrieval.search.request import SearchRequest


class Command(OperationVerb):
    help = f"{search.help} Put -- before a query that starts with a dash."
    operation = search

    def respond(self, operation: Operation[Any, Any], request: SearchRequest, flags: Mapping[str, Any]) -> None:
        has_colour = sys.stdout.isatty() and not (os.environ.get("NO_COLOR") or flags["no_color"])
        if has_colour and request.output != "json":
            self.stdout.write(text.search(request, mark=_in_yellow))
        else:
            super().respond(operation, request, flags)


def _in_yellow(match: str) -> str:
    return f"\x1b[1;33m{match}\x1b[0m"
