"""Tells what a person typed from what Codex sends to the model in their name."""

import re

from conversations.provider import fingerprint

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
IMAGE_FRAME = ("<image", "</image>")
EDITOR_HEADING = "## My request for Codex:"
DESKTOP_HEADING = "\n## My request:"
DESKTOP_CONTEXT = re.compile(r"\s*(?:# (?:Files|Context|Selected|Browser|In app|Diff|Review|Chrome|Applications)\b|<)")
SHELL_ESCAPE = re.compile(r"\s*<user_shell_command>\s*<command>(.*?)</command>\s*<result>(.*)</result>", re.DOTALL)


def split_request(text: str) -> tuple[str, str]:
    """Returns the context that an editor or the desktop app put first, and the typed part that follows it."""
    # A person might type the shorter heading, so it counts only after such context.
    is_desktop = EDITOR_HEADING not in text and DESKTOP_CONTEXT.match(text)
    context, heading, request = text.partition(DESKTOP_HEADING if is_desktop else EDITOR_HEADING)
    return (context.strip(), request) if heading else ("", text)


def words_of(text: str) -> int:
    """Returns what the two records of a prompt have in common."""
    return fingerprint("".join(text.replace("[image]", "").split()))
