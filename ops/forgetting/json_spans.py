"""Chooses the bytes to blank so that a record which was JSON stays JSON, of the same size."""

import re
from bisect import bisect_right

from conversations.journal.redactions import Fill, Span
from conversations.provider import loads

STRING = rb'"(?>[^"\\]++|\\.)*+"'
NUMBER = rb"-?\d[\d.eE+-]*"
TOKEN = re.compile(rb"%b|%b" % (STRING, NUMBER), re.DOTALL)
# The two halves of a surrogate pair go together.
ESCAPE = re.compile(rb"\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|u\w{4}|.)", re.DOTALL)
MARK = b"\1"
Match = tuple[Span, bytes | None]  # with X's in its own encoding, if it is encoded


def spans_to_blank(data: bytes, matches: list[Match]) -> tuple[list[Span], list[Fill]]:
    if loads(data) is None:
        return [span for span, _ in matches], [(start, blank.decode()) for (start, _), blank in matches if blank]
    marks = bytearray(len(data))
    for span, _ in matches:
        _mark(marks, span)
    spans, fills = _in_json(data, marks)
    starts = [start for start, _ in spans]
    numbers = {start for start, _ in fills}
    for span, blank in matches:
        # Otherwise it is part of a number, or cuts an escape in half.
        if blank and span[0] not in numbers and spans and spans[bisect_right(starts, span[0]) - 1] == span:
            fills.append((span[0], blank.decode()))
    return spans, fills


def _in_json(data: bytes, marks: bytearray) -> tuple[list[Span], list[Fill]]:
    """Punctuation is left, and so are `true`, `false` and `null`."""
    spans: list[Span] = []
    fills: list[Fill] = []
    for token in TOKEN.finditer(data):
        start, end = token.span()
        if not _is_marked(marks, token.span()):
            continue
        if not token[0].startswith(b'"'):
            spans.append(token.span())
            fills.append(_zero(token.span()))
            continue
        for escape in ESCAPE.finditer(data, start, end):
            if _is_marked(marks, escape.span()):
                _mark(marks, escape.span())
        inside = [run.span() for run in re.compile(MARK + b"+").finditer(marks, start + 1, end - 1)]
        spans += inside
        if inside and isinstance(loads(loads(token[0]) or ""), dict | list):
            nested = _nested_numbers(data, token.span(), marks)
            spans += nested
            fills += map(_zero, nested)
    return sorted(set(spans)), fills


def _nested_numbers(data: bytes, string: Span, marks: bytearray) -> list[Span]:
    """The marked numbers in a string that holds JSON, as a tool call's arguments often are."""
    nested = re.compile(rb'\\"(?>[^\\]++|\\\\\\.|\\[^"])*+\\"|\\u\w{4}|\\.|(%b)' % NUMBER, re.DOTALL)
    numbers = (token.span() for token in nested.finditer(data, *string) if token[1])
    return [span for span in numbers if _is_marked(marks, span)]


def _zero(number: Span) -> Fill:
    start, end = number
    return start, "0".ljust(end - start)


def _mark(marks: bytearray, span: Span) -> None:
    start, end = span
    marks[start:end] = MARK * (end - start)


def _is_marked(marks: bytearray, span: Span) -> bool:
    return marks.find(MARK, *span) >= 0
