"""Makes a working archive out of a generation, in a folder that nothing else uses."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conversations.journal.tombstones import Forgotten
from conversations.keys import vault
from conversations.lib.command import Progress
from conversations.lib.errors import ArchiveError
from conversations.truth import disk
from ops.backups import destinations, generations
from ops.backups.recovery import GenerationRecovery
from ops.forgetting.restores import apply_forgets


@dataclass(frozen=True)
class StagedArchive:
    files: int
    threads: int
    events: int
    warnings: list[str]
    mended: list[str]
    lost: list[str]


def stage(
    generation: Path, folder: Path, progress: Progress, *, other_homes: list[Path], other_destinations: list[Path]
) -> StagedArchive:
    """Restores a generation into `folder`, and indexes it.

    It leaves out whatever was forgotten in the destination, in the current archive or in `other_homes`.
    """
    vault.key_of(generation)  # Before anything is copied, and so that `run_in` can pass it on.
    others = _others_than(generation, other_destinations)
    recovery = GenerationRecovery(generation, others, folder)
    files = recovery.run(progress)
    # This machine's backups on other disks may know of a forget that this disk was away for.
    writer = generation.parent
    elsewhere = [path for path in others if path.parent.name == writer.name and path.parent != writer]
    apply_forgets(recovery.truth, generation, [*other_homes, *elsewhere])
    forgotten = Forgotten.in_any(recovery.truth)
    totals, warnings = run_in(folder, "reindex")
    with disk.writing(folder):
        disk.sync_folder(folder)
    damage = [found for found in recovery.damage if not forgotten.has_log(found.name)]
    return StagedArchive(
        files=files,
        threads=totals["threads"],
        events=totals["events"],
        warnings=warnings,
        mended=[str(found) for found in damage if not found.is_loss],
        lost=[str(found) for found in damage if found.is_loss],
    )


def _others_than(generation: Path, other_destinations: list[Path]) -> list[Path]:
    """The same machine's come first, since only they are sure to number a log's lines in the same way."""
    places = destinations.distinct([generation.parent.parent, *other_destinations])
    found = [path for place in places for path in generations.in_destination(place, with_unsealed=True)]
    found.sort(key=lambda path: path.parent.name != generation.parent.name)
    return [path for path in found if path != generation and generations.can_open(path)]


def run_in(folder: Path, verb: str, *arguments: str) -> tuple[dict[str, Any], list[str]]:
    """Runs a verb on the archive in `folder`, and returns its answer and its warnings.

    A process has one archive, so another archive needs another process.
    """
    run = subprocess.run(
        [sys.executable, "-P", "-m", "archive_project", verb, "--json", *arguments],
        env=vault.for_child() | {"THREADARK_HOME": str(folder), "THREADARK_SEMANTIC": "off"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    error_lines = run.stderr.decode(errors="replace").splitlines()
    if run.returncode:
        cause = error_lines[-1] if error_lines else f"It ended with status {run.returncode}. Try again."
        raise ArchiveError(f"`{verb}` failed on the restored copy, which was dropped. {cause}")
    return json.loads(run.stdout.splitlines()[-1]), error_lines
