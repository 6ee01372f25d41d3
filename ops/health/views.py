"""The home page and the health page."""

from dataclasses import dataclass
from datetime import UTC, datetime

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from ninja import Form, Router, Schema

from conversations import access, index
from conversations.lib import home, jobs
from conversations.models import Thread
from conversations.projects import catalog
from ingest.sources import coverage
from ops.health import dismissals, safeguards, status
from ops.health.concerns import Concern, Notice
from retrieval.semantic import embedding

api = Router()
pages = Router()

RECENT_THREADS = 80
PROJECTS = 8
THREADS_IN_PROJECT = 4


@dataclass(frozen=True)
class Survey:
    sources: list[tuple[coverage.Coverage, coverage.CoverageDetails]]
    absent: list[str]
    at: datetime


# By scope. The health page shows the last survey while the next is made.
_last_surveys: dict[tuple[str, ...], Survey] = {}


class Health(Schema):
    ok: bool
    home: str


@api.get("/health", response=Health, url_name="health", openapi_extra={"security": []})
def health(request: HttpRequest) -> Health:
    """Whether the server is up, and which archive it serves."""
    return Health(ok=True, home=str(home.folder()))


@pages.get("/", url_name="home")
def home_page(request: HttpRequest) -> HttpResponse:
    found = status.gather(in_detail=False)
    job = jobs.get("ingest")
    context = {
        "status": found,
        "problems": _needing_action(found.problems),
        "projects": _recent_threads_by_project() if found.threads else [],
        "job": job,
        "is_importing": job.is_running or not job.at,
    }
    template = "health/overview.html" if request.headers.get("HX-Request") else "health/home.html"
    return render(request, template, context)


def _recent_threads_by_project() -> list[list[Thread]]:
    projects: dict[str, list[Thread]] = {}
    with index.reading():
        listed = Thread.objects.filter(event_count__gt=0, is_agent=False, is_noise=False)
        for thread in listed.order_by("-updated_at", "uid")[:RECENT_THREADS]:
            projects.setdefault(catalog.for_rows().main_of(thread.project) or thread.source, []).append(thread)
    return [threads[:THREADS_IN_PROJECT] for threads in projects.values()][:PROJECTS]


@pages.get("/health", url_name="health")
def health_page(request: HttpRequest) -> HttpResponse:
    found = status.gather(in_detail=False)
    guards = safeguards.of(found, jobs.get("ingest"))
    context = {
        "status": found,
        "safeguards": guards,
        "are_safeguards_met": all(guard.holds for guard in guards),
        "problems": _needing_action(found.problems),
        "notices": dismissals.standing(found.problems),
        "jobs": map(jobs.get, status.JOBS),
        "last_survey": _last_surveys.get(access.current().projects),
    }
    return render(request, "health/page.html", context)


@pages.post("/health", url_name="health")
def dismiss_notice(request: HttpRequest, dismiss: Form[str]) -> HttpResponse:
    if notice := dismissals.standing(status.gather(in_detail=False).problems).get(dismiss):
        dismissals.dismiss(notice)
    return redirect("pages:health")


def _needing_action(concerns: list[Concern]) -> list[Concern]:
    return [concern for concern in concerns if not isinstance(concern, Notice)]


@pages.get("/health/coverage", url_name="coverage")
def health_coverage(request: HttpRequest) -> HttpResponse:
    """It looks at every source file and every vector, so the page does not wait for it."""
    try:
        sources = coverage.survey(in_detail=True)
        with index.reading() as has_archive:
            semantic = embedding.state() if has_archive else None
    except index.NoIndexError:
        # The page lists that among the problems.
        sources = []
        semantic = None
    present = [(row, details) for row, details in sources if row.is_present]
    absent = [row.name for row, _ in sources if not row.is_present]
    survey = Survey(present, absent, datetime.now(UTC))
    _last_surveys[access.current().projects] = survey
    return render(request, "health/coverage.html", {"survey": survey, "semantic": semantic})
