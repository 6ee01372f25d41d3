"""On whose behalf a request runs, and what they may do. At the command line it is always the owner."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from conversations.lib.errors import ForbiddenError
from conversations.projects import is_below

READER = "reader"
WRITER = "writer"
MAINTAINER = "maintainer"
ROLES = (READER, WRITER, MAINTAINER)  # Each may do all that the ones before it may.
EXTENSION = "extension"  # The browser extension may send visits, and has none of the roles above.


@dataclass(frozen=True)
class Grant:
    name: str
    role: str
    projects: tuple[str, ...] = ()  # directories; without any, the whole archive
    is_local: bool = False  # It is a program that the owner started on this machine, and not a caller over HTTP.

    def has_role(self, role: str) -> bool:
        return self.role in ROLES and ROLES.index(self.role) >= ROLES.index(role)

    def may_see(self, path: str) -> bool:
        return not self.projects or any(is_below(path, project) for project in self.projects)


OWNER = Grant("owner", MAINTAINER)
_current = ContextVar("grant", default=OWNER)


def current() -> Grant:
    return _current.get()


@contextmanager
def acting_as(grant: Grant) -> Iterator[None]:
    token = _current.set(grant)
    try:
        yield
    finally:
        _current.reset(token)


def may_see(path: str) -> bool:
    """The one rule of scope. `scoping` applies it to the index, and the journal's readers to what they list."""
    return current().may_see(path)


def require(role: str, *, everywhere: bool = False) -> None:
    if not current().has_role(role):
        raise ForbiddenError(f"This needs the role {role}, and this token is a {current().role}'s.")
    if everywhere and current().projects:
        raise ForbiddenError("This needs a token that is not limited to projects.")


def require_within(path: str) -> None:
    if not may_see(path):
        raise ForbiddenError(f"This token is limited to {', '.join(current().projects)}.")
