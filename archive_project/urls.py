"""Mounts every feature's routes, and turns errors into answers.

A feature's operations give their routes. Its `views.py` may add a router named `pages`, and one named `api`.
"""

from importlib.metadata import version

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path
from ninja import NinjaAPI
from ninja.errors import ValidationError

from archive_project.openapi import ArchiveApi
from conversations.admin.site import ArchiveAdmin
from conversations.index import NoIndexError
from conversations.lib import operations, routes
from conversations.lib.errors import ArchiveError, ConflictError, ForbiddenError, NotFoundError, WriteError

STATUSES = {ForbiddenError: 403, NotFoundError: 404, ConflictError: 409, NoIndexError: 503, WriteError: 507}

# ninja's own docs page loads from a CDN.
api = ArchiveApi(
    title="Threadark",
    version=version("threadark"),
    docs_url=None,
    openapi_extra={
        "components": {"securitySchemes": {"owner": {"type": "http", "scheme": "bearer"}}},
        "security": [{"owner": []}],
    },
)
pages = NinjaAPI(urls_namespace="pages", openapi_url=None, docs_url=None)

api.add_router("", routes.router())
for views in operations.feature_modules("views"):
    if hasattr(views, "api"):
        api.add_router("", views.api)
    if hasattr(views, "pages"):
        pages.add_router("", views.pages)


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
