class ArchiveError(Exception):
    """A failure that the user can act on. The message names the cause and the remedy."""


class UsageError(ArchiveError):
    """The request itself is wrong."""


class NotFoundError(ArchiveError):
    """The request names something that the archive does not hold."""


class WriteError(ArchiveError):
    """The archive's own disk refused a write, so nothing else can be stored either."""
