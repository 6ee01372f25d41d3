"""Gathers a Copilot thread's records, and reads the newest of the forms that it was saved in."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from conversations.provider import Facts, Item, Parser, Record, Title, as_str, file_path, loads
from ingest.providers.copilot import cli, editor

EVENTS = "events"
FLAT_EVENTS = "flat-events"
HISTORY = "history"
CHAT_LOG = "chat-log"
CHAT_SNAPSHOT = "chat-snapshot"
WORKSPACE = "workspace.yaml"
FOLDER = "workspace.json"
# Newest first.
READERS: dict[str, Callable[[str, list[Record]], Iterator[Item]]] = {
    EVENTS: cli.read_events,
    FLAT_EVENTS: cli.read_events,
    HISTORY: cli.read_history,
    CHAT_LOG: editor.read_log,
    CHAT_SNAPSHOT: editor.read_snapshot,
}
YAML_FIELD = re.compile(r"^(\w+): *(?:[|>][-+]?\s+)?(.*?)\s*$", re.MULTILINE)


class CopilotParser(Parser):
    @cached_property
    def records(self) -> dict[str, list[Record]]:
        return defaultdict(list)

    def expects_json(self, part: str) -> bool:
        return part != WORKSPACE

    def feed(self, record: Record) -> Iterator[Item]:
        if record.part == WORKSPACE:
            fields = {name: _unquoted(value) for name, value in YAML_FIELD.findall(record.text)}
            yield Facts(project=fields.get("cwd", ""), branch=fields.get("branch", ""))
            yield Title(fields.get("name") or fields.get("summary", ""))
        elif record.part == FOLDER:
            yield Facts(project=file_path(record.data.get("folder")))
        elif isinstance(record.data, dict):
            self.records[record.part].append(record)

    def finish(self) -> Iterator[Item]:
        if form := next((form for form in READERS if form in self.records), None):
            yield from READERS[form](self.session_id, self.records[form])


def _unquoted(scalar: str) -> str:
    if scalar.startswith("'"):
        return scalar[1:].removesuffix("'").replace("''", "'")
    if scalar.startswith('"'):
        return as_str(loads(scalar))
    return "" if scalar in ("null", "~") else scalar
