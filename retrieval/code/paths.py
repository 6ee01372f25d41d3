"""Finds the threads whose tools named a file."""

import os.path
import posixpath
from collections.abc import Sequence

from django.db.models import BooleanField, F, Func, Q, Value

from conversations.lib.command import counted
from conversations.masking import masked
from conversations.models import Touch, addresses
from retrieval.code.listing import ListedThread, Listing
from retrieval.reading.files import FileActivity

PATH_WIDTH = 60


def threads_touching(path: str, operations: Sequence[str]) -> Listing:
    touches = Touch.objects.filter(naming(path), Q(operation__in=operations) if operations else Q())
    activities: dict[int, FileActivity] = {}
    files: dict[int, set[str]] = {}
    for event, operation, file in touches.order_by("event", "pk").values_list("event", "operation", "path"):
        thread = addresses.thread_of(event)
        activities.setdefault(thread, FileActivity()).add(operation, event)
        files.setdefault(thread, set()).add(file)
    listing = Listing()
    for thread, activity in activities.items():
        paths = files[thread]
        what = _end_of(min(paths)) if len(paths) == 1 else counted(len(paths), "file")
        # Threads that changed it come first, and then those that read it.
        rank = (not activity.changes, not (activity.changes or activity.operations["read"]))
        listing.threads[thread] = ListedThread(rank, activity.event, f"{activity} in {what}")
    return listing


def _end_of(path: str) -> str:
    """Returns a path, masked. A long one loses its start, since the end says most."""
    line = " ".join(masked(path).split())
    return line if len(line) <= PATH_WIDTH else f"…{line[1 - PATH_WIDTH :]}"


def _glob(pattern: str) -> Q:
    return Q(Func(Value(pattern), F("path"), function="GLOB", output_field=BooleanField()))


def naming(path: str) -> Q:
    """Matches a name, partial path, directory or glob. Case counts, and a partial path is made of whole names."""
    if path.startswith(("~", "../")) or path in (".", ".."):
        path = os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111
    path = posixpath.normpath(path)
    literal = "".join(f"[{character}]" if character in "*?[" else character for character in path.rstrip("/"))
    # Brackets may be a glob's, or part of a name such as app/[id]/page.tsx.
    patterns = {literal, f"{literal}/*", path.replace("**/", "*")}
    condition = Q()
    for pattern in sorted(patterns):
        condition |= _glob(pattern) if path.startswith("/") else _glob(pattern) | _glob(f"*/{pattern}")
    return condition
