"""Reads a JSON file of conversations, one conversation at a time."""

import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any, NamedTuple

import ijson

from conversations.provider import SourceError
from ingest.providers.utf8 import encoding_of

# A path, in ijson's notation, that only one source has: in an array, a wrapped array or a lone conversation.
SIGNATURE = re.compile(
    r"(?:(?P<prefix>item|conversations\.item)\.)?"
    r"(?:(?P<chatgpt>mapping\.[^.]+\.(?:message|parent))"
    r"|(?P<claude_ai>chat_messages)"
    r"|(?P<xai>responses\.item\.response\.sender))"
)
MAX_SNIFFED_EVENTS = 20_000
MAX_SNIFFED_PATH = 1000
# Escaped backslashes and whole pairs are matched too, so that they are stepped over.
SURROGATE = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<lone>u[dD][89a-fA-F]\w\w))")
LONGEST_ESCAPE = 12
FIRST_STEP = 256
USUAL_STEP = 256 << 10


class Shape(NamedTuple):
    source: str
    prefix: str  # where in the file the conversations are


class MendedJson:
    """The file as ijson needs it: UTF-8 without a byte order mark, and with no half of a surrogate pair."""

    def __init__(self, file: IO[bytes]) -> None:
        encoding = encoding_of(file.read(2))
        file.seek(0)
        errors = "replace" if encoding == "utf-16" else "surrogateescape"
        self.text = io.TextIOWrapper(file, encoding, errors, newline="")
        self.step = FIRST_STEP
        self.is_in_string = False
        self.is_garbled = False  # Some bytes were not UTF-8.

    def read(self, size: int) -> bytes:
        if not size:
            return b""
        pieces = [self.text.read(self.step)]
        while "\\" in pieces[-1][-LONGEST_ESCAPE:]:  # An escape must not be cut in two.
            pieces.append(self.text.read(4 * LONGEST_ESCAPE))
        text = SURROGATE.sub(lambda escape: r"\ufffd" if escape["lone"] else escape[0], "".join(pieces))
        self._plan_next_step(text)
        try:
            return text.encode()
        except UnicodeEncodeError:
            self.is_garbled = True
            return text.encode(errors="surrogateescape").decode(errors="replace").encode()

    def _plan_next_step(self, text: str) -> None:
        """Steps start small, to recognise a file cheaply.

        ijson scans an unfinished string or number anew at every step, so within one they double without limit.
        """
        quotes = text.replace("\\\\", "").replace('\\"', "").count('"')
        if quotes % 2:
            self.is_in_string = not self.is_in_string
        is_within_value = (self.is_in_string and not quotes) or text.isdigit()
        self.step = 2 * self.step if is_within_value else min(2 * self.step, USUAL_STEP)


def shape_of(file: IO[bytes]) -> Shape | None:
    """Whose conversations a file holds, judged by how it begins."""
    try:
        for path, _, _ in islice(ijson.parse(MendedJson(file)), MAX_SNIFFED_EVENTS):
            if match := SIGNATURE.fullmatch(path):
                return Shape(str(match.lastgroup).replace("_", "-"), match["prefix"] or "")
            if len(path) > MAX_SNIFFED_PATH:
                break
    except ijson.JSONError:
        pass
    return None


def require_whole(file: IO[bytes], name: str) -> None:
    try:
        deque(ijson.basic_parse(MendedJson(file)), maxlen=0)
    except ijson.JSONError as error:
        cause = str(error).partition("\n")[0]
        raise SourceError(f"{name} is truncated or is not valid JSON ({cause}). Download the export again") from error


def conversations_in(file: MendedJson, shape: Shape) -> Iterator[Any]:
    """Fractions come as `Decimal`s: asked for floats, ijson gives up on the whole file at one very large integer."""
    yield from ijson.items(file, shape.prefix)
