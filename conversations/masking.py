"""The one door by which transcript text leaves the archive: secrets are masked, and control characters disarmed.

Text must pass through here before it is cut or highlighted, since half a key is no longer recognised.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

MASK = "[masked]"
# The most text that one match needs around it to be recognised; a private key is the longest.
REACH = 4000

_SECRET_NAME = r"(?:password|passwd|secret|token|api[_-]?key|access[_-]?key|private[_-]?key|secret[_-]?key)"
# Each pattern comes with lower-case hints, one of which any match must hold: looking for those is far quicker.
PATTERNS = [
    (
        ("private key",),
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?P<secret>.{1,8000}?(?=-----END )|[\w\s+/=\\:,→-]+)",
    ),
    (
        ("sk-", "xai-", "glpat-"),
        r"(?:(?<![A-Za-z0-9])|(?<=\\n))(?P<secret>(?:sk|xai|glpat)-(?=[\w-]*[A-Z0-9])[\w-]{20,})",
    ),
    (("k_live_", "k_test_", "whsec_"), r"(?P<secret>(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,})"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"(?P<secret>(?:gh[pousr]|github_pat)_\w{20,})"),
    (("hf_", "npm_", "gsk_", "dop_v1_"), r"(?P<secret>(?:hf|npm|gsk|dop_v1)_[A-Za-z0-9]{30,})"),
    (("akia", "asia"), r"(?P<secret>(?:AKIA|ASIA)[A-Z0-9]{16})"),
    (("aiza", "ya29.", "gocspx-", "pypi-a"), r"(?P<secret>(?:AIza|ya29\.|GOCSPX-|pypi-A)[\w-]{24,})"),
    (("xox", "xapp-"), r"(?P<secret>(?:xox[abeprs]|xapp)-[\w-]{10,})"),
    (("hooks.slack.com",), r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})"),
    (("eyj",), r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})"),
    (("bearer",), r"(?i:bearer) +(?P<secret>(?=[\w.~+/-]*\d)[\w.~+/-]{16,}=*)"),
    (("authorization",), r"(?i:authorization)\W{1,5}(?i:basic|token) +(?P<secret>[\w+/]{12,}=*)"),
    (("://",), r"://[^\s/:@]{0,100}:(?P<secret>[^\s/@$<{]{3,200})@"),
    # NAME = value, where the value looks made up: it is quoted or ends the word, and mixes letters with digits.
    (
        ("passw", "secret", "token", "key"),
        rf"(?i:{_SECRET_NAME})\\?[\"']? ?[:=] ?\\?[\"']?"
        r"(?P<secret>(?=[^\s\"'\\]{0,200}\d)(?=[^\s\"'\\]{0,200}[A-Za-z])[\w+/=!@#%^&*~-][\w+/=!@#$%^&*~.-]{7,}+)(?![(\[])",
    ),
    (("passw", "secret"), r"(?:PASSWORD|PASSWD|SECRET|SECRET_KEY)=[\"']?(?P<secret>[^\s\"'$<{\[]{6,})"),
]
_SECRETS = [(hints, re.compile(pattern, re.ASCII | re.DOTALL)) for hints, pattern in PATTERNS]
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


def shown(text: str) -> str:
    text = printable(text)
    if _revealing.get():
        return text
    lower = text.lower()
    for hints, pattern in _SECRETS:
        if any(hint in lower for hint in hints):
            text = pattern.sub(_mask, text)
    return text


def shown_line(text: str, width: int) -> str:
    """`shown`, on one line of at most `width` characters."""
    line = " ".join(shown(text[: width + REACH]).split())
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))


def _mask(match: re.Match[str]) -> str:
    start, end = match.span("secret")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]
