"""Keeps what was worked out from the index for as long as a process runs, and redoes only what changed threads affect.

The callers of the decorated functions hold `index.reading`. Each scope has values of its own. Requests share a value,
so it is replaced and never altered.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Generic, ParamSpec, TypeVar

from django.db.models import QuerySet

from conversations import access, masking
from conversations.index import file, projecting, revisions
from conversations.models import Thread
from conversations.models.fields import among

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class Changes:
    """The threads that have changed since a value was worked out."""

    keys: list[int]  # Some of them may be gone, or out of scope.
    threads: QuerySet[Thread]  # If there is no earlier value, these are all that there are, and `keys` is empty.


@dataclass(frozen=True)
class _Kept(Generic[Value]):
    basis: object
    revision: int
    value: Value


def incremental(update: Callable[[Value | None, Changes], Value]) -> Callable[..., Value]:
    """Turns a function that updates its earlier value into one that returns the current value.

    The new function takes whatever else the value depends on. If that differs, the value is worked out from nothing.
    """
    by_audience: dict[object, _Kept[Value]] = {}

    def current(*conditions: object) -> Value:
        first, latest = revisions.first_and_latest()
        basis = file.identity(), first, conditions
        audience = access.current().projects, masking.is_revealing()
        kept = by_audience.get(audience)
        everything = Changes([], Thread.objects.all())
        if kept is None or kept.basis != basis:
            value = update(None, everything)
        elif kept.revision == latest:
            return kept.value
        elif kept.revision < latest:
            keys = revisions.changed_since(kept.revision)
            value = update(kept.value, Changes(keys, Thread.objects.filter(pk__in=among(keys))))
        else:
            return update(None, everything)  # A request with a later view of the index got here first.
        by_audience[audience] = _Kept(basis, latest, value)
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


def for_every_thread(read: Callable[[QuerySet[Thread]], dict[int, Value]]) -> Callable[[], dict[int, Value]]:
    """Turns a function that reads something of some threads, by key, into one that gives it for them all."""

    @incremental
    def current(earlier: dict[int, Value] | None, changes: Changes) -> dict[int, Value]:
        return without(earlier or {}, changes.keys) | read(changes.threads)

    return current


def per_thread(read: Callable[[list[int]], dict[int, Value]]) -> Callable[[Collection[int]], list[Value]]:
    """Spares a function, which gives a value for each of some threads' keys, those that it has read already."""

    @incremental
    def unchanged(earlier: dict[int, Value] | None, changes: Changes) -> dict[int, Value]:
        return without(earlier or {}, changes.keys)

    def values(keys: Collection[int]) -> list[Value]:
        known = unchanged()
        if unread := [key for key in keys if key not in known]:
            known.update(read(unread))
        return [known[key] for key in keys]

    return values


def without(by_thread: dict[int, Value], keys: list[int]) -> dict[int, Value]:
    rest = by_thread.copy()
    for key in keys:
        rest.pop(key, None)
    return rest
