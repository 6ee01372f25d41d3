"""Which threads and replies a request's filters leave."""

from dataclasses import dataclass
from typing import Self

from django.db.models import F, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Coalesce

from conversations.masking import shown_line
from conversations.models import Thread, Usage
from retrieval.search import times
from retrieval.search.request import SearchRequest
from retrieval.search.scope import Scope
from retrieval.stats.request import StatsRequest

MODEL_WIDTH = 200
LOCAL_DAY = Func(F("moment"), Value("localtime"), function="date", output_field=TextField())


def model_label(model: str) -> str:
    return shown_line(model, MODEL_WIDTH)


def period(request: StatsRequest) -> Q:
    """A condition on an annotation named `moment`."""
    since = Q(moment__gte=times.bound("since", request.since).start) if request.since else Q()
    return since & (Q(moment__lt=times.bound("until", request.until).end) if request.until else Q())


@dataclass(frozen=True)
class Selection:
    threads: QuerySet[Thread]
    period: Q
    model: Q  # Fits threads and replies alike.

    @classmethod
    def of(cls, request: StatsRequest) -> Self:
        scope = Scope(SearchRequest(source=request.source, project=request.project))
        model = Q(model__icontains=request.model) if request.model else Q()
        return cls(Thread.objects.filter(scope.thread_filter), period(request), model)

    def replies(self) -> QuerySet[Usage]:
        counted = Usage.objects.filter(self.model, counted=True, thread__in=self.threads)
        return counted.annotate(moment=Coalesce("at", "thread__started_at")).filter(self.period)
