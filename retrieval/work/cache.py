"""Spares the server working the same activity and streams out again for every request."""

from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

from conversations import index
from conversations.index import projecting

Value = TypeVar("Value")


class Cached(NamedTuple, Generic[Value]):
    version: object  # of what the value was worked out from
    value: Value


def named(name: str) -> dict[object, Cached[Any]]:
    """Returns a cache. It is emptied by a reindex, and when the journal changes, as it does with every forget."""
    return _caches(index.identity(), projecting.stamp()).setdefault(name, {})


@lru_cache(maxsize=1)
def _caches(index_identity: object, journal_stamp: int | None) -> dict[str, dict[object, Cached[Any]]]:
    return {}
