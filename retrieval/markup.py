"""Transcript text as HTML. It is untrusted: nothing in it may run, load or style anything."""

import posixpath
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename, get_lexer_by_name
from pygments.util import ClassNotFound

from retrieval.search import highlights

# Some lexers take minutes over text that is not what they expect, and more so the longer it is.
MAX_HIGHLIGHTED = 8000
MAX_MARKDOWN = 200_000
PATCH_START = re.compile(r"^(?:@@|\*\*\* Begin Patch|diff --git )", re.MULTILINE)
DIFF_LINES = {"+": "added", "-": "removed", "@": "hunk", "*": "hunk"}
DIFF_SIGNS = ("+", "-", " ")
DIFF_LINES_HIGHLIGHTED_AT_ONCE = 120


@cache
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def _code(code: str, language: str, attributes: str = "") -> str:
    if language and len(code) <= MAX_HIGHLIGHTED and (lexer := _lexer(language.lower()[:30])):
        return str(highlight(code, lexer, HtmlFormatter(nowrap=True)))
    return str(escape(code))


def _link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    target = str(tokens[index].attrs.get("href", ""))
    if not re.match(r"https?://", target, re.IGNORECASE):
        return f'<a title="{escape(target)}">'  # Most are paths on the user's disk.
    return f'<a href="{escape(target)}" rel="noopener noreferrer nofollow">'


def _image(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """Shows an image as its Markdown, so that nothing is loaded."""
    image = tokens[index]
    source = str(image.attrs.get("src", ""))[:300]
    return str(escape(f"![{image.content}]({source})"))


@cache
def _markdown() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"html": False, "breaks": True, "highlight": _code})
    parser.add_render_rule("link_open", _link)
    parser.add_render_rule("image", _image)
    for cell in ("th", "td"):  # Their alignment would be an inline style.
        parser.add_render_rule(f"{cell}_open", lambda *_, cell=cell: f"<{cell}>")
    return parser


def prose(text: str) -> SafeString:
    """Renders a message's Markdown. One that is too long to parse is shown as plain text."""
    if len(text) > MAX_MARKDOWN:
        return tool_io(text)
    return mark_safe(str(_markdown().render(text)))


def tool_io(text: str) -> SafeString:
    """Renders a tool's call or output. A command is highlighted, and an edit is shown as a diff."""
    if patch := PATCH_START.search(text):
        changes = (
            f'<span class="{DIFF_LINES.get(line[:1], "same")}">{escape(line)}\n</span>'
            for line in text[patch.start() :].split("\n")
        )
        body = escape(text[: patch.start()]) + "".join(changes)
    elif text.startswith("command: "):
        body = _code(text.removeprefix("command: "), "bash")
    else:
        body = escape(text)
    return mark_safe(f"<pre><code>{body}</code></pre>")


def diff(text: str, path: str) -> SafeString:
    """Renders the lines of a diff, with their code highlighted in the language of the file."""
    lines = text.split("\n")
    lexer = find_lexer_class_for_filename(posixpath.basename(path))
    language = lexer.aliases[0] if lexer and lexer.aliases else ""
    rendered = []
    for start in range(0, len(lines), DIFF_LINES_HIGHLIGHTED_AT_ONCE):
        rendered += _diff_lines(lines[start : start + DIFF_LINES_HIGHLIGHTED_AT_ONCE], language)
    return mark_safe(f"<pre><code>{''.join(rendered)}</code></pre>")


def _diff_lines(lines: list[str], language: str) -> list[str]:
    code = "".join(f"{line[1:]}\n" if line.startswith(DIFF_SIGNS) else "\n" for line in lines)
    # Pygments closes its tags at the end of every line, so its output can be cut there.
    highlighted = _code(code, language).split("\n")
    if len(highlighted) <= len(lines):  # A few lexers drop lines.
        highlighted = escape(code).split("\n")
    rendered = []
    for line, html in zip(lines, highlighted, strict=False):
        content = line[0] + html if line.startswith(DIFF_SIGNS) else escape(line)
        rendered.append(f'<span class="{DIFF_LINES.get(line[:1], "same")}">{content}\n</span>')
    return rendered


def marked(text: str, highlighter: highlights.Highlighter | None) -> SafeString:
    """Escapes a text, and puts what a search matched in <mark>."""
    pieces = highlights.cut(text, highlighter)
    return mark_safe("".join(f"<mark>{escape(piece)}</mark>" if hit else escape(piece) for piece, hit in pieces))
