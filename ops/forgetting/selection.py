"""Which threads a request to forget takes in, and which others hold copies of them."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from conversations.errors import ArchiveError, NotFoundError
from conversations.models import Anchor, Event, Thread, Title
from retrieval import threads
from retrieval.search.scope import among, in_project


@dataclass
class Selection:
    threads: list[Thread]
    forks: list[Thread]
    titles: list[tuple[str, str]]  # that other logs give them: the log's name, and the text


def of_thread(thread: Thread) -> Selection:
    if not thread.log.name.endswith(f"/{thread.uid}.jsonl"):
        raise ArchiveError(f"This sub-agent is written inside its parent's file. Forget {threads.parent_id(thread)}.")
    return _with_descendants(Thread.objects.filter(pk=thread.pk))


def of_project(project: str) -> Selection:
    chosen = Thread.objects.filter(in_project(project))
    if not chosen.exists():
        raise NotFoundError(f"No thread is in the project {project!r}.")
    # An inline sub-agent that worked there cannot be taken out of a parent that did not.
    return _with_descendants(chosen.filter(pk__in=[t.pk for t in chosen.select_related("log") if t.uid in t.log.name]))


def _with_descendants(roots: QuerySet[Thread]) -> Selection:
    found: dict[int, Thread] = {}
    level = list(roots)
    while level:
        found |= {thread.pk: thread for thread in level}
        children = (
            Q(source=thread.source, parent_session_id=thread.session_id) | Q(log=thread.log_id) for thread in level
        )
        level = [child for related in children for child in Thread.objects.filter(related) if child.pk not in found]
    keys = among(list(found))
    replayed = Event.objects.filter(thread__in=keys, key__isnull=False).values("key")
    holders = Event.objects.filter(key__in=replayed).exclude(thread__in=keys).values("thread")
    offers = Title.objects.filter(key__in=Anchor.objects.filter(thread__in=keys).values("key"), is_own=False)
    titles = list(offers.values_list("log__name", "text"))
    return Selection(list(found.values()), list(Thread.objects.filter(pk__in=holders).order_by("uid")), titles)
