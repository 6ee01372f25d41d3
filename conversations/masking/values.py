"""Tells a secret from what may stand in its place: a placeholder, a variable, a path or a sentence."""

from functools import lru_cache

from conversations.masking.names import TELLTALES, word_set, words_of
from conversations.masking.patterns import compiled

SAMPLE = 120  # A longer value is judged by this many characters, so that judging takes a fixed time.

_KEYWORDS = word_set("""
    none null nil undefined true false yes off empty unset missing required optional default auto enabled disabled
    string str bytes text varchar char number integer boolean bool object unknown never any value await async new
    function lambda return self this import hidden masked redacted encrypted hashed invalid incorrect expired failed
    passed error denied success present configured provided valid inherit include omit same-origin prompt stdin
    pass password passwd pwd secret token key apikey bearer basic todo fixme tbd n/a not unchanged changed
    username option options argument parameter switch instead passwort contraseña senha wachtwoord""")
_PLACEHOLDER_WORDS = word_set("""
    your yours here example placeholder changeme changeit replace replaceme redacted masked dummy fake mock sample
    todo insert yourpassword yourkey yourtoken xxx removed""")
_SENTENCE_WORDS = TELLTALES | word_set("the is are must not your enter please to of be was for from and or de")

_TEMPLATE = r"""(?x)
    \\*\$ (?: [{(] | \d$ | [A-Z_][A-Z0-9_]*\b | [a-z_][A-Za-z_]*\d?(?:$|[.:/\[-]) )  # $NAME, ${name}, $(command)
  | [\w.-]{0,20}\$\{                                      # prefix-${name}
  | \#?\{ (?: [{%\s] | [\w.]*(?:[}\[(:]|$) )              # {name}, {{ name }}, #{name}
  | <[^<>]*> | <[A-Za-z_<-]+$ | &lt;                      # <your key>
  | %\w+%$ | %[(\w]\w*\)?s?$(?<![0-9])                    # %NAME%, %(name)s
  | \[[A-Za-z_ *.:-]*(?:\]|$)                             # [masked]
  | !(?:Ref|Sub|GetAtt|vault|secret|ENV)\b | ENC[\[(]     # YAML's tags, and encrypted values
  | __[A-Z_]+__$ | @[A-Za-z_]+@?$ | [:*][a-z_]+$          # __NAME__, SQL's @name and :name, YAML's *alias
"""
_BLANKED = r"\*{3}|[xX]{5}|\.{3}|…|•|^(.)\1*$"
_PLACE = r"[a-z][a-z0-9+]{1,15}://|arn:|[A-Za-z]:\\|(?:~|\.{1,2})/|/[a-z.][\w.-]*/|/Users/|/[a-z]+$"
_FILE = r"[\w./-]+\.(?:pem|key|json|txt|env|ya?ml|crt|p12|pub|py|[jt]sx?|go|rs|md|png|jpg|pdf|csv|zip|gz)(?::\d+)*$"
_PASSWORD_HASH = r"\$(?:2[abxy]?|argon2\w*|[156y]|scrypt|pbkdf2[\w-]*)\$|pbkdf2_|sha(?:1|256|384|512)[:-]"


