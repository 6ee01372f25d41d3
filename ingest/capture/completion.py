"""Tells a record that has been finished from one that has been rewritten."""

from conversations.provider import as_str, loads, moment
from conversations.truth.lines import Content
from conversations.truth.store import Truth

# Fields that say how far a row has got, not what it says.
PROGRESS_FIELDS = {"status", "state", "type", "finish", "stopReason", "stop_reason", "current_node"}


def completes(new: Content, old: Content, truth: Truth) -> bool:
    """Whether `new` can take the place of `old` with no text lost."""
    if old.key is None:
        return not old.end and new.starts_with(old, truth)
    return _holds(*(loads(b"".join(content.chunks(truth))) for content in (new, old)))


def _holds(new: object, old: object) -> bool:
    pending = [(new, old)]
    while pending:
        new, old = pending.pop()
        if isinstance(old, dict):
            members = new if isinstance(new, dict) else {}
            pending += [(members.get(name), value) for name, value in old.items() if not _is_progress(name, value)]
        elif isinstance(old, list):
            items = new if isinstance(new, list) else []
            pending += [(items[at] if at < len(items) else None, value) for at, value in enumerate(old)]
        elif isinstance(old, str) and not (as_str(new).startswith(old) or (moment(old) and moment(new))):
            return False
    return True


def _is_progress(name: str, value: object) -> bool:
    return name in PROGRESS_FIELDS and isinstance(value, str) and " " not in value
