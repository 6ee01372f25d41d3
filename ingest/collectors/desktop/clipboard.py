"""What is kept of a copied text."""

import re
import unicodedata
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
LIST_NUMBER = re.compile(r"\d{1,2}[.)]")  # as wallets and sites put before each word or code
ACCOUNT_NUMBER = re.compile(r"[A-Z]{2}\d\d(?: [A-Z\d]{1,4}){3,8}")  # an IBAN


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
    if len(text.split()) == 1:
        # Any word may be a password.
        is_path = PATH.fullmatch(text) and not is_random(text)
        return not (is_path or text.startswith(("http://", "https://")) or _is_written_without_spaces(text))
    words = [word for word in text.split() if not LIST_NUMBER.fullmatch(word)]
    is_number = not any(map(str.isalpha, text)) or ACCOUNT_NUMBER.fullmatch(text)  # a card's, or a one-time code
    is_seed_phrase = SEED_PHRASE.fullmatch(" ".join(words).lower())
    return bool(is_number or is_seed_phrase) or _is_in_groups(words) or all(map(is_random, words))


def _is_in_groups(words: list[str]) -> bool:
    """Recognises an app password, or recovery codes. A few words are often of one length by chance."""
    are_codes = all(any(map(str.isdigit, word)) for word in words)
    return len(words) >= (2 if are_codes else 4) and len({len(word) for word in words}) == 1


def _is_written_without_spaces(text: str) -> bool:
    """A whole sentence of Chinese or Japanese is one word to `split`."""
    return all(unicodedata.east_asian_width(character) in ("W", "F") for character in text)


def _cleaned(address: re.Match[str]) -> str:
    try:
        return without_secrets(address[0])
    except ValueError:
        return MASK
