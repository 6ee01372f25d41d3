"""How this machine signs what it captures."""

import re
import socket

from conversations import journal
from conversations.lib.state_files import DamagedFileError
from conversations.truth.lines import Fields
from conversations.truth.writer import now


def host_name() -> str:
    """Returns it without the domain, which changes with the network."""
    return re.sub(r"[^\w-]", "-", socket.gethostname().partition(".")[0]) or "unnamed"


def mark() -> Fields | None:
    """Returns None while the writer's id is damaged. `status` reports that, and it is no reason to stop capturing."""
    try:
        return {"writer": journal.writer_id(), "host": host_name(), "since": now()}
    except DamagedFileError:
        return None
