"""Times a search's stages, the first time in a process and afterwards."""

import statistics
from dataclasses import dataclass
from functools import partial

from retrieval.lab import fresh_process
from retrieval.search import answer, tracing
from retrieval.search.request import SearchRequest

WARM_RUNS = 5


@dataclass(frozen=True)
class StageTime:
    name: str
    cold_ms: float
    warm_ms: float  # the median


@dataclass(frozen=True)
class Latency:
    stages: list[StageTime]

    @property
    def cold_ms(self) -> float:
        return sum(stage.cold_ms for stage in self.stages)

    @property
    def warm_ms(self) -> float:
        return sum(stage.warm_ms for stage in self.stages)


def measure(request: SearchRequest) -> Latency:
    return fresh_process.run(partial(_cold_then_warm, request))


def _cold_then_warm(request: SearchRequest) -> Latency:
    cold = _milliseconds_by_stage(request)
    warm = [_milliseconds_by_stage(request) for _ in range(WARM_RUNS)]
    stages = [StageTime(name, cold[name], statistics.median(run.get(name, 0) for run in warm)) for name in cold]
    return Latency(stages)


def _milliseconds_by_stage(request: SearchRequest) -> dict[str, float]:
    with tracing.watching() as trace:
        answer.find(request)
        tracing.finished("Finishing the page")
    return trace.milliseconds
