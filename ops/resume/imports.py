"""Restores a session that lives in a database. The harness's own import writes it, since only that knows the schema."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from conversations.lib.errors import ArchiveError
from conversations.masking import masked_line
from conversations.models import Log
from conversations.provider import HarnessImport, Provider
from conversations.truth.originals import original_bytes
from retrieval.export import originals as export

TIMEOUT_SECONDS = 300
SHOWN_OUTPUT = 500


def prepare(provider: Provider, log: Log, revision: int | None = None) -> HarnessImport | None:
    with export.originals(log, revision) as originals:
        contents = {part.name: b"".join(original_bytes(originals.log, part)) for part in originals.parts}
    return provider.harness_import(contents)


def run(harness_import: HarnessImport, project: str) -> None:
    """Runs in the project's directory, because the harness files the session under the one that it is run in."""
    name, *arguments = harness_import.command
    shown = " ".join(harness_import.command)
    program = shutil.which(name)
    if program is None:
        raise ArchiveError(f"This thread is restored by `{shown}`, and {name} is not on the PATH.")
    if not Path(project).is_dir():
        gone = masked_line(project, 200)
        raise ArchiveError(f"The directory {gone} is gone. Make it again, or give its new place with --cwd.")
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        file.write(harness_import.content)
        file.flush()
        try:
            finished = subprocess.run(
                [Path(program).absolute(), *arguments, file.name],
                cwd=project,
                env=os.environ | {"PWD": project},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise ArchiveError(f"`{shown}` did not finish in {TIMEOUT_SECONDS} seconds. Try again.") from error
    if finished.returncode:
        output = masked_line(finished.stdout, SHOWN_OUTPUT)
        raise ArchiveError(f"`{shown}` failed, and the archive is unchanged. It said: {output}")
