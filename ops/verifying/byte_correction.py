"""Corrects one wrong byte in a header or a part line, without which the intact records under it cannot be read."""

from conversations.truth import lines

LONGEST_LINE = 2048  # The search is quadratic in the length, and these lines hold little more than a path.
KEYS = (b'"type"', b'"form"', b'"session_id"')  # One wrong byte cannot take both of a line's.


def may_be_structure(line: bytes) -> bool:
    return len(line) <= LONGEST_LINE and any(key in line for key in KEYS) and b'"slot"' not in line


def corrected(line: bytes) -> bytes | None:
    """The line that differs in one byte and has the right checksum, if there is one."""
    for position in range(len(line)):
        before = line[:position]
        after = line[position + 1 :]
        for value in range(256):
            candidate = before + bytes([value]) + after
            if lines.is_intact(candidate):
                return candidate
    return None
