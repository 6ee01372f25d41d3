"""The home page and the health page."""

from contextlib import suppress

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from ninja import Form, Router, Schema

from conversations import index
from conversations.lib import home, jobs
from conversations.lib.errors import ArchiveError
from conversations.models import Thread
from conversations.projects import catalog
from ops.health import dismissals, safeguards, status, surveys
from ops.health.concerns import Concern, Notice

api = Router()
pages = Router()

RECENT_THREADS = 80
PROJECTS = 8
THREADS_IN_PROJECT = 4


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
        "last_survey": _last_survey(),
    }
    return render(request, "health/page.html", context)


def _last_survey() -> surveys.Survey | None:
    with suppress(ArchiveError):  # The page lists that among the problems.
        return surveys.last()
    return None


@pages.post("/health", url_name="health")
def dismiss_notice(request: HttpRequest, dismiss: Form[str]) -> HttpResponse:
    if notice := dismissals.standing(status.gather(in_detail=False).problems).get(dismiss):
        dismissals.dismiss(notice)
    return redirect("pages:health")


def _needing_action(concerns: list[Concern]) -> list[Concern]:
    return [concern for concern in concerns if not isinstance(concern, Notice)]


@pages.get("/health/coverage", url_name="coverage")
def health_coverage(request: HttpRequest, again: bool = False) -> HttpResponse:
    """It may look at every source file, so the page does not wait for it."""
    survey = None if again else _last_survey()
    is_earlier = survey is not None and survey.is_slow
    if not is_earlier:
        with suppress(index.NoIndexError):  # The page lists that among the problems.
            survey = surveys.take()
    return render(request, "health/coverage.html", {"survey": survey, "is_earlier": is_earlier})
