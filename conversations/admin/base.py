"""What every table's pages share. Django never displays a field itself, since it would not mask it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.contrib.admin.utils import unquote
from django.contrib.admin.views.main import ORDER_VAR, PAGE_VAR, SEARCH_VAR, ChangeList
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from conversations.admin import values
from conversations.admin.filters import whole_number
from conversations.lib.errors import NotFoundError, UsageError
from conversations.masking import masked_line

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    ModelAdmin = admin.ModelAdmin

MAX_QUERY = 200


class UncountedList(ChangeList):
    """Learns whether there is a next page by fetching one row too many, because a count reads the whole table."""

    def get_results(self, request: HttpRequest) -> None:
        page = whole_number(PAGE_VAR, request.GET.get(PAGE_VAR, "1"))
        start = (page - 1) * self.list_per_page
        rows = list(self.queryset[start : start + self.list_per_page + 1])
        table: Any = self.model_admin
        self.result_list = [row for row in rows[: self.list_per_page] if not table.is_secret(row)]
        self.result_count = self.full_result_count = len(self.result_list)
        self.first_row = start + 1
        self.last_row = start + self.result_count
        self.previous_page = page > 1 and self.get_query_string({PAGE_VAR: page - 1})
        self.next_page = len(rows) > self.list_per_page and self.get_query_string({PAGE_VAR: page + 1})


class ReadOnlyAdmin(ModelAdmin):
    columns: tuple[str, ...] = ()  # every field, if none is named
    sortable: tuple[str, ...] = ()  # besides the primary key
    hidden: tuple[str, ...] = ()  # fields that are never shown, because masking them would not do
    actions = None
    list_per_page = 50
    preserve_filters = False
    show_facets = admin.ShowFacets.NEVER
    change_list_template = "admin/rows.html"

    def has_module_permission(self, request: HttpRequest) -> bool:
        return True

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "changelist"),
            self.route("<path:object_id>/change/", self.row_view, "change"),
        ]

    def route(self, pattern: str, view: Callable[..., HttpResponse], name: str) -> URLPattern:
        return path(pattern, self.admin_site.admin_view(view), name=f"conversations_{self.opts.model_name}_{name}")

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return UncountedList

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        fields = [self.opts.get_field(name) for name in self.columns] or self._shown_fields()
        return [self._column(field) for field in fields]

    def _shown_fields(self) -> list[Any]:
        return [field for field in self.opts.fields if field.name not in self.hidden]

    def _column(self, field: Any) -> Callable[[Model], str]:
        def cell(row: Model) -> str:
            return values.brief(row, field)

        cell.__name__ = field.name
        is_sortable = field.primary_key or field.name in self.sortable
        return admin.display(cell, description=field.verbose_name, ordering=field.name if is_sortable else None)

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        # Django would take any other parameter for a lookup, however slow.
        filters: Any = self.list_filter
        known = [SEARCH_VAR, PAGE_VAR, ORDER_VAR, *(offered.parameter_name for offered in filters)]
        if request.GET.keys() - known:
            raise UsageError(f"This list takes only these parameters: {', '.join(known)}.")
        query = request.GET.get(SEARCH_VAR, "")
        if len(query) > MAX_QUERY or "\0" in query:
            raise UsageError(f"Search for at most {MAX_QUERY} characters, with no null among them.")
        return super().changelist_view(request, {"title": str(self.opts.verbose_name_plural).capitalize()})

    def row_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        row = self.row(request, object_id)
        fields = [(field, values.whole(row, field)) for field in self._shown_fields()]
        return self.page(request, "admin/row.html", row, {"fields": fields, "links": self.links(row)})

    def row(self, request: HttpRequest, object_id: str) -> Any:
        row = self.get_object(request, unquote(object_id))
        if row is None or self.is_secret(row):
            raise NotFoundError(f"The index has no such {self.opts.verbose_name}.")
        return row

    def is_secret(self, row: Any) -> bool:
        """Says whether a row must be left out, because masking it would not do."""
        return False

    def links(self, row: Any) -> dict[str, str]:
        """Returns the addresses to offer on a row's page, by their labels."""
        return {}

    def page(self, request: HttpRequest, template: str, row: Model, context: dict[str, Any]) -> TemplateResponse:
        title = f"{str(self.opts.verbose_name).capitalize()} {masked_line(str(row.pk), values.CELL_WIDTH)}"
        shared = self.admin_site.each_context(request) | {"opts": self.opts, "title": title}
        return TemplateResponse(request, template, shared | context)
