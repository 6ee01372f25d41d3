"""Runs of `eval` on the owner's questions. Each is kept as a file in state/lab/."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from uuid import UUID

from conversations.lib import home, state_files
from conversations.lib.errors import ArchiveError
from conversations.masking import masked
from conversations.truth import disk
from retrieval.lab import fresh_process, settings
from retrieval.search import evaluation
from retrieval.search.evaluation import Evaluation
from retrieval.semantic import settings as semantic_settings
from retrieval.semantic import vectors

WORDS_ONLY = "words only"


@dataclass(frozen=True)
class EvalRun:
    id: str
    name: str
    at: str  # ISO, in UTC
    method: str
    evaluation: Evaluation


def saved() -> list[EvalRun]:
    """Returns every run, the oldest first."""
    found = [
        state_files.read(path, EvalRun, remedy=f"Run {state_files.removal(path)} to drop that run.")
        for path in _folder().glob("*.json")
    ]
    return sorted(filter(None, found), key=lambda run: run.at)


def add(run_id: UUID, name: str, *, is_words_only: bool) -> None:
    """Evaluates and saves. The form chooses the id, so that a double click leaves one run."""
    if _path(run_id).exists():
        return
    questions = settings.questions_path()
    if not questions.is_file():
        raise ArchiveError(f"There is no file {questions}. Write your questions in it first.")
    method, scores = fresh_process.run(partial(_evaluate, questions, is_words_only=is_words_only))
    for row in scores.queries:
        row.query = masked(row.query)
    disk.make_folder(_folder())
    state_files.write(_path(run_id), EvalRun(run_id.hex, name, datetime.now(UTC).isoformat(), method, scores))


def remove(run_id: UUID) -> None:
    _path(run_id).unlink(missing_ok=True)


def _evaluate(questions: Path, *, is_words_only: bool) -> tuple[str, Evaluation]:
    if is_words_only:
        os.environ["THREADARK_SEMANTIC"] = "off"  # This process ends with the run.
    return _method(), evaluation.evaluate(evaluation.load(questions), progress=lambda done, total: None)


def _method() -> str:
    chosen = semantic_settings.current()
    if not (chosen.is_on and vectors.path_of(chosen.model).exists()):
        return WORDS_ONLY
    return " + ".join(filter(None, ["words", chosen.model, chosen.reranker]))


def _folder() -> Path:
    return home.state() / "lab"


def _path(run_id: UUID) -> Path:
    return _folder() / f"{run_id.hex}.json"
