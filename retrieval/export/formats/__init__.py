"""A whole thread as one file."""

import io
import json
import re
import zipfile
from dataclasses import dataclass
from pathlib import PurePosixPath

from conversations.lib.answers import as_json
from conversations.lib.errors import UsageError
from conversations.lib.options import MAX_INTEGER
from conversations.masking import masked_line, revealing
from conversations.models import Thread
from retrieval.export import originals as export
from retrieval.notes import annotations
from retrieval.reading import answer
from retrieval.reading.request import ReadRequest

ORIGINAL = "original"
NAMES = ("markdown", "html", "json", ORIGINAL)
MAX_SLUG = 50  # Characters take up to four bytes, and a file's name has room for 255.


@dataclass(frozen=True)
class ExportedFile:
    name: str
    media_type: str
    content: bytes


def check(form: str, revision: int | None) -> None:
    if form not in NAMES:
        raise UsageError(f"The format must be one of: {', '.join(NAMES)}.")
    if revision is not None and form != ORIGINAL:
        raise UsageError("A revision goes with the format `original` only. The others hold every revision's text.")


def rendered(thread: Thread, form: str) -> ExportedFile:
    """Renders a thread with its secrets masked. The renderers are imported late, because they are slow to load."""
    if form == "markdown":
        from retrieval.export.formats.markdown import markdown

        text = markdown(thread)
        suffix = "md"
        media_type = "text/markdown"
    elif form == "html":
        from retrieval.export.formats.page import page

        text = page(thread)
        suffix = "html"
        media_type = "text/html"
    else:
        whole = answer.of(thread, ReadRequest(thread.uid, mode="full", limit=MAX_INTEGER))
        text = json.dumps(as_json(whole), ensure_ascii=False) + "\n"
        suffix = "json"
        media_type = "application/json"
    return ExportedFile(f"{_stem(thread)}.{suffix}", f"{media_type}; charset=utf-8", text.encode(errors="replace"))


def original(thread: Thread, revision: int | None) -> ExportedFile:
    """Returns the source's file, or a ZIP if it had several. It is never masked."""
    with export.originals(thread.log, revision) as originals:
        files = originals.files()
        if len(files) == 1:
            [(path, chunks)] = files.items()
            return ExportedFile(_plain_name(path), "application/octet-stream", b"".join(chunks))
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, chunks in files.items():
                archive.writestr(str(path), b"".join(chunks))
        return ExportedFile(f"{_stem(thread)}.zip", "application/zip", packed.getvalue())


def _stem(thread: Thread) -> str:
    with revealing(False):  # A file's name is seen in more places than its content.
        title = masked_line(annotations.of(thread).title or thread.title, 2 * MAX_SLUG)
    words = re.findall(r"[^\W_]+", title.lower())
    slug = "-".join(words)[:MAX_SLUG].rstrip("-") or "thread"
    return f"{slug}-{thread.uid}"


def _plain_name(path: PurePosixPath) -> str:
    return re.sub(r"[^\w. -]", "_", path.name)
