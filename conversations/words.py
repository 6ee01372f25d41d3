"""Prepares text for SQLite's tokenizer, which splits only at spaces and punctuation. Queries take the same steps."""

import re
import string
import unicodedata
from functools import lru_cache

# Scripts that are written without spaces, and Korean, whose particles are joined to the word.
UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uac00-\ud7af\U00020000-\U0002fa1f"
)
UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
SYMBOLIC_NAME = re.compile(r"(?<![A-Za-z0-9])[Cc](?:\+\+|#)")
SPELLED_WORD = re.compile(r"\b[^\W\d_]{4,24}\b")
CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
MAX_IDENTIFIER = 60  # Anything longer is base64.


def _letter_classes() -> bytes:
    table = bytearray(b" " * 256)
    for letters, symbol in ((string.ascii_lowercase, "a"), (string.ascii_uppercase, "A"), (string.digits, "a")):
        for letter in letters:
            table[ord(letter)] = ord(symbol)
    return bytes(table)


LETTER_CLASSES = _letter_classes()


def searchable(text: str) -> str:
    """Makes each character of an unspaced script a word, so that any run of them can be found as a phrase."""
    if any(name in text for name in ("C++", "c++", "C#", "c#")):
        text = SYMBOLIC_NAME.sub(lambda name: "csharp" if "#" in name[0] else "cpp", text)
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text)
    return UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)


def identifier_parts(data: bytes) -> str:
    """The camelCase names in a text, spelled as separate words."""
    # Searching a copy in which each letter stands for its class is many times faster than a regular expression.
    classes = data.translate(LETTER_CLASSES) + b" "
    names: dict[bytes, None] = {}
    for hump in (b"aA", b"AAaa"):
        end = 0
        while (found := classes.find(hump, end)) >= 0:
            start, end = classes.rfind(b" ", 0, found) + 1, classes.find(b" ", found)
            if end - start <= MAX_IDENTIFIER:
                names[data[start:end]] = None
    return " ".join(map(_spelled_out, names))


@lru_cache(maxsize=50_000)
def _spelled_out(name: bytes) -> str:
    return " ".join(CAMEL_PART.findall(name.decode()))


def vocabulary(text: str) -> set[str]:
    """The words that a typo may be corrected to."""
    return set(SPELLED_WORD.findall(" ".join(set(text.lower().replace("_", " ").split()))))
