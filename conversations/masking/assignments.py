"""Values that are known by their names, however a language or a file puts the two together."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from string import ascii_letters, digits

from conversations.masking import names, values
from conversations.masking.names import Kind
from conversations.masking.patterns import LINE_END, LINE_NUMBER, QUOTE, Span, compiled, places_of

MAX_NAME = 60  # characters on each side of the telltale word
MAX_PHRASE = 250  # characters of a quoted value that has spaces in it
_NO_LINKS = (";", "/", "()", ", ")  # A name that is followed by one of these needs no closer look.
_NAME_CHARACTERS = ascii_letters + digits + "_.-"


class Joiner(Enum):
    """What joins a name to its value."""

    SETTING = auto()  # No code is written so: `NAME=`, `--name=`, `<name>`, `;Name=`.
    ASSIGNMENT = auto()  # Code or configuration: `name = `, `name: `.
    NEIGHBOUR = auto()  # It may be chance: `name value`, `("name", "value")`, `the name is value`.


@dataclass(frozen=True)
class Name:
    text: str
    kind: Kind
    before: str  # a few characters


_NEXT_LINE = rf"(?:{LINE_END}{LINE_NUMBER}?[+-]?[ \t]{{0,40}})"
_GAP = r"[ \t]{0,40}+"
_TYPE = r"(?:\??: ?[&\w][\w\[\]<>|?.' ]{0,30}?| (?:string|String|\[\]byte)|\[\d{0,4}\])"
_SKIPPED_FIELD = rf"(?:{_NEXT_LINE}(?:type|description|sensitive){_GAP}[:=][^\n]{{1,80}}+)"
_VALUE_FIELD = rf"{QUOTE}?(?:[Vv]alue|default|content){QUOTE}?{_GAP}[:=]{_GAP}"
# A value on the line below its name must be all that is there, or it is the first field of a nested map.
_LONE_TOKEN = r"(?=[A-Za-z]{0,20}\d)[A-Za-z0-9+/]{12,120}+={0,2}\r?$"
_VALUE_BELOW = rf"""{_NEXT_LINE}(?={QUOTE}[^\s"']{{8,{MAX_PHRASE}}}+{QUOTE}(?![ ]?:)|{_LONE_TOKEN})"""
_LINK = rf"""(?x)
    (?P<pair> {QUOTE}?(?:,|\ \{{)?{_GAP}{_SKIPPED_FIELD}{{0,3}}{_NEXT_LINE}?{_VALUE_FIELD}
        | </(?:key|name)>{_GAP}{_NEXT_LINE}?<(?:string|value)> )
  | (?P<element> (?:{QUOTE}|\ [^<>\n]{{1,200}}")?>(?:<!\[CDATA\[)?{_NEXT_LINE}?
        (?=[^<\n]{{1,{MAX_PHRASE}}}+(?:\s{{0,40}}</|\Z)) )
  | (?P<default> :[-=](?=[^\s}}]{{1,{MAX_PHRASE}}}\}}) )
  | (?P<assignment> (?:{QUOTE}?\]?|\*\*|`\*\*)(?:(?-x:{_TYPE})(?=\ ?=))?{_GAP}
        (?:=>|(?:[:?]|\|\|)=|=(?!=)|:(?!:)(?:\*\*(?=\ ))?|：|%3D){_GAP}(?:{_VALUE_BELOW}|\[(?={QUOTE}))? )
  | (?P<argument> {QUOTE}\ ?,\ ?(?={QUOTE}) | \((?={QUOTE}) )
  | (?P<fallback> {QUOTE}?[\])]?\ ?(?:\|\||\?\?|or|[=!]==?)\ ?(?={QUOTE}) )
  | (?P<words> `?\ (?:is|was|to|--body|--value|-b):?\ | `?\ {{1,20}}[|│]\ {{1,20}} | [ \t]{{1,40}} )
"""
_OPENING_QUOTE = r"""(?:[bruL@]|\[\]byte\(|Secret\w{0,6}\()?(\\{0,7}(?:\"\"\"|'''|["'`])|&quot;|[“‘])"""
_CLOSING_QUOTES = {"“": "”", "‘": "’"}
# It ends at a space, a quote, an escaped line end, a closing tag, or the next of a list of settings.
_NEXT_SETTING = r"[\w.-]{1,30}(?: \w{1,20})?=|(?<=,)\w{1,30}:|amp;|&"
_BARE = rf"""(?>[^\s"'`\\;&,<\x1b]++|\\(?![\\nrt"'\s])|[;&,](?!{_NEXT_SETTING})|<(?!/))++"""


def find(text: str, lower: str) -> Iterator[Span]:
    """Names are sought in `lower`, which is the start of the text in lower case."""
    position = 0
    stems = [stem for stem in names.STEMS if stem in lower]
    for place in sorted([place for stem in stems for place in places_of(stem, lower)]):
        if place < position:
            continue
        rest = text[place : place + MAX_NAME]
        position = place + len(rest) - len(rest.lstrip(_NAME_CHARACTERS))
        if text.startswith(_NO_LINKS, position):
            continue
        name = _name_at(text, place, position)
        if name and (span := _secret_after(name, text, position)):
            yield span
            position = span[1]


def _name_at(text: str, place: int, end: int) -> Name | None:
    earliest = max(0, place - MAX_NAME)
    start = earliest + len(text[earliest:place].rstrip(_NAME_CHARACTERS))
    if text.endswith("\\", 0, start) and text[start] in "nrt":
        start += 1
    name = text[start:end]
    before = text[max(0, start - 24) : start]
    if name.lower() in ("key", "token") and before.lower().endswith(("api ", "access ", "secret ", "license ")):
        name = f"{before.split()[-1]} {name}"
    kind = names.kind_of(name)
    if kind is None or name.endswith("."):
        return None
    return Name(name, kind, before)


def _secret_after(name: Name, text: str, position: int) -> Span | None:
    joint = compiled(_LINK).match(text, position)
    link = joint and _link(name, joint.lastgroup or "", joint[0])
    if not joint or not link:
        return None
    start = joint.end()
    if opening := compiled(_OPENING_QUOTE).match(text, start):
        start = opening.end()
        if (end := _closing_quote(text, start, opening[1])) >= 0:
            return (start, end) if _is_quoted_secret(name, link, text[start:end]) else None
    elif joint.lastgroup == "element" and (end := text.find("</", start, start + MAX_PHRASE)) >= 0:
        value = text[start:end].rstrip().removesuffix("]]>")
        return (start, start + len(value)) if _is_quoted_secret(name, link, value) else None
    return _bare_secret(name, link, text, start)


def _link(name: Name, form: str, joint: str) -> Joiner | None:
    is_flag = name.text.startswith("-")
    if name.text in ("PASS", "Pass") and joint.strip() != "=" and form != "element":
        return None  # A test's verdict.
    if name.text == "pass" and compiled(r"[a-z] $").search(name.before) and joint != "=":
        return Joiner.NEIGHBOUR if form == "assignment" else None  # "All checks pass: …"
    if form in ("pair", "default"):
        return Joiner.SETTING
    if form == "element":
        return Joiner.SETTING if name.before.endswith(("<", ":", '="')) else None
    if form == "assignment":
        if joint.startswith(("'", '"')) and name.before.endswith(("? '", '? "')):
            return None  # The two branches of a conditional.
        is_setting = name.text.isupper() or is_flag or "." in name.text or name.before.endswith((";", "?", "&", ":"))
        if joint == "=" and is_setting:
            return Joiner.SETTING
        return Joiner.NEIGHBOUR if joint == ":" else Joiner.ASSIGNMENT
    if form == "argument":
        is_setter = joint == "(" and names.words_of(name.text.rpartition(".")[2])[:1] in (
            ["set"],
            ["with"],
            ["password"],
        )
        is_first_argument = joint != "(" and name.before.rstrip("\\\"'").endswith("(")
        return Joiner.NEIGHBOUR if is_setter or is_first_argument or is_flag else None
    if form == "words" and name.before.endswith(("ENV ", "#define ", "setenv ", "setx ")):
        return Joiner.SETTING
    return Joiner.NEIGHBOUR


def _closing_quote(text: str, start: int, quote: str) -> int:
    """Gives -1 for a value that is very long or was cut short, which is then read as if it had no quotes."""
    quote = _CLOSING_QUOTES.get(quote, quote)
    for place in places_of(quote, text, start, start + MAX_PHRASE):
        if text[place - 1] != "\\":
            return -1 if "\n" in text[start:place] else place
    return -1


def _is_quoted_secret(name: Name, link: Joiner, value: str) -> bool:
    if len(value) < 4 or values.is_stand_in(value):
        return False
    if " " in value:
        is_phrase = name.kind is Kind.PASSWORD or (name.kind is Kind.SECRET and "secret" in name.text.lower())
        return is_phrase and link is not Joiner.NEIGHBOUR and not values.is_sentence(value)
    if name.kind is Kind.DOUBTFUL or link is Joiner.NEIGHBOUR:
        return _stands_out(name, link, value)
    if values.is_random(value):
        return True
    repeats_name = "".join(names.words_of(value)) in "".join(names.words_of(name.text))
    is_label = value.isupper() or value.istitle() or value.startswith(("x-", "_"))
    if (repeats_name and value.isascii()) or (is_label and values.is_variable(value)):
        return False
    return name.kind is Kind.PASSWORD or (len(value) >= 6 and not values.is_expression(value))


def _stands_out(name: Name, link: Joiner, value: str) -> bool:
    """Whether a value is a secret even though its name, or the link to it, leaves room for doubt."""
    is_flag = name.text.startswith("--")
    if name.kind is Kind.PASSWORD and name.text.lower() not in names.SHORT_PASSWORDS:
        if value.startswith("-") or values.is_variable(value):
            return False
        return values.is_made_up(value) or (is_flag and len(value) >= 6 and value.islower())
    if not compiled(r"[\w+/=.~|:!@#$%^&*-]+").fullmatch(value):
        return False
    if name.text.lower().rpartition(".")[2] in ("key", "keys") and not name.before.endswith(("?", "&")):
        # Any map has keys, and they are often ids or hashes.
        is_mixed = compiled(r"[A-Za-z0-9+/]{20,}=*").fullmatch(value) and value not in (value.lower(), value.upper())
        return bool(is_mixed or name.text == "KEY") and link is not Joiner.NEIGHBOUR and values.is_random(value)
    shortest = 16 if link is Joiner.NEIGHBOUR and not is_flag else 10
    return len(value) >= shortest and values.is_random(value)


def _bare_secret(name: Name, link: Joiner, text: str, start: int) -> Span | None:
    sample = compiled(_BARE).match(text, start, start + values.SAMPLE)
    if not sample:
        return None
    value = _without_punctuation(sample[0])
    after = text[start + len(value) : start + len(value) + 3]
    if len(value) < 4 or values.is_stand_in(value) or not _is_bare_secret(name, link, value, after):
        return None
    whole = compiled(_BARE).match(text, start) or sample
    return start, start + len(_without_punctuation(whole[0]))


def _without_punctuation(value: str) -> str:
    return value.rstrip(".,;:)]}>")


def _is_bare_secret(name: Name, link: Joiner, value: str, after: str) -> bool:
    is_in_call = after.startswith((",", ")"))
    if values.is_expression(value):
        # A password may have a dot or a bracket in it, where no code can stand.
        is_setting = link is Joiner.SETTING and name.kind is Kind.PASSWORD and not is_in_call
        is_name = compiled(r"[A-Z][a-z]+\.[A-Za-z]+").fullmatch(value) and not values.is_variable(value.split(".")[1])
        return is_setting and bool(is_name or values.is_made_up(value)) and not after.startswith(("'", '"', "]"))
    if link is Joiner.NEIGHBOUR and value.isalpha() and after[1:].isalpha() and not values.is_random(value):
        return False  # A word in a sentence.
    if name.kind is Kind.DOUBTFUL or link is Joiner.NEIGHBOUR:
        return _stands_out(name, link, value)
    if values.is_random(value):
        return True
    if value.isdigit():
        return name.kind is Kind.PASSWORD and name.text.lower() not in names.SHORT_PASSWORDS
    if name.kind is Kind.SECRET and len(value) < 8:
        return False
    if link is Joiner.SETTING and not is_in_call:
        is_member = "." in name.text and compiled(r"\w+").fullmatch(value)
        return not (values.is_variable(value) and (value.isupper() or is_member))
    if compiled(r"[A-Z]\w*(?:Key|Token)(?:[A-Z][a-z]+)*").fullmatch(value):
        return False  # A type.
    if values.is_variable(value):
        return name.text.isupper() and "-" in value
    return values.is_made_up(value) or _is_lone_word(name, value, after)


def _is_lone_word(name: Name, value: str, after: str) -> bool:
    """Whether it reads as `password: swordfish` does in a file of settings, and not as code or a sentence."""
    ends_line = not after or after.startswith(("\n", "\r", "\\n", " #", "  #"))
    if not ends_line or name.text.lower() in names.SHORT_PASSWORDS:
        return False
    return compiled(r"[a-z][a-z-]{5,}[!?]?|[A-Z][a-z]{4,}[!?]").fullmatch(value) is not None
