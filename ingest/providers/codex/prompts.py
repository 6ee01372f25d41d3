"""Tells what a person typed from what Codex sends to the model in their name, and tracks what they undid."""

import re
from collections.abc import Iterator

from conversations.provider import Abandon, Item, Reclassify, Record, as_int, fingerprint

INJECTED = (
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<subagent_notification>",
    "<agent_message_board_notification>",
    "<codex_internal_context",
    "<startup_context>",
    "<turn_aborted>",
    "<user_shell_command>",
    "<recommended_plugins>",
    "<skill>",
    "<user_action>",
)
MAX_UNDOABLE = 2000
IMAGE_FRAME = ("<image", "</image>")
EDITOR_HEADING = "## My request for Codex:"
DESKTOP_HEADING = "\n## My request:"
DESKTOP_CONTEXT = re.compile(r"\s*(?:# (?:Files|Context|Selected|Browser|In app|Diff|Review|Chrome|Applications)\b|<)")
SHELL_ESCAPE = re.compile(r"\s*<user_shell_command>\s*<command>(.*?)</command>\s*<result>(.*)</result>", re.DOTALL)


class StandingPrompts:
    """The prompts that the user could still undo, in all of a thread's files."""

    def __init__(self, saved: list[list[int]]) -> None:
        self.prompts = saved  # each one's event number and ordinal

    def add(self, record: Record) -> None:
        self.prompts.append([record.event_number(), as_int(record.data.get("ordinal"))])
        del self.prompts[:-MAX_UNDOABLE]

    def disown(self, pending: list[list[int]]) -> Iterator[Item]:
        """Takes back prompts that the interface never showed."""
        for _, injected in pending:
            self.prompts[:] = [[number, ordinal] for number, ordinal in self.prompts if number != injected]
            yield Reclassify(injected, "system", "injected")

    def undo_last(self, count: int) -> Iterator[Item]:
        if count and self.prompts:
            number, _ = self.prompts[-count:][0]
            del self.prompts[-count:]
            yield Abandon(number)

    def undo_from(self, first_ordinal: int) -> Iterator[Item]:
        return self.undo_last(sum(ordinal >= first_ordinal for _, ordinal in self.prompts))


def split_request(text: str) -> tuple[str, str]:
    """Returns the context that an editor or the desktop app put first, and the typed part that follows it."""
    # A person might type the shorter heading, so it counts only after such context.
    is_desktop = EDITOR_HEADING not in text and DESKTOP_CONTEXT.match(text)
    context, heading, request = text.partition(DESKTOP_HEADING if is_desktop else EDITOR_HEADING)
    return (context.strip(), request) if heading else ("", text)


def words_of(text: str) -> int:
    """Returns what the two records of a prompt have in common."""
    return fingerprint("".join(text.replace("[image]", "").split()))
