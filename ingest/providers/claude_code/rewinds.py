"""Notices a rewind or an edited prompt: a second prompt that follows the same message as an earlier one.

Other lines have siblings for other reasons, such as parallel calls, so only prompts are compared.
"""

from typing import Any, NamedTuple

from conversations.provider import Abandon, as_str

MAX_REMEMBERED = 300


class _Prompt(NamedTuple):
    uuid: str
    parent: str
    follows: str  # the nearest message above it, which need not be its parent
    event: int | None  # None once it has been left


class Rewinds:
    """Keeps what it remembers in `state`, as JSON."""

    def __init__(self, state: dict[str, Any]) -> None:
        self.prompts: list[Any] = state.setdefault("turns", [])
        self.message_above: dict[str, str] = state.setdefault("asides", {})

    def note_aside(self, line: dict[str, Any]) -> None:
        """Notes a line that is no message. A prompt and its replacement may have different ones before them."""
        if line.get("subtype") == "compact_boundary":
            # What follows may hang from a line that the compaction kept, and yet nothing was left.
            self.prompts.clear()
        elif parent := as_str(line.get("parentUuid")):
            self.message_above[as_str(line.get("uuid"))] = self.message_above.get(parent, parent)
            if len(self.message_above) > MAX_REMEMBERED:
                del self.message_above[next(iter(self.message_above))]

    def note_prompt(self, line: dict[str, Any], event: int, *, may_rewind: bool) -> Abandon | None:
        uuid = as_str(line.get("uuid"))
        known = [_Prompt(*prompt) for prompt in self.prompts]
        if not uuid or "parentUuid" not in line or any(prompt.uuid == uuid for prompt in known):
            return None
        parent = as_str(line["parentUuid"]) or f"start of {line.get('sessionId')}"
        follows = self.message_above.get(parent, parent)
        siblings = [prompt for prompt in known if prompt.parent == parent or prompt.follows == follows]
        first = next((prompt.event for prompt in siblings if prompt.event is not None), None)
        abandon = None
        if may_rewind and first is not None:
            abandon = Abandon(first)
            start = [prompt.event for prompt in known].index(first)
            known[start:] = [prompt._replace(event=None) for prompt in known[start:]]
        known.append(_Prompt(uuid, parent, follows, event))
        self.prompts[:] = map(list, known[-MAX_REMEMBERED:])
        return abandon
