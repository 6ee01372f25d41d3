"""Each app owns its routes. They are mounted here, where errors also become answers."""

from importlib.metadata import version

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path
from ninja import NinjaAPI
from ninja.errors import ValidationError

from conversations.admin.site import ArchiveAdmin
from conversations.errors import ArchiveError, ConflictError, ForbiddenError, NotFoundError, WriteError
from conversations.index import NoIndexError
from ingest import routes as ingest_routes
from ops import routes as ops_routes
from ops.admitting import routes as admitting_routes
from retrieval.web import api as retrieval_api
from retrieval.web import (
    carrying,
    downloads,
    memory_api,
    memory_pages,
    search_pages,
    stats_routes,
    thread_pages,
    work_routes,
)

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
    retrieval_api.router,
    carrying.api,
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
    carrying.pages,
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
    template = "parts/error.html" if request.headers.get("HX-Request") else "pages/error.html"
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
