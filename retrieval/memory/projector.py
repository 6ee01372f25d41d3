"""Turns the journal's entries about one memory into its rows. Each `memory` entry is a whole version of it."""

from collections.abc import Iterator

from conversations.index import passages
from conversations.index.projecting import Projector
from conversations.journal import JournalEntry
from conversations.models import Memory, MemoryConflict, MemoryLink, MemoryVersion
from conversations.models.journal import JournalPassage, JournalRow
from conversations.provider import as_dict, as_int, as_str, dicts

VERSION = "memory"
LINK = "link"
CONFLICT = "conflict"
RESOLUTION = "resolution"
ENTRY_KINDS = (VERSION, LINK, CONFLICT, RESOLUTION)

TITLE_PASSAGE = "memory title"
BODY_PASSAGE = "memory body"
PASSAGE_KINDS = (TITLE_PASSAGE, BODY_PASSAGE)

EDITABLE = ("title", "body", "state", "branch")


def _rows(memory_id: str, entries: list[JournalEntry]) -> Iterator[JournalRow]:
    # The sort is stable, so of two machines' edits the later one stands.
    versions = sorted((entry for entry in entries if entry.kind == VERSION), key=_number)
    if not (memory_id and versions):
        return
    memory = _memory(memory_id, versions[-1])
    yield memory
    yield from _passages(memory)
    yield from (_version(memory, entry) for entry in versions)
    yield from _links(memory, entries)

    refused = [_refused_edit(memory, entry, versions) for entry in entries if entry.kind == CONFLICT]
    settled = {_text(entry, "conflict") for entry in entries if entry.kind == RESOLUTION}
    for conflict in [*refused, *_overtaken_edits(memory, versions)]:
        if conflict.id not in settled:
            yield conflict


PROJECTOR = Projector(ENTRY_KINDS, subject_of=lambda entry: _text(entry, "record"), rows_of=_rows)


def _memory(memory_id: str, entry: JournalEntry) -> Memory:
    files = [{"path": str(file.get("path")), "sha256": file.get("sha256")} for file in dicts(entry.body.get("files"))]
    return Memory(
        id=memory_id,
        version=_number(entry),
        kind=_text(entry, "kind"),
        title=_text(entry, "title"),
        body=_text(entry, "body"),
        project=_text(entry, "project"),
        branch=_text(entry, "branch"),
        state=_text(entry, "state"),
        author=_text(entry, "by"),
        created_at=_text(entry, "created_at") or entry.at,
        updated_at=entry.at,
        thread_uid=_text(entry, "thread"),
        citation=as_dict(entry.body.get("citation")),
        files=files,
        entry=vars(entry),
        position=_position(entry),
    )


def _passages(memory: Memory) -> list[JournalPassage]:
    """The title stands apart, because its words count for more. One vector serves for title and body."""
    whole = f"{memory.title}\n{memory.body}"[: passages.PROSE_CHARACTERS]
    paths = [file["path"].removeprefix(memory.project) for file in memory.files]
    symbols = [as_str(symbol.get("name")) for symbol in dicts(memory.entry["body"].get("symbols"))]
    details = "\n".join([memory.body, *paths, *symbols])
    return [
        JournalPassage(
            kind=TITLE_PASSAGE, key=memory.id, project=memory.project, text=memory.title, embedded_text=whole
        ),
        JournalPassage(kind=BODY_PASSAGE, key=memory.id, project=memory.project, text=details),
    ]


def _version(memory: Memory, entry: JournalEntry) -> MemoryVersion:
    return MemoryVersion(
        memory_id=memory.id,
        number=_number(entry),
        at=entry.at,
        author=_text(entry, "by"),
        action=_text(entry, "action"),
        reason=_text(entry, "reason"),
        title=_text(entry, "title"),
        body=_text(entry, "body"),
        position=_position(entry),
    )


def _links(memory: Memory, entries: list[JournalEntry]) -> Iterator[MemoryLink]:
    """The last entry about a link says whether it stands, and the first gives it its place."""
    histories: dict[tuple[str, str], list[JournalEntry]] = {}
    for entry in entries:
        if entry.kind == LINK:
            histories.setdefault((_text(entry, "relation"), _text(entry, "target")), []).append(entry)
    for (relation, target), history in histories.items():
        if not history[-1].body.get("removed"):
            yield MemoryLink(source_id=memory.id, relation=relation, target_id=target, position=_position(history[0]))


def _refused_edit(memory: Memory, entry: JournalEntry, versions: list[JournalEntry]) -> MemoryConflict:
    """Leaves out what the edit only repeated from its version, or accepting it would undo another's change."""
    base_version = as_int(entry.body.get("base_version"))
    base = next((version.body for version in reversed(versions) if _number(version) == base_version), {})
    offered = as_dict(entry.body.get("changes"))
    changes = {name: offered[name] for name in EDITABLE if name in offered}
    altered = {name: text for name, text in changes.items() if text != base.get(name)}
    return _conflict(memory, entry, base_version, altered or changes)


def _overtaken_edits(memory: Memory, versions: list[JournalEntry]) -> Iterator[MemoryConflict]:
    """Finds the edits that a merge brought, and that the latest version does not descend from."""
    *older, latest = versions
    by_id = {version.id: version for version in versions}
    ancestry = _ancestry(latest, by_id)
    replaced = {version.replaces for version in versions}
    for lost in older:
        if lost.id in replaced:
            continue
        base = _fork_point(lost, ancestry, by_id)
        changes = {
            name: _text(lost, name)
            for name in EDITABLE
            if _text(lost, name) not in (_text(base, name), _text(latest, name))
        }
        if changes:
            yield _conflict(memory, lost, _number(base), changes)


def _ancestry(version: JournalEntry, by_id: dict[str, JournalEntry]) -> set[str]:
    """Returns the ids of a version and of all that it descends from."""
    ids = set()
    while version.id not in ids:
        ids.add(version.id)
        version = by_id.get(version.replaces or "", version)
    return ids


def _fork_point(version: JournalEntry, ancestry: set[str], by_id: dict[str, JournalEntry]) -> JournalEntry:
    """Goes back from a version until it meets the ancestry, or can go no further."""
    while version.id not in ancestry:
        earlier = by_id.get(version.replaces or "")
        # Numbers must fall, or a circle of entries would never end.
        if not earlier or _number(earlier) >= _number(version):
            break
        version = earlier
    return version


def _conflict(memory: Memory, entry: JournalEntry, base_version: int, changes: dict[str, str]) -> MemoryConflict:
    return MemoryConflict(
        id=entry.id,
        memory_id=memory.id,
        at=entry.at,
        author=_text(entry, "by"),
        base_version=base_version,
        changes=changes,
        is_from_merge=entry.kind == VERSION,
        position=_position(entry),
    )


def _text(entry: JournalEntry, name: str) -> str:
    return as_str(entry.body.get(name))


def _number(entry: JournalEntry) -> int:
    return as_int(entry.body.get("version"))


def _position(entry: JournalEntry) -> str:
    position = entry.position
    return f"{position.horizon} {position.setbacks:09} {position.at} {position.step:09}"
