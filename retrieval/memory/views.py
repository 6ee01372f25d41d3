"""Memory's pages. Every form on them posts to `change`, and its button names the action."""

from dataclasses import replace
from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from ninja import Router

from conversations import index
from conversations.lib import options
from conversations.lib.errors import ConflictError
from conversations.masking import masked
from conversations.models.memory import KINDS, Memory
from conversations.projects import catalog
from retrieval import markup
from retrieval.memory import describing, entities, forms, graph, lookup, operations
from retrieval.memory.request import CurateRequest, NoParameters, RecallRequest, WriteRequest
from retrieval.memory.suggestions import views as suggestion_views

pages = Router()
pages.add_router("", suggestion_views.pages)

MAX_LISTED = 100
Tab = Literal["", "decision", "incident", "graph", "suggestions", "conflicts"]
TABS = {
    "": "Recall",
    "decision": "Decisions",
    "incident": "Incidents",
    "graph": "Graph",
    "suggestions": "Suggestions",
    "conflicts": "Conflicts",
}


@pages.get("/memory", url_name="memories")
def overview(request: HttpRequest, view: Tab = "") -> HttpResponse:
    filters = {name: request.GET.get(name) for name in ("project", "kind", "retired")}
    wanted = options.parse(RecallRequest, filters | {"query": request.GET.get("q"), "limit": MAX_LISTED})
    with index.reading():
        projects = _projects_offered(view)
        template, context = _tab(view, wanted)
        conflicts = operations.conflicts(NoParameters()).conflicts
    chosen = {"q": wanted.query, "project": wanted.project, "kind": wanted.kind, "retired": wanted.retired}
    cited = {name: request.GET.get(name) for name in ("thread_id", "event")}
    context |= {
        "view": view,
        "tabs": TABS,
        "wanted": wanted,
        "projects": projects,
        "conflicts": conflicts,
        "filter_form": forms.FilterForm(initial=chosen, projects=projects),
        "add_form": forms.AddForm(initial=cited | {"project": wanted.project}),
        "frame": "memory/fragment.html" if request.headers.get("HX-Request") else "memory/overview.html",
    }
    return render(request, template, context)


def _projects_offered(view: Tab) -> list[str]:
    """Any project may have suggestions, even one that has no memory yet."""
    known = catalog.current()
    if view == "suggestions":
        return sorted(masked(project.main) for project in known.projects)
    return sorted({masked(known.main_of(project)) for project in lookup.projects_with_memory()})


def _tab(view: Tab, wanted: RecallRequest) -> tuple[str, dict[str, Any]]:
    """Returns the tab's template, and what only it needs."""
    with_retired = replace(wanted, retired=True)
    if view == "graph":
        drawing = graph.draw(lookup.matching(with_retired), list(lookup.links()))
        return "memory/graph.html", {"drawing": drawing, "kinds": KINDS}
    if view == "suggestions":
        return "memory/suggestions.html", suggestion_views.tab_context(wanted.project, MAX_LISTED)
    if view == "conflicts":
        return "memory/conflicts.html", {}
    if view:
        memories = lookup.matching(replace(with_retired, kind=(view,)))
        memories.sort(key=lambda memory: memory.created_at, reverse=True)
        timeline = [describing.details(memory) for memory in memories[:MAX_LISTED]]
        return "memory/timeline.html", {"timeline": timeline, "total": len(memories)}
    return "memory/recall.html", {"found": operations.search(wanted)}


@pages.get("/memory/{name}", url_name="memory")
def memory_page(request: HttpRequest, name: str) -> HttpResponse:
    if entities.is_id(name):
        symbol = entities.details(name)
        return render(request, "memory/memory.html", {"memory": symbol, "body": symbol.body})
    with index.reading():
        memory = describing.details(lookup.memory(name))
        others = list(Memory.objects.exclude(pk=memory.id)[:MAX_LISTED])
    editable = {"id": memory.id, "if_version": memory.version, "title": memory.title, "body": memory.body}
    quote = memory.evidence.quote if memory.evidence else None
    context = {
        "memory": memory,
        "body": markup.prose(memory.body),
        "quote": markup.prose(quote or ""),
        "edit_form": forms.EditForm(initial=editable),
        "link_form": forms.LinkForm(initial={"id": memory.id}, others=others) if others else None,
        "curate_form": forms.CurateForm(initial={"id": memory.id}),
    }
    return render(request, "memory/memory.html", context)


@pages.post("/memory", url_name="memories")
def change(request: HttpRequest) -> HttpResponse:
    action = request.POST.get("action")
    try:
        if action in ("add", "edit", "link"):
            arguments = _written(request, action)
            memory = operations.write(options.parse(WriteRequest, arguments | {"action": action}))
        else:
            arguments = forms.CurateForm(request.POST).arguments()
            memory = operations.curate(options.parse(CurateRequest, arguments | {"action": action}))
    except ConflictError:
        return redirect(reverse("pages:memories", query={"view": "conflicts"}))
    return redirect("pages:memory", name=memory.id)


def _written(request: HttpRequest, action: str) -> dict[str, Any]:
    if action == "add":
        return forms.AddForm(request.POST).arguments()
    if action == "link":
        return forms.LinkForm(request.POST).arguments()
    with index.reading():
        edited = lookup.memory(request.POST.get("id", ""))
    return forms.EditForm(request.POST).arguments_for(edited)