@lru_cache(maxsize=1024)
def is_random(value: str) -> bool:
    """Whether a machine seems to have made it up: it changes between letters, capitals and digits as no word does."""
    if compiled(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-").search(value):
        return True
    return any(map(_is_random_run, compiled(r"[A-Za-z0-9]{8,}").findall(value[:SAMPLE])))


def _is_random_run(run: str) -> bool:
    pieces = words_of(run)
    numbers = sum(piece.isdigit() for piece in pieces)
    piece_length = len(run) / len(pieces)
    if numbers >= 3 or (numbers == 2 and piece_length <= 3.2):
        return True
    if len(pieces) >= 5 and piece_length <= 2.4:
        return True
    if len(run) >= 16 and 0 < numbers < len(pieces) and compiled(r"\d{6}").search(run):
        return True
    has_variety = len(set(run)) >= 8
    return has_variety and any(compiled("[b-df-hj-np-tv-xz]{7}|abcdefgh").search(piece) for piece in pieces)


def is_token(body: str) -> bool:
    """Whether what follows a vendor's prefix is a token's body, and not a name or a placeholder."""
    body = body[:SAMPLE]
    if is_random(body):
        return True
    if is_placeholder(body):
        return False
    runs = compiled(r"[A-Za-z0-9]{16,}").findall(body)
    return any(len(words_of(run)) <= 2 or not run.isalpha() for run in runs) or body.startswith("ant-api")


def is_made_up(value: str) -> bool:
    """Whether it is random or mixes letters with digits, as a password in a sentence must if it is to be told apart."""
    if is_random(value):
        return True
    has_letters = compiled("[A-Za-z]{3}|[A-Za-z][!@#$%^&*]|[!@#$%^&*][A-Za-z]").search(value) is not None
    has_more = compiled(r"\d|[A-Za-z][!@#$%^&*]+[A-Za-z]").search(value) is not None
    is_term = compiled(r"(?i:sha|md|utf|base|aes|rsa|argon|pbkdf|oauth|u?int|[hr]s|bytes|ed)-?\d").match(value)
    return len(value) >= 6 and has_letters and has_more and not is_term


@lru_cache(maxsize=1024)
def is_stand_in(value: str) -> bool:
    """Whether it says where the secret is, or that there is none."""
    if is_placeholder(value) or compiled(_FILE).match(value) or compiled(_PASSWORD_HASH).match(value):
        return True
    is_base64 = value.startswith("/") and is_random(value) and "." not in value
    return compiled(_PLACE).match(value) is not None and not is_base64


def is_placeholder(value: str) -> bool:
    if value.lower() in _KEYWORDS or not any(map(str.isalnum, value)) or compiled(_TEMPLATE).match(value):
        return True
    if is_random(value) or compiled(r"\d[!@#$%^&*]|[!@#$%^&]\d").search(value):
        return False
    words = words_of(value)
    if "".join(words) in _PLACEHOLDER_WORDS or not _PLACEHOLDER_WORDS.isdisjoint(words):
        return True
    return compiled(_BLANKED).search(value) is not None


def is_sentence(value: str) -> bool:
    """Whether several words are a label or a message, and not a passphrase."""
    words = value.split()
    if is_random(value) or compiled(r"[a-z]\d[a-z]{2}").search(value):
        return False
    if len(words) >= 12 and value.islower() and all(map(str.isalpha, words)):
        return False  # A wallet's recovery phrase.
    if not value.isascii() or value[0] in " ,+)" or not _SENTENCE_WORDS.isdisjoint(words_of(value)):
        return True
    return value[0].isupper() and not any(map(str.isdigit, value))


def is_expression(value: str) -> bool:
    """Whether it is a call, a look-up or a member, as in `getenv(`, `env[`, `Option<` or `config.api_key`."""
    if value.startswith(("()", "function(")):
        return True
    if (closed := compiled(r"([A-Za-z_]+)[})]").match(value)) and is_variable(closed[1]):
        return True
    code = compiled(r"[&*!@(\[{+-]{0,2}([A-Za-z_][\w]*)(?:!?[(\[<{]|(?:[?!]?\.|::|->)[A-Za-z_#])").match(value)
    if not code or is_random(code[1]):
        return False
    is_member = not compiled(r"[(\[<{]").search(value)
    if is_member and compiled(r"[@#$%^+=~]").search(value, 1):
        return False
    return not is_random(compiled(r"[\w.]*").findall(value)[0])


def is_variable(value: str) -> bool:
    """Whether it is a name of several words, of which one is telltale, as in `userPassword` or `DB_PASSWORD`."""
    if not compiled(r"[&*_]?[A-Za-z][A-Za-z_-]*\d?[!?]?").fullmatch(value) or is_random(value):
        return False
    return not TELLTALES.isdisjoint(words_of(value))
