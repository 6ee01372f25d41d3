from collections.abc import Iterator
from contextlib import contextmanager


class ArchiveError(Exception):
    """A failure that the user can act on. The message names the cause and the remedy."""

    parameter = ""  # the one at fault, if that is known


class UsageError(ArchiveError):
    """The request itself is wrong."""


class NotFoundError(ArchiveError):
    """The request names something that the archive does not hold."""


class WriteError(ArchiveError):
    """The archive's own disk refused a write, so nothing else can be stored either."""


class ForbiddenError(ArchiveError):
    """The caller's token does not allow it."""


class ConflictError(ArchiveError):
    """An edit was made from a version that is no longer current."""


@contextmanager
def blaming(parameter: str) -> Iterator[None]:
    """Marks a failure in the block as one parameter's, so that a form can explain it beside that field."""
    try:
        yield
    except ArchiveError as error:
        error.parameter = error.parameter or parameter
        raise
