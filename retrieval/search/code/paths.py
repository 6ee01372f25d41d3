import os.path
import posixpath
from collections.abc import Sequence

from django.db.models import BooleanField, F, Func, Q, Value

from conversations.lib.command import counted
from conversations.masking import masked_line
from conversations.models import Touch, addresses
from retrieval.reading.files import FileActivity
from retrieval.search.code.listing import ListedThread, Listing


def threads_touching(path: str, operations: Sequence[str]) -> Listing:
    touches = Touch.objects.filter(_naming(path), Q(operation__in=operations) if operations else Q())
    tallies: dict[int, FileActivity] = {}
    files: dict[int, set[str]] = {}
    for event, operation, file in touches.order_by("event", "pk").values_list("event", "operation", "path"):
        thread = addresses.thread_of(event)
        tallies.setdefault(thread, FileActivity()).add(operation, event)
        files.setdefault(thread, set()).add(file)
    listing = Listing()
    for thread, tally in tallies.items():
        what = (
            masked_line(min(files[thread])[-60:], 60)
            if len(files[thread]) == 1
            else counted(len(files[thread]), "file")
        )
        rank = (not tally.changes, not (tally.changes or tally.operations["read"]))
        listing.entries[thread] = ListedThread(rank, tally.event, f"{tally} in {what}")
    return listing


def _glob(pattern: str) -> Q:
    return Q(Func(Value(pattern), F("path"), function="GLOB", output_field=BooleanField()))


def _naming(path: str) -> Q:
    """A name, a partial path, a directory or a glob. Case counts, and a partial path is made of whole names."""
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
