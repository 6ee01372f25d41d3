from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from ninja import Router

from conversations import index
from conversations.lib import options, submissions
from conversations.lib.errors import ArchiveError
from retrieval.lab import comparing, explaining, latency, runs, settings
from retrieval.lab.forms import RunForm
from retrieval.search.request import SearchRequest

pages = Router()

COMPARED_BY_DEFAULT = 3


@pages.get("/lab", url_name="lab")
def ranking_page(request: HttpRequest) -> HttpResponse:
    settings.require_open()
    with index.reading():
        return _experiment(request, "lab/ranking.html", lambda wanted: {"explanation": explaining.explain(wanted)})


@pages.get("/lab/latency", url_name="lab_latency")
def latency_page(request: HttpRequest) -> HttpResponse:
    settings.require_open()
    return _experiment(
        request, "lab/latency.html", lambda wanted: {"latency": latency.measure(wanted)}, warm_runs=latency.WARM_RUNS
    )


@pages.api_operation(["GET", "POST"], "/lab/eval", url_name="lab_eval")
def eval_page(request: HttpRequest) -> HttpResponse:
    settings.require_open()
    if request.method == "GET":
        return _runs_page(request, RunForm())
    form = RunForm(request.POST)
    if form.is_valid():
        try:
            _submit(form, is_removal="remove" in request.POST)
            return redirect("pages:lab_eval")
        except ArchiveError as error:
            form.add_error(None, str(error))
    return _runs_page(request, form, status=400)


def _submit(form: RunForm, *, is_removal: bool) -> None:
    run_id: UUID = form.cleaned_data["id"]
    if is_removal:
        runs.remove(run_id)
    else:
        runs.add(run_id, form.cleaned_data["name"], is_words_only=form.cleaned_data["is_words_only"])


def _runs_page(request: HttpRequest, form: RunForm, status: int = 200) -> HttpResponse:
    saved = runs.saved()
    chosen = [run for run in saved if run.id in request.GET.getlist("run")] or saved[-COMPARED_BY_DEFAULT:]
    context = {
        "form": form,
        "questions_path": str(settings.questions_path()),
        "runs": saved[::-1],
        "comparison": comparing.compare(chosen) if chosen else None,
    }
    return render(request, "lab/eval.html", context, status=status)


def _experiment(
    request: HttpRequest, template: str, run: Callable[[SearchRequest], dict[str, Any]], **context: Any
) -> HttpResponse:
    """Reads the address as the search page does, so that any search can be brought here."""
    filters = {name: value for name, value in request.GET.items() if value}
    query = filters.pop("q", "") or filters.get("query", "")
    filters.pop("query", None)
    context |= {"query": query, "filters": filters, "parameters": request.GET.urlencode()}
    try:
        wanted = options.parse(SearchRequest, {**filters, "query": query})
        context |= run(wanted) if wanted.query else {}
    except ArchiveError as error:
        if not error.parameter:
            raise
        return render(request, template, context | {"refusal": error}, status=submissions.REFUSED)
    return render(request, template, context)
