"""What every kind of store does."""

import re
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Self, TypeVar

from conversations.lib.errors import ArchiveError
from conversations.lib.state_files import command

Job = TypeVar("Job")
Result = TypeVar("Result")

# An object is held in memory, and sent in one request. S3 takes up to 5 GB in that way.
MAX_OBJECT_BYTES = 1 << 30
# Big uploads gain nothing by overlapping, and on a slow link would starve each other into timeouts.
MAX_BYTES_IN_FLIGHT = 16 << 20
DRAFT_PREFIX = ".draft-"
ABANDONED_AFTER_SECONDS = 24 * 3600

_NAME_PART = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")
# What Syncthing, Nextcloud, rclone and others leave beside a file. The rest of their names have a space,
# a bracket or a leading dot, as Dropbox's conflicted copies and our own drafts do.
_LEFTOVER = re.compile(r"\.sync-conflict-|_conflict-|\.(tmp|part|partial|conflict\d*)$", re.IGNORECASE)


class RemoteError(ArchiveError):
    """The remote cannot be reached, read or written."""

    def __init__(self, what: str, remedy: str) -> None:
        self.what = what
        self.remedy = remedy
        super().__init__(f"{what} Nothing on this machine is lost. {remedy}")


@dataclass(frozen=True, order=True)
class StoredObject:
    name: str
    size: int


@dataclass
class Traffic:
    requests: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0


def is_ours(name: str) -> bool:
    """Tells the name of an object, or of a folder of them, from what other programs leave in a shared folder."""
    return all(_NAME_PART.fullmatch(part) and not _LEFTOVER.search(part) for part in name.split("/"))


class Store(ABC):
    """Objects under names such as "machines/ab12/0001.age". Any method may raise `RemoteError`."""

    at_once = 16  # requests in flight

    def __init__(self, address: str, *, known: bool) -> None:
        self.address = address
        self.known = known
        self.traffic = Traffic()
        self._counting = threading.Lock()
        self._abandoned_drafts: set[str] = set()

    def __enter__(self) -> Self:
        try:
            with self._explaining("reached"):
                self._open()
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def list(self, prefix: str = "") -> list[StoredObject]:
        """Returns the objects, at any depth, whose names start with `prefix`, in order of name."""
        folder = prefix.rpartition("/")[0]
        with self._explaining("listed"):
            found = self._list(folder and _checked(folder), prefix)
        return sorted(stored for stored in found if stored.name.startswith(prefix) and is_ours(stored.name))

    def get(self, name: str) -> bytes | None:
        """Returns None if there is no such object."""
        with self._explaining("read"):
            data = self._get(_checked(name))
        self._count(received=len(data or b""))
        return data

    def put(self, name: str, data: bytes) -> None:
        """Stores an object, which appears whole or not at all. It replaces any of that name."""
        self._refuse_if_too_big(name, len(data))
        self._clear_abandoned_drafts()
        with self._explaining("written"):
            self._put(_checked(name), data)
        self._count(sent=len(data))

    def delete(self, name: str) -> None:
        """Does nothing if there is no such object."""
        with self._explaining("written"):
            self._delete(_checked(name))
        self._count()

    def get_many(self, names: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
        """Yields the objects in the order asked, while it fetches the next few."""
        return self._overlapped(lambda name: (name, self.get(name)), names)

    def put_many(self, objects: Iterable[tuple[str, bytes]]) -> None:
        """Returns once all are stored. They appear in any order, and a failure may leave any of them."""
        deque(self._overlapped(lambda pair: self.put(*pair), objects, lambda pair: len(pair[1])), maxlen=0)

    def delete_many(self, names: Iterable[str]) -> None:
        deque(self._overlapped(self.delete, names), maxlen=0)

    def _overlapped(
        self, work: Callable[[Job], Result], jobs: Iterable[Job], size_of: Callable[[Job], int] = lambda _: 0
    ) -> Iterator[Result]:
        # Not `Executor.map`, which would take every job, and so every object, into memory at once.
        with ThreadPoolExecutor(self.at_once) as pool:
            running: dict[Future[Result], int] = {}  # each with its size, oldest first
            for job in jobs:
                running[pool.submit(work, job)] = size_of(job)
                while len(running) == self.at_once or sum(running.values()) > MAX_BYTES_IN_FLIGHT:
                    oldest = next(iter(running))
                    del running[oldest]
                    yield oldest.result()
            for future in running:
                yield future.result()

    def _note_if_abandoned(self, name: str, modified: float) -> None:
        """A killed upload leaves its draft. A listing finds it, and the next write deletes it."""
        is_draft = name.rpartition("/")[2].startswith(DRAFT_PREFIX)
        if is_draft and time.time() - modified > ABANDONED_AFTER_SECONDS:
            self._abandoned_drafts.add(name)

    def _clear_abandoned_drafts(self) -> None:
        with self._counting:
            drafts = self._abandoned_drafts
            self._abandoned_drafts = set()
        for name in drafts:
            with suppress(RemoteError), self._explaining("written"):
                self._delete(name)

    def _count(self, *, sent: int = 0, received: int = 0) -> None:
        with self._counting:
            self.traffic.requests += 1
            self.traffic.bytes_sent += sent
            self.traffic.bytes_received += received

    def _refuse_if_too_big(self, name: str, size: int) -> None:
        if size > MAX_OBJECT_BYTES:
            raise RemoteError(
                f"{name} has {size:,} bytes, and an object in {self.address} may have at most {MAX_OBJECT_BYTES:,}.",
                "If another program put that file there, move it away.",
            )

    def _vanished(self, remedy: str) -> RemoteError:
        give_up = command("sync", "--remove", self.address)
        return RemoteError(
            f"What was synced to {self.address} is not there.",
            f"{remedy} If it was wiped, give it up with `{give_up}`, and then sync to it afresh.",
        )

    @abstractmethod
    def _explaining(self, action: str) -> AbstractContextManager[None]:
        """Turns the library's failures into a `RemoteError` which says that the remote cannot be `action`."""

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...

    @abstractmethod
    def _list(self, folder: str, prefix: str) -> Iterable[StoredObject]:
        """Finds at least the objects that have the prefix, which all lie below `folder`. Counts its own requests."""

    @abstractmethod
    def _get(self, name: str) -> bytes | None: ...

    @abstractmethod
    def _put(self, name: str, data: bytes) -> None: ...

    @abstractmethod
    def _delete(self, name: str) -> None: ...


def _checked(name: str) -> str:
    # A name may come from the remote's own files, and must not lead out of it.
    if not is_ours(name):
        raise RemoteError(f"{name!r} cannot be the name of an object.", "Check the remote with `threadark drill`.")
    return name
