"""Secrets that take several lines, and so may be far from what gives them away."""

from collections.abc import Iterator

from conversations.masking import names, values
from conversations.masking.patterns import LINE_END, LINE_NUMBER, Span, compiled, places_of

REACH = 8000  # characters of a YAML block. A private key may be of any length.

_KEY_HEAD = r"PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# What lies between a key's lines: line ends, line numbers, and the marks of a diff, a comment or joined strings.
_KEY_GAP = r"""(?>[\s"'`,+#>*→]|-(?!--)|\\{1,4}+[nr"]?|\d{1,7}+[→\t:|]){0,80}+"""
_KEY_FIELD = r"(?:Proc-Type|DEK-Info|Comment|Version|Hash|Charset): [^\n\\]{0,200}+"
_KEY_LINE = r"(?>[A-Za-z0-9+/=]|\\/){16,}+"
_KEY_BODY = rf"(?>{_KEY_GAP}{_KEY_FIELD}){{0,8}}+(?>{_KEY_GAP}{_KEY_LINE})++"
# Short lines belong to a key if its end follows, or if the text was cut there.
_KEY_TAIL = rf"(?:{_KEY_GAP}[A-Za-z0-9+/=]{{1,15}}+){{1,3}}?(?={_KEY_GAP}----|\Z)"
_LINE = rf"{LINE_NUMBER}?\+?( *+)([^\n]*)\n?"


def find(text: str, start: int, end: int) -> Iterator[Span]:
    if "PRIVATE KEY" in text:
        yield from _private_keys(text)
    if "Private-Lines: " in text:
        putty = compiled(rf"Private-Lines: \d{{1,4}}((?>{_KEY_GAP}{_KEY_LINE})++)")
        yield from (match.span(1) for match in putty.finditer(text))
    low = max(0, start - REACH)
    if text.find("\n", low, end) >= 0 or text.startswith("data:"):
        yield from _block_scalars(text, low, end)
        if text.find("kind: Secret", low, end + REACH) >= 0:
            yield from _kubernetes_data(text, low, end)


def _private_keys(text: str) -> Iterator[Span]:
    for match in compiled(rf"{_KEY_HEAD}({_KEY_BODY}(?:{_KEY_TAIL})?|{_KEY_TAIL}(?<=\w{{8}}))").finditer(text):
        if "END " not in text[max(0, match.start() - 20) : match.start()]:
            yield match.span(1)
    # The output of `tail`, or of a read from the middle of a file, has a key's end without its beginning.
    headless = rf"(?<![A-Za-z0-9+/])(?>[A-Za-z0-9+/=]{{4,76}}+{LINE_END}{LINE_NUMBER}?)++"
    for match in compiled(headless).finditer(text):
        is_key = compiled(r"-----END [A-Z ]{0,20}PRIVATE KEY").match(text, match.end())
        if is_key and values.is_random(match[0][: values.SAMPLE]):
            yield match.start(), match.start() + len(match[0].rstrip())


def _block_scalars(text: str, low: int, end: int) -> Iterator[Span]:
    """Finds what is indented below `password: |`."""
    position = 0
    for place in sorted([*places_of(": |", text, low, end), *places_of(": >", text, low, end)]):
        opening = compiled(r": [|>][+-]?\r?\n").match(text, place)
        if not opening or place < position:
            continue
        head = compiled(_LINE).match(text, text.rfind("\n", 0, place) + 1, place)
        if not head or names.kind_of(head[2][-60:]) not in (names.Kind.PASSWORD, names.Kind.SECRET):
            continue
        if lines := list(_indented(text, opening.end(), len(head[1]))):
            first = lines[0][0]
            position = lines[-1][1]
            sample = text[first : min(lines[0][1], first + values.SAMPLE)]
            if not sample.startswith("-----") and not values.is_stand_in(sample):
                yield first, position


def _kubernetes_data(text: str, low: int, end: int) -> Iterator[Span]:
    """Every value of a Secret is one, whatever its name."""
    position = 0
    for head in compiled(rf"^{LINE_NUMBER}?\+?( {{0,8}})(?:data|stringData):\r?\n").finditer(text, low, end):
        if head.start() < position:
            continue
        lines = list(_indented(text, head.end(), len(head[1])))
        position = lines[-1][1] if lines else head.end()
        # `kubectl` prints the kind just after the data, and people write it some lines before.
        kind_line = compiled(r"kind: (\w+)")
        after = text[position : position + 30]
        before = text[max(0, head.start() - 400) : head.start()]
        kinds = kind_line.findall(after) or kind_line.findall(before)
        if kinds[-1:] != ["Secret"]:
            continue
        for first, last in lines:
            entry = compiled(r"""[\w.-]+: +["']?([^\r"']{4,})""").match(text, first, last)
            if entry and not values.is_placeholder(entry[1][: values.SAMPLE]):
                yield entry.span(1)


def _indented(text: str, start: int, depth: int) -> Iterator[Span]:
    """The lines from `start` on that are indented by more than `depth`, each without its indent."""
    for line in compiled(_LINE).finditer(text, start):
        if len(line[1]) <= depth or line.start() > start + REACH:
            return
        yield line.span(2)
