"""Tokens that are known by their shape alone, which is usually a prefix that their issuer gives them."""

import re
import string
from collections.abc import Iterator

from conversations.masking import values
from conversations.masking.patterns import Span, compiled

KEY_PREFIX = "tark_"  # of this archive's own keys and tokens, which reach transcripts too

# What follows a prefix, and the prefixes that it follows.
_BODIES = {
    r"[\w-]{16,}": """
        sk- xai- pplx- nvapi- gsk_ tvly- csk- lsv2_ pcsk_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ GR1348941 dckr_pat_
        GOCSPX- pypi-A rubygems_ CLOJARS_ sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ sq0atp- sq0csp-
        shpat_ shpca_ shppa_ shpss_ shippo_live_ shippo_test_ duffel_live_ duffel_test_ FLWSECK lin_api_ lin_oauth_
        dop_v1_ doo_v1_ dor_v1_ fo1_ HRKU- nfp_ sbp_ sb_secret_ tskey- glsa_ sntryu_ NRAK- NRII- PMAK- pnu_ pul-
        xkeysib- xsmtpsib- sgp_ rdme_ ntn_ figd_ fio-u- CCIPAT_ bkua_ api_org_ AGE-SECRET-KEY- sha256~""",
    r"[\w-]{16,}(?:\.[\w-]+)*": """
        glpat- gldt- glrt- glptt- glcbt- glft- glffct- glimt- gloas- glsoat- glagent- ya29. hvs. hvb. hvr. SG.
        dp.pt. dp.st. dp.sa. dp.ct. dt0c01. pscale_tkn_ pscale_pw_ pscale_oauth_ sk.eyJ""",
    r"[\w+/=-]{24,}": "whsec_ glc_ sntrys_ ops_eyJ eyJrIjoi ABSK bedrock-api-key- ATATT3 ATCTT3 fm2_ fm1r_ fm1a_",
    r"[A-Za-z0-9]{30,}": "hf_ npm_ r8_ secret_ AKCp cmVmd EZAK EZTK ATBB",
    r"[\w-]{10,}": "xoxa- xoxb- xoxc- xoxd- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-",
    r"[\w-]{24,}": f"AIza {KEY_PREFIX}",
    r"[A-Z0-9]{16}(?![A-Za-z0-9])": "AKIA ASIA ABIA ACCA",
    r"[A-Za-z0-9]{12,20}\b": "LTAI",
    r"[a-f0-9]{32}\b": "dapi key- SK",
    r"[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]+)*": "eyJ",  # A JSON web token, which may have been cut short.
}
# Each is a piece that every such token holds, and the token's pattern.
_SHAPES = [(prefix, re.escape(prefix) + body) for body, prefixes in _BODIES.items() for prefix in prefixes.split()] + [
    (".atlasv1.", r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{40,}"),  # Terraform
    ("Q~", r"[\w~.]{3}\dQ~[\w~.-]{31,34}"),  # Microsoft Entra
    ("-us", r"[a-f0-9]{32}-us\d{1,2}\b"),  # Mailchimp
    (":AA", r"(?:bot)?\d{8,12}:AA[\w-]{30,}"),  # Telegram
    (".G", r"[MNO][\w-]{23,27}\.G[\w-]{5}\.[\w-]{27,}"),  # Discord
    ("pat", r"pat[A-Za-z0-9]{14}\.[a-f0-9]{64}"),  # Airtable
    ("pat-", r"pat-(?:na|eu)\d-[a-f0-9-]{36}"),  # HubSpot
    ("re_", r"re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b"),  # Resend
    ("EAA", r"EAA[A-Za-z0-9][\w-]{60,}(?![\w+/=-])"),  # Meta, Square
]
# A token starts a word, or follows an escape such as `\n`, `%3D` or a colour's.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\[[0-9]m)|(?<=[\[;][0-9]{2}m))"
# These start a word only after another kind of character, or each `-eyJ` of a long run would read all the rest.
_RUN_START = r"(?<![_-])"
_NEEDS_RUN_START = ("eyJ", "EAA")

_TOKEN_CHARACTERS = (string.ascii_letters + string.digits + "_-.~:").encode()
_OTHERS_TO_SPACES = bytes(byte if byte in _TOKEN_CHARACTERS else ord(" ") for byte in range(256))
_BREAKS_TO_SPACES = bytes.maketrans(b"_-.~:", b"     ")
_DIGITS = string.digits.encode()
SHORTEST = 15


def find(text: str) -> Iterator[Span]:
    # Looking for so many prefixes is quick only because few words are long enough to hold one.
    words = text.encode("ascii", "replace").translate(_OTHERS_TO_SPACES).split()
    candidates = b" ".join({word for word in words if len(word) >= SHORTEST and not _is_plain(word)}).decode()
    if not candidates:
        return
    for hint, shape in _SHAPES:
        if hint in candidates:
            start = _WORD_START + _RUN_START if hint in _NEEDS_RUN_START else _WORD_START
            for match in compiled(start + shape).finditer(text):
                if values.is_token(match[0].removeprefix(hint)):
                    yield match.span()


def _is_plain(word: bytes) -> bool:
    """Most long words are names in lower case, with no unbroken stretch that could be a token's body."""
    if not word.islower() or word.translate(None, _DIGITS) != word:
        return False
    return max(map(len, word.translate(_BREAKS_TO_SPACES).split())) < SHORTEST
