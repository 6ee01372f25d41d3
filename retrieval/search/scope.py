"""A request's filters: which threads, and which of their events, a search may look at."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.expressions import RawSQL

from conversations.lib.errors import UsageError, blaming
from conversations.machines import catalog as machines
from conversations.models import Event, Log, Thread, addresses
from conversations.models.fields import among
from conversations.plugins import registry
from conversations.projects import catalog
from retrieval import threads
from retrieval.code import filters as code_filters
from retrieval.code.listing import Listing
from retrieval.notes import annotations
from retrieval.search import times
from retrieval.search.arrays import Flags, Integers
from retrieval.search.commands import filters
from retrieval.search.request import SearchRequest
from retrieval.search.thread_table import ThreadTable

# For telling the user which of them emptied a search.
FILTERS = (
    "since",
    "until",
    "source",
    "content_type",
    "exclude_content_type",
    "project",
    "branch",
    "machine",
    "model",
    "tag",
    "tool_name",
    "thread_id",
    "startswith",
    "agents",
    "types",
    "path",
    "path_ops",
    "commit",
    "symbol",
    "pr",
    "starred",
    "commands",
    "failed",
)
SEARCHED = frozenset(addresses.KINDS) - {"echo"}


@dataclass
class Scope:
    request: SearchRequest
    thread_filter: Q = field(default_factory=Q)
    event_filter: Q = field(default_factory=Q)
    listing: Listing | None = None

    def __post_init__(self) -> None:
        request = self.request
        self.since = times.bound("since", request.since).start if request.since else None
        self.until = times.bound("until", request.until).end if request.until else None
        if self.since:
            self.thread_filter &= Q(updated_at__gte=self.since)
            self.event_filter &= Q(at__gte=self.since) | Q(at=None)
        if self.until:
            self.thread_filter &= Q(started_at__lt=self.until)
            self.event_filter &= Q(at__lt=self.until) | Q(at=None)
        if name := request.tool_name:
            self.event_filter &= Q(tool__iexact=name) | Q(tool__iendswith=f"__{name}")
        if request.commands or request.failed:
            self.event_filter &= filters.events(request)
        for condition in _thread_conditions(request):
            self.thread_filter &= condition
        self.listing = code_filters.listing(request)
        if self.listing:
            self.thread_filter &= Q(pk__in=among(list(self.listing.threads)))

    @cached_property
    def kinds(self) -> set[str]:
        request = self.request
        kinds = set(request.content_type or ["all"])
        if "all" in kinds:
            kinds = set(SEARCHED)
        if request.tool_name:
            # Calls to this archive are searched only by someone who names a tool.
            kinds = kinds & {"tool", "tool_result"} | {"echo"}
        if request.commands or request.failed:
            kinds &= {"tool", "tool_result"}
        excluded = addresses.KINDS if "all" in request.exclude_content_type else request.exclude_content_type
        return kinds - set(excluded)

    @property
    def notices(self) -> list[str]:
        return self.listing.notices if self.listing else []

    @property
    def is_plain(self) -> bool:
        """Whether the request wants only the best of the whole archive."""
        request = self.request
        is_narrowed = self.thread_filter or self.event_filter or request.startswith or len(self.kinds) < len(SEARCHED)
        return not is_narrowed and request.sort == "relevance" and request.output != "count"

    def threads(self) -> QuerySet[Thread]:
        return Thread.objects.filter(self.thread_filter, event_count__gt=0)

    def listed_threads(self) -> QuerySet[Thread]:
        """Returns the threads that have an event in scope, each with the last such event as `last_event`."""
        listed = self.threads() if self.request.thread_id else self.threads().filter(is_noise=False)
        first = OuterRef("pk") * (addresses.MAX_POSITION + 1)
        events = Event.objects.filter(self.event_filter, pk__gt=first, pk__lte=first + addresses.MAX_POSITION)
        if self.request.content_type or self.request.exclude_content_type:
            events = events.filter(kind__in=self.kinds) if self.kinds - {"title", "note"} else events
        if self.event_filter or self.request.content_type or self.request.exclude_content_type:
            listed = listed.filter(Exists(events))
        return listed.annotate(last_event=Subquery(events.order_by("-pk").values("pk")[:1]))

    def passage_filter(self, thread_table: ThreadTable) -> "PassageFilter":
        allowed = np.full(thread_table.size, not self.thread_filter)
        if self.thread_filter:
            allowed[list(self.threads().values_list("pk", flat=True))] = True
        return PassageFilter(self, thread_table, allowed, np.array([kind in self.kinds for kind in addresses.KINDS]))


@dataclass
class PassageFilter:
    scope: Scope
    thread_table: ThreadTable
    threads: Flags
    kinds: Flags

    def __call__(self, passages: Integers) -> Integers:
        thread = passages >> addresses.THREAD_SHIFT
        passages = passages.compress(self.threads[thread] & self.kinds[addresses.kind_of(passages)])
        if not (self.scope.event_filter or self.scope.request.startswith):
            return passages
        events = addresses.event_of(passages)
        is_title = addresses.position_of(events) == addresses.TITLE_POSITION
        passing = self._is_wholly_in_time(addresses.thread_of(events)) | (is_title & self._has_only_times())
        rows = Event.objects.filter(self.scope.event_filter, pk__in=among(np.unique(events[~passing]).tolist()))
        if self.scope.request.tool_name and self.scope.request.content_type:
            rows = rows.filter(kind__in=self.scope.kinds)
        if prefix := self.scope.request.startswith.casefold():
            found = [
                key for key, text in rows.values_list("pk", "text") if text[: len(prefix)].casefold().startswith(prefix)
            ]
        else:
            found = list(rows.values_list("pk", flat=True))
        return passages.compress(passing | np.isin(events, found))

    def _has_only_times(self) -> bool:
        request = self.scope.request
        return not (request.tool_name or request.startswith or request.commands or request.failed)

    def _is_wholly_in_time(self, thread: Integers) -> Flags:
        """Spares looking at the events of most threads."""
        inside = np.full(len(thread), self._has_only_times())
        if self.scope.since:
            inside &= self.thread_table.started[thread] >= self.scope.since.timestamp()
        if self.scope.until:
            inside &= self.thread_table.updated[thread] + 1 <= self.scope.until.timestamp()
        return inside


def _thread_conditions(request: SearchRequest) -> list[Q]:
    conditions = []
    if request.source:
        known = set(Log.objects.values_list("source", flat=True).distinct())
        if not known.issuperset(request.source):
            known |= set(registry.load().providers)  # Only now, since loading them is slow.
        if unknown := set(request.source) - known:
            valid = ", ".join(sorted(known))
            with blaming("source"):
                raise UsageError(f"source cannot be {min(unknown)!r}. The valid values are: {valid}.")
        conditions.append(Q(source__in=request.source))
    if request.project:
        with blaming("project"):
            conditions.append(catalog.thread_filter(request.project))
    if request.branch:
        holding = "SELECT thread.id FROM conversations_thread AS thread, json_each(branches) WHERE value = %s"
        conditions.append(Q(pk__in=RawSQL(holding, [request.branch])))
    if request.machine:
        with blaming("machine"):
            conditions.append(machines.current().thread_filter(request.machine))
    if request.model:
        conditions.append(Q(model_names__icontains=request.model))
    if request.tag:
        with blaming("tag"):
            conditions.append(annotations.has_tag(request.tag))
    if request.starred:
        conditions.append(annotations.has_star())
    if request.content_type == ("note",):
        conditions.append(annotations.has_text())
    if request.thread_id:
        with blaming("thread_id"):
            conditions.append(Q(pk=threads.resolve(request.thread_id).pk))
    if request.agents == "exclude" or set(request.types) == {"conversation"}:
        conditions.append(Q(is_agent=False))
    if request.agents == "only" or set(request.types) == {"system"}:
        conditions.append(Q(is_agent=True))
    return conditions
