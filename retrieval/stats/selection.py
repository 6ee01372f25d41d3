"""Which threads and replies a request's filters leave."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from django.db.models import F, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Coalesce

from conversations.index.totals import PROMPT_STEPS
from conversations.masking import masked_line
from conversations.models import Spend, Thread, Usage
from retrieval.search import times
from retrieval.search.request import SearchRequest
from retrieval.search.scope import Scope
from retrieval.stats import prices
from retrieval.stats.request import StatsRequest

MODEL_WIDTH = 200
LOCAL_DAY = Func(F("moment"), Value("localtime"), function="date", output_field=TextField())


def model_label(model: str) -> str:
    return masked_line(model, MODEL_WIDTH)


def period(request: StatsRequest) -> Q:
    """Returns `since` and `until` as a condition on an annotation named `moment`."""
    condition = Q()
    if request.since:
        condition &= Q(moment__gte=times.bound("since", request.since).start)
    if request.until:
        condition &= Q(moment__lt=times.bound("until", request.until).end)
    return condition


@dataclass(frozen=True)
class UsageSelection:
    threads: QuerySet[Thread]
    period: Q
    model: Q  # Fits threads and replies alike.

    @classmethod
    def of(cls, request: StatsRequest) -> Self:
        scope = Scope(SearchRequest(source=request.source, project=request.project))
        model = Q(model__icontains=request.model) if request.model else Q()
        return cls(Thread.objects.filter(scope.thread_filter), period(request), model)

    @cached_property
    def models(self) -> list[str]:
        return list(self._among(Spend.objects.filter(replies__gt=0)).values_list("model", flat=True).distinct())

    def replies(self) -> QuerySet[Any]:
        """Returns rows that have `moment` and `prompt`. They are stored sums, unless one might have to be split."""
        if self.period or any(not prices.tier_starts(model) <= set(PROMPT_STEPS) for model in self.models):
            prompt = F("input_tokens") + F("cache_read_tokens") + F("cache_write_tokens")
            rows = self._among(Usage.objects.filter(counted=True).alias(prompt=prompt))
        else:
            rows = self._among(Spend.objects.filter(replies__gt=0))
        dated: QuerySet[Any] = rows.annotate(moment=Coalesce("at", "thread__started_at"))
        return dated.filter(self.period)

    def _among(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        rows = rows.filter(self.model)
        has_thread_filter = bool(self.threads.query.where)
        return rows.filter(thread__in=self.threads) if has_thread_filter else rows
