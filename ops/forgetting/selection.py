"""Which threads a request to forget takes in, and which others hold copies of them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from django.db.models import Q, QuerySet

from conversations import journal, projects
from conversations.journal.redactions import Redaction
from conversations.lib import home
from conversations.lib.errors import ArchiveError, NotFoundError
from conversations.models import Event, Thread
from conversations.models.fields import among
from conversations.models.projects import ProjectCorrection, Sighting
from ops.forgetting import titles
from ops.forgetting.journals import ERASED, NEVER_ERASED
from retrieval import threads

MIN_PREFIX = 6


@dataclass
class ForgetSelection:
    threads: list[Thread] = field(default_factory=list)
    forks: list[Thread] = field(default_factory=list)
    parents: dict[str, str] = field(default_factory=dict)  # of the sub-agents and plans among them, by thread id
    titles: dict[str, list[Redaction]] = field(default_factory=dict)  # of other logs' records, by thread id
    written: dict[str, str] = field(default_factory=dict)  # what goes from the journal beside their notes, by id
    evidence: list[str] = field(default_factory=list)  # the entries that say which project its directories were in
    directories: list[str] = field(default_factory=list)  # that a project's name or path has come to


def of_thread(thread: Thread) -> ForgetSelection:
    if not thread.log.name.endswith(f"/{thread.uid}.jsonl"):
        raise ArchiveError(f"This sub-agent is written inside its parent's file. Forget {threads.parent_id(thread)}.")
    return _with_descendants(Thread.objects.filter(pk=thread.pk))


def of_project(project: str, *, has_index: bool) -> ForgetSelection:
    """Takes the path or the name literally. A directory that is merely joined to it is left alone."""
    found = ForgetSelection()
    if has_index:
        chosen = Thread.objects.filter(projects.in_project(project)).select_related("log")
        # An inline sub-agent that worked there cannot be taken out of a parent that did not.
        with_own_log = [thread.pk for thread in chosen if thread.uid in thread.log.name]
        found = _with_descendants(chosen.filter(pk__in=among(with_own_log)))
    entries = [
        entry for entry in journal.entries(home.truth()) if projects.holds(project, entry.body.get("project") or "")
    ]
    found.evidence = [entry.id for entry in entries if entry.kind in (Sighting.KIND, ProjectCorrection.KIND)]
    written = {entry.id for entry in entries}.difference(found.evidence)
    found.written |= _written(lambda entry: entry.id in written)
    written_in = {entry.body["project"] for entry in entries if entry.id in written}
    found.directories = sorted({*(thread.project for thread in found.threads), *written_in} - {""})
    if not (found.threads or found.written or found.evidence):
        raise NotFoundError(f"Nothing is in the project {project!r}.")
    return found


def of_source(source: str) -> ForgetSelection:
    if not (chosen := Thread.objects.filter(source=source)).exists():
        raise NotFoundError(f"No thread is from the source {source!r}. `threadark status` lists the sources.")
    return _with_descendants(chosen)


def of_ids(ids: set[str]) -> ForgetSelection:
    return _with_descendants(Thread.objects.filter(pk__in=among(_keys_of(ids))))


def _keys_of(ids: set[str]) -> list[int]:
    return [key for key, uid in Thread.objects.values_list("pk", "uid") if uid in ids]


def of_written(name: str) -> ForgetSelection:
    """Selects a memory with all its versions, a note or a checkpoint."""
    found = _written(lambda entry: len(name) >= MIN_PREFIX and entry.body.get("record", entry.id).startswith(name))
    if len(found) != 1:
        raise NotFoundError(f"{'Several entries have' if found else 'Nothing that was written here has'} that id.")
    return ForgetSelection(written=found)


def _with_descendants(roots: QuerySet[Thread]) -> ForgetSelection:
    found: dict[int, Thread] = {}
    plans = defaultdict(list)  # that the collector found, by the id of the thread that they belong to
    for key, session in Thread.objects.filter(source="agent-plans").values_list("pk", "session_id"):
        plans[session.rpartition("-")[2]].append(key)
    parents: dict[str, str] = {}
    level = list(roots)
    while level:
        found |= {thread.pk: thread for thread in level}
        next_level = []
        for thread in level:
            is_child = Q(source=thread.source, parent_session_id=thread.session_id) | Q(pk__in=plans[thread.uid])
            for child in Thread.objects.filter(is_child | Q(log=thread.log_id)).exclude(pk=thread.pk):
                if child.parent_session_id == thread.session_id or child.pk in plans[thread.uid]:
                    parents[child.uid] = thread.uid
                if child.pk not in found:
                    next_level.append(child)
        level = next_level
    keys = among(list(found))
    replayed = Event.objects.filter(thread__in=keys, key__isnull=False).values("key")
    holders = Event.objects.filter(key__in=replayed).exclude(thread__in=keys).values("thread")
    uids = {thread.uid for thread in found.values()}
    citing = _written(lambda entry: "record" in entry.body and entry.body.get("thread") in uids)
    forks = list(Thread.objects.filter(pk__in=holders).order_by("uid"))
    return ForgetSelection(list(found.values()), forks, parents, titles.elsewhere(list(found)), citing)


def _written(is_chosen: Callable[[journal.JournalEntry], object]) -> dict[str, str]:
    """Maps the id of each chosen item of the journal to a few words that say what it is."""
    return {
        entry.body.get("record", entry.id): entry.body.get("title") or entry.body.get("text") or entry.kind
        for entry in journal.entries(home.truth())
        if entry.kind not in (*NEVER_ERASED, ERASED) and is_chosen(entry)
    }
