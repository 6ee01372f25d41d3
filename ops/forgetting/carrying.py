"""Carries what was forgotten into an archive that is being restored, and knows which backups are an archive's own."""

import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

from conversations import journal
from conversations.journal import tombstones
from conversations.journal.tombstones import LOCAL, LOCAL_TOMBSTONE, RESTORED, TRAVELLING, Forgotten
from conversations.lib import home
from conversations.truth.layout import Layout
from conversations.truth.store import Truth
from conversations.truth.writer import LogWriter, now
from ops.forgetting.enforcement import enforce

# In a writer's folder of a destination: the forgets that its generations there could not be given.
NOTICE = ".forgotten"


def bring_in_forgetting(truth: Truth, generation: Path, other_homes: list[Path]) -> None:
    """Makes a restored truth agree with this machine's archives, and with every backup in the destination.

    What this machine, or the one that made the generation, has erased is erased. Other machines' forgets only hide.
    """
    own = [Truth(folder / "truth") for folder in (home.folder(), *other_homes)]
    others = []
    for writer in sorted(generation.parent.parent.glob("*/")):
        copies = [Truth(path) for path in [*sorted(writer.glob("[!.]*/truth")), writer / NOTICE]]
        if writer == generation.parent:
            own += copies
        else:
            others += copies
    decided = [entry for copy in own for entry in tombstones.decisions(copy)]
    arrived = [entry for copy in others for entry in tombstones.decisions(copy) if entry.kind in TRAVELLING]
    _add(truth, [*decided, *map(tombstones.as_arrived, arrived), _origin(generation, other_homes)])
    # The generation may be of a machine that only hides, or has undone, what this one has erased.
    erased = Forgotten.by(decided)
    restored = Forgotten.in_any(truth)
    if erased.threads - restored.threads or erased.written - restored.written:
        _add(truth, [_entry(LOCAL_TOMBSTONE, {"threads": sorted(erased.threads), "written": sorted(erased.written)})])
    enforce(truth, Forgotten.in_any(truth))


def leave_notice(destination: Path) -> None:
    _add(Truth(destination / journal.writer_id() / NOTICE), tombstones.decisions(home.truth()))


def earlier_writers(destination: Path) -> set[str]:
    """A restore gives a new writer id. These are the ids that this archive had before, and that nobody still uses."""
    found = set()
    for entry in tombstones.decisions(home.truth()):
        if entry.kind == RESTORED:
            found.update(entry.body["replaced"])
            # A writer that has backed up since is another machine, of which this archive began as a copy.
            if _generations_of(destination / entry.body["source"]) <= set(entry.body["generations"]):
                found.add(entry.body["source"])
    return found


def replaced_writers() -> set[str]:
    """Those of the earlier ids that were this machine's for certain, since the restore replaced their archives."""
    restores = (entry for entry in tombstones.decisions(home.truth()) if entry.kind == RESTORED)
    return {writer for entry in restores for writer in entry.body["replaced"]}


def _generations_of(writer: Path) -> set[str]:
    """Gives their names, which say nothing of their order if a clock was wrong."""
    return {path.name for path in writer.glob("[0-9]*Z")}


def _origin(generation: Path, replaced_homes: list[Path]) -> journal.Entry:
    files = (folder / "state" / "writer-id" for folder in replaced_homes)
    replaced = [file.read_text(errors="replace").strip() for file in files if file.is_file()]
    source = generation.parent
    made = sorted(_generations_of(source))
    return _entry(RESTORED, {"source": source.name, "generations": made, "replaced": replaced})


def _entry(kind: str, body: dict[str, Any]) -> journal.Entry:
    return journal.Entry(uuid.uuid4().hex, now(), kind, None, body)


def _add(truth: Truth, entries: list[journal.Entry]) -> None:
    """The entries keep their ids, so a later merge counts each once. Of two with one id, the first is taken."""
    held = {entry.id for entry in tombstones.decisions(truth)}
    # Under a writer of its own: the machines that wrote them may still be appending to their files.
    folder = uuid.uuid4().hex[:12]
    with LogWriter(truth.folder / "journal" / folder / f"{now()[:7]}.jsonl", Layout(), None, truth.set_aside) as writer:
        writer.commit_fields = {"modified": now()}
        for entry in entries:
            if entry.id not in held:
                held.add(entry.id)
                body = entry.body | {"writer": folder} if entry.kind in LOCAL else entry.body
                writer.entry(vars(replace(entry, body=body)))
