"""The one door by which transcript text leaves the archive: secrets are masked, and control characters disarmed.

Text must be cut here and highlighted afterwards, since half a key is no longer recognised.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

MASK = "[masked]"
KEY_PREFIX = "tark_"  # of this archive's own keys and tokens, which reach transcripts too
MAX_SECRET = 8000  # characters
MARGIN = 100  # for the name that stands before a value

_SECRET_NAME = r"passw(?:or)?d|secret|(?:api|access|account|private|secret)[_-]?key"
_NAME_HINTS = ("pass", "secret", "token", "key")
_IS = r"\\?[\"']?[ \t]{0,40}[:=][ \t]{0,40}"
_VALUE = r"[\w+/!@#%^&*~-][\w+/=!@#$%^&*~.-]{7,}+(?![(\[])"
_MADE_UP = r"(?=[^\s\"'\\]{0,200}\d)(?=[^\s\"'\\]{0,200}[A-Za-z])"
# Each pattern comes with lower-case hints, one of which any match must hold: looking for those is far quicker.
PATTERNS = [
    (
        ("private key",),
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?P<secret>.{1,8000}?(?=-----END )|[\w\s+/=\\:,→-]+)",
    ),
    (
        ("sk-", "xai-", "glpat-"),
        r"(?:(?<![A-Za-z0-9])|(?<=\\n))(?P<secret>(?:sk|xai|glpat)-(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,})",
    ),
    (("k_live_", "k_test_", "whsec_"), r"(?P<secret>(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,})"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"(?P<secret>(?:gh[pousr]|github_pat)_\w{20,})"),
    (("hf_", "npm_", "gsk_", "dop_v1_"), r"(?P<secret>(?:hf|npm|gsk|dop_v1)_[A-Za-z0-9]{30,})"),
    ((KEY_PREFIX,), rf"(?P<secret>{KEY_PREFIX}[\w-]{{40,}})"),
    (("akia", "asia"), r"(?P<secret>(?:AKIA|ASIA)[A-Z0-9]{16})"),
    (("aiza", "ya29.", "gocspx-", "pypi-a"), r"(?P<secret>(?:AIza|ya29\.|GOCSPX-|pypi-A)[\w-]{24,})"),
    (("xox", "xapp-"), r"(?P<secret>(?:xox[abeprs]|xapp)-[\w-]{10,})"),
    (("hooks.slack.com",), r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})"),
    (("eyj",), r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})"),
    (("bearer",), r"(?i:bearer) +(?P<secret>(?=[\w.~+/-]*\d)[\w.~+/-]{16,}=*)"),
    (("authorization",), r"(?i:authorization)\W{1,5}(?i:basic|token) +(?P<secret>[\w+/]{12,}=*)"),
    (("://",), r"://[^\s/:@]{0,100}:(?![$<{])(?P<secret>[^\s/@]{3,200})@"),
    (("sg.",), r"(?P<secret>SG\.[\w-]{16,}\.[\w-]{16,})"),
    # Values known by their names: any that is quoted or in an environment variable, or else one that looks made up.
    (
        _NAME_HINTS,
        rf"(?i:{_SECRET_NAME})\w{{0,12}}{_IS}\\?(?P<quote>[\"'])(?![$<{{])(?P<secret>\S{{6,500}}?)\\?(?P=quote)",
    ),
    (
        _NAME_HINTS,
        rf"(?:KEY|TOKEN|SECRET|PASS|PASSWORD|PASSWD)(?:_BASE)?{_IS}[\"']?(?!\d+\b|os\.|process\.)(?P<secret>{_VALUE})",
    ),
    (_NAME_HINTS, rf"(?i:{_SECRET_NAME}|token){_IS}\\?[\"']?{_MADE_UP}(?P<secret>{_VALUE})"),
    (("--",), rf"--(?i:{_SECRET_NAME}|token) +[\"']?{_MADE_UP}(?P<secret>{_VALUE})"),
]
_HINTS = {hint for hints, _ in PATTERNS for hint in hints}
# Whatever can move a terminal's cursor or turn text around.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_revealing = ContextVar("revealing", default=False)


@contextmanager
def revealing(enabled: bool) -> Iterator[None]:
    """Only the command line's `--reveal` may use this."""
    token = _revealing.set(enabled)
    try:
        yield
    finally:
        _revealing.reset(token)


def shown(text: str, start: int = 0, end: int | None = None) -> str:
    """A text, or a slice of it. A secret that reaches into the slice from outside is masked too."""
    end = len(text) if end is None else min(end, len(text))
    pieces: list[str] = []
    position = start
    for secret_start, secret_end in () if _revealing.get() else _secrets_around(text, start, end):
        if secret_end > position and secret_start < end:
            pieces += [text[position:secret_start], MASK] if secret_start >= position or not pieces else []
            position = secret_end
    return printable("".join([*pieces, text[position:end]]))


def shown_line(text: str, width: int) -> str:
    """`shown`, on one line of at most `width` characters."""
    line = " ".join(shown(text, 0, 4 * width).split())
    return line if len(line) <= width and len(text) <= 4 * width else line[: width - 1].rstrip() + "…"


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))


def _secrets_around(text: str, start: int, end: int) -> list[tuple[int, int]]:
    # Back to a space, since a token may be long, or to the head of a private key, which has spaces in it.
    earliest = max(0, start - MAX_SECRET)
    low = max(earliest, text.rfind(" ", earliest, max(0, start - MARGIN)) - MARGIN)
    if (key_start := text.rfind("-----BEGIN", earliest, start)) >= 0:
        low = min(low, key_start)
    space = text.find(" ", end + MARGIN, end + MAX_SECRET)
    window = text[low : space if space >= 0 else end + MAX_SECRET]
    lower = window.lower()
    patterns = {pattern for hint in _HINTS if hint in lower for pattern in _patterns_for(hint)}
    spans = (match.span("secret") for pattern in patterns for match in pattern.finditer(window))
    return sorted((low + secret_start, low + secret_end) for secret_start, secret_end in spans)


@cache
def _patterns_for(hint: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern, re.ASCII | re.DOTALL) for hints, pattern in PATTERNS if hint in hints]
