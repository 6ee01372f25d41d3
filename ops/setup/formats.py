"""Threadark's entry in a client's list of servers, in JSON and in TOML. What cannot be done raises ValueError."""

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from ops.setup import json_edits

NAME = "threadark"
ServerEntry = dict[str, Any]


@dataclass(frozen=True)
class JsonFormat:
    table: str
    name = "plain JSON"
    empty = "{\n}\n"

    def parse(self, text: str) -> Any:
        return json.loads(text.removeprefix("\ufeff"))

    def servers(self, text: str) -> dict[str, Any] | None:
        document = self.parse(text)
        if not (isinstance(document, dict) and isinstance(document.get(self.table, {}), dict)):
            raise ValueError(f"{self.table} is not a table of servers")
        servers: dict[str, Any] | None = document.get(self.table)
        return servers

    def snippet(self, entry: ServerEntry) -> str:
        return json.dumps({self.table: {NAME: entry}}, indent=2) + "\n"

    def with_entry(self, text: str, entry: ServerEntry) -> str:
        if self.servers(text) is None:
            return json_edits.insert(text, [], self.table, {NAME: entry})
        return json_edits.insert(text, [self.table], NAME, entry)

    def without_entry(self, text: str, entry: ServerEntry, *, tidy: bool) -> str:
        """With `tidy`, the table goes too if it is left empty."""
        text = json_edits.remove(text, [self.table], NAME)
        return json_edits.remove(text, [], self.table) if tidy and not self.servers(text) else text


class TomlFormat(JsonFormat):
    """Appends text and cuts it out again: to tomlkit, the comments that follow a table are part of it."""

    name = "TOML"
    empty = ""

    def parse(self, text: str) -> Any:
        return tomllib.loads(text)

    def snippet(self, entry: ServerEntry) -> str:
        return tomlkit.dumps({self.table: {NAME: entry}})

    def with_entry(self, text: str, entry: ServerEntry) -> str:
        after = text + self._block(text, entry)
        self.parse(after)  # An inline table of servers cannot be extended.
        return after

    def without_entry(self, text: str, entry: ServerEntry, *, tidy: bool) -> str:
        after = text.replace(self._block(text, entry), "", 1)
        if after == text:  # The client has laid the file out anew.
            document: Any = tomlkit.parse(text)
            del document[self.table][NAME]
            after = tomlkit.dumps(document)
            if after.count("#") != text.count("#"):
                raise ValueError("removing the entry would drop a comment")
        if self._others(after) != self._others(text) or NAME in (self.servers(after) or {}):
            raise ValueError("the entry cannot be removed on its own")
        return after

    def _block(self, text: str, entry: ServerEntry) -> str:
        return f"\n{self.snippet(entry)}".replace("\n", "\r\n" if "\r\n" in text else "\n")

    def _others(self, text: str) -> tuple[Any, Any]:
        document = self.parse(text)
        servers = document.pop(self.table, {})
        return document, {name: server for name, server in servers.items() if name != NAME}


def of(path: Path, table: str) -> JsonFormat:
    return TomlFormat(table) if path.suffix == ".toml" else JsonFormat(table)
