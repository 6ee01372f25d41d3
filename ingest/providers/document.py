"""Markdown and text files that the user names, each as a thread of one event."""

import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from conversations.provider import (
    Bundle,
    Event,
    Item,
    Parser,
    Provider,
    Record,
    Session,
    SourceError,
    Title,
    WholeFile,
    fingerprint,
)
from ingest.providers import utf8

SUFFIXES = (".md", ".markdown", ".txt")
AIDER_HISTORY = ".aider.chat.history.md"
# Only an opening heading names the whole: a later `#` may be a comment in a block of code.
OPENING_HEADING = re.compile(r"(?:---\n.*?\n---\n)?\s*#{1,6}[ \t]+([^\r\n]+)", re.DOTALL)


class DocumentParser(Parser):
    def expects_json(self, part: str) -> bool:
        return False

    def feed(self, record: Record) -> Iterator[Item]:
        text = utf8.readable(record.raw)
        heading = OPENING_HEADING.match(text)
        yield Title(heading[1].strip() if heading else self.session_id.rpartition("-")[0])
        # Nothing says who wrote a document, so it is not `user`. With one id for all, copies are a single search hit.
        yield Event("system", text, label="document", id="text")


class TextDocument(Provider):
    name = "document"
    parser = DocumentParser
    version = 2

    def claim(self, path: Path) -> Bundle | None:
        if path.suffix.lower() not in SUFFIXES or path.name == AIDER_HISTORY:
            return None
        with path.open("rb") as file:
            head = file.read(utf8.HEAD_BYTES)
        if utf8.decoded(head) == "" or utf8.is_binary(head):
            return None
        return Bundle(path.parent, [path])

    def sessions(self, bundle: Bundle) -> Iterator[Session]:
        (file,) = bundle.files
        data = file.read_bytes()
        # A document has no id, and any of its text may be edited. Only its place tells one README from another.
        # But every dump passes through one place, where two of one name are two documents.
        identity = f"{file} {sha256(data).hexdigest()}" if _is_dump(file) else str(file)
        place = fingerprint(identity) % (1 << 48)
        yield Session(f"{file.name}-{place:012x}", [WholeFile("text", bundle.root, file)])
        if utf8.decoded(data) is None:
            cause = "it is not UTF-8 text: it holds NUL bytes" if b"\0" in data else "it is not UTF-8"
            raise SourceError(
                f"{cause}. Its bytes are archived, but only the lines that are UTF-8 can be read and found. "
                "Save it as UTF-8"
            )


def _is_dump(file: Path) -> bool:
    return any(folder.name == "dumps" and (folder.parent / "truth").is_dir() for folder in file.parents)
