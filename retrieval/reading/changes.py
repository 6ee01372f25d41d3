"""Everything that a thread changed, by file, as diffs."""

import hashlib
import posixpath
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import Q, QuerySet
from django.utils.safestring import SafeString

from conversations.lib.errors import NotFoundError
from conversations.masking import masked
from conversations.models import CHANGES, Call, Event, Outcome, Thread, Touch, addresses
from retrieval import markup
from retrieval.code import hunks

SHOWN_AT_ONCE = 30
MAX_SHOWN_CHARACTERS = 40_000


@dataclass
class Change:
    """What one call did to one file."""

    event: Event
    path: str
    operation: str

    @property
    def call(self) -> Call:
        return self.event.call

    @cached_property
    def diff(self) -> str | None:
        """A call that does not spell its change out, such as a `sed` command, has none."""
        return self._diff_in(self.event.text)

    @property
    def is_cut(self) -> bool:
        return len(self.diff or self.event.text) > MAX_SHOWN_CHARACTERS

    @property
    def html(self) -> SafeString:
        # The call is masked whole, since a secret may be known only by what stands beside the diff.
        text = masked(self.event.text)
        diff = self._diff_in(text)
        if diff is None:
            return markup.tool_io(text[:MAX_SHOWN_CHARACTERS])
        # A patch that deletes a file gives none of its lines.
        return markup.diff(diff[:MAX_SHOWN_CHARACTERS], self.path) if diff else SafeString()

    def lines_signed(self, sign: str) -> int:
        return sum(line.startswith(sign) for line in (self.diff or "").split("\n"))

    def _diff_in(self, text: str) -> str | None:
        is_patch_call = self.call.is_shell or text.startswith(("*** ", "diff ", "--- "))
        content = None if is_patch_call or self.operation != "write" else hunks.content_of(text)
        if content is not None:
            return "\n".join(f"+{line}" for line in content.splitlines())
        if hunks.is_patch(text):
            return _part_of_patch(text, self.path)
        start = None if self.call.is_shell else hunks.HUNK_START.search(text)
        return text[start.start() :] if start else None


@dataclass
class ChangedFile:
    path: str
    name: str  # its path within the project
    changes: list[Change] = field(default_factory=list)

    @property
    def key(self) -> str:
        return _key(self.path)

    @property
    def added(self) -> int:
        return sum(change.lines_signed("+") for change in self.changes)

    @property
    def removed(self) -> int:
        return sum(change.lines_signed("-") for change in self.changes)


def by_file(thread: Thread) -> list[ChangedFile]:
    return sorted(_files(thread, _touches(thread)), key=lambda file: file.name)


def of_file(thread: Thread, key: str) -> ChangedFile:
    touches = _touches(thread)
    for path in set(touches.values_list("path", flat=True)):
        if _key(path) == key:
            return _files(thread, touches.filter(path=path))[0]
    raise NotFoundError("The thread changed no such file.")


def _key(path: str) -> str:
    """Names a file in an address, where its path could give a secret away."""
    return hashlib.sha256(path.encode(errors="replace")).hexdigest()[:16]


def _touches(thread: Thread) -> QuerySet[Touch]:
    """A failed edit changed nothing, but a failed command may have. An inherited call is another thread's work."""
    first, last = addresses.events_of(thread.pk)
    may_have_written = Q(event__call__is_shell=True) | Q(event__call__outcome__in=[Outcome.WORKED, Outcome.NO_RESULT])
    touches = Touch.objects.filter(event__gte=first, event__lte=last, operation__in=CHANGES)
    return touches.filter(may_have_written, event__inherited=False)


def _files(thread: Thread, touches: QuerySet[Touch]) -> list[ChangedFile]:
    changes: dict[str, dict[int, Change]] = defaultdict(dict)
    for touch in touches.select_related("event__call").order_by("event", "pk"):
        changes[touch.path].setdefault(touch.event_id, Change(touch.event, touch.path, touch.operation))
    return [
        ChangedFile(path, path.removeprefix(f"{thread.project}/"), list(by_call.values()))
        for path, by_call in changes.items()
    ]


def _part_of_patch(patch: str, path: str) -> str | None:
    header = hunks.PATCH_FILE if "*** Begin Patch" in patch else hunks.DIFF_FILE
    _, *pieces = header.split(patch)
    bodies = [
        body.partition("\n*** End Patch")[0].strip("\n")
        for named, body in zip(pieces[::2], pieces[1::2], strict=True)
        if any(_is_same_file(name, path) for name in [named, *hunks.PATCH_MOVE.findall(body)])
    ]
    return "\n".join(bodies) if bodies else None


def _is_same_file(named: str, path: str) -> bool:
    return f"/{path}".endswith("/" + posixpath.normpath(named.strip()).lstrip("/"))
