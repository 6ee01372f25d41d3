from argparse import ArgumentParser, ArgumentTypeError
from dataclasses import asdict
from pathlib import Path
from typing import Any

from conversations.lib.command import Verb
from conversations.lib.errors import ArchiveError
from conversations.masking import masked_line
from retrieval.search import evaluation


def threshold(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    if name and name not in evaluation.METRICS:
        raise ArgumentTypeError(f"the metrics are: {', '.join(evaluation.METRICS)}")
    return name or "ndcg@10", float(value)


class Command(Verb):
    help = 'Score search on your own queries. FILE has a line like {"query": "auth flow", "expected": ["ID"]} for each.'

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument(
            "--fail-under",
            type=threshold,
            action="append",
            default=[],
            metavar="[METRIC=]VALUE",
            help="exit with 1 if the metric (ndcg@10 unless named) is lower",
        )

    def handle(self, *args: Any, **flags: Any) -> None:
        with self.progress("Searching") as progress:
            report = evaluation.evaluate(evaluation.load(flags["file"]), progress)
        metrics = report.metrics
        if flags["json"]:
            self.print_json(asdict(report))
        else:
            for row in report.queries:
                rank = f"#{row.ranks[0]}" if row.ranks else "miss"
                self.stdout.write(f"{rank:>4} {row.ms:>7.1f} ms  {masked_line(row.query, 80)}")
            self.stdout.write("\n" + "  ".join(f"{name} {value:.3f}" for name, value in metrics.items()))
            self.stdout.write(f"median {report.p50_ms} ms, p95 {report.p95_ms} ms")
        for name, least in flags["fail_under"]:
            if metrics[name] < least:
                raise ArchiveError(f"{name} is {metrics[name]}, which is under {least}.")
