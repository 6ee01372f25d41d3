from dataclasses import dataclass

from conversations.lib.operations import operation
from ops.health.report import ArchiveStatus


@dataclass(frozen=True)
class StatusRequest:
    """`status` has no parameters."""


@operation()
def status(request: StatusRequest) -> ArchiveStatus:
    """Show what is archived, and what needs attention."""
    from ops.health.status import gather  # Imported late: it loads all of ops, and the MCP server imports this module.

    return gather()
