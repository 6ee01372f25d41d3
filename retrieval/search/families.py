"""Puts sub-agents' results under their parent, for the text and the viewer. The JSON keeps the order of rank."""

from dataclasses import dataclass

from conversations.models import Thread
from retrieval.search.results import ResultPage, ThreadResult

Session = tuple[str, str]  # a source and a session id


@dataclass(frozen=True)
class Entry:
    result: ThreadResult  # without hits, for a parent that is listed only for its sub-agents' sake
    is_nested: bool = False


def arranged(page: ResultPage) -> list[Entry]:
    """Returns the results in order, with each family in the place of its best member."""
    results = page.results
    parents = {(thread.source, thread.session_id): thread for thread in page.parents}
    by_key = {result.thread.pk: result for result in results}
    families: dict[int, list[Entry]] = {}
    for result in results:
        head = _eldest(result.thread, parents)
        family = families.setdefault(head.pk, [Entry(by_key.get(head.pk) or ThreadResult(head))])
        if head != result.thread:
            family.append(Entry(result, is_nested=True))
    return [entry for family in families.values() for entry in family]


def parents_of(results: list[ThreadResult]) -> list[Thread]:
    """Reads the parents of the sub-agents among the results. The caller holds `index.reading`."""
    sessions = {result.thread.parent_session_id for result in results if result.thread.is_agent} - {""}
    return list(Thread.objects.filter(session_id__in=sessions)) if sessions else []


def _eldest(thread: Thread, parents: dict[Session, Thread]) -> Thread:
    """A sub-agent's own sub-agents join its parent's family."""
    seen = {thread}  # A damaged transcript may name itself as its parent.
    while thread.is_agent and (parent := parents.get((thread.source, thread.parent_session_id))) and parent not in seen:
        seen.add(parent)
        thread = parent
    return thread
