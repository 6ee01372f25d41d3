class ArchiveError(Exception):
    """A failure that the user can act on. The message names the cause and the remedy."""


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
