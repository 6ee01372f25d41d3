"""Finds the threads of a pull request."""

import re
from collections import defaultdict
from enum import IntEnum

from conversations.lib.errors import UsageError
from conversations.masking import masked_line
from conversations.models import Event, Thread
from retrieval.code.listing import ListedThread, Listing
from retrieval.code.mentions import mentions

REFERENCE = re.compile(
    r"(?:https?://[^/]+/)?(?:(?P<repo>[\w./-]+?)(?:#|/pull/|/-/merge_requests/)|#)?(?P<number>\d{1,9})(?:[/?#].*)?"
)


class Involvement(IntEnum):
    """What a thread had to do with a pull request, the closest first. Results spell out the name."""

    LINKED_TO = 0
    OPENED = 1
    WORKED_ON = 2
    WAS_GIVEN = 3


def threads_of(reference: str, repo: str) -> Listing:
    parsed = REFERENCE.fullmatch(reference.strip())
    if not parsed:
        raise UsageError("pr must be a number, owner/repo#number, or a pull request's URL.")
    number = parsed["number"]
    repo = (parsed["repo"] or repo).strip("/").lower()
    pattern = re.compile(
        rf"https?://[^/\s]+/([\w./-]+?)/(?:pull|-/merge_requests)/{number}\b|\bgh pr [a-z]+ #?{number}\b"
    )
    listing = Listing()
    repositories = defaultdict(set)
    for event, match in mentions(f'"pull {number}" OR "requests {number}" OR NEAR("gh pr" "{number}", 1)', pattern):
        involvement = _involvement(event, match)
        name = (match[1] or "").lower()
        if involvement is None or (repo and not _is_in(repo, name, event)):
            continue
        repositories[name].add(event.thread_id)
        verb = involvement.name.lower().replace("_", " ")
        listed = ListedThread((involvement,), event.pk, f"{verb} {masked_line(name, 80)}#{number}")
        listing.threads[event.thread_id] = min(listed, listing.threads.get(event.thread_id, listed))
    if len(names := sorted(filter(None, repositories))) > 1:
        listing.notices.append(
            f"Several repositories have this number: {masked_line(', '.join(names), 200)}. Give repo."
        )
    return listing


def _involvement(event: Event, match: re.Match[str]) -> Involvement | None:
    """A pull request that only turns up in a listing or a file is not the thread's."""
    if event.label == "pull request":
        return Involvement.LINKED_TO
    if event.kind == "tool_result":
        is_whole_line = f"\n{match[0]}\n" in f"\n{event.text}\n"
        calls = Event.objects.filter(pk__range=(event.pk - 8, event.pk), kind="tool").values_list("text", flat=True)
        if is_whole_line and any(re.search(r"\b(gh pr|glab mr) create", text) for text in calls):
            return Involvement.OPENED
        return None
    return {"tool": Involvement.WORKED_ON, "user": Involvement.WAS_GIVEN}.get(event.kind)


def _is_in(repo: str, name: str, event: Event) -> bool:
    if name:
        return f"/{name}".endswith(f"/{repo}") or (repo.endswith(f"/{name.rpartition('/')[2]}") and repo.count("/") > 1)
    # `gh pr view 12` names no repository: it means the one that the thread is in.
    project = Thread.objects.get(pk=event.thread_id).project.lower()
    return repo in event.text.lower() or repo.rpartition("/")[2] in project.split("/")
