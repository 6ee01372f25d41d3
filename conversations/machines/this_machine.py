"""How this machine signs what it captures."""

import re
import socket

from conversations import journal
from conversations.lib.state_files import DamagedFileError
from conversations.models.machines import MachineName
from conversations.provider import as_str
from conversations.truth.lines import Fields
from conversations.truth.writer import now


def host_name() -> str:
    """Returns it without the domain, which changes with the network."""
    return re.sub(r"[^\w-]", "-", socket.gethostname().partition(".")[0]) or "unnamed"


def name() -> str:
    """Returns the name that the user has given it, or else its host's."""
    writer = journal.writer_id()
    renamings = [entry.body for entry in journal.own_entries() if entry.kind == MachineName.KIND]
    given = [as_str(body.get("name")) for body in renamings if body.get("writer") == writer]
    return given[-1] if given and given[-1] else host_name()


def mark() -> Fields | None:
    """Returns None while the writer's id is damaged. `status` reports that, and it is no reason to stop capturing."""
    try:
        return {"writer": journal.writer_id(), "host": host_name(), "since": now()}
    except DamagedFileError:
        return None
