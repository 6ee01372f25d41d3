"""Shows a conversation once, from the best of the stores that hold it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath

from conversations.provider import Event, Facts, Item, Parser, Record, Title, as_dict, as_str
from ingest.providers.cursor import agent, editor, parts

# Best first: the transcripts have no times, models or tool results.
READERS = {
    parts.EDITOR: editor.composer_items,
    parts.CHAT_TAB: editor.chat_tab_items,
    parts.CLI: agent.cli_items,
    parts.TRANSCRIPT: agent.transcript_items,
    parts.TEXT_TRANSCRIPT: agent.text_transcript_items,
}


class CursorParser(Parser):
    @cached_property
    def records(self) -> dict[str, list[Record]]:
        return defaultdict(list)

    def expects_json(self, part: str) -> bool:
        return part != parts.TEXT_TRANSCRIPT

    def feed(self, record: Record) -> list[Item]:
        self.records[record.part].append(record)
        return []

    def finish(self) -> Iterator[Item]:
        context = {
            fact: as_str(value)
            for part in parts.CONTEXTS
            for record in self.records[part]
            for fact, value in as_dict(record.data).items()
        }
        items = self._best_items()
        events = [item for item in items if isinstance(item, Event)]
        if not (self.records[parts.EDITOR] or self.records[parts.CHAT_TAB]):
            _share_times_of_turns(events)
        parent = self.parent or context.get("parent", "")
        if parent:
            for event in events:
                if event.kind == "user":
                    event.kind = "system"
                    event.label = "task"
        stated = next((item.project for item in items if isinstance(item, Facts) and item.project), "")
        project = context.get("project") or stated or _project_with_slug(context.get("slug", ""), events)
        yield Facts(project=project, parent=parent, is_agent=bool(parent))
        yield from items
        if title := context.get("title"):
            yield Title(title, 2)

    def _best_items(self) -> list[Item]:
        items: list[Item] = []
        for part, read in READERS.items():
            items += read(self.records[part])
            if any(isinstance(item, Event) for item in items):
                break
        return items


def _share_times_of_turns(events: list[Event]) -> None:
    """In the agent's messages only a prompt states a time, which is then the best one for its whole turn."""
    for before, event in pairwise(events):
        event.at = event.at or before.at


def _project_with_slug(slug: str, events: list[Event]) -> str:
    """A slug cannot be decoded, but the folder that it was made from is usually above a file that a tool named."""
    paths = (PurePosixPath(touch.path) for event in events for touch in event.touches if touch.path.startswith("/"))
    folders = (str(folder) for path in paths for folder in (path, *path.parents))
    return next((folder for folder in folders if _words(folder) == _words(slug)), "") if _words(slug) else ""


def _words(path: str) -> list[str]:
    return re.findall(r"[^\W_]+", path)
