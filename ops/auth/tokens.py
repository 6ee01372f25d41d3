"""Bearer tokens and OAuth grants. They belong to this machine, and only their hashes are stored."""

import hashlib
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from conversations import access, index, projects
from conversations.lib import clock, config, home, state_files, validation
from conversations.lib.errors import NotFoundError, UsageError
from conversations.masking import KEY_PREFIX, masked_line
from conversations.models import Thread
from conversations.truth.writer import now

DEFAULT_RATE = 300  # requests a minute
MAX_RATE = 100_000
ACCESS_SECONDS = 3600  # the term of an OAuth grant's access token


@dataclass
class Token:
    # A garbled key must not fall back on its default, which for `expires` is never.
    __pydantic_config__ = {"extra": "forbid"}

    name: str
    role: str
    projects: list[str]
    rate_limit: int = DEFAULT_RATE
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    created_at: str = field(default_factory=now)
    digest: str = ""
    # The rest is an OAuth grant's.
    expires: float | None = None
    client_id: str = ""
    scopes: list[str] = field(default_factory=list)
    refresh_digests: list[str] = field(default_factory=list)  # Only the last is valid.
    refresh_expires: float = 0

    @property
    def grant(self) -> access.Grant:
        return access.Grant(self.name, self.role, tuple(self.projects))

    @property
    def summary(self) -> str:
        if self.role == access.EXTENSION:
            return f"{self.id} {self.name}: may only send visits, paired on {self.created_at[:10]}"
        scope = ", ".join(self.projects) or "all projects"
        return f"{self.id} {self.name}: {self.role} of {scope}, {self.rate_limit:,} requests a minute"

    def as_json(self) -> dict[str, Any]:
        public = ("id", "name", "role", "projects", "rate_limit", "created_at")
        return {name: getattr(self, name) for name in public} | {"oauth": bool(self.client_id)}


@dataclass
class TokenStore:
    tokens: list[Token]
    clients: dict[str, dict[str, Any]]  # that OAuth has registered, oldest first


def _path() -> Path:
    return home.state() / "tokens.json"


def load() -> TokenStore:
    remedy = f"Until it is gone, no token is let in. Run {state_files.removal(_path())}, and make the tokens again."
    return state_files.read(_path(), TokenStore, remedy=remedy) or TokenStore([], {})


@contextmanager
def changing() -> Iterator[TokenStore]:
    home.create()
    with home.exclusive("tokens.lock", on_wait=lambda: None):
        store = load()
        yield store
        state_files.write(_path(), store)


def new_secret() -> str:
    return KEY_PREFIX + secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    """The secrets are random and long, so a quick hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def find(secret: str) -> Token | None:
    wanted = digest(secret)
    token = next((token for token in load().tokens if secrets.compare_digest(token.digest, wanted)), None)
    return token if token and not _has_expired(token) else None


def access_seconds() -> int:
    return int(config.number("oauth", "access_seconds", ACCESS_SECONDS))


def _has_expired(token: Token) -> bool:
    """One that was issued while the clock was ahead would outlive its term. Its client can simply refresh it."""
    if token.expires is None:
        return False
    return not 0 < token.expires - time.time() <= access_seconds() + clock.DRIFT.total_seconds()


def create(name: str, role: str, names: Sequence[str], rate_limit: int) -> tuple[Token, str]:
    if not 1 <= rate_limit <= MAX_RATE:
        raise UsageError(f"The rate limit must be from 1 to {MAX_RATE:,} requests a minute.")
    token = Token(validation.line("The name", name, 60, required=True), role, directories(names), rate_limit)
    secret = new_secret()
    token.digest = digest(secret)
    with changing() as store:
        if token.name in (access.OWNER.name, *(other.name for other in store.tokens)):
            raise UsageError(f"The name {masked_line(name, 60)!r} is taken.")
        store.tokens.append(token)
    return token, secret


def pair_extension() -> str:
    """Returns a new secret. Each browser has its own, under the same name."""
    secret = new_secret()
    with changing() as store:
        store.tokens.append(Token("browser-extension", access.EXTENSION, [], digest=digest(secret)))
    return secret


def unpair_extensions() -> None:
    with changing() as store:
        store.tokens = [token for token in store.tokens if token.role != access.EXTENSION]


def directories(names: Sequence[str]) -> list[str]:
    """A name is looked up now, so that a later project of the same name is not let in with it."""
    with index.reading() as has_archive:
        known = list(Thread.objects.values_list("project", flat=True).distinct()) if has_archive else []
    found = [projects.directory_for(validation.path("A project", name), known) for name in names]
    if unknown := [name for name in found if name not in known and not name.startswith("/")]:
        raise UsageError(f"No project is named {masked_line(unknown[0], 80)!r}. Give its directory.")
    return sorted(set(found))


def revoke(name: str) -> list[Token]:
    with changing() as store:
        if not (revoked := [token for token in store.tokens if name in (token.id, token.name)]):
            raise NotFoundError(f"No token has the name or id {masked_line(name, 60)!r}. `threadark token` lists them.")
        store.tokens = [token for token in store.tokens if token not in revoked]
    return revoked
