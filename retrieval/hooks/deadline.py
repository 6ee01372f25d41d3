"""Ends a hook's work when its time is up, without ending the process, which may be the server's."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

AGAIN_SECONDS = 0.5  # Python drops an exception that is raised in a finalizer or in a callback from SQLite.


class OutOfTime(BaseException):
    """The deadline has passed. It is no `Exception`, so that nothing on the way takes it for its own failure."""


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Works only in the main thread."""
    earlier_handler = signal.signal(signal.SIGALRM, _give_up)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds, AGAIN_SECONDS)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier_handler)


def _give_up(*_: object) -> None:
    raise OutOfTime
