"""What the user has asked to forget, worked out from the journal.

Tombstones and scrubs travel with merges. A tombstone that came from another machine is marked `arrived`, and only
hides. What this archive then decides is in *local* entries, which backups keep and merges leave behind. Nothing that
arrived is erased until a local tombstone says so, so losing a line of the journal never erases anything.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from conversations import journal
from conversations.journal.redactions import Redaction, Redactions
from conversations.journal.redactions import redaction as redaction
from conversations.lib import home
from conversations.truth.lines import Content
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth

TOMBSTONE = "tombstone"
SCRUB = "scrub"
LOCAL_TOMBSTONE = "local-tombstone"
UNDO = "undo"
RELATIVES = "relatives"
RESTORED = "restored"
TRAVELLING = (TOMBSTONE, SCRUB)
LOCAL = (LOCAL_TOMBSTONE, UNDO, RELATIVES, RESTORED)
ARRIVED = "arrived"
SUBJECTS = ("thread", "record", "target")  # the fields by which an entry says what it is about


def append_local(kind: str, body: dict[str, Any]) -> None:
    journal.append(kind, body | {"writer": journal.writer_id()})


def decisions(truth: Truth) -> list[journal.JournalEntry]:
    """Returns the entries that are about forgetting, each once."""
    found: dict[str, journal.JournalEntry] = {}
    for name in journal.files(truth):
        writer = name.split("/")[1]
        with LogReader(truth, name) as log:
            for line in log.entries():
                # A release that knows no local entries merges them like any other, but into its own writer's folder.
                if line["kind"] in TRAVELLING or (line["kind"] in LOCAL and line["body"].get("writer") == writer):
                    found[line["id"]] = journal.JournalEntry.of(line)
    replaced = {entry.replaces for entry in found.values()}
    return [entry for entry in found.values() if entry.id not in replaced]


def as_arrived(entry: journal.JournalEntry) -> journal.JournalEntry:
    return replace(entry, body=entry.body | {ARRIVED: True}) if entry.kind == TOMBSTONE else entry


def log_id(name: str) -> str:
    return name.rpartition("/")[2].removesuffix(".jsonl")


def is_about(entry: journal.JournalEntry, ids: set[str]) -> bool:
    return entry.id in ids or any(str(entry.body.get(subject)) in ids for subject in SUBJECTS)


def visible(entries: list[journal.JournalEntry]) -> list[journal.JournalEntry]:
    """Returns this archive's entries, less those that another machine's forget hides."""
    if not any(entry.kind == TOMBSTONE and entry.body.get(ARRIVED) for entry in entries):
        return entries
    hidden = Forgotten.in_any(home.truth()).hidden
    return [entry for entry in entries if not is_about(entry, hidden)]


@dataclass
class Arrival:
    """Another machine's forget, as far as it has been neither undone nor carried out here."""

    id: str
    threads: set[str]
    written: set[str]
    undone: set[str]


@dataclass
class Forgotten:
    threads: set[str] = field(default_factory=set)  # whose logs must not exist
    redactions: Redactions = field(default_factory=Redactions)
    written: set[str] = field(default_factory=set)  # the ids of memories, and of other entries of the journal
    arrivals: list[Arrival] = field(default_factory=list)
    hidden: set[str] = field(default_factory=set)  # the threads and the written of all the arrivals
    children: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    titles: dict[str, list[Redaction]] = field(default_factory=lambda: defaultdict(list))  # in other logs, by thread

    @classmethod
    def in_any(cls, *truths: Truth) -> "Forgotten":
        return cls.by([entry for truth in truths for entry in decisions(truth)])

    @classmethod
    def by(cls, entries: list[journal.JournalEntry]) -> "Forgotten":
        found = cls()
        undone: dict[str, set[str]] = defaultdict(set)
        for entry in entries:
            for child, parent in entry.body.get("parents", {}).items():
                found.children[parent].add(child)
            for thread, records in entry.body.get("titles", {}).items():
                found.titles[thread] += records
            if entry.kind == UNDO:
                for arrival in entry.body["arrivals"]:
                    undone[arrival].update(entry.body["ids"])
        for entry in entries:
            if entry.kind in (TOMBSTONE, LOCAL_TOMBSTONE):
                found._take_tombstone(entry, undone[entry.id])
        for arrival in found.arrivals:
            arrival.threads -= found.threads
            arrival.written -= found.written
            found.hidden |= arrival.threads | arrival.written
        found.arrivals = [arrival for arrival in found.arrivals if arrival.threads or arrival.written]
        scrubs = [record for entry in entries if entry.kind == SCRUB for record in entry.body["records"]]
        found.redactions = Redactions([*scrubs, *found.erased_titles()])
        return found

    def _take_tombstone(self, entry: journal.JournalEntry, undone: set[str]) -> None:
        spared = undone | set(entry.body.get("spared", ()))
        threads = self.with_descendants(entry.body["threads"], spared)
        written = set(entry.body.get("written", ())) - spared
        if entry.body.get(ARRIVED):
            self.arrivals.append(Arrival(entry.id, threads, written, undone))
        else:
            self.threads |= threads
            self.written |= written

    def with_descendants(self, threads: Iterable[str], spared: set[str]) -> set[str]:
        found: set[str] = set()
        level = set(threads) - spared
        while level:
            found |= level
            level = {child for thread in level for child in self.children.get(thread, ())} - found - spared
        return found

    def erased_titles(self) -> Iterator[Redaction]:
        for thread in sorted(self.titles.keys() & self.threads):
            yield from self.titles[thread]

    def has_log(self, name: str) -> bool:
        """Says whether the log is to be erased. A hidden log is not: it is kept and backed up like any other."""
        return log_id(name) in self.threads

    def conceals(self, name: str) -> bool:
        """Says whether the log must stay out of the index, because it is hidden or erased."""
        return self.has_log(name) or log_id(name) in self.hidden

    def scrubbed(self, content: Content, truth: Truth) -> Content:
        """Returns the record as the archive may hold it. The original's blob, if any, is left to the caller."""
        if content.size not in self.redactions:
            return content
        original = content.read(truth)
        if (data := self.blanked(original)) == original:
            return content
        if content.images:
            return Content(data, content.end, content.key).stored(truth)
        return replace(content, blob=truth.store_blob([data])[0]) if content.blob else replace(content, inline=data)

    def blanked(self, data: bytes) -> bytes:
        return self.redactions.applied(data)
