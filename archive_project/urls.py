"""Each app owns its routes. They are mounted here, where errors also become answers."""

from importlib.metadata import version

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path
from ninja import NinjaAPI
from ninja.errors import ValidationError

from conversations.admin.site import ArchiveAdmin
from conversations.index import NoIndexError
from conversations.lib import routes
from conversations.lib.errors import ArchiveError, ConflictError, ForbiddenError, NotFoundError, WriteError
from ingest.uploads import views as ingest_routes
from ops.auth import views as admitting_routes
from ops.health import views as ops_routes
from retrieval import api as retrieval_api
from retrieval.export import views as downloads
from retrieval.handoff import views as handoff_views
from retrieval.memory import api as memory_api
from retrieval.memory import views as memory_pages
from retrieval.notes import views as note_views
from retrieval.reading import views as thread_pages
from retrieval.search import views as search_pages
from retrieval.stats import views as stats_routes
from retrieval.work import views as work_routes

STATUSES = {ForbiddenError: 403, NotFoundError: 404, ConflictError: 409, NoIndexError: 503, WriteError: 507}

# ninja's own docs page loads from a CDN.
api = NinjaAPI(
    title="Threadark",
    version=version("threadark"),
    docs_url=None,
    openapi_extra={
        "components": {"securitySchemes": {"owner": {"type": "http", "scheme": "bearer"}}},
        "security": [{"owner": []}],
    },
)
pages = NinjaAPI(urls_namespace="pages", openapi_url=None, docs_url=None)

for router in (
    routes.router(),
    retrieval_api.router,
    note_views.api,
    memory_api.router,
    work_routes.api,
    stats_routes.api,
    ingest_routes.api,
    ops_routes.api,
):
    api.add_router("", router)
for router in (
    search_pages.router,
    thread_pages.router,
    handoff_views.pages,
    note_views.pages,
    memory_pages.router,
    work_routes.pages,
    admitting_routes.pages,
    stats_routes.pages,
    downloads.router,
    ingest_routes.pages,
    ops_routes.pages,
):
    pages.add_router("", router)


def failure(request: HttpRequest, message: str, status: int) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    template = "error_message.html" if request.headers.get("HX-Request") else "error.html"
    return render(request, template, {"message": message, "status": status}, status=status)


def on_error(request: HttpRequest, error: object) -> HttpResponse:
    if isinstance(error, ValidationError):
        return failure(request, " ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors), 422)
    return failure(request, str(error), STATUSES.get(type(error), 400))  # type: ignore[arg-type]


def handler404(request: HttpRequest, exception: Exception) -> HttpResponse:
    return failure(request, "There is nothing at this address.", 404)


for mounted in (api, pages):
    mounted.add_exception_handler(ArchiveError, on_error)
    mounted.add_exception_handler(ValidationError, on_error)

urlpatterns = [path("api/", api.urls), path("admin/", ArchiveAdmin(on_error).urls), path("", pages.urls)]
