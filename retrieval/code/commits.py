"""Finds the threads that made a git commit."""

import os.path
import posixpath
import re
from collections import defaultdict
from datetime import timedelta
from pathlib import Path

from conversations import access
from conversations.masking import masked_line
from conversations.models import CHANGES, Event, Thread, Touch, addresses
from conversations.projects import absolute
from retrieval.code.git import Commit
from retrieval.code.listing import ListedThread, Listing
from retrieval.code.mentions import mentions

SHA = re.compile(r"[0-9a-f]{4,64}")
MAX_PROJECTS = 200
MAX_FILES = 300
SECOND = timedelta(seconds=1)  # git drops fractions


def threads_of(name: str, repo: str) -> Listing:
    name = name.strip()
    name = name.lower() if SHA.fullmatch(name.lower()) else name
    commit = _find(name, repo)
    committers = _committers(commit.sha if commit else name)
    if commit is None:
        where = f"in {masked_line(repo, 100)}" if repo else "in any repository that the archive knows (give repo)"
        notice = f"The commit was not found {where}, so this is only what the transcripts recorded."
        return Listing(
            {thread: ListedThread((0,), event, "ran git commit") for thread, event in committers.items()}, [notice]
        )
    files = commit.files()
    listing = Listing({thread: ListedThread((0, 0), event, "ran git commit") for thread, event in committers.items()})
    for thread, edits in _edits(commit, files[:MAX_FILES]).items():
        note = f"edited {len(edits)} of the commit's {len(files)} files"
        if thread in committers:
            note += ", and ran git commit"
        rank = (-len(edits), thread not in committers)
        listing.threads[thread] = ListedThread(rank, max(edits.values()), note)
    listing.notices.append(f"Commit {commit.sha[:10]} in {masked_line(str(commit.root), 100)}.")
    if len(files) > MAX_FILES:
        listing.notices.append(f"Only its first {MAX_FILES} files were looked up.")
    return listing


def _find(name: str, repo: str) -> Commit | None:
    if repo and access.may_see(absolute(repo)) and (folder := Path(absolute(repo))).is_dir():
        return Commit.find(folder, name)
    # The likeliest first: where it was made, where the user is, and then the most recent projects.
    projects = Thread.objects.exclude(project="").order_by("-updated_at").values_list("project", flat=True)
    folders = [*projects.filter(pk__in=_committers(name)), str(Path.cwd()), *projects]
    if repo:
        folders = [folder for folder in folders if folder.endswith(f"/{repo.strip('/')}")]
    elif not SHA.fullmatch(name):
        folders = [str(Path.cwd())]  # Every repository has a HEAD.
    allowed = filter(access.may_see, dict.fromkeys(folders))
    existing = [Path(folder) for folder in allowed if os.path.isdir(folder)][:MAX_PROJECTS]  # noqa: PTH112
    return next(filter(None, (Commit.find(folder, name) for folder in existing)), None)


def _committers(sha: str) -> dict[int, int]:
    """Finds the threads in which `git commit` printed this id, each with that event."""
    if not SHA.fullmatch(sha):
        return {}
    expression = " OR ".join([f'"{sha[:7]}"*', *(f'"{sha[:length]}"' for length in range(7, 13))])
    printed = re.compile(r"^(?:> Commit |\[[^\]\n]{1,200} )([0-9a-f]{7,64})[\] ]", re.MULTILINE)
    return {
        event.thread_id: event.pk
        for event, match in mentions(expression, printed)
        if event.kind in ("tool_result", "system")
        and not event.inherited
        and (sha.startswith(match[1]) or match[1].startswith(sha))
    }


def _edits(commit: Commit, files: list[str]) -> dict[int, dict[str, int]]:
    """Finds, for each thread, its last edit of each file between that file's previous commit and this one."""
    made_at = commit.made_at()
    checkouts = commit.checkouts()
    edits: dict[int, dict[str, int]] = defaultdict(dict)
    if made_at is None:
        return edits
    for file in files:
        touches = Touch.objects.filter(name=posixpath.basename(file), operation__in=CHANGES, path__endswith=f"/{file}")
        rows = touches.values_list("event", "path")
        # A transcript may reach the repository through a link, as /tmp does /private/tmp on macOS.
        events = [event for event, path in rows if os.path.realpath(path[: -len(file)]) in checkouts]
        if not events:
            continue
        window = Event.objects.filter(pk__in=events, inherited=False, at__lt=made_at + SECOND)
        if previous := commit.previous_change(file):
            window = window.filter(at__gte=previous + SECOND)
        for event in window.order_by("pk").values_list("pk", flat=True):
            edits[addresses.thread_of(event)][file] = event
    return edits
