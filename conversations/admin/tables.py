"""Each table's columns, filters and search. Tables that grow with the events sort only by their primary key."""

from typing import Any, get_args

from django.contrib import admin
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, reverse
from django.utils.http import urlencode

from conversations.admin.base import ReadOnlyAdmin
from conversations.admin.filters import flag, in_thread, one_of, seen_in
from conversations.admin.records import masked_record
from conversations.admin.search import events_with, is_from_secret
from conversations.admin.values import address, link
from conversations.models import (
    Anchor,
    Call,
    Event,
    Log,
    Memory,
    MemoryConflict,
    MemoryLink,
    MemoryVersion,
    Outcome,
    Passage,
    Problem,
    Spend,
    Stamp,
    Thread,
    Title,
    Touch,
    Usage,
    Word,
    addresses,
)
from conversations.models.journal import JournalPassage
from conversations.models.notes import Annotations, Note
from conversations.provider.items import Kind, Operation


class LogAdmin(ReadOnlyAdmin):
    columns = sortable = ("id", "name", "source", "size", "revisions", "damaged", "unindexed", "modified")
    list_filter = [seen_in(Log, "source"), flag("is_degraded")]
    search_fields = ["name"]


class StampAdmin(ReadOnlyAdmin):
    search_fields = ["key__exact"]


class ProblemAdmin(ReadOnlyAdmin):
    sortable = ("source", "path")
    list_filter = [seen_in(Problem, "source")]
    search_fields = ["path", "what"]


class ThreadAdmin(ReadOnlyAdmin):
    columns = sortable = ("id", "uid", "title", "source", "project", "model", "event_count", "updated_at")
    list_filter = [seen_in(Thread, "source"), flag("is_agent"), flag("is_noise"), seen_in(Thread, "model")]
    search_fields = ["uid", "session_id", "title", "project", "branch"]

    def links(self, row: Thread) -> dict[str, str]:
        lists: dict[str, type[Model]] = {"Events": Event, "Usage": Usage, "Touches": Touch}
        return {"Open in the viewer": f"/archive/{row.uid}"} | {
            label: f"{address(model, 'changelist')}?thread={row.pk}" for label, model in lists.items()
        }


class EventAdmin(ReadOnlyAdmin):
    columns = ("id", "thread", "number", "kind", "tool", "at", "text")
    list_filter = [
        in_thread(lambda thread: Q(pk__range=addresses.events_of(thread))),
        one_of("kind", get_args(Kind)),
        one_of("standing", Event.Standing.values),
        flag("failed"),
        flag("opens_turn"),
        flag("inherited"),
    ]
    search_fields = ["text"]
    search_help_text = "Finds events that have all of these words in one passage."

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        key, *others = super().get_list_display(request)
        return [key, "record", *others]

    @admin.display(description="record")
    def record(self, row: Event) -> str:
        return link("Raw", address(Event, "raw", row.pk))

    def links(self, row: Event) -> dict[str, str]:
        return {
            "Raw record": address(Event, "raw", row.pk),
            "Open in the viewer": f"/archive/{row.thread.uid}?event={row.number}",
        }

    def get_urls(self) -> list[URLPattern]:
        return [*super().get_urls(), self.route("<object_id>/raw/", self.raw_view, "raw")]

    def raw_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        event = self.row(request, object_id)
        context = {
            "event": event,
            "record": masked_record(event),
            "links": {"Event": address(Event, "change", event.pk)},
        }
        return self.page(request, "admin/record.html", event, context)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Event], search_term: str
    ) -> tuple[QuerySet[Event], bool]:
        return (queryset.filter(pk__in=events_with(search_term)) if search_term.strip() else queryset), False


class UsageAdmin(ReadOnlyAdmin):
    columns = ("id", "thread", "at", "model", "input_tokens", "output_tokens", "cache_read_tokens", "counted")
    list_filter = [
        in_thread(lambda thread: Q(thread=thread)),
        flag("counted"),
        flag("inherited"),
        seen_in(Thread, "model"),
    ]
    search_fields = ["model"]


class SpendAdmin(ReadOnlyAdmin):
    list_filter = [in_thread(lambda thread: Q(thread=thread))]
    search_fields = ["model"]


