"""A Pi session is a tree: going back adds a branch, and the user may return to any branch later."""

from dataclasses import dataclass, field
from typing import Any

from conversations.provider import Item, as_str


@dataclass(eq=False)
class Entry:
    parent: "Entry | None"
    last_message: "Entry | None"  # itself, or the nearest one above it
    items: list[Item] = field(default_factory=list)


class Tree:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.by_id: dict[str, Entry] = {}
        self.latest_message: Entry | None = None
        self.header: Entry | None = None

    def add(self, fields: dict[str, Any]) -> tuple[Entry, bool]:
        """Returns the new entry, and whether it is a message that does not follow the message before it."""
        parent = self._parent_of(fields)
        entry = Entry(parent, parent.last_message if parent else None)
        starts_branch = False
        if fields.get("type") == "message":
            starts_branch = entry.last_message is not self.latest_message
            entry.last_message = entry
            self.latest_message = entry
        elif fields.get("type") == "session":
            self.header = entry
        self.entries.append(entry)
        if entry_id := as_str(fields.get("id")):
            self.by_id[entry_id] = entry
        return entry, starts_branch

    def current_branch(self) -> set[Entry]:
        branch = set()
        entry = self.entries[-1] if self.entries else None
        while entry:
            branch.add(entry)
            entry = entry.parent
        return branch

    def _parent_of(self, fields: dict[str, Any]) -> Entry | None:
        if "parentId" in fields and fields["parentId"] is None:
            return self.header
        # Version 1 has no links, and a link may lead to a damaged line. Neither shows that anything was left.
        previous = self.entries[-1] if self.entries else None
        return self.by_id.get(as_str(fields.get("parentId")), previous)
