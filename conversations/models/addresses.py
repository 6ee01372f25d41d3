"""The integers by which the index knows events and passages. They are private to one index file.

    event   = thread | position in the thread
    passage = thread | position in the thread | piece of the event | kind | length

So a range of keys is a thread, neighbouring keys are neighbouring events, and a list of full-text matches can be
filtered and ranked without reading a single row. The functions that take addresses apart also work on numpy arrays.
"""

from bisect import bisect
from typing import TYPE_CHECKING, TypeVar, get_args

from conversations.provider.items import Kind

if TYPE_CHECKING:
    from numpy import int64
    from numpy.typing import NDArray

POSITION_BITS = 22
PIECE_BITS = 10
KIND_BITS = 4
LENGTH_BITS = 4
PIECE_SHIFT = KIND_BITS + LENGTH_BITS
EVENT_SHIFT = PIECE_BITS + PIECE_SHIFT
THREAD_SHIFT = EVENT_SHIFT + POSITION_BITS

TITLE_POSITION = 0
MAX_POSITION = (1 << POSITION_BITS) - 1
MAX_PIECES = 1 << PIECE_BITS
SHORTEST = 16
LENGTHS = [SHORTEST * 2 ** (step / 2) for step in range(1 << LENGTH_BITS)]  # in characters, to within a fifth
LENGTH_STEPS = [round(SHORTEST * 2 ** (step / 2 + 1 / 4)) for step in range((1 << LENGTH_BITS) - 1)]

# An "echo" is a call to this archive, or its answer, recorded in a later transcript. A "note" is in the journal.
KINDS: tuple[str, ...] = (*get_args(Kind), "title", "echo", "note")
KIND_CODES = {kind: code for code, kind in enumerate(KINDS)}

Address = TypeVar("Address", int, "NDArray[int64]")


def event(thread: int, position: int) -> int:
    return thread << POSITION_BITS | position


def events_of(thread: int) -> tuple[int, int]:
    return event(thread, 0), event(thread, MAX_POSITION)


def thread_of(event: Address) -> Address:
    return event >> POSITION_BITS


def position_of(event: Address) -> Address:
    return event & MAX_POSITION


def passage(event: int, piece: int, kind: str, characters: int) -> int:
    length = bisect(LENGTH_STEPS, characters)
    return event << EVENT_SHIFT | piece << PIECE_SHIFT | KIND_CODES[kind] << LENGTH_BITS | length


def passages_of(first_event: int, last_event: int) -> tuple[int, int]:
    return first_event << EVENT_SHIFT, ((last_event + 1) << EVENT_SHIFT) - 1


def event_of(passage: Address) -> Address:
    return passage >> EVENT_SHIFT


def piece_of(passage: Address) -> Address:
    return passage >> PIECE_SHIFT & MAX_PIECES - 1


def kind_of(passage: Address) -> Address:
    return passage >> LENGTH_BITS & (1 << KIND_BITS) - 1


def length_of(passage: Address) -> Address:
    """Returns the passage's length, as an index into `LENGTHS`."""
    return passage & (1 << LENGTH_BITS) - 1
