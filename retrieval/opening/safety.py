"""Says why a file or a link must not be opened. Transcripts name them, so only what is known to be inert passes."""

import re
import stat
from pathlib import Path
from urllib.parse import urlsplit

from conversations.masking import MASK

# No scripts, pages or SVG: some desktops run the first, and a browser runs what is inside the others.
DOCUMENT_SUFFIXES = frozenset(
    {".md", ".markdown", ".txt", ".rst", ".adoc", ".tex", ".log", ".diff", ".patch"}
    | {".json", ".jsonl", ".toml", ".yaml", ".yml", ".csv", ".tsv", ".css", ".proto"}
    | {".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".go", ".rs", ".java", ".kt", ".swift", ".ts", ".tsx"}
    | {".pdf", ".docx", ".xlsx", ".pptx", ".png", ".jpg", ".jpeg", ".gif", ".webp"}
)
HEAD_BYTES = 4096
# A desktop may go by a file's content and not by its name.
PROGRAM = re.compile(
    rb"""\A(?: \#! | \x7fELF | MZ.*\0                # a script, or a program for Linux or Windows
             | [\xce\xcf]\xfa\xed\xfe | \xca\xfe\xba\xbe  # a program for macOS, or a Java class
             | book\0\0\0\0mark )                    # a Finder alias, which may lead to anything
      | ^\[Desktop\ Entry\]""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


def refusal_of_file(path: Path) -> str | None:
    """`path` has had its links resolved."""
    try:
        mode = path.lstat().st_mode
        if not stat.S_ISREG(mode):
            return "it is not a plain file"
        if mode & (stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH):
            return "it is executable"
        if path.suffix.lower() not in DOCUMENT_SUFFIXES:
            return "it is not a kind of document that is safe to open"
        with path.open("rb") as file:
            return "it holds a program" if PROGRAM.search(file.read(HEAD_BYTES)) else None
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return "it does not exist"
    except OSError:
        return "it cannot be read"


def refusal_of_link(url: str) -> str | None:
    """`url` has been masked."""
    if MASK in url:
        return "it holds a secret"
    if not url.isprintable():
        return "it holds characters that cannot be shown"
    try:
        parts = urlsplit(url)
    except ValueError:
        return "it is not a valid address"
    if not (re.fullmatch(r"https?://\S+", url) and parts.hostname):
        return "it is not an http(s) link"
    return "it holds a user name" if "@" in parts.netloc else None
