import re
from collections import defaultdict

from conversations.lib.errors import UsageError
from conversations.masking import masked_line
from conversations.models import Event, Thread
from retrieval.search.code.listing import ListedThread, Listing
from retrieval.search.code.mentions import mentions

REFERENCE = re.compile(
    r"(?:https?://[^/]+/)?(?:(?P<repo>[\w./-]+?)(?:#|/pull/|/-/merge_requests/)|#)?(?P<number>\d{1,9})(?:[/?#].*)?"
)
NOTES = ["linked to", "opened", "worked on", "was given"]


def threads_of(reference: str, repo: str) -> Listing:
    parsed = REFERENCE.fullmatch(reference.strip())
    if not parsed:
        raise UsageError("pr must be a number, owner/repo#number, or a pull request's URL.")
    number, repo = parsed["number"], (parsed["repo"] or repo).strip("/").lower()
    pattern = re.compile(
        rf"https?://[^/\s]+/([\w./-]+?)/(?:pull|-/merge_requests)/{number}\b|\bgh pr [a-z]+ #?{number}\b"
    )
    listing, repositories = Listing(), defaultdict(set)
    for event, match in mentions(f'"pull {number}" OR "requests {number}" OR NEAR("gh pr" "{number}", 1)', pattern):
        strength = _strength(event, match)
        name = (match[1] or "").lower()
        if strength is None or (repo and not _is_in(repo, name, event)):
            continue
        repositories[name].add(event.thread_id)
        entry = ListedThread((strength,), event.pk, f"{NOTES[strength]} {masked_line(name, 80)}#{number}")
        listing.entries[event.thread_id] = min(entry, listing.entries.get(event.thread_id, entry))
    if len(names := sorted(filter(None, repositories))) > 1:
        listing.notices.append(
            f"Several repositories have this number: {masked_line(', '.join(names), 200)}. Give repo."
        )
    return listing


def _strength(event: Event, match: re.Match[str]) -> int | None:
    """An index into NOTES. A pull request that only turns up in a listing or a file is not the thread's."""
    if event.label == "pull request":
        return 0
    if event.kind == "tool_result":
        is_whole_line = f"\n{match[0]}\n" in f"\n{event.text}\n"
        calls = Event.objects.filter(pk__range=(event.pk - 8, event.pk), kind="tool").values_list("text", flat=True)
        return 1 if is_whole_line and any(re.search(r"\b(gh pr|glab mr) create", text) for text in calls) else None
    return {"tool": 2, "user": 3}.get(event.kind)


def _is_in(repo: str, name: str, event: Event) -> bool:
    if name:
        return f"/{name}".endswith(f"/{repo}") or (repo.endswith(f"/{name.rpartition('/')[2]}") and repo.count("/") > 1)
    # `gh pr view 12` names no repository: it means the one that the thread is in.
    project = Thread.objects.get(pk=event.thread_id).project.lower()
    return repo in event.text.lower() or repo.rpartition("/")[2] in project.split("/")
