"""Keeps what was worked out from the index, and redoes only what changed threads affect.

`incremental` and `until_any_change` keep a value in memory. `Stored`, and the decorators that use it, also put theirs
on the index's `shelves`. The callers hold `index.reading`. Each scope has values of its own. Requests share a value,
so it is replaced and never altered.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, TypeVar, get_args

from django.db.models import QuerySet

from conversations import access, masking
from conversations.index import file, projecting, revisions, shelves
from conversations.models import Thread
from conversations.models.fields import among
from conversations.provider import fingerprint

Key = TypeVar("Key", bound=int | str)
Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")

# A larger block takes longer to read again, and smaller ones take longer to join.
THREADS_IN_BLOCK = 128
THREADS_IN_QUICK_BLOCK = 1024

# By index, and then by audience. What is kept of one index goes when another is read.
_memories: dict[object, dict[object, dict[object, Any]]] = {}


@dataclass(frozen=True)
class Changes:
    """The threads that have changed since a value was worked out."""

    keys: list[int]  # Some of them may be gone, or out of scope.
    threads: QuerySet[Thread]  # If there is no earlier value, these are all that there are, and `keys` is empty.


@dataclass(frozen=True)
class _Kept(Generic[Value]):
    conditions: object
    revision: int
    value: Value


def incremental(update: Callable[[Value | None, Changes], Value]) -> Callable[..., Value]:
    """Turns a function that updates its earlier value into one that returns the current value.

    The new function takes whatever else the value depends on. If that differs, the value is worked out from nothing.
    """

    def current(*conditions: object) -> Value:
        first, latest = revisions.first_and_latest()
        memory = _memory(first)
        kept: _Kept[Value] | None = memory.get(update)
        everything = Changes([], Thread.objects.all())
        if kept is None or kept.conditions != conditions:
            value = update(None, everything)
        elif kept.revision == latest:
            return kept.value
        elif kept.revision < latest:
            keys = revisions.changed_since(kept.revision)
            value = update(kept.value, Changes(keys, Thread.objects.filter(pk__in=among(keys))))
        else:
            return update(None, everything)  # A request with a later view of the index got here first.
        memory[update] = _Kept(conditions, latest, value)
        return value

    return current


def until_any_change(work_out: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Keeps a function's latest answer until a thread or the journal changes, or it gets other arguments."""

    @incremental
    def holder(earlier: list[Value] | None, changes: Changes) -> list[Value]:
        return []

    def current(*arguments: Arguments.args, **named: Arguments.kwargs) -> Value:
        held = holder(projecting.stamp(), arguments, named)
        if not held:
            held.append(work_out(*arguments, **named))
        return held[0]

    return current


class Stored(Generic[Key, Value]):
    """Values by key, which outlive the process. `shape` is their type, and must be one that msgspec can decode.

    A value is asked for with its version: all that it depends on. That is hashed by its `repr`, so it holds no set.
    """

    def __init__(self, name: str, shape: Any) -> None:
        self.name = name
        self.shape = shape

    def get(self, key: Key, version: object) -> Value | None:
        return self._find({key: _hash(version)}).get(key)

    def put(self, key: Key, version: object, value: Value) -> None:
        """For a value that was worked out within `shelves.working`."""
        self._keep({key: _hash(version)}, {key: value})

    def one(self, key: Key, version: object, work_out: Callable[[], Value]) -> Value:
        return self.many({key: version}, lambda _: {key: work_out()})[key]

    def many(
        self, versions: Mapping[Key, object], work_out: Callable[[list[Key]], Mapping[Key, Value]]
    ) -> dict[Key, Value]:
        """Returns a value for each key, in their order. It works out those that are missing or of another version."""
        hashes = {key: _hash(version) for key, version in versions.items()}
        values = self._find(hashes)
        if missing := [key for key in hashes if key not in values]:
            with shelves.working():
                new = work_out(missing)
            self._keep(hashes, new)
            values.update(new)
        return {key: values[key] for key in hashes}

    def _find(self, hashes: dict[Key, int]) -> dict[Key, Value]:
        held = self._held()
        found = {key: entry[1] for key in hashes if (entry := held.get(key)) and entry[0] == hashes[key]}
        if others := {self._place(key): key for key in hashes if key not in found}:
            wanted = {place: hashes[key] for place, key in others.items()}
            for place, value in shelves.fetch(wanted, self.shape).items():
                found[others[place]] = value
                held[others[place]] = wanted[place], value
        return found

    def _keep(self, hashes: dict[Key, int], values: Mapping[Key, Value]) -> None:
        held = self._held()
        for key, value in values.items():
            held[key] = hashes[key], value
            shelves.put(self._place(key), hashes[key], value)

    def _held(self) -> dict[Key, tuple[int, Value]]:
        first, _ = revisions.first_and_latest()
        held: dict[Key, tuple[int, Value]] = _memory(first).setdefault(self, {})
        return held

    def _place(self, key: Key) -> int:
        return _hash([self.name, key])


def per_thread(read: Callable[[list[int]], dict[int, Value]]) -> Callable[[Collection[int]], list[Value]]:
    """Spares a function, which gives a value for each of some threads' keys, those that it has read already."""
    _, shape = get_args(read.__annotations__["return"])
    stored: Stored[int, Value] = Stored(_name_of(read), shape)

    def values(keys: Collection[int]) -> list[Value]:
        if not keys:
            return []
        numbers = revisions.of(keys)
        return list(stored.many({key: numbers[key] for key in keys}, read).values())

    return values


def in_blocks(
    join: Callable[[list[Value]], Value], *, is_quick: bool = False
) -> Callable[[Callable[[QuerySet[Thread]], Value]], Callable[..., Value]]:
    """Turns a function that sums up some threads into one that sums up all, by joining the sums of blocks of them.

    Only a block in which a thread has changed is read again. The new function takes whatever else the sum depends on.
    A sum `is_quick` if SQLite makes it from a few rows for each thread.
    """

    def decorate(read: Callable[[QuerySet[Thread]], Value]) -> Callable[..., Value]:
        stored: Stored[int | str, Value] = Stored(_name_of(read), read.__annotations__["return"])

        def joined(conditions: object) -> Value:
            size = THREADS_IN_QUICK_BLOCK if is_quick else THREADS_IN_BLOCK

            def read_blocks(starts: list[Any]) -> dict[int | str, Value]:
                return {start: read(Thread.objects.filter(pk__range=(start, start + size - 1))) for start in starts}

            latest = revisions.latest_in_blocks(size)
            blocks = stored.many({start: (number, conditions) for start, number in latest.items()}, read_blocks)
            return join(list(blocks.values()))

        def current(*conditions: object) -> Value:
            return stored.one("all", (revisions.first_and_latest(), conditions), lambda: joined(conditions))

        return current

    return decorate


def version_of_everything() -> object:
    """Changes when a thread or the journal does."""
    return revisions.first_and_latest(), projecting.stamp()


def free_memory() -> None:
    _memories.clear()


def _memory(first_revision: int) -> dict[object, Any]:
    index = file.identity(), first_revision
    if index not in _memories:
        _memories.clear()
    audience = access.current().projects, masking.is_revealing()
    return _memories.setdefault(index, {}).setdefault(audience, {})


def _name_of(read: Callable[..., object]) -> str:
    return f"{read.__module__}.{read.__name__}"


def _hash(facts: object) -> int:
    return fingerprint(repr(facts))
