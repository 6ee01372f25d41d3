"""What can be done with memory. The command's actions, the MCP tools and the API's routes all come from here."""

from dataclasses import replace
from pathlib import Path

from conversations import access, index
from conversations.access import MAINTAINER, WRITER
from conversations.lib import git
from conversations.lib.errors import NotFoundError, UsageError, blaming
from conversations.lib.operations import operation
from conversations.models import Thread
from conversations.projects import catalog
from retrieval import threads
from retrieval.memory import changes, describing, entities, lookup, recall, summary, text
from retrieval.memory.answers import (
    AddedMemory,
    AuditTrail,
    ConflictInbox,
    CoreSummary,
    MemoryDetails,
    RecallResults,
    SymbolReport,
)
from retrieval.memory.request import (
    AddRequest,
    CoreRequest,
    CurateRequest,
    EditRequest,
    LinkRequest,
    NoParameters,
    RecallRequest,
    ResolveRequest,
    ShowRequest,
    StateRequest,
    SupersedeRequest,
    SymbolsRequest,
    WriteRequest,
)
from retrieval.reading.selection import numbered

ARGUMENTS_OF_WRITES = {
    "add": ("kind", "title", "body", "project", "branch", "thread_id", "event", "files", "symbols"),
    "edit": ("id", "if_version", "title", "body"),
    "link": ("id", "relation", "target"),
}


def _search_as_text(request: RecallRequest) -> str:
    return text.results(search(request), request)


@operation(
    tool="memory_search",
    tool_help="Recall what was settled in the user's projects: decisions, incidents, rules, entities and observations.",
    route="GET /memory",
    text=_search_as_text,
)
def search(request: RecallRequest) -> RecallResults:
    """Recall, in all projects unless one is named. With no query, list the latest."""
    with index.reading():
        matches, notices = recall.recall(request)
        results = [describing.recalled(match) for match in matches[: request.limit]]
    named = entities.recalled(request)
    return RecallResults([*results, *named][: request.limit], total=len(matches) + len(named), notices=notices)


def _show_as_text(request: ShowRequest) -> str:
    return text.details(show(request), request)


@operation(tool="memory_read", route="GET /memory/{id}", text=_show_as_text)
def show(request: ShowRequest) -> MemoryDetails:
    """One memory, with its evidence, links, history and version."""
    if entities.is_id(request.id):
        return entities.details(request.id)
    return _details(request.id)


def _core_as_text(request: CoreRequest) -> str:
    return text.core(core(request), request)


def _in_working_directory(request: CoreRequest) -> CoreRequest:
    project = request.project or git.project_of(Path.cwd())
    branch = request.branch or git.branch_of(Path(project).expanduser())
    return replace(request, project=project, branch=branch)


@operation(
    route="GET /memory/core",
    text=_core_as_text,
    at_command_line=_in_working_directory,
)
def core(request: CoreRequest) -> CoreSummary:
    """A summary of a project and branch within a budget, for an agent's start-up hook."""
    if not request.project:
        raise UsageError("project is required.")
    with index.reading():
        return summary.summarize(request)


@operation(route="GET /memory/conflicts")
def conflicts(request: NoParameters) -> ConflictInbox:
    """The edits that were refused, or that a merge overtook."""
    with index.reading():
        return ConflictInbox([describing.conflict(conflict) for conflict in lookup.conflicts()])


@operation(can_reveal=True)
def export(request: NoParameters) -> AuditTrail:
    """The audit trail: every change, as JSON lines."""
    return describing.audit_trail()


@operation(role=WRITER)
def add(request: AddRequest) -> AddedMemory:
    """Remember something."""
    # A relative path is taken from the working directory if the file is there, and otherwise from the project.
    files = tuple(str(Path(file).absolute()) if Path(file).exists() else file for file in request.files if file)
    memory_id = _add(replace(request, files=files), default_project=git.project_of(Path.cwd()))
    return AddedMemory(**vars(_details(memory_id)))


@operation(role=WRITER)
def symbols(request: SymbolsRequest) -> SymbolReport:
    """Extract a repository's functions, classes and types as entities. Only files that have changed are parsed."""
    return entities.extract(replace(request, repo=request.repo or git.project_of(Path.cwd())))


@operation(role=WRITER)
def edit(request: EditRequest) -> MemoryDetails:
    """Change a memory's words."""
    return _details(changes.edit(request.id, request.if_version, request.title, request.body))


@operation(role=WRITER)
def link(request: LinkRequest) -> MemoryDetails:
    """Relate one memory to another, or to a symbol, which it then cites."""
    if entities.is_id(request.target):
        return _details(changes.cite_symbol(request.id, request.target))
    return _details(changes.link(request.id, request.relation, request.target))


@operation(role=MAINTAINER)
def unlink(request: LinkRequest) -> MemoryDetails:
    """Take a link away."""
    return _details(changes.unlink(request.id, request.relation, request.target))