class CallAdmin(ReadOnlyAdmin):
    list_filter = [
        in_thread(lambda thread: Q(event__pk__range=addresses.events_of(thread))),
        one_of("outcome", Outcome.values),
        flag("is_shell"),
    ]
    search_fields = ["directory"]


class TouchAdmin(ReadOnlyAdmin):
    list_filter = [
        in_thread(lambda thread: Q(event__pk__range=addresses.events_of(thread))),
        one_of("operation", get_args(Operation)),
    ]
    search_fields = ["path"]


class AnchorAdmin(ReadOnlyAdmin):
    list_filter = [in_thread(lambda thread: Q(thread=thread))]
    search_fields = ["key__exact"]


class TitleAdmin(ReadOnlyAdmin):
    list_filter = [flag("is_own"), flag("is_pending")]
    search_fields = ["text"]


class WordAdmin(ReadOnlyAdmin):
    ordering = ["text"]
    search_fields = ["^text"]

    def is_secret(self, row: Word) -> bool:
        return is_from_secret(row.text)


class PassageAdmin(ReadOnlyAdmin):
    search_fields = ["digest__exact"]


class AnnotationsAdmin(ReadOnlyAdmin):
    columns = ("id", "thread_uid", "title", "tags", "is_starred")
    list_filter = [flag("is_starred")]
    search_fields = ["thread_uid__exact"]


class NoteAdmin(ReadOnlyAdmin):
    columns = ("id", "thread_uid", "at", "by", "text")
    ordering = ["-at"]
    search_fields = ["id__startswith", "thread_uid__exact"]

    def links(self, row: Note) -> dict[str, str]:
        return {"Open in the viewer": f"/archive/{row.thread_uid}"}


class JournalPassageAdmin(ReadOnlyAdmin):
    # They are cut from longer texts, and what gives a secret away may have been cut off.
    hidden = ("text", "embedded_text")
    list_filter = [seen_in(JournalPassage, "kind")]
    search_fields = ["key__exact", "thread_uid__exact"]


class MemoryAdmin(ReadOnlyAdmin):
    columns = sortable = ("id", "kind", "title", "project", "branch", "state", "version", "updated_at")
    list_filter = [seen_in(Memory, "kind"), seen_in(Memory, "state")]
    search_fields = ["id", "title", "project"]

    def links(self, row: Memory) -> dict[str, str]:
        lists: dict[str, type[Model]] = {"Versions": MemoryVersion, "Links": MemoryLink, "Conflicts": MemoryConflict}
        return {"Open in the viewer": reverse("pages:memory", args=[row.id])} | {
            label: address(model, "changelist") + "?" + urlencode({"q": row.id}) for label, model in lists.items()
        }


class MemoryVersionAdmin(ReadOnlyAdmin):
    columns = ("id", "memory", "number", "at", "author", "action", "title")
    search_fields = ["memory__id", "title"]


class MemoryLinkAdmin(ReadOnlyAdmin):
    columns = ("id", "source", "relation", "target")
    search_fields = ["source__id", "target__id"]


class MemoryConflictAdmin(ReadOnlyAdmin):
    columns = ("id", "memory", "at", "author", "base_version", "changes")
    list_filter = [flag("is_from_merge")]
    search_fields = ["memory__id"]


ADMINS: dict[type[Model], type[ReadOnlyAdmin]] = {
    Log: LogAdmin,
    Stamp: StampAdmin,
    Problem: ProblemAdmin,
    Thread: ThreadAdmin,
    Event: EventAdmin,
    Usage: UsageAdmin,
    Spend: SpendAdmin,
    Call: CallAdmin,
    Touch: TouchAdmin,
    Anchor: AnchorAdmin,
    Title: TitleAdmin,
    Word: WordAdmin,
    Passage: PassageAdmin,
    Annotations: AnnotationsAdmin,
    Note: NoteAdmin,
    JournalPassage: JournalPassageAdmin,
    Memory: MemoryAdmin,
    MemoryVersion: MemoryVersionAdmin,
    MemoryLink: MemoryLinkAdmin,
    MemoryConflict: MemoryConflictAdmin,
}
