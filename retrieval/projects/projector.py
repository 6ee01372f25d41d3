"""Turns the journal's entries about repositories and projects into rows."""

from collections.abc import Iterator

from conversations.index.projecting import Projector
from conversations.journal import JournalEntry
from conversations.models.projects import ProjectCorrection, Sighting
from conversations.provider import as_str


def _directory_of(entry: JournalEntry) -> str:
    return as_str(entry.body.get("project"))


def _sightings(directory: str, entries: list[JournalEntry]) -> list[Sighting]:
    """Keeps the latest sighting of each repository that the directory has held. A new remote replaces the old."""
    by_root: dict[str, Sighting] = {}
    for entry in entries:
        top = as_str(entry.body.get("top")) or directory
        sighting = Sighting(
            project=directory,
            top=top,
            main=as_str(entry.body.get("main")) or top,
            root_commit=as_str(entry.body.get("root_commit")),
            remote=as_str(entry.body.get("remote")),
        )
        by_root[sighting.root_commit] = sighting
    return list(by_root.values())


def _corrections(subject: str, entries: list[JournalEntry]) -> Iterator[ProjectCorrection]:
    for number, entry in enumerate(entries):
        if directory := _directory_of(entry):
            yield ProjectCorrection(
                number=number,
                action=as_str(entry.body.get("action")),
                project=directory,
                target=as_str(entry.body.get("into")),
                name=as_str(entry.body.get("name")),
            )


SIGHTINGS = Projector(kinds=(Sighting.KIND,), subject_of=_directory_of, rows_of=_sightings)
# They are one subject, because their order matters across directories.
CORRECTIONS = Projector(kinds=(ProjectCorrection.KIND,), subject_of=lambda entry: "", rows_of=_corrections)
