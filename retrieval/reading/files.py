"""The files that a thread touched."""

from collections import Counter
from dataclasses import dataclass, field

from conversations.models import CHANGES, Thread, Touch, addresses

OPERATIONS = (*CHANGES, "read", "search", "run")


@dataclass
class FileActivity:
    """What was done to one file, or by one thread. `event` is the last change, or else the last look."""

    operations: Counter[str] = field(default_factory=Counter)
    event: int = 0

    @property
    def changes(self) -> int:
        return sum(self.operations[operation] for operation in CHANGES)

    def add(self, operation: str, event: int) -> None:
        """Touches must come in the thread's order."""
        if operation in CHANGES or not self.changes:
            self.event = event
        self.operations[operation] += 1

    def __str__(self) -> str:
        return ", ".join(f"{name} ×{self.operations[name]}" for name in OPERATIONS if self.operations[name])


def files_of(thread: Thread) -> list[tuple[str, FileActivity]]:
    """Lists each path with what was done to it, changed files first. Here `event` is an event's number."""
    first, last = addresses.events_of(thread.pk)
    touches = Touch.objects.filter(event__gte=first, event__lte=last).order_by("event", "pk")
    files: dict[str, FileActivity] = {}
    for path, operation, number in touches.values_list("path", "operation", "event__number"):
        files.setdefault(path, FileActivity()).add(operation, number)
    return sorted(files.items(), key=_most_worked_on_first)


def _most_worked_on_first(file: tuple[str, FileActivity]) -> tuple[int, int, str]:
    path, activity = file
    return -activity.changes, -activity.operations["read"], path
