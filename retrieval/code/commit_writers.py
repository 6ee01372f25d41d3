"""Matches the lines that a commit changed against what sessions wrote."""

import os.path
import posixpath
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from conversations.models import CHANGES, Event, Touch, addresses
from retrieval.code import edits, hunks
from retrieval.code.edits import Edit
from retrieval.code.repository import Commit, FileChange

MIN_LINES_ELSEWHERE = 3  # Any two files may share an import or a licence line.
MIN_LINES_READ = 3
MIN_SHARE_READ = 0.5
SECOND = timedelta(seconds=1)  # git drops fractions


class ChangedLine(NamedTuple):
    file: str
    key: str
    is_added: bool


@dataclass
class Part:
    """What one thread wrote of a commit."""

    lines: int
    share: float
    edit: Edit  # the one that wrote most
    files: set[str]


class ChangedLines:
    def __init__(self, changes: list[FileChange]) -> None:
        self.added: dict[str, set[str]] = {}  # by file
        self.removed: dict[str, set[str]] = {}
        for change in changes:
            added = set(filter(hunks.is_telling, hunks.line_keys(change.added)))
            removed = set(filter(hunks.is_telling, hunks.line_keys(change.removed)))
            # A line on both sides was only moved or indented, unless there is nothing else.
            self.added[change.path] = (added - removed) or (added if added == removed else set())
            self.removed[change.path] = removed - added
        self.keys = set().union(*self.added.values(), *self.removed.values())
        self.count = sum(map(len, [*self.added.values(), *self.removed.values()]))
        moved = set().union(*self.removed.values())
        self.new_lines = [line for change in changes for line in change.added if hunks.line_key(line) not in moved]
        self.files_with: dict[str, list[str]] = defaultdict(list)  # by the key of a new line
        for file, keys in self.added.items():
            for key in keys - moved:
                self.files_with[key].append(file)

    def writers(self) -> dict[int, Part]:
        matches: dict[int, dict[Edit, set[ChangedLine]]] = defaultdict(dict)  # by thread
        for edit in edits.find(self.added, self.new_lines):
            if lines := self._written_by(edit):
                matches[edit.thread][edit] = lines
        return {thread: self._part(by_edit) for thread, by_edit in matches.items()}

    def readers(self) -> dict[int, int]:
        """Finds the threads in which one result showed most of the new lines, each with that result."""
        holders = edits.events_holding(self.new_lines, "tool_result")
        counts = Counter(event for events in holders for event in events)
        enough = max(MIN_LINES_READ, MIN_SHARE_READ * len(holders))
        return {addresses.thread_of(event): event for event, count in sorted(counts.items()) if count >= enough}

    def _written_by(self, edit: Edit) -> set[ChangedLine]:
        if all(self.keys.isdisjoint(hunk.before + hunk.after) for hunk in edit.hunks):
            return set()  # This spares most edits the cost of a diff.
        files = [file for file in self.added if edit.is_to(file)]
        if not files:
            keys = edit.added & self.files_with.keys()
            is_enough = len(keys) >= MIN_LINES_ELSEWHERE and (edit.is_script or 2 * len(keys) > _telling(edit.added))
            return {ChangedLine(file, key, True) for key in keys for file in self.files_with[key] if is_enough}
        file = max(files, key=len)
        added = {ChangedLine(file, key, True) for key in edit.added & self.added[file]}
        # A script holds the text that it replaces, as well as the new text.
        taken_out = edit.added if edit.is_script and added else edit.removed
        return added | {ChangedLine(file, key, False) for key in taken_out & self.removed[file]}

    def _part(self, by_edit: dict[Edit, set[ChangedLine]]) -> Part:
        lines = set().union(*by_edit.values())
        main_edit = max(by_edit, key=lambda edit: len(by_edit[edit]))
        return Part(len(lines), len(lines) / self.count, main_edit, {line.file for line in lines})


def editors_in_time(commit: Commit, files: list[str]) -> dict[int, list[int]]:
    """Finds each thread's last edit of each file, in this checkout, between the file's previous commit and this one.

    It is for changes whose lines no transcript holds, such as those of `sed -i`.
    """
    checkouts = commit.repository.checkouts() if files else []
    found: dict[int, list[int]] = defaultdict(list)
    for file in files:
        touches = Touch.objects.filter(name=posixpath.basename(file), operation__in=CHANGES, path__endswith=f"/{file}")
        rows = touches.values_list("event", "path")
        # A transcript may reach the repository through a link, as /tmp does /private/tmp on macOS.
        events = [event for event, path in rows if os.path.realpath(path[: -len(file)]) in checkouts]
        if not events:
            continue
        window = Event.objects.filter(pk__in=events, inherited=False, at__lt=commit.made_at + SECOND)
        if previous := commit.previous_change(file):
            window = window.filter(at__gte=previous + SECOND)
        last_edits = {addresses.thread_of(event): event for event in window.order_by("pk").values_list("pk", flat=True)}
        for thread, event in last_edits.items():
            found[thread].append(event)
    return found


def _telling(keys: set[str]) -> int:
    return sum(map(hunks.is_telling, keys))
