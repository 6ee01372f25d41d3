"""The notices that the owner has dismissed in the viewer. `status` still lists them.

Each is an empty file, named for a digest of its text. So a notice whose facts change is shown again.
"""

import hashlib
from pathlib import Path

from conversations.lib import home
from conversations.truth import disk
from ops.health.concerns import Concern, Notice


def key_of(notice: Notice) -> str:
    return hashlib.sha256(notice.what.encode(errors="replace")).hexdigest()[:16]


def standing(concerns: list[Concern]) -> dict[str, Notice]:
    """Returns the notices that have not been dismissed, by key."""
    notices = {key_of(concern): concern for concern in concerns if isinstance(concern, Notice)}
    return {key: notice for key, notice in notices.items() if not _marker(key).exists()}


def dismiss(notice: Notice) -> None:
    disk.write_atomically(_marker(key_of(notice)), b"")


def _marker(key: str) -> Path:
    return home.state() / "dismissed" / key
