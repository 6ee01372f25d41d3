"""Separates what a person typed from what Claude Code sends in their name."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from conversations.provider import Kind, as_dict, as_str

Piece = tuple[Kind, str, str]  # the kind, label and text of an event

INJECTED = {
    "system-reminder": "reminder",
    "ide_opened_file": "editor",
    "ide_selection": "editor",
    "ide_diagnostics": "editor",
    "local-command-stdout": "command output",
    "local-command-stderr": "command output",
    "local-command-caveat": "notice",
    "task-notification": "notification",
    "bash-notification": "notification",
    "teammate-message": "teammate",
    "user-prompt-submit-hook": "hook",
    "session-start-hook": "hook",
    "post-tool-use-hook": "hook",
}
TAGS = [*INJECTED, "command-name", "command-message", "command-args", "bash-input", "bash-stdout", "bash-stderr"]
TAGS += ["user-memory-input", "pasted_content"]
OPENING = re.compile(rf"<({'|'.join(TAGS)})(?: [^<>]*)?>")
NOTICES = (
    "Caveat: The messages below were generated",
    "Stop hook feedback:",
    "Read the output file",
    "Full transcript available at",
)
INTERRUPTION = re.compile(r"\[Request interrupted by user(?: for tool use)?\]")
REFUSAL = re.compile(r"The user doesn't want to proceed.{0,300}?the user said:\s*(.+)", re.DOTALL)
AFTER_REFUSAL = "\n\nNote: The user's next message may contain"
PASTE_TAG = re.compile(r'<pasted_content id="[^"<>]*">\n?|\n?</pasted_content(?: id="[^"<>]*")?>')
# How a whole message begins if another session or the harness sent it.
FROM_PEER = re.compile(r"Another Claude session sent a message[^\n:]*:\n|<(?:agent|cross-session)-message[ >]")
FROM_HARNESS = ("[Cross-session idle notice]", "Your claude.ai usage limit has reset", "[SYSTEM NOTIFICATION")
ORIGINS = {"peer": "teammate", "coordinator": "teammate", "task-notification": "notification"}


def split_tags(text: str) -> tuple[str, list[tuple[str, str]]]:
    """Returns the text outside Claude Code's tags, and each tag with its content."""
    rest = []
    spans = []
    position = 0
    pasted_until = 0
    unclosed: set[str] = set()
    is_command = "<command-name>" in text
    for opening in OPENING.finditer(text):
        tag = opening[1]
        if opening.start() < position or tag in unclosed or (tag.startswith("command-") and not is_command):
            continue
        if opening.start() < pasted_until:
            continue
        if tag == "pasted_content":  # Tags in a paste are part of what was pasted.
            pasted_until = text.find("</pasted_content", opening.end())
            if pasted_until < 0:
                unclosed.add(tag)
            continue
        end = text.find(f"</{tag}>", opening.end())
        if end < 0:
            unclosed.add(tag)
            if text[: opening.start()].strip():
                continue  # Someone is talking about the tag.
            end = len(text)
        elif not _stands_apart(text, position, opening.start(), end + len(tag) + 3):
            continue
        rest.append(text[position : opening.start()])
        spans.append((tag, text[opening.end() : end].strip()))
        position = end + len(tag) + 3
    return ("".join([*rest, text[position:]]).strip() if spans else text), spans


def _stands_apart(text: str, earliest: int, start: int, end: int) -> bool:
    """Claude Code's own tags begin or end a line. One in the middle of a sentence is part of it."""
    before = text[max(earliest, start - 80) : start].rpartition("\n")[2]
    return not before.strip() or (text[end : end + 1] in ("", "\n", "<") and not before.endswith("`"))


def pieces(text: str) -> Iterator[Piece]:
    """The kind, label and text of each thing in a block of the role `user`."""
    rest, spans = split_tags(text)
    tags = dict(spans)
    if name := tags.get("command-name"):
        arguments = _without_paste_tags(tags.get("command-args", ""))
        yield "user", "" if " " in arguments else "command", f"/{name.lstrip('/')} {arguments}".strip()
    for tag, content in spans:
        if tag in INJECTED:
            yield "system", INJECTED[tag], content
        elif tag == "bash-input":
            yield "user", "command", f"!{content}"
        elif tag in ("bash-stdout", "bash-stderr"):
            yield "tool_result", "command output", content
        elif tag == "user-memory-input":
            yield "user", "memory", content
    if INTERRUPTION.fullmatch(rest.strip()):
        yield "system", "interruption", rest
    elif rest.startswith("This session is being continued from a previous conversation"):
        yield "summary", "compaction", rest
    elif rest.startswith(NOTICES):
        yield "system", "notice", rest
    elif rest:
        yield "user", "", _without_paste_tags(rest)


def typed(found: Iterable[Piece]) -> str:
    """Returns the ordinary prompt among a message's pieces."""
    return "\n\n".join(text for kind, label, text in found if (kind, label) == ("user", ""))


def sender(text: str, envelope: dict[str, Any]) -> str:
    """Returns a label for what sent an apparent prompt, or nothing if a person did."""
    origin = as_str(as_dict(envelope.get("origin")).get("kind"))
    if origin == "human":
        return ""
    if FROM_PEER.match(text):
        return "teammate"
    return "notice" if text.startswith(FROM_HARNESS) else ORIGINS.get(origin, "")


def reason_for_refusal(result: str) -> str:
    refusal = REFUSAL.match(result)
    return refusal[1].partition(AFTER_REFUSAL)[0] if refusal else ""


def _without_paste_tags(text: str) -> str:
    has_paste = "<pasted_content id=" in text and "</pasted_content" in text
    return PASTE_TAG.sub("", text).strip() if has_paste else text


def without_reminders(text: str) -> str:
    if "<system-reminder>" not in text:
        return text
    kept, *chunks = text.split("<system-reminder>")
    for chunk in chunks:
        _, closed, after = chunk.partition("</system-reminder>")
        kept += after if closed and after[:1] in ("", "\n") else f"<system-reminder>{chunk}"
    return kept.rstrip()
