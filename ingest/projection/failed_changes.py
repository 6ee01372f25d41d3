"""Takes back the changes that a failed call did not make. It still named its files, so their touches become `run`."""

import posixpath
import re

from conversations.provider import calls
from ingest.projection import bulk

MAX_OUTPUT_CHARACTERS = 4000
# How harnesses begin the result of a command that they never started.
NEVER_RAN = re.compile(
    r"<tool_use_error>|exec_command failed|Working directory |\w+:\w+ hook |"
    r"(?:Error: )?(?:The )?user (?:doesn't want|rejected|denied|cancel|declined)|"
    r"Permission (?:for|to) |[\w \[\]]{0,40}(?:rejected|denied|cancell?ed|blocked) by |\[Operation Cancelled\]",
    re.IGNORECASE,
)
COMPLAINT = re.compile(r"^(?:rm|mv|cp|sed|tee|touch|fatal|(?:/bin/)?(?:ba|z)?sh|\(eval\)):.*", re.MULTILINE)
COMPLAINT_WORD = re.compile(r"""[^\s:'"‘’`]+""")


def take_back(event: int, output: str) -> None:
    bulk.take_back_changes(event, _names_changed(bulk.command_of(event), output))


def _names_changed(command: str, output: str) -> set[str]:
    """A shell line may change files before it fails. Any other call, and a line that was refused, changes none."""
    if not command or NEVER_RAN.match(output):
        return set()
    complaints = " ".join(COMPLAINT.findall(output))
    refused = {_name(word) for word in COMPLAINT_WORD.findall(complaints)}
    return {_name(touch.path) for touch in calls.touches_despite_failure(command)} - refused


def _name(path: str) -> str:
    return posixpath.basename(posixpath.normpath(path))
