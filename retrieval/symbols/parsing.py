"""Finds the symbols that one source file defines."""

import hashlib
import importlib
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import tree_sitter
from tree_sitter import Node

from conversations.lib.errors import ArchiveError
from retrieval.symbols import languages, names

MAX_BYTES = 1 << 20
MAX_MEAN_LINE = 300  # bytes, beyond which a file is taken to be minified
MAX_DEPTH = 8  # of symbols inside symbols
MAX_NAME = 200
SCOPE = "scope"
KINDS_WITH_METHODS = ("class", "struct", "trait", "interface", "enum")
WRAPPERS = ("decorated_definition", "export_statement", "template_declaration")
ATTRIBUTES = ("attribute_item", "decorator")  # These stand beside their definition in the tree.
TYPE_ARGUMENTS = re.compile(r"<.*>|\[.*\]", re.DOTALL)


class MissingGrammarError(ArchiveError):
    """The extra that holds the grammars is not installed."""


class UnreadableError(Exception):
    """A file is not source that is worth parsing. The message says why."""


@dataclass
class Symbol:
    """A definition. Overloads, and whatever else has the same qualified name in one file, count as one."""

    path: str  # within its repository
    name: str  # qualified, with dots
    kind: str
    spans: list[range]  # of line numbers, which start at 1
    text: str

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def line(self) -> int:
        return self.spans[0].start

    @property
    def sha256(self) -> str:
        """Blank lines, line endings and the depth at which the whole is indented make no difference to it."""
        lines = [line.rstrip() for line in self.text.splitlines() if line.strip()]
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()


@dataclass(frozen=True)
class _Definition:
    node: Node
    name: str
    kind: str


def symbols_in(path: str, source: bytes) -> list[Symbol]:
    """Lists them in the file's order. Around a syntax error, whatever can still be recognised is listed."""
    language = languages.of(path)
    if language is None:
        raise UnreadableError("in an unknown language")
    _check(source)
    symbols: dict[str, Symbol] = {}
    for definition in _qualified(_definitions(language, source)):
        first = _first_node(definition.node)
        text = _text(source, first, definition.node)
        line = first.start_point.row + 1
        span = range(line, line + text.count("\n") + 1)
        if earlier := symbols.get(definition.name):
            earlier.spans.append(span)
            earlier.text += f"\n{text}"
        else:
            symbols[definition.name] = Symbol(path, definition.name, definition.kind, [span], text)
    return list(symbols.values())


def _check(source: bytes) -> None:
    if len(source) > MAX_BYTES:
        raise UnreadableError("over 1 MB")
    if b"\0" in source:
        raise UnreadableError("binary")
    if len(source) > MAX_MEAN_LINE * (source.count(b"\n") + 10):
        raise UnreadableError("minified")


@cache
def _grammar(language: languages.Language) -> tuple[tree_sitter.Language, tree_sitter.Query]:
    try:
        module = importlib.import_module(language.module)
    except ImportError as error:
        raise MissingGrammarError(
            "Reading symbols needs Threadark's extra `symbols`. Install Threadark again as `threadark[symbols]`."
        ) from error
    grammar = tree_sitter.Language(getattr(module, language.loader)())
    return grammar, tree_sitter.Query(grammar, language.query)


def _definitions(language: languages.Language, source: bytes) -> list[_Definition]:
    grammar, query = _grammar(language)
    tree = tree_sitter.Parser(grammar).parse(source)
    found: dict[int, _Definition] = {}
    # Of two patterns that fit one definition, the earlier in the query gives its kind.
    for _, captures in sorted(tree_sitter.QueryCursor(query).matches(tree.root_node), key=lambda match: match[0]):
        captures.pop("wrapper", None)
        naming = [*captures.pop("owner", []), *captures.pop("name")]
        name = ".".join(_name(node) for node in naming)
        for kind, (node, *_) in captures.items():
            if 0 < len(name) <= MAX_NAME:
                found.setdefault(naming[-1].id, _Definition(node, name, kind))
    return sorted(found.values(), key=lambda definition: (definition.node.start_byte, -definition.node.end_byte))


def _qualified(definitions: list[_Definition]) -> Iterator[_Definition]:
    """Names each after those that enclose it, and leaves out those that are only scopes."""
    enclosing: list[_Definition] = []
    for definition in definitions:
        while enclosing and not _encloses(enclosing[-1].node, definition.node):
            enclosing.pop()
        if len(enclosing) >= MAX_DEPTH:
            continue
        name = ".".join(outer.name for outer in [*enclosing, definition])
        is_member = enclosing and enclosing[-1].kind in KINDS_WITH_METHODS
        kind = "method" if is_member and definition.kind == "function" else definition.kind
        if kind != SCOPE:
            yield _Definition(definition.node, name, kind)
        enclosing.append(definition)


def _encloses(outer: Node, inner: Node) -> bool:
    return outer != inner and inner.end_byte <= outer.end_byte


def _name(node: Node) -> str:
    # In C, a name lies inside its declarators, as in `*(*name)(int)`.
    while node.type.endswith("declarator") and node.named_children:
        node = node.child_by_field_name("declarator") or node.named_children[0]
    written = (node.text or b"").decode(errors="replace")
    if not written.startswith("operator"):
        written = TYPE_ARGUMENTS.sub("", written).lstrip("*&#")
    return names.dotted("".join(written.split()))


def _first_node(node: Node) -> Node:
    """Finds where a definition starts, counting its decorators and the like."""
    while node.parent and node.parent.type in WRAPPERS:
        node = node.parent
    while node.prev_named_sibling and node.prev_named_sibling.type in ATTRIBUTES:
        node = node.prev_named_sibling
    return node


def _text(source: bytes, first: Node, last: Node) -> str:
    start_of_line = source[first.start_byte - first.start_point.column : first.start_byte]
    indentation = start_of_line.removesuffix(start_of_line.lstrip())
    text = (indentation + source[first.start_byte : last.end_byte]).decode(errors="replace")
    return textwrap.dedent(text.replace("\r\n", "\n").rstrip())
