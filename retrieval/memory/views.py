from dataclasses import replace
from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from ninja import Router

from conversations.lib import options
from conversations.lib.errors import ConflictError
from conversations.masking import masked
from retrieval import markup
from retrieval.memory import documents, graph, recall, records, writing
from retrieval.memory.request import CurateRequest, RecallRequest, WriteRequest

router = Router()

LISTED = 100
VIEWS = {"": "Recall", "decision": "Decisions", "incident": "Incidents", "graph": "Graph", "conflicts": "Conflicts"}


@router.get("/memory")
def overview(
    request: HttpRequest, view: Literal["", "decision", "incident", "graph", "conflicts"] = ""
) -> HttpResponse:
    given = {name: request.GET.get(name) for name in ("project", "kind", "retired")}
    wanted = options.parse(RecallRequest, given | {"query": request.GET.get("q"), "limit": LISTED})
    context: dict[str, Any] = {"view": view, "views": VIEWS, "wanted": wanted, "kinds": records.KINDS}
    with documents.viewing() as seen:
        memory, everything = seen.memory, replace(wanted, retired=True)
        context["projects"] = sorted({masked(record.project) for record in memory.records})
        context["conflicts"] = list(map(seen.conflict, memory.conflicts))
        if view == "graph":
            nodes, context["edges"] = graph.drawn(recall.listed(memory, everything), memory.links)
            context["nodes"] = [(node, memory.state_of(node.record)) for node in nodes]
        elif view in records.KINDS:
            listed = recall.listed(memory, replace(everything, kind=(view,)))
            listed.sort(key=lambda record: record.created_at, reverse=True)
            context["timeline"], context["total"] = list(map(seen.whole, listed[:LISTED])), len(listed)
        elif not view:
            context |= documents.search(wanted)
    return render(request, "memory/results.html" if request.headers.get("HX-Request") else "memory/page.html", context)


@router.get("/memory/{name}")
def one(request: HttpRequest, name: str) -> HttpResponse:
    record = documents.record(name)
    others = [other for other in records.current().records if other.id != record["id"]][:LISTED]
    context = {"record": record, "body": markup.prose(record["body"]), "others": others, "relations": records.RELATIONS}
    quote = markup.prose((record["evidence"] or {}).get("quote") or "")
    return render(request, "memory/record.html", context | {"quote": quote})


@router.post("/memory")
def change(request: HttpRequest) -> HttpResponse:
    form: dict[str, Any] = {name: value for name, value in request.POST.items() if name != "csrfmiddlewaretoken"}
    if form.get("action") not in ("add", "edit", "link"):
        return redirect(f"/memory/{writing.curate(options.parse(CurateRequest, form)).id}")
    if form["action"] == "edit":
        # The form holds masked text, which must not replace the secrets in a field that was left alone.
        record = records.current().get(form.get("id", ""))
        for name in ("title", "body"):
            if form.get(name, "").replace("\r\n", "\n") == masked(getattr(record, name)):
                form[name] = getattr(record, name)
    try:
        return redirect(f"/memory/{writing.write(options.parse(WriteRequest, form)).id}")
    except ConflictError:
        return redirect("/memory?view=conflicts")
