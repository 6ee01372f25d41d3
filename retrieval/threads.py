"""Finds a thread by what the user calls it, and describes it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

import orjson
from django.db import connection
from django.db.models import Q, QuerySet

from conversations import index
from conversations.lib import home, state_files
from conversations.lib.errors import ArchiveError, NotFoundError
from conversations.lib.options import REQUIRED, option
from conversations.machines import catalog as machines
from conversations.masking import masked, masked_line, printable
from conversations.models import Thread
from conversations.projects import catalog
from conversations.truth.store import thread_id
from retrieval.notes import annotations

EMPTY_ARCHIVE = "The archive is empty. Run `threadark ingest` to take in this machine's conversations."
DEFAULT_PORT = 8787
DEFAULT_ADDRESS = f"http://127.0.0.1:{DEFAULT_PORT}"
ADDRESS = r"http://127\.0\.0\.1:\d{1,5}|https://[\w.:\[\]-]+"
TITLE_WIDTH = 100
MAX_CANDIDATES = 10


@dataclass(frozen=True)
class ThreadFacts:
    """A thread as every answer describes it, with its secrets masked."""

    thread_id: str
    source: str
    session_id: str
    parent_id: str | None
    title: str
    project: str | None
    branch: str | None
    model: str | None
    started_at: str | None
    updated_at: str | None
    resume: str | None
    tags: list[str]
    starred: bool
    url: str
    machines: list[str]


def id_option() -> Any:
    """Declares the field of a request that names its thread."""
    return option(REQUIRED, str, "a thread id, the start of one, or a session id", positional=True, metavar="ID")


def named(name: str) -> QuerySet[Thread]:
    return Thread.objects.filter(Q(uid=name.lower()) | Q(session_id=name)).order_by("uid")


def starting_with(prefix: str) -> QuerySet[Thread]:
    # Ranges, because LIKE would not use the indexes.
    by_id = Q(uid__range=(prefix.lower(), f"{prefix.lower()}\U0010ffff"))
    return Thread.objects.filter(by_id | Q(session_id__range=(prefix, f"{prefix}\U0010ffff"))).order_by("uid")


def resolve(name: str) -> Thread:
    """`name` is a thread id or a session id, or the start of one."""
    name = name.strip().encode(errors="replace").decode()
    candidates = list(named(name)[: MAX_CANDIDATES + 1]) or list(starting_with(name)[: MAX_CANDIDATES + 1])
    if not name or not candidates:
        raise NotFoundError(f"No thread has the id {masked_line(name, 80)!r}. Search shows each thread's id.")
    if len(candidates) > 1:
        lines = [f"  {thread.uid}  {thread.source}  {title(thread, 60)}" for thread in candidates[:MAX_CANDIDATES]]
        more = ["  …"] if len(candidates) > MAX_CANDIDATES else []
        raise ArchiveError("\n".join([f"{name!r} fits several threads. Give one of their ids:", *lines, *more]))
    return candidates[0]


@contextmanager
def opened(name: str) -> Iterator[Thread]:
    """A thread, with one consistent view of the index."""
    with index.reading() as has_archive:
        if not has_archive:
            raise NotFoundError(EMPTY_ARCHIVE)
        yield resolve(name)


def served_at() -> str | None:
    """Where the archive was last served, if it ever was."""
    path = home.state() / "address"
    remedy = f"Run {state_files.removal(path)}. The server writes it again when it next starts."
    return state_files.read_line(path, ADDRESS, remedy=remedy)


def viewer() -> str:
    """The start of a link. Damage to the address is said, but is no reason to withhold an answer."""
    try:
        return served_at() or DEFAULT_ADDRESS
    except state_files.DamagedFileError as error:
        _warn_once(f"{error} Links point to {DEFAULT_ADDRESS} meanwhile.")
        return DEFAULT_ADDRESS


def url(thread: Thread, address: str = "") -> str:
    """Spelled out, because commands do not load the URL configuration."""
    return f"{address or viewer()}/archive/{thread.uid}"


@cache
def _warn_once(message: str) -> None:
    print(printable(message), file=sys.stderr)


def title(thread: Thread, width: int = TITLE_WIDTH) -> str:
    return _shown_title(annotations.of(thread).title or thread.title, width)


def _shown_title(text: str, width: int) -> str:
    return masked_line(text, width) or "(untitled)"


def has_name(thread: Thread) -> bool:
    """Whether its title is more than its first prompt."""
    return thread.is_named or bool(annotations.of(thread).title)


def marks(thread: Thread) -> str:
    written = annotations.of(thread)
    star = ["★"] if written.is_starred else []
    tags = [f"#{tag}" for tag in written.tags]
    return masked_line(" ".join(star + tags), 60)


def project_name(thread: Thread) -> str:
    return catalog.shown_name(thread.project)


def machine(thread: Thread) -> str:
    return machines.shown(thread)


def parent_id(thread: Thread) -> str | None:
    """If the parent is not in the archive, the id that it would have."""
    if not thread.parent_session_id:
        return None
    # Each sub-agent among a search's results asks, and the ORM takes far longer to write this than SQLite to run it.
    query = "SELECT min(uid) FROM conversations_thread WHERE +source = ? AND session_id = ?"
    (archived,) = connection.connection.execute(query, [thread.source, thread.parent_session_id]).fetchone()
    return archived or thread_id(thread.source, thread.parent_session_id)


def iso(time: datetime | None) -> str | None:
    # A search's answer has fifty of these, and `isoformat` takes several times as long.
    return orjson.dumps(time, option=orjson.OPT_UTC_Z).decode().strip('"') if time else None


def local(time: datetime | None, pattern: str = "%Y-%m-%d") -> str:
    return time.astimezone().strftime(pattern) if time else ""


def facts(thread: Thread) -> ThreadFacts:
    return facts_of_each([thread])[0]


def facts_of_each(threads: list[Thread]) -> list[ThreadFacts]:
    """Describes several threads, and works out only once what they share."""
    masked_once = cache(masked)
    address = viewer()
    known_machines = machines.current()
    described = []
    for thread in threads:
        written = annotations.of(thread)
        described.append(
            ThreadFacts(
                thread_id=thread.uid,
                source=thread.source,
                session_id=thread.session_id,
                parent_id=parent_id(thread),
                title=_shown_title(written.title or thread.title, TITLE_WIDTH),
                project=masked_once(thread.project) or None,
                branch=masked_once(thread.branch) or None,
                model=masked_once(thread.model) or None,
                started_at=iso(thread.started_at),
                updated_at=iso(thread.updated_at),
                resume=masked(thread.resume) or None,
                tags=[masked(tag) for tag in written.tags],
                starred=written.is_starred,
                url=url(thread, address),
                machines=known_machines.names_of(thread),
            )
        )
    return described
