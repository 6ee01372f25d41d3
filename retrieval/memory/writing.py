"""Turns a request to change memory, from any of the ways in, into the change."""

from conversations import access, index, projects
from conversations.lib.errors import NotFoundError, UsageError
from conversations.models import Thread
from retrieval import threads
from retrieval.memory import changes, records
from retrieval.memory.records import Record
from retrieval.memory.request import CurateRequest, WriteRequest
from retrieval.reading.selection import numbered

ARGUMENTS = {
    "add": ("kind", "title", "body", "project", "branch", "thread_id", "event", "files"),
    "edit": ("id", "if_version", "title", "body"),
    "link": ("id", "relation", "target"),
}


def write(request: WriteRequest, default_project: str = "") -> Record:
    access.require(access.WRITER)
    given = [name for name, value in vars(request).items() if value not in ("", getattr(WriteRequest(), name))]
    if stray := [name for name in given if name not in ("action", *ARGUMENTS[request.action])]:
        raise UsageError(f"{stray[0]} does not go with the action {request.action}. Nothing was stored.")
    if request.action == "add":
        return _add(request, default_project)
    if request.action == "link":
        return changes.link(request.id, request.relation, request.target)
    if request.if_version is None:
        raise UsageError("An edit needs if_version: the version that you read.")
    return changes.edit(request.id, request.if_version, request.title, request.body)


def curate(request: CurateRequest) -> Record:
    access.require(access.MAINTAINER)
    match request.action:
        case "supersede":
            return changes.supersede(request.id, request.target, request.reason)
        case "promote":
            return changes.promote(request.id, request.reason)
        case "confirm":
            return changes.confirm(request.id, request.reason)
        case "unlink":
            return changes.link(request.id, request.relation, request.target, remove=True)
        case "accept" | "discard":
            return changes.resolve(request.id, accept=request.action == "accept")
    return changes.retire(request.id, request.action, request.reason)


def _add(request: WriteRequest, default_project: str) -> Record:
    if request.event is not None and not request.thread_id:
        raise UsageError("An event needs its thread. Nothing was stored.")
    with index.reading() as has_archive:
        if request.thread_id and not has_archive:
            raise NotFoundError(threads.EMPTY_ARCHIVE)
        thread = threads.resolve(request.thread_id) if request.thread_id else None
        event = numbered(thread, request.event) if thread and request.event is not None else None
        known = [*access.current().projects, *(record.project for record in records.current().records)]
        known += Thread.objects.values_list("project", flat=True).distinct() if has_archive else ()
        project = projects.directory_for(request.project, known) if request.project else thread and thread.project
        only = access.current().projects[0] if len(access.current().projects) == 1 else ""
        if not (project := project or only or default_project):
            raise UsageError("Give a project, or a thread that has one. Nothing was stored.")
        words = request.kind, request.title or "", request.body or ""
        return changes.add(*words, project, branch=request.branch, thread=thread, event=event, files=request.files)
