"""How strongly a name says that its value is a secret."""

from enum import Enum, auto
from functools import lru_cache

from conversations.masking.patterns import compiled


class Kind(Enum):
    PASSWORD = auto()  # People choose these, so a value may be any word or phrase.
    SECRET = auto()  # Any one word that is neither a placeholder nor code.
    DOUBTFUL = auto()  # The name has innocent uses too, so the value must look random.


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Every telltale name holds one of these.
STEMS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "_pat", "psk", "salt", "pepper", "mnemonic")
PASSWORDS = ("password", "passwd", "passphrase", "passcode", "mnemonic", "requirepass", "masterauth", "sshpass")
SHORT_PASSWORDS = word_set("pass pwd pw psk")
TELLTALES = SHORT_PASSWORDS | word_set("password passwd passphrase secret secrets token key apikey credentials auth")
_DOUBTFUL = word_set("auth authorization credential credentials creds pat salt pepper secrets keys tokens passwords")
_JOINED_PASSWORDS = word_set("dbpass dbpwd dbpw pgpass storepass keypass userpass rootpw bindpw smtppass adminpass")
# What may follow the telltale word without changing what the name means.
_VARIANTS = word_set("""
    prod production dev development staging stage live test local old new value val base b hex raw plain plaintext
    str string data v confirm confirmation""")
# What makes a name describe a secret, and not hold one.
_DESCRIPTIONS = word_set("""
    id ids name names file path dir url uri endpoint hash hashed digest sha md checksum fingerprint type kind arn ref
    length len size count limit header field label prefix pattern regex version env var address commit uuid etag""")
_SECRET_KEYS = word_set("""
    api access secret private priv account signing sign encryption encrypt master license licence app auth client
    consumer subscription service admin shared preshared jwt hmac aes deploy webhook role""")
_SECRET_TOKENS = word_set("api access auth oauth refresh bot bearer secret private personal session security admin")
_OTHER_TOKENS = word_set("eos bos pad unk sep cls mask start end stop csrf xsrf")
_INNOCENT = word_set("""
    public pub publishable site primary foreign cache idempotency sort partition row object storage dedupe lookup
    unique index map query translation next page continuation cursor sync pagination resume gpg host routing
    has is use no show hide require requires need needs allow enable forgot invalid missing wrong max min num""")
_KINDS_OF_PASS = word_set("""
    first second third last final single multi render compiler shadow should must will all test tests did can low high
    band per one two forward backward current""")


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind | None:
    words = [word for word in words_of(name) if not word.isdigit()]
    while len(words) > 1 and words[-1] in _VARIANTS:
        words.pop()
    if not words:
        return None
    last = words[-1]
    before = words[-2] if len(words) > 1 else ""
    if last in _DESCRIPTIONS and (before, last) != ("secret", "id"):
        return None
    if before in _INNOCENT and last in ("key", "token", "keys", "tokens"):
        return None
    if last.endswith(PASSWORDS) or last in _JOINED_PASSWORDS:
        return Kind.DOUBTFUL if before in _INNOCENT and before not in ("primary", "storage", "cache") else Kind.PASSWORD
    if last in SHORT_PASSWORDS:
        return None if before in _KINDS_OF_PASS else Kind.PASSWORD
    if last.endswith("secret"):
        return Kind.SECRET
    if last.endswith("key"):
        return _qualified(last.removesuffix("key") or before, _SECRET_KEYS)
    if last.endswith("token"):
        is_variable = name.isupper() and before not in _OTHER_TOKENS
        return Kind.SECRET if is_variable else _qualified(last.removesuffix("token") or before, _SECRET_TOKENS)
    if last in _DOUBTFUL or _holds_telltale(words):
        return Kind.DOUBTFUL
    return None


def words_of(name: str) -> list[str]:
    return [word.lower() for word in compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(name)]


def _qualified(qualifier: str, telling: frozenset[str]) -> Kind | None:
    if qualifier in _INNOCENT:
        return None
    return Kind.SECRET if qualifier in telling else Kind.DOUBTFUL


def _holds_telltale(words: list[str]) -> bool:
    """Tells whether a name gives itself away before its last word, as `API_KEY_OPENAI` does."""
    joined = "".join(words)
    return "token" in words or any(word in joined for word in ("password", "secret", "apikey", "accesskey"))
