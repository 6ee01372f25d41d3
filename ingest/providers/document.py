"""Markdown and text files that the user names, each as a thread of one event."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from conversations.provider import Bundle, Event, Item, Parser, Provider, Record, Session, Title, WholeFile, fingerprint

SUFFIXES = (".md", ".markdown", ".txt")
AIDER_HISTORY = ".aider.chat.history.md"
HEAD_BYTES = 8192
# Only an opening heading names the whole: a later `#` may be a comment in a block of code.
OPENING_HEADING = re.compile(r"(?:---\n.*?\n---\n)?\s*#{1,6}[ \t]+([^\n]+)", re.DOTALL)


def encoding_of(head: bytes) -> str:
    return "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def text_of(data: bytes) -> str:
    """A file's text, whatever its line ends and byte order mark. A file that is not text has none."""
    encoding = encoding_of(data)
    head = data[:HEAD_BYTES].decode(encoding, "replace")
    if "\0" in head or head.startswith("%PDF-") or head.count("\ufffd") > len(head) / 5:
        return ""
    return data.decode(encoding, "replace").replace("\r\n", "\n")


class DocumentParser(Parser):
    def expects_json(self, part: str) -> bool:
        return False

    def feed(self, record: Record) -> Iterator[Item]:
        text = text_of(record.raw)
        heading = OPENING_HEADING.match(text)
        yield Title(heading[1].strip() if heading else self.session_id.rpartition("-")[0])
        # Nothing says who wrote a document, so it is not `user`. With one id for all, copies are a single search hit.
        yield Event("system", text, label="document", id="text")


class TextDocument(Provider):
    name = "document"
    parser = DocumentParser

    def claim(self, path: Path) -> Bundle | None:
        if path.suffix.lower() not in SUFFIXES or path.name == AIDER_HISTORY:
            return None
        with path.open("rb") as file:
            return Bundle(path.parent, [path]) if text_of(file.read(HEAD_BYTES)) else None

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        (file,) = bundle.files
        # A document has no id, and any of its text may be edited. Only its place tells one README from another.
        place = fingerprint(str(file)) % (1 << 48)
        yield Session(f"{file.name}-{place:012x}", [WholeFile("text", bundle.root, file)])