@operation(role=MAINTAINER)
def deprecate(request: StateRequest) -> MemoryDetails:
    """Retire one that no longer applies."""
    return _details(changes.retire(request.id, "deprecate", request.reason))


@operation(role=MAINTAINER)
def invalidate(request: StateRequest) -> MemoryDetails:
    """Retire one that was never true."""
    return _details(changes.retire(request.id, "invalidate", request.reason))


@operation(role=MAINTAINER)
def supersede(request: SupersedeRequest) -> MemoryDetails:
    """Retire one in favour of another."""
    return _details(changes.supersede(request.id, request.target, request.reason))


@operation(role=MAINTAINER)
def promote(request: StateRequest) -> MemoryDetails:
    """Make a branch's memory hold for its whole project."""
    return _details(changes.promote(request.id, request.reason))


@operation(role=MAINTAINER)
def confirm(request: StateRequest) -> MemoryDetails:
    """Say that one still holds: it is active, fresh and not stale again."""
    return _details(changes.confirm(request.id, request.reason))


@operation(role=MAINTAINER)
def resolve(request: ResolveRequest) -> MemoryDetails:
    """Settle a conflict."""
    if request.accept == request.discard:
        raise UsageError("Give either --accept or --discard.")
    return _details(changes.resolve(request.id, accept=request.accept))


@operation(
    role=WRITER,
    tool="memory_write",
    tool_help="Remember what a later session should not have to rediscover, citing where it was said; or edit or link "
    "a memory. Search first, to avoid a duplicate. An edit from an old version is refused and kept for the user.",
    route="POST /memory",
)
def write(request: WriteRequest) -> MemoryDetails:
    """Add, edit or link a memory. An edit from an old version is a 409, and is kept as a conflict."""
    _refuse_stray_arguments(request)
    if request.action == "link":
        return link(LinkRequest(request.id, request.relation, request.target))
    if request.action == "edit":
        if request.if_version is None:
            raise UsageError("An edit needs if_version: the version that you read.")
        return edit(EditRequest(request.id, request.if_version, request.title, request.body))
    arguments = {name: getattr(request, name) for name in ARGUMENTS_OF_WRITES["add"]}
    arguments |= {"title": request.title or "", "body": request.body or ""}
    return _details(_add(AddRequest(**arguments)))


@operation(role=MAINTAINER, tool="memory_curate", route="POST /memory/curate")
def curate(request: CurateRequest) -> MemoryDetails:
    """Retire, promote or confirm a memory, or settle a conflict."""
    match request.action:
        case "supersede":
            return supersede(SupersedeRequest(request.id, request.target, request.reason))
        case "unlink":
            return unlink(LinkRequest(request.id, request.relation, request.target))
        case "accept":
            return resolve(ResolveRequest(request.id, accept=True))
        case "discard":
            return resolve(ResolveRequest(request.id, discard=True))
    others = {"deprecate": deprecate, "invalidate": invalidate, "promote": promote, "confirm": confirm}
    return others[request.action](StateRequest(request.id, request.reason))


def _details(name: str) -> MemoryDetails:
    with index.reading():
        return describing.details(lookup.memory(name))


def _refuse_stray_arguments(request: WriteRequest) -> None:
    defaults = WriteRequest()
    for name, value in vars(request).items():
        is_given = value not in ("", getattr(defaults, name))
        if is_given and name not in ("action", *ARGUMENTS_OF_WRITES[request.action]):
            raise UsageError(f"{name} does not go with the action {request.action}. Nothing was stored.")


def _add(request: AddRequest, default_project: str = "") -> str:
    with index.reading() as has_archive:
        with blaming("thread_id"):
            if request.event is not None and not request.thread_id:
                raise UsageError("An event needs its thread. Nothing was stored.")
            if request.thread_id and not has_archive:
                raise NotFoundError(threads.EMPTY_ARCHIVE)
            thread = threads.resolve(request.thread_id) if request.thread_id else None
        with blaming("event"):
            event = numbered(thread, request.event) if thread and request.event is not None else None
        with blaming("project"):
            project = _project_for(request.project, thread) or default_project
            if not project:
                raise UsageError("Give a project, or a thread that has one. Nothing was stored.")
        return changes.add(
            request.kind,
            request.title,
            request.body,
            project,
            branch=request.branch,
            thread=thread,
            event=event,
            files=request.files,
            symbols=request.symbols,
        )


def _project_for(name: str, thread: Thread | None) -> str:
    """Chooses the project that is named, or else the thread's, or else the only one that the token may see."""
    granted = access.current().projects
    if name:
        archived = lookup.rows(Thread).values_list("project", flat=True).distinct()
        return catalog.directory_for(name, [*granted, *lookup.projects_with_memory(), *archived])
    if thread and thread.project:
        return thread.project
    return granted[0] if len(granted) == 1 else ""
