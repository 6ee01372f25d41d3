"""What a stats page is about: the filters that were typed, and the rows that were chosen on the way to it.

A typed filter is loose, as it is in search. A chosen row is exact, so that its figures stay the same when it is opened.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import quote, urlencode

from django.db.models import Q
from django.urls import reverse

from conversations.lib import options
from conversations.models import Spend, Thread
from conversations.models.fields import among
from retrieval.search import times
from retrieval.stats.answer import UNKNOWN
from retrieval.stats.request import StatsRequest
from retrieval.stats.selection import UsageSelection, model_label
from retrieval.stats.usage import project_label

FILTERS = ("since", "until", "source", "project", "model")
CHOICES = {"only_model": "model", "only_project": "project", "only_source": "source", "only_day": "day"}
DAY_RANGE = ".."  # between the first and the last of several days


@dataclass(frozen=True)
class Focus:
    filters: dict[str, str] = field(default_factory=dict)
    chosen: dict[str, str] = field(default_factory=dict)  # A row's key, by dimension. An empty key is "(unknown)".

    @classmethod
    def parse(cls, parameters: dict[str, str]) -> Self:
        typed = {name: value for name, value in parameters.items() if name not in CHOICES}
        options.parse(StatsRequest, typed)
        return cls(
            filters={name: typed[name] for name in FILTERS if typed.get(name)},
            chosen={by: parameters[name] for name, by in CHOICES.items() if name in parameters},
        )

    @property
    def request(self) -> StatsRequest:
        return options.parse(StatsRequest, self.filters)

    @property
    def chosen_parameters(self) -> dict[str, str]:
        return {name: self.chosen[by] for name, by in CHOICES.items() if by in self.chosen}

    def label(self, by: str) -> str:
        key = self.chosen[by] or UNKNOWN
        return key.replace(DAY_RANGE, " to ") if by == "day" else key

    def choosing(self, by: str, key: str) -> Self:
        return replace(self, chosen=self.chosen | {by: key})

    def without(self, by: str) -> Self:
        return replace(self, chosen={name: key for name, key in self.chosen.items() if name != by})

    def during(self, since: str, until: str) -> Self:
        filters = self.filters | {"since": since, "until": until}
        return replace(self.without("day"), filters={name: value for name, value in filters.items() if value})

    def address(self) -> str:
        """Returns the address of the page of charts."""
        if model := self.chosen.get("model"):
            return self.without("model")._at(model_address(model))
        return self._at(reverse("pages:stats"))

    def threads_address(self, **others: str) -> str:
        return self._at(reverse("pages:stats_threads"), **others)

    def _at(self, path: str, **others: str) -> str:
        query = urlencode(self.filters | self.chosen_parameters | others)
        return f"{path}?{query}" if query else path

    def narrow(self, selection: UsageSelection) -> UsageSelection:
        for by, key in self.chosen.items():
            selection = only(selection, by, [key])
        return selection


def only(selection: UsageSelection, by: str, keys: Collection[str]) -> UsageSelection:
    """Keeps what a report adds up in the rows that have these keys."""
    if by == "model":
        return replace(selection, model=selection.model & Q(model__in=models_labelled(keys)))
    if by == "project":
        directories = Thread.objects.values_list("project", flat=True).distinct()
        kept = [directory for directory in directories if project_label(directory) in keys]
        return replace(selection, threads=selection.threads.filter(project__in=among(kept)))
    if by == "source":
        return replace(selection, threads=selection.threads.filter(source__in=keys))
    (days,) = keys
    return replace(selection, period=selection.period & _on_days(days))


def models_labelled(labels: Collection[str]) -> list[str]:
    names = Spend.objects.filter(replies__gt=0).values_list("model", flat=True).distinct()
    return [name for name in names if model_label(name) in labels]


def _on_days(days: str) -> Q:
    if not days:
        return Q(moment=None)
    first, _, last = days.partition(DAY_RANGE)
    start = times.bound("only_day", first).start
    end = times.bound("only_day", last or first).end
    return Q(moment__gte=start, moment__lt=end)


def model_address(model: str) -> str:
    # `reverse` leaves slashes as they are, and a browser would then resolve a name such as "a/../b".
    prefix = reverse("pages:model_stats", args=["-"]).removesuffix("-")
    return prefix + quote(model, safe="")
