"""The tab of memory's page that shows suggestions, and what its buttons do."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from ninja import Router

from conversations.lib import options, submissions
from conversations.lib.errors import ArchiveError, NotFoundError, UsageError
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
@submissions.once
def settle(request: HttpRequest) -> HttpResponse:
    match request.POST.get("action"):
        case "accept":
            entered = {name: request.POST.get(name) for name in ("id", "title", "body")}
            try:
                operations.accept(options.parse(AcceptRequest, entered))
            except ArchiveError as error:
                return _refused(request, error)
        case "dismiss":
            operations.dismiss(options.parse(DismissRequest, {"id": request.POST.get("id")}))
        case _:
            raise UsageError("action must be accept or dismiss. Nothing was stored.")
    chosen = {"view": "suggestions", "project": request.POST.get("project", "")}
    return redirect(reverse("pages:memories", query=chosen))


def _refused(request: HttpRequest, error: ArchiveError) -> HttpResponse:
    """Shows the suggestion's form alone, with the wording that was typed."""
    blamed = error.parameter if error.parameter in ("title", "body") else "form"
    context = {
        "suggestion": request.POST.dict(),
        "project": request.POST.get("project", ""),
        "complaints": {blamed: [str(error)]},
        "max_title": MAX_TITLE,
    }
    return render(request, "memory/suggestion_refused.html", context, status=submissions.REFUSED)
