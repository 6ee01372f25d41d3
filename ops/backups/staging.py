"""Makes a working archive out of a generation, in a folder that nothing else uses."""

import json
import os
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conversations import home, journal
from conversations.command import Progress
from conversations.errors import ArchiveError
from conversations.forgotten import SCRUB, TOMBSTONE, Forgotten
from conversations.truth import disk
from conversations.truth.checking import check_log
from conversations.truth.layout import Layout
from conversations.truth.reader import LogReader
from conversations.truth.store import Truth
from conversations.truth.writer import LogWriter, now
from ops.backups import copying, generations
from ops.forgetting.enforcement import enforce


@dataclass(frozen=True)
class Staged:
    files: int
    threads: int
    events: int
    warnings: list[str]


def stage(generation: Path, folder: Path, other_homes: list[Path], progress: Progress) -> Staged:
    """It leaves out whatever was forgotten in the destination, in the current archive or in `other_homes`."""
    truth = Truth(folder / "truth")
    files = _copy_sealed(generation, folder, progress)
    truth.check_version()
    _check_logs(generation, truth, files)
    homes = [*generations.in_destination(generation.parent.parent), home.folder(), *other_homes]
    _bring_in_forgetting(truth, [Truth(other / "truth") for other in homes])
    enforce(truth, Forgotten.in_any(truth))
    totals, warnings = run_in(folder, "reindex")
    with disk.writing(folder):
        disk.sync_folder(folder)
    return Staged(len(files), totals["threads"], totals["events"], warnings)


def run_in(folder: Path, verb: str, *arguments: str) -> tuple[dict[str, Any], list[str]]:
    """A verb's answer and its warnings. A process has one archive, so another archive needs another process."""
    run = subprocess.run(
        [sys.executable, "-P", "-m", "archive_project", verb, "--json", *arguments],
        env=os.environ | {"THREADARK_HOME": str(folder), "THREADARK_SEMANTIC": "off"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    said = run.stderr.decode(errors="replace").splitlines()
    if run.returncode:
        cause = said[-1] if said else f"It ended with status {run.returncode}. Try again."
        raise ArchiveError(f"`{verb}` failed on the restored copy, which was dropped. {cause}")
    return json.loads(run.stdout.splitlines()[-1]), said


def _copy_sealed(generation: Path, folder: Path, progress: Progress) -> dict[str, copying.Description]:
    files = generations.checked_seal(generation)
    for done, (name, sealed) in enumerate(files.items()):
        progress(done, len(files))
        try:
            with (generation / name).open("rb") as file:
                copied = copying.copy(file, copying.size_of(file), folder / name)
        except OSError as error:
            raise generations.damaged(generation, f"{name} cannot be read ({error.strerror})") from error
        if copied != sealed:
            raise generations.damaged(generation, f"{name} has changed since it was written")
    return files


def _check_logs(generation: Path, truth: Truth, files: dict[str, copying.Description]) -> None:
    for name in copying.log_names(truth):
        with LogReader(truth, name) as log:
            checked = check_log(log)
            if not checked.is_sound or log.committed != copying.size_of(log.file):
                raise generations.damaged(generation, f"{name} has damaged or missing lines")
        for digest in checked.blobs:
            blob = truth.blob_path(digest).relative_to(truth.folder.parent).as_posix()
            if files.get(blob, {}).get("sha256") != digest:
                raise generations.damaged(generation, f"{blob} is missing or damaged")


def _bring_in_forgetting(truth: Truth, others: list[Truth]) -> None:
    """The entries keep their ids, so a later merge counts each once."""
    missing: dict[str, journal.Entry] = {}
    for kind in (TOMBSTONE, SCRUB):
        held = {entry.id for entry in journal.current(kind, truth)}
        for other in others:
            missing |= {entry.id: entry for entry in journal.current(kind, other) if entry.id not in held}
    # Under a writer of its own: the machines that wrote them may still be appending to their files.
    path = truth.folder / "journal" / uuid.uuid4().hex[:12] / f"{now()[:7]}.jsonl"
    with LogWriter(path, Layout(), None, truth.set_aside) as writer:
        writer.commit_fields = {"modified": now()}
        for entry in missing.values():
            writer.entry(vars(entry))
