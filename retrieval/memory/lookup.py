"""Finds memories in the index. The caller holds `index.reading`, which leaves only what the grant may see."""

from datetime import UTC, datetime, timedelta
from typing import TypeVar

from django.db.models import Model, Q, QuerySet

from conversations import index, projects
from conversations.journal import JournalEntry
from conversations.lib import config
from conversations.lib.errors import ArchiveError, NotFoundError
from conversations.masking import masked_line
from conversations.models import Memory, MemoryConflict, MemoryLink
from conversations.models.memory import ACTIVE
from conversations.projects import catalog
from retrieval.memory.request import RecallRequest

EXPIRED = "expired"
OBSERVATION_DAYS = 30
MAX_NAMED = 10  # of the memories that an ambiguous id fits

Row = TypeVar("Row", bound=Model)


def rows(model: type[Row]) -> QuerySet[Row]:
    """Returns no rows, rather than failing, while nothing has been archived or written."""
    with index.reading() as has_archive:
        return model._default_manager.all() if has_archive else model._default_manager.none()


def memory(name: str) -> Memory:
    """`name` is an id, or the start of one."""
    starting = rows(Memory).filter(id__startswith=name.strip().lower()).order_by("created_at")
    fitting = list(starting[:MAX_NAMED]) if name else []
    if not fitting:
        raise NotFoundError(f"No memory has the id {masked_line(name, 40)!r}. Search shows each one's id.")
    if len(fitting) > 1:
        raise ArchiveError(f"{name!r} fits several memories: {', '.join(found.id for found in fitting)}.")
    return fitting[0]


def conflict(name: str) -> MemoryConflict:
    """`name` is at least four characters from the start of an id."""
    fitting = list(conflicts().filter(id__startswith=name)[:2]) if len(name) >= 4 else []
    if len(fitting) != 1:
        raise NotFoundError("No open conflict has that id. `threadark memory conflicts` lists them.")
    return fitting[0]


def conflicts() -> QuerySet[MemoryConflict]:
    return rows(MemoryConflict).select_related("memory")


def links() -> QuerySet[MemoryLink]:
    """A link whose target is not here is left out."""
    return rows(MemoryLink).filter(target__in=Memory.objects.all())


def links_of(memory_id: str) -> QuerySet[MemoryLink]:
    return links().filter(Q(source=memory_id) | Q(target=memory_id))


def later_successors(memory_id: str) -> set[str]:
    """Returns the ids of the memories that supersede a memory's successors, and of theirs in turn."""
    direct = _successors({memory_id})
    known = {memory_id, *direct}
    latest = direct
    while latest := _successors(latest) - known:
        known |= latest
    return known - direct - {memory_id}


def _successors(memory_ids: set[str]) -> set[str]:
    return set(links().filter(relation="supersedes", target__in=memory_ids).values_list("source", flat=True))


def matching(request: RecallRequest) -> list[Memory]:
    """Applies the request's filters, but not its query. The last changed comes first."""
    memories = rows(Memory)
    if request.kind:
        memories = memories.filter(kind__in=request.kind)
    if request.branch:
        memories = memories.filter(branch__in=("", request.branch))
    found = list(memories)
    if request.project:
        joined = catalog.current().directories_concerning(request.project)
        found = [
            memory for memory in found if memory.project in joined or projects.concerns(memory.project, request.project)
        ]
    if not request.retired:
        life = _observation_life()
        found = [memory for memory in found if memory.state == ACTIVE and not _has_expired(memory, life)]
    return found


def projects_with_memory() -> list[str]:
    return list(rows(Memory).order_by("project").values_list("project", flat=True).distinct())


def state_of(memory: Memory) -> str:
    return EXPIRED if _has_expired(memory, _observation_life()) else memory.state


def changed_at(memory: Memory) -> datetime:
    """Returns the time to count its age from, which allows for a clock that was wrong."""
    return JournalEntry.of(memory.entry).dated(datetime.now(UTC))


def _observation_life() -> timedelta:
    return timedelta(days=config.number("memory", "observation_days", OBSERVATION_DAYS))


def _has_expired(memory: Memory, life: timedelta) -> bool:
    if not life or memory.kind != "observation" or memory.state != ACTIVE:
        return False
    return datetime.now(UTC) - changed_at(memory) > life
