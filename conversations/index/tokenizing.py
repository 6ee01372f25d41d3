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
NOT_UNSPACED_LEAD = bytes([*range(0xE0), 0xE2])  # In UTF-8, no character of those scripts starts with these.
# A word is the same with or without these.
OPTIONAL_MARKS = (
    "\u0300-\u036f"  # accents that no letter has absorbed, such as Russian's stress mark
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew's vowel points and cantillation
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed"  # Arabic's vowel marks, and the stroke that stretches a word
    "\u0730-\u074a"  # Syriac's vowel marks
    "\ufe00-\ufe0f\U000e0100-\U000e01ef"  # variation selectors, which follow many emoji
)
OPTIONAL_MARK = re.compile(f"[{OPTIONAL_MARKS}]")
SYMBOLIC_NAME = re.compile(r"[Cc](?:\+\+|#)(?<![A-Za-z0-9][Cc]#)(?<![A-Za-z0-9][Cc]\+\+)")
CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
HUMP = re.compile(rb"A(?:(?<=aA)|(?=Aaa))[aA]*")
MAX_IDENTIFIER = 60  # Anything longer is base64.


def _letter_classes() -> bytes:
    table = bytearray(b" " * 256)
    for letters, symbol in ((string.ascii_lowercase, "a"), (string.ascii_uppercase, "A"), (string.digits, "a")):
        for letter in letters:
            table[ord(letter)] = ord(symbol)
    return bytes(table)


LETTER_CLASSES = _letter_classes()
WORD_LETTERS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256)).lower()


def searchable(text: str) -> str:
    """Drops optional marks, and makes each character of an unspaced script a word, so that any run is a phrase."""
    if text.isascii():
        return text
    text = OPTIONAL_MARK.sub("", unicodedata.normalize("NFKC", text))
    if not text.encode().translate(None, NOT_UNSPACED_LEAD):
        return text  # It has only arrows, dashes and accents, as most such text does.
    return UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)


def identifier_parts(data: bytes) -> str:
    """Returns the camelCase names in a text, spelled as separate words."""
    # In a copy where each letter stands for its class, a hump starts with a literal, which is far quicker to find.
    classes = data.translate(LETTER_CLASSES)
    names = {data[classes.rfind(b" ", 0, hump.start()) + 1 : hump.end()]: None for hump in HUMP.finditer(classes)}
    return " ".join([_spelled_out(name) for name in names if len(name) <= MAX_IDENTIFIER])


@lru_cache(maxsize=50_000)
def _spelled_out(name: bytes) -> str:
    return " ".join(CAMEL_PART.findall(name.decode()))


def symbolic_names(text: str) -> list[str]:
    """Returns words for C++ and C#, of which the tokenizer keeps only the letter."""
    return ["csharp" if "#" in name else "cpp" for name in SYMBOLIC_NAME.findall(text)]


def vocabulary(text: str, known: set[bytes]) -> list[str]:
    """Returns the words that a typo may be corrected to, less those in `known`, which gains them."""
    new = set(text.encode().translate(WORD_LETTERS).split()) - known
    known |= new
    return sorted(word.lower() for word in map(bytes.decode, new) if 4 <= len(word) <= 24 and word.isalpha())
