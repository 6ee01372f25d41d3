"""Memory's pages. Every form on them posts to `change`, and its button names the action."""

from dataclasses import replace
from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from ninja import Router

from conversations import access, index
from conversations.lib import options, submissions
from conversations.lib.errors import ArchiveError, ConflictError
from conversations.masking import masked
from conversations.models.memory import KINDS, Memory
from conversations.projects import catalog
from retrieval import markup
from retrieval.memory import changes, describing, entities, forms, graph, lookup, operations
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
FORMS = {"add": forms.AddForm, "edit": forms.EditForm, "link": forms.LinkForm}  # by action


@pages.get("/memory", url_name="memories")
def overview(request: HttpRequest, view: Tab = "") -> HttpResponse:
    return _overview(request, view)


def _overview(request: HttpRequest, view: Tab, refused: forms.AddForm | None = None) -> HttpResponse:
    filters = {name: request.GET.get(name) for name in ("project", "kind", "retired")}
    wanted = options.parse(RecallRequest, filters | {"query": request.GET.get("q"), "limit": MAX_LISTED})
    with index.reading():
        projects = _projects_offered(view)
        every_project = _every_project()
        template, context = _tab(view, wanted)
        conflicts = operations.conflicts(NoParameters()).conflicts
    chosen = {"q": wanted.query, "project": wanted.project, "kind": wanted.kind, "retired": wanted.retired}
    cited = {name: request.GET.get(name) for name in ("thread_id", "event")}
    context |= {
        "view": view,
        "tabs": TABS,
        "wanted": wanted,
        "projects": projects,
        "every_project": every_project,
        "conflicts": conflicts,
        "filter_form": forms.FilterForm(initial=chosen, projects=projects),
        "add_form": refused or forms.AddForm(initial=cited | {"project": wanted.project}),
        "frame": "memory/fragment.html" if request.headers.get("HX-Request") else "memory/overview.html",
    }
    return render(request, template, context)


def _projects_offered(view: Tab) -> list[str]:
    """Any project may have suggestions, even one that has no memory yet."""
    if view == "suggestions":
        return _every_project()
    known = catalog.current()
    return sorted({masked(known.main_of(project)) for project in lookup.projects_with_memory()})


def _every_project() -> list[str]:
    return sorted(masked(project.main) for project in catalog.current().projects)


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
    return _memory_page(request, name)


def _memory_page(request: HttpRequest, name: str, refused: forms.MemoryForm | None = None) -> HttpResponse:
    """`refused` is shown in place of the blank form of its kind."""
    with index.reading():
        memory = describing.details(lookup.memory(name))
        others = list(Memory.objects.exclude(pk=memory.id).only("title"))
    editable = {"id": memory.id, "if_version": memory.version, "title": memory.title, "body": memory.body}
    edit_form = refused if isinstance(refused, forms.EditForm) else forms.EditForm(initial=editable)
    curate_form = refused if isinstance(refused, forms.CurateForm) else forms.CurateForm(initial={"id": memory.id})
    link_form = refused if isinstance(refused, forms.LinkForm) else forms.LinkForm(initial={"id": memory.id})
    link_form.offer(others)
    quote = memory.evidence.quote if memory.evidence else None
    context = {
        "memory": memory,
        "body": markup.prose(memory.body),
        "quote": markup.prose(quote or ""),
        "is_unsaved": "unsaved" in request.GET and memory.conflicts,
        "edit_form": edit_form,
        "link_form": link_form if others else None,
        "curate_form": curate_form,
    }
    return render(request, "memory/memory.html", context)


@pages.post("/memory", url_name="memories")
@submissions.once
def change(request: HttpRequest) -> HttpResponse:
    action = request.POST.get("action", "")
    form = FORMS.get(action, forms.CurateForm)(request.POST)
    try:
        if form.is_valid():
            return redirect("pages:memory", name=_apply(action, form.cleaned_data))
    except ConflictError:
        edited = lookup.memory(form.cleaned_data["id"])
        return redirect(reverse("pages:memory", args=[edited.id], query={"unsaved": "true"}))
    except ArchiveError as error:
        if action in ("accept", "discard"):
            raise  # Nothing was typed, and the id is a conflict's.
        submissions.complain(form, error)
    if isinstance(form, forms.AddForm):
        page = _overview(request, "", refused=form)
    else:
        page = _memory_page(request, request.POST.get("id", ""), refused=form)
    page.status_code = submissions.REFUSED
    return page


def _apply(action: str, entered: dict[str, Any]) -> str:
    """Returns the id of the memory that was changed."""
    if action == "edit":
        access.require(access.WRITER)
        return changes.edit(entered["id"], entered["if_version"], entered["title"], entered["body"], merge=True)
    if action in FORMS:
        return operations.write(options.parse(WriteRequest, entered | {"action": action})).id
    return operations.curate(options.parse(CurateRequest, entered | {"action": action})).id
