"""What stays the same when an error happens again: its words, without paths, numbers and ids."""

import re
from typing import NamedTuple

from retrieval.search.query import split_words

COMPLAINT = re.compile(
    r"(?<!--)(?:error|exception)s?\b|"  # but not a flag such as --error-on-warnings
    r"\b(?:fail(?:s|ed|ure)?|fatal|panic|cannot|can't|could not|couldn't|unable|undefined|"
    r"denied|refused|invalid|illegal|missing|unexpected|unknown|unrecognized|not (?:found|permitted|used)|no such|"
    r"timed out|conflict|rejected|expected|err)\b|[×✗✘]|^\S+\.\w+[:(]\d+",
    re.IGNORECASE,
)
# What the harness or the language adds to every error.
BOILERPLATE = re.compile(r"\[?exit (?:code|status):? -?\d+\]?|Traceback \(most recent call last\):", re.IGNORECASE)
TAG = re.compile(r"</?tool_use_error>|\x1b\[[0-9;]*m")
TOKEN = re.compile(r"""[^\s'"`()\[\]{}<>,;=]+""")
# A path, a file's name with its line, a number with any unit, or an id. A code such as TS2345 is none of them.
CHANGEABLE = re.compile(r"[/\\]|\.\w+:\d|^\W*\d|^(?![A-Z]{1,5}\d{3,5}\W*$).*\d.*\d|\w\.[a-z]{1,4}:?$")
# A package's name may look like a path, but it is what tells one such error from another.
PACKAGE = re.compile(r"""\b(?:module|package) ['"][@\w][\w@/-]*['"]""")
STRETCH_WORDS = 8
MAX_LINE_CHARACTERS = 400
MAX_TEXT_CHARACTERS = 100_000


class Line(NamedTuple):
    text: str
    words: tuple[str, ...]


def lines_of(output: str) -> list[Line]:
    """The distinct lines that complain, or all of them if none does."""
    if len(output) > MAX_TEXT_CHARACTERS:
        output = f"{output[: MAX_TEXT_CHARACTERS // 2]}\n{output[-MAX_TEXT_CHARACTERS // 2 :]}"
    texts = [text.strip()[:MAX_LINE_CHARACTERS] for text in TAG.sub("", output).splitlines()]
    texts = [text for text in texts if not BOILERPLATE.fullmatch(text)]
    complaints = _distinct([text for text in texts if COMPLAINT.search(text)])
    return complaints or _distinct(texts)


def stretches_of(flattened: str) -> list[Line]:
    """Stands in for the lines of an error whose line ends are lost, as they are in a search box."""
    words = lasting_words(flattened)
    starts = range(0, len(words), STRETCH_WORDS)
    return [Line("", stretch) for stretch in dict.fromkeys(words[at : at + STRETCH_WORDS] for at in starts)]


def as_one_line(output: str) -> list[Line]:
    return [Line("", lasting_words(output[-MAX_TEXT_CHARACTERS:]))]


def lasting_words(text: str) -> tuple[str, ...]:
    text = PACKAGE.sub(lambda package: package[0].replace("/", " "), text)
    tokens = [token for token in TOKEN.findall(text) if not CHANGEABLE.search(token)]
    return split_words(" ".join(tokens))


def likeness(wanted: Line, lines: list[Line]) -> float:
    """The share of a line's words that the most similar of the others has, squared: one other word matters."""
    words = set(wanted.words)
    shared = max((len(words.intersection(line.words)) for line in lines), default=0)
    return (shared / len(words)) ** 2


def _distinct(texts: list[str]) -> list[Line]:
    lines: dict[tuple[str, ...], Line] = {}
    for text in dict.fromkeys(texts):
        if words := lasting_words(text):
            lines.setdefault(words, Line(text, words))
    return list(lines.values())
