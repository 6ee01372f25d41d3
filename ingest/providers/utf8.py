"""Text files that a user saved. What is not UTF-8 is said to be so, and its encoding is never guessed."""

import codecs
import re

HEAD_BYTES = 8192
CONTROL = re.compile(rb"[\x01-\x08]")


def encoding_of(head: bytes) -> str:
    """Only a byte order mark can declare anything but UTF-8."""
    return "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def is_binary(data: bytes) -> bool:
    head = data[:HEAD_BYTES]
    if encoding_of(head) == "utf-16":
        return False
    # NULs alone do not tell, since UTF-16 without a mark is full of them.
    return head.startswith(b"%PDF-") or (b"\0" in head and bool(CONTROL.search(head)))


def decoded(data: bytes) -> str | None:
    """Returns None for what is not text in its encoding."""
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError:
        return None
    if "\0" in text[:HEAD_BYTES]:
        return None
    return text.replace("\r\n", "\n")


def readable(data: bytes) -> str:
    """Returns the text, with a notice in the place of each run of lines that are not UTF-8."""
    if (text := decoded(data)) is not None:
        return text
    notice = "[Not shown: text that is not UTF-8.]"
    lines: list[str] = []
    for raw in data.splitlines():
        line = decoded(raw)
        if line is not None:
            lines.append(line)
        elif lines[-1:] != [notice]:
            lines.append(notice)
    return "\n".join(lines)
