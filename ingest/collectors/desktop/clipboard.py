"""What is kept of a copied text."""

import re
from datetime import datetime

from conversations.masking import MASK, masked
from conversations.masking.values import is_random
from ingest.collectors.browser import without_secrets
from ingest.collectors.recording import Finding

MAX_CHARACTERS = 2000
READ_CHARACTERS = 20_000  # Masking looks past the cut, so that it halves no secret.
URL = re.compile(r"https?://[^\s<>\"`]+")
PATH = re.compile(r"(?:~|\.{1,2})?(?:/[\w.@-]+){2,}/?|[\w.@-]+(?:/[\w.@-]+)+\.[a-z]{1,5}(?::\d+)*")
SEED_PHRASE = re.compile(r"(?:[a-z]{3,8} ){11,23}[a-z]{3,8}")  # of a wallet


def finding(text: str, at: datetime) -> Finding | None:
    text = text[:READ_CHARACTERS].strip()
    if not text or looks_like_a_lone_secret(text):
        return None
    kept = masked(URL.sub(_cleaned, text), 0, MAX_CHARACTERS)[:MAX_CHARACTERS]
    if not kept.replace(MASK, "").strip():
        return None
    first_line, _, rest = kept.partition("\n")
    return Finding(kept, "", at, first_line, rest)  # With the text as its key, it is kept once a day.


def looks_like_a_lone_secret(text: str) -> bool:
    """Nothing beside a lone secret says that it is one, so masking would miss it."""
    if text.startswith("-----BEGIN "):
        return True
    words = text.split()
    if len(words) == 1:
        # Any word may be a password.
        is_path = PATH.fullmatch(text) and not is_random(text)
        return not (is_path or text.startswith(("http://", "https://")))
    is_number = not any(map(str.isalpha, text))  # a card's, or a one-time code
    is_in_groups = len(words) >= 4 and len({len(word) for word in words}) == 1  # an app password, or recovery codes
    return is_number or is_in_groups or all(map(is_random, words)) or bool(SEED_PHRASE.fullmatch(" ".join(words)))


def _cleaned(address: re.Match[str]) -> str:
    try:
        return without_secrets(address[0])
    except ValueError:
        return MASK
