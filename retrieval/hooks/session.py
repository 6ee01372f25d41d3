"""The session that a hook serves, and what it has been told so far."""

import hashlib
import time
from dataclasses import dataclass
from pathlib import Path

from django.db.models import Q, QuerySet

from conversations.lib import home
from conversations.models import Thread
from conversations.models.fields import among
from retrieval.hooks.quotations import Quotation

KEPT_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Session:
    id: str  # the harness's
    directories: list[str]  # all of its project's, the main one first
    told: frozenset[str] = frozenset()  # the marks of what was injected

    def other_threads(self) -> QuerySet[Thread]:
        """Returns the threads that may be quoted: the project's, but for this session's and its sub-agents'."""
        in_project = Thread.objects.filter(project__in=among(self.directories), is_noise=False)
        return in_project.exclude(Q(session_id=self.id) | Q(parent_session_id=self.id))

    def is_new(self, quotation: Quotation) -> bool:
        return self.told.isdisjoint(quotation.marks)


def told(session_id: str) -> frozenset[str]:
    try:
        return frozenset(_path(session_id).read_text("ascii", errors="replace").split())
    except FileNotFoundError:
        return frozenset()


def remember(session_id: str, quotations: list[Quotation]) -> None:
    """Appends, because the hooks of commands that run side by side do so too."""
    path = _path(session_id)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    if not path.exists():
        _drop_old(path.parent)
    with path.open("a", encoding="ascii") as file:
        file.writelines(f"{mark}\n" for quotation in quotations for mark in quotation.marks)


def _drop_old(folder: Path) -> None:
    for path in folder.iterdir():
        if path.stat().st_mtime < time.time() - KEPT_SECONDS:
            path.unlink(missing_ok=True)


def _path(session_id: str) -> Path:
    return home.state() / "hook-sessions" / hashlib.sha256(session_id.encode()).hexdigest()[:32]
