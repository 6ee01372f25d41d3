"""Carries what was forgotten into an archive that is being restored."""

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
from ops.backups import generations
from ops.forgetting.erasure import erase_forgotten
from ops.forgetting.writer_ids import generation_names

# In a writer's folder of a destination: the forgets that its generations there could not be given.
NOTICE = ".forgotten"


def apply_forgets(truth: Truth, generation: Path, other_homes: list[Path]) -> None:
    """Makes a restored truth agree with this machine's archives, and with every backup in the destination.

    What this machine, or the one that made the generation, has erased is erased. Other machines' forgets only hide.
    """
    ours = [Truth(folder / "truth") for folder in (home.folder(), *other_homes)]
    others = []
    for writer in sorted(generation.parent.parent.glob("*/")):
        copies = [Truth(path) for path in [*sorted(writer.glob("[!.]*/truth")), writer / NOTICE]]
        if writer == generation.parent:
            ours += copies
        else:
            others += [copy for copy in copies if generations.can_open(copy.folder)]
    decided = [entry for copy in ours for entry in tombstones.decisions(copy)]
    arrived = [entry for copy in others for entry in tombstones.decisions(copy) if entry.kind in TRAVELLING]
    _add(truth, [*decided, *map(tombstones.as_arrived, arrived), _origin(generation, other_homes)])
    # The generation may be of a machine that only hides, or has undone, what this one has erased.
    erased = Forgotten.by(decided)
    restored = Forgotten.in_any(truth)
    if erased.threads - restored.threads or erased.written - restored.written:
        _add(truth, [_entry(LOCAL_TOMBSTONE, {"threads": sorted(erased.threads), "written": sorted(erased.written)})])
    erase_forgotten(truth, Forgotten.in_any(truth))


def leave_notice(destination: Path) -> None:
    _add(Truth(destination / journal.writer_id() / NOTICE), tombstones.decisions(home.truth()))


def _origin(generation: Path, replaced_homes: list[Path]) -> journal.JournalEntry:
    files = (folder / "state" / "writer-id" for folder in replaced_homes)
    replaced = [file.read_text(errors="replace").strip() for file in files if file.is_file()]
    source = generation.parent
    made = sorted(generation_names(source))
    return _entry(RESTORED, {"source": source.name, "generations": made, "replaced": replaced})


def _entry(kind: str, body: dict[str, Any]) -> journal.JournalEntry:
    return journal.JournalEntry(uuid.uuid4().hex, now(), kind, None, body)


def _add(truth: Truth, entries: list[journal.JournalEntry]) -> None:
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
