"""The pages of files: recent edits, and one file's sessions and blame."""

import os.path
from dataclasses import dataclass
from typing import Annotated

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import Query, Router

from conversations import index
from conversations.lib import options
from conversations.lib.errors import ArchiveError, NotFoundError
from conversations.masking import masked_line
from conversations.models import Touch
from retrieval.code import blame, changes, paths, repository
from retrieval.code.changes import EditingSession, ProjectFile
from retrieval.projects.lookup import project_at

pages = Router()

SESSIONS_IN_PAGE = 20
LINES_IN_PAGE = 100

Ordinal = Annotated[int, Query(ge=1, le=1_000_000)]
PathText = Annotated[str, Query(max_length=options.MAX_CHARACTERS)]


@dataclass(frozen=True)
class SessionPage:
    sessions: list[EditingSession]
    number: int
    has_next: bool


def _page_of(touches: QuerySet[Touch], number: int, *, is_everything: bool = False) -> SessionPage:
    start = (number - 1) * SESSIONS_IN_PAGE
    stop = start + SESSIONS_IN_PAGE + 1
    if is_everything:
        last_edits = changes.last_edits_everywhere(start, stop)
    else:
        last_edits = list(changes.last_edits_among(touches)[start:stop])
    sessions = changes.sessions_ending_with(last_edits, touches)
    return SessionPage(sessions[:SESSIONS_IN_PAGE], number, has_next=len(sessions) > SESSIONS_IN_PAGE)


@pages.get("/files", url_name="edits")
def recent_edits(request: HttpRequest, q: PathText = "", project: PathText = "", page: Ordinal = 1) -> HttpResponse:
    with index.reading() as has_archive:
        chosen = project_at(project) if project else None
        touches = changes.made_in(chosen) if chosen else changes.everywhere()
        if q.strip():
            touches = touches.filter(paths.naming(q.strip()))
        listed = _page_of(touches, page, is_everything=not (chosen or q.strip())) if has_archive else None
        context = {"q": q, "project": chosen, "page": listed}
        return render(request, "code/edits.html", context)


@pages.get("/files/history", url_name="file_history")
def file_history(request: HttpRequest, path: PathText, page: Ordinal = 1) -> HttpResponse:
    with index.reading():
        named = _changed_paths(path)
        touches = changes.made_to(named)
        changed = changes.by_file(touches)[0]
        context = {
            "path": path,
            "paths": named,
            "file": changed.file,
            "changed": changed,
            "page": _page_of(touches, page),
        }
        return render(request, "code/history.html", context)


@pages.get("/files/blame", url_name="file_blame")
def file_blame(request: HttpRequest, path: PathText, line: Ordinal = 1) -> HttpResponse:
    with index.reading():
        named = _changed_paths(path)
        file = ProjectFile.at(named[0])
        context: dict[str, object] = {"path": path, "file": file}
        try:
            working = _working_copy([file.path, *named])
        except ArchiveError as error:
            return render(request, "code/blame.html", context | {"obstacle": str(error)})
        last = min(line + LINES_IN_PAGE - 1, len(working.lines))
        context |= {
            "blame": blame.explain(working, line, last) if line <= last else None,
            "first": line,
            "last": last,
            "line_count": len(working.lines),
            "previous": max(line - LINES_IN_PAGE, 1) if line > 1 else None,
            "next": last + 1 if last < len(working.lines) else None,
        }
        return render(request, "code/blame.html", context)


def _changed_paths(path: str) -> list[str]:
    with index.reading() as has_archive:
        named = changes.paths_of(path) if has_archive else []
    if not named:
        raise NotFoundError(f"No archived session is known to have changed {masked_line(path, 200)}.")
    return named


def _working_copy(candidates: list[str]) -> repository.WorkingFile:
    """Opens the first copy that is on this machine, since a session's worktree is often gone."""
    for path in candidates:
        if os.path.isabs(path) and os.path.isfile(path):  # noqa: PTH113, PTH117
            return repository.working_file(path)
    raise NotFoundError("This file is not on this machine now, so its lines cannot be traced.")
