"""Parses what the collectors recorded. They write to the truth themselves, so there is nothing here to scan."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from conversations.provider import Event, Facts, Item, Parser, Provider, Record, Title, Touch, as_list, as_str, moment


class FindingsParser(Parser):
    resumable = True
    heading: str

    def feed(self, record: Record) -> Iterator[Item]:
        row = record.data
        yield Facts(project=as_str(row["project"]), is_noise=True)
        yield Title(f"{self.heading}, {self.session_id[:10]}")
        touches = [Touch(file, "edit") for file in as_list(row["files"])]
        text = f"{row['title']}\n{row['details']}".rstrip()
        yield Event("system", text, moment(row["at"]), id=record.key, label="document", touches=touches)


class _Collected(Provider):
    def time_of(self, data: dict[str, Any]) -> datetime | None:
        return moment(data.get("at"))


def _parser(heading: str) -> type[Parser]:
    return type("Parser", (FindingsParser,), {"heading": heading})


class GitCommits(_Collected):
    name = "git-commits"
    parser = _parser("Commits")


class FileChanges(_Collected):
    name = "file-changes"
    parser = _parser("Changed files")


class BrowserHistory(_Collected):
    name = "browser-history"
    parser = _parser("Pages visited")


class AgentPlans(_Collected):
    name = "agent-plans"
    parser = _parser("Plans and tasks")


class Beads(_Collected):
    name = "beads"
    parser = _parser("Beads issues")


class Clipboard(_Collected):
    name = "clipboard"
    parser = _parser("Copied text")


class Windows(_Collected):
    name = "windows"
    parser = _parser("Windows used")
