"""The list of projects, and each one's page."""

from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import Router

from conversations import index
from conversations.models import Thread
from conversations.models.fields import among
from conversations.projects import catalog
from conversations.projects.catalog import Project
from retrieval.code import changes
from retrieval.code.changes import ChangedFile
from retrieval.memory import lookup as memory_lookup
from retrieval.memory.request import RecallRequest
from retrieval.projects.answers import describe
from retrieval.projects.lookup import project_at
from retrieval.stats import ledger
from retrieval.stats.request import StatsRequest
from retrieval.stats.selection import UsageSelection
from retrieval.stats.usage import UsageReport

pages = Router()

RECENT_THREADS = 8
DECISIONS = 8
FILES = 10


@pages.get("/projects", url_name="projects")
def listing(request: HttpRequest) -> HttpResponse:
    rows = []
    with index.reading() as has_archive:
        if has_archive:
            usage = dict(ledger.current().report().rows("project"))
            rows = [(facts, usage.get(facts.directory)) for facts in describe(catalog.current().projects)]
    return render(request, "projects/list.html", {"rows": rows})


@pages.get("/projects/overview", url_name="project")
def overview(request: HttpRequest, project: str) -> HttpResponse:
    with index.reading():
        chosen = project_at(project)
        threads = Thread.objects.filter(project__in=among(chosen.paths))
        conversations = threads.filter(event_count__gt=0, is_noise=False)
        decisions = memory_lookup.matching(RecallRequest(project=chosen.main, kind=("decision",)))
        report = UsageReport(replace(UsageSelection.of(StatsRequest()), threads=threads))
        context = {
            "project": describe([chosen])[0],
            # Sub-agents come last, so they are listed only where there is little else.
            "threads": conversations.order_by("is_agent", "-updated_at", "uid")[:RECENT_THREADS],
            "decisions": decisions[:DECISIONS],
            "usage": report.totals,
            "models": report.rows("model"),
            "files": _most_changed(chosen),
        }
        return render(request, "projects/page.html", context)


def _most_changed(project: Project) -> list[ChangedFile]:
    """Leaves out what its sessions wrote elsewhere, such as scratch files."""
    files = changes.by_file(changes.made_in(project))
    return [changed for changed in files if changed.file.project is project][:FILES]
