"""The tab of memory's page that shows suggestions, and what its buttons do."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from ninja import Router

from conversations.lib import options
from conversations.lib.errors import NotFoundError, UsageError
from retrieval.memory.changes import MAX_TITLE
from retrieval.memory.suggestions import operations
from retrieval.memory.suggestions.request import AcceptRequest, DismissRequest, InstructionsRequest, SuggestionsRequest

pages = Router()


def tab_context(project: str, limit: int) -> dict[str, Any]:
    """Nothing is mined until a project is chosen."""
    if not project:
        return {}
    try:
        offered = operations.suggestions(SuggestionsRequest(project, limit))
    except NotFoundError:  # Another tab's choice may be a project that has memory, but no history.
        return {}
    return {
        "offered": offered,
        "instructions": operations.agent_instructions(InstructionsRequest(project)),
        "max_title": MAX_TITLE,
    }


@pages.post("/suggestions", url_name="suggestions")
def settle(request: HttpRequest) -> HttpResponse:
    match request.POST.get("action"):
        case "accept":
            entered = {name: request.POST.get(name) for name in ("id", "title", "body")}
            operations.accept(options.parse(AcceptRequest, entered))
        case "dismiss":
            operations.dismiss(options.parse(DismissRequest, {"id": request.POST.get("id")}))
        case _:
            raise UsageError("action must be accept or dismiss. Nothing was stored.")
    chosen = {"view": "suggestions", "project": request.POST.get("project", "")}
    return redirect(reverse("pages:memories", query=chosen))
