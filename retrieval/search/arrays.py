"""The kinds of numpy array that search works with, and sets of integers as sorted arrays.

numpy's own set routines sort again and check much, which for lists of this size is most of their time.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]

NONE: Integers = np.empty(0, dtype=np.int64)


def starts_run(values: Integers) -> Flags:
    """Marks each value that differs from the one before it."""
    is_new = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=is_new[1:])
    return is_new


def count_distinct(ordered: Integers) -> int:
    return int(np.count_nonzero(starts_run(ordered)))


def merged(lists: list[Integers]) -> Integers:
    """Returns all the values in order, with their repeats."""
    return np.sort(np.concatenate(lists), kind="stable")  # Sorted runs, which a stable sort merges in one pass.


def union(lists: list[Integers]) -> Integers:
    lists = [values for values in lists if len(values)]
    if len(lists) < 2:
        return lists[0] if lists else NONE
    every = merged(lists)
    return every.compress(starts_run(every))


def intersection(lists: list[Integers]) -> Integers:
    shared, *others = sorted(lists, key=len)
    for values in others:
        shared = shared.compress(values.take(values.searchsorted(shared), mode="clip") == shared)
    return shared


def flags_at(places: list[int] | Integers, size: int) -> Flags:
    """Returns a table in which to look up whether small integers, such as kinds or threads, are among some."""
    flags = np.zeros(size, dtype=bool)
    flags[places] = True
    return flags
