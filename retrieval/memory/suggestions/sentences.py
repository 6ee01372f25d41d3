"""Cuts a message into the sentences that its writer meant, and leaves out what was pasted into it."""

import re

from conversations.index.stopwords import STOP_WORDS
from conversations.masking import masked

MAX_TYPED = 900  # characters. People seldom type more: it is a plan, a review or a log.
MAX_TYPED_OPENING = 400  # characters before or after a paste
MAX_MESSAGE = 20_000
MAX_SENTENCE = 400
STEM_LETTERS = 5  # So few that most endings and many slips of the finger fall away.

FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
PARAGRAPH_END = re.compile(r"\n\s*\n")
SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<=[.?!])\s+|(?<=[a-z]{2})\.{2,3} ?(?=[a-zA-Z])")
BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.):])\s+")
# Quotations, tables, headings, shell prompts, tags, indented or logged lines, and the findings of a review.
NOT_PROSE = re.compile(
    r"^(?:\s*[>|#❯$<\[{/+@]|\s{2}|\t|\W*(?i:error|fatal|warning|hint|note|high|medium|low|p\d)\W*:)|"
    r"\w=\S+ \w+=|\.\w+:\d"
)
DOCUMENT = re.compile(r"^(?:#{1,4} |\s*(?:[-*]|\d+\.) \*\*|<[\w-]+>)", re.MULTILINE)
WORD = re.compile(r"[^\W_]+")
EXTENSION = re.compile(r"(?<=\w)\.(?:md|txt|rst)\b")  # People name a document with it and without.
FILLER = frozenset(WORD.findall("also again first just let lets maybe now ok okay please then want well yeah yes"))


def typed(prompt: str) -> list[str]:
    """Returns the masked sentences that the user wrote. Of a long prompt, only the words that introduce it count."""
    text = FENCED.sub("\n\n", masked(prompt, 0, MAX_MESSAGE)).strip()
    if len(text) > MAX_TYPED or DOCUMENT.search(text):
        opening, *rest = PARAGRAPH_END.split(text, maxsplit=1)
        # A template's first paragraph is no more the user's than the rest of it.
        introduces_paste = rest and opening.rstrip().endswith(":") and len(opening) <= MAX_TYPED_OPENING
        text = opening if introduces_paste else ""
    lines = []
    for line in text.splitlines():
        if NOT_PROSE.search(line):
            break  # What follows the start of a paste cannot be told from the paste.
        lines.append(line)
    return _sentences(lines)


def written(reply: str) -> list[str]:
    """Returns the masked sentences of an agent's prose."""
    lines = FENCED.sub("\n", masked(reply, 0, MAX_MESSAGE)).replace("**", "").splitlines()
    return _sentences([line for line in lines if not line.lstrip().startswith((">", "|", "#"))])


def items(section: str) -> list[str]:
    """Returns the items of a Markdown list, without their marks."""
    lines = FENCED.sub("\n", section).replace("**", "").splitlines()
    return [BULLET.sub("", line).strip() for line in lines if BULLET.match(line) and len(line) <= MAX_SENTENCE]


def stems(text: str) -> frozenset[str]:
    """Returns the starts of the words that say what a text is about."""
    words = set(WORD.findall(EXTENSION.sub("", text.casefold()))) - STOP_WORDS - FILLER
    return frozenset(word.removesuffix("s")[:STEM_LETTERS] for word in words if len(word) > 1)


def _sentences(lines: list[str]) -> list[str]:
    plain = (BULLET.sub("", line).replace("’", "'") for line in lines)
    found = (sentence.strip() for line in plain for sentence in SENTENCE_END.split(line))
    return [sentence for sentence in found if 0 < len(sentence) <= MAX_SENTENCE]
