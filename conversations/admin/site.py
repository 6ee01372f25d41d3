"""The admin's routes. Whoever reaches them has shown the owner's key, so there are no users and no login."""

from collections.abc import Callable
from typing import Any

from django.apps import apps
from django.contrib.admin import AdminSite
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, include, path, re_path
from django.views.decorators.http import require_safe

from conversations import index
from conversations.admin.base import ReadOnlyAdmin
from conversations.admin.tables import ADMINS
from conversations.lib.errors import ArchiveError


class ArchiveAdmin(AdminSite):
    site_header = site_title = "Threadark admin"
    index_title = "The index"
    enable_nav_sidebar = False
    index_template = app_index_template = "admin/tables.html"

    def __init__(self, on_error: Callable[[HttpRequest, ArchiveError], HttpResponse]) -> None:
        super().__init__()
        self.on_error = on_error
        for model in apps.get_app_config("conversations").get_models():
            self.register(model, ADMINS.get(model, ReadOnlyAdmin))

    def has_permission(self, request: HttpRequest) -> bool:
        return True

    def get_log_entries(self, request: HttpRequest) -> Any:
        return ()

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        @require_safe
        def read(request: HttpRequest, **parts: str) -> HttpResponse:
            try:
                with index.reading() as has_archive:
                    response: TemplateResponse = (view if has_archive else self._empty)(request, **parts)
                    # Templates run queries too.
                    return response.render()
            except ArchiveError as error:
                return self.on_error(request, error)

        return read

    def get_urls(self) -> list[URLPattern | URLResolver]:
        return [
            path("", self.admin_view(self.index), name="index"),
            re_path(r"^(?P<app_label>conversations)/$", self.admin_view(self.app_index), name="app_list"),
            *(
                path(f"conversations/{model._meta.model_name}/", include(admin.urls))
                for model, admin in self._registry.items()
            ),
        ]

    def _empty(self, request: HttpRequest, **parts: str) -> TemplateResponse:
        context = self.each_context(request) | {"title": "Nothing is archived yet"}
        return TemplateResponse(request, "admin/empty.html", context)
