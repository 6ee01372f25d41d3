"""Says which writer ids were once this archive's, and so which backups are its own to sweep."""

from pathlib import Path

from conversations.journal import tombstones
from conversations.journal.tombstones import RESTORED
from conversations.lib import home


def earlier_writers(destination: Path) -> set[str]:
    """A restore gives a new writer id. These are the ids that this archive had before, and that nobody still uses."""
    found = set()
    for entry in tombstones.decisions(home.truth()):
        if entry.kind == RESTORED:
            found.update(entry.body["replaced"])
            # A writer that has backed up since is another machine, of which this archive began as a copy.
            if generation_names(destination / entry.body["source"]) <= set(entry.body["generations"]):
                found.add(entry.body["source"])
    return found


def replaced_writers() -> set[str]:
    """Those of the earlier ids that were this machine's for certain, since the restore replaced their archives."""
    restores = (entry for entry in tombstones.decisions(home.truth()) if entry.kind == RESTORED)
    return {writer for entry in restores for writer in entry.body["replaced"]}


def generation_names(writer: Path) -> set[str]:
    """Gives their names, which say nothing of their order if a clock was wrong."""
    return {path.name for path in writer.glob("[0-9]*Z")}
