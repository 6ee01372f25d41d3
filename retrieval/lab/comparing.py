"""Sets runs side by side. Each is judged against the first."""

from collections import Counter
from dataclasses import dataclass

from retrieval.lab.runs import EvalRun
from retrieval.search.evaluation import DEPTH, METRICS

MISSED = DEPTH + 1
Question = tuple[str, int]  # A query may be asked again, with other filters.


@dataclass(frozen=True)
class Cell:
    text: str
    change: str = ""  # "better" or "worse"


@dataclass(frozen=True)
class Row:
    label: str
    cells: list[Cell]

    @property
    def has_changed(self) -> bool:
        return any(cell.change for cell in self.cells)


@dataclass(frozen=True)
class Comparison:
    runs: list[EvalRun]
    summary: list[Row]
    questions: list[Row]  # Those whose rank changed come first.
    has_same_questions: bool


def compare(runs: list[EvalRun]) -> Comparison:
    scores = [run.evaluation for run in runs]
    summary = []
    for name in METRICS:
        values = [score.metrics[name] for score in scores]
        summary.append(Row(name, [Cell(f"{value:.3f}", _change(value - values[0])) for value in values]))
    summary.append(Row("Median time", [Cell(f"{score.p50_ms:,.1f} ms") for score in scores]))
    summary.append(Row("95th percentile", [Cell(f"{score.p95_ms:,.1f} ms") for score in scores]))

    ranks = [_first_ranks(run) for run in runs]
    asked = dict.fromkeys(question for of_run in ranks for question in of_run)
    questions = [
        Row(question[0], [_rank_cell(of_run.get(question), ranks[0].get(question)) for of_run in ranks])
        for question in asked
    ]
    questions.sort(key=lambda row: not row.has_changed)
    return Comparison(runs, summary, questions, all(len(of_run) == len(asked) for of_run in ranks))


def _first_ranks(run: EvalRun) -> dict[Question, int]:
    times_asked: Counter[str] = Counter()
    ranks = {}
    for row in run.evaluation.queries:
        times_asked[row.query] += 1
        ranks[row.query, times_asked[row.query]] = min(row.ranks, default=MISSED)
    return ranks


def _rank_cell(rank: int | None, baseline: int | None) -> Cell:
    if rank is None:
        return Cell("not asked")
    text = "miss" if rank == MISSED else f"#{rank}"
    return Cell(text, _change(baseline - rank) if baseline else "")


def _change(gain: float) -> str:
    if gain == 0:
        return ""
    return "better" if gain > 0 else "worse"
