"""Draws the picker, and binds its keys.

Text reaches the library only as (style, text) pairs, which it never reads as markup or as escape sequences.
"""

import textwrap
from collections.abc import Callable
from pathlib import Path

from prompt_toolkit.application import Application, get_app
from prompt_toolkit.data_structures import Point
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import (
    BufferControl,
    Dimension,
    DynamicContainer,
    FormattedTextControl,
    HSplit,
    Layout,
    UIContent,
    UIControl,
    VSplit,
    Window,
)
from prompt_toolkit.layout.processors import BeforeInput
from prompt_toolkit.styles import Style
from prompt_toolkit.utils import get_cwidth

from conversations.lib.command import counted
from conversations.masking import masked_line, printable
from ops.picking.picker import Picker
from ops.resume.resumer import Resumption
from retrieval.search import highlights

SIDE_BY_SIDE_COLUMNS = 110
PROJECT_COLUMNS = 14
DETAILED_ROW_COLUMNS = 56  # A narrower list has no room for the project.
PAGE_LINES = 8
UNBREAKABLE = "\N{NO-BREAK SPACE}"
ESCAPE_SECONDS = 0.05  # how long Esc may yet turn out to start another key's sequence
# The terminal's own colours, so that they suit a light theme and a dark one.
STYLE = Style.from_dict(
    {"chosen": "reverse", "title": "bold", "label": "ansicyan", "match": "bold underline", "message": "ansiyellow"}
)

Line = StyleAndTextTuples


class Pane(UIControl):
    """Lines that depend on the room that they get. The window scrolls to keep the `focus` line in view."""

    def __init__(self, draw: Callable[[int, int], list[Line]], focus: Callable[[], int] = lambda: 0) -> None:
        self.draw = draw
        self.focus = focus

    def create_content(self, width: int, height: int) -> UIContent:
        lines = self.draw(width, height) or [[]]
        return UIContent(lines.__getitem__, len(lines), Point(0, self.focus()), show_cursor=False)


def run(picker: Picker) -> Resumption | None:
    """Returns None if the user leaves without choosing."""
    application: Application[Resumption | None] = Application(
        layout=_layout(picker), key_bindings=_keys(picker), style=STYLE, full_screen=True
    )
    application.ttimeoutlen = ESCAPE_SECONDS
    application.timeoutlen = ESCAPE_SECONDS
    return application.run(pre_run=picker.search_again)


def _layout(picker: Picker) -> Layout:
    prompt = Window(BufferControl(picker.query, input_processors=[BeforeInput("> ", "class:label")]), height=1)
    count = Window(FormattedTextControl(lambda: [("class:label", _count(picker))]), height=1)
    share = Dimension(preferred=0)  # The two panes then divide the room evenly, whatever they hold.
    rows = Window(Pane(lambda width, _: _rows(picker, width), lambda: picker.position), width=share, height=share)
    preview = Window(Pane(lambda *room: _preview(picker, *room)), width=share, height=share, wrap_lines=True)
    wide = VSplit([rows, Window(width=1), Window(width=1, char="│"), Window(width=1), preview])
    narrow = HSplit([rows, Window(height=1, char="─"), preview])
    panes = DynamicContainer(lambda: wide if _columns() >= SIDE_BY_SIDE_COLUMNS else narrow)
    footer = Window(FormattedTextControl(lambda: _footer(picker)), dont_extend_height=True)
    return Layout(HSplit([prompt, count, panes, footer]), focused_element=prompt)


def _keys(picker: Picker) -> KeyBindings:
    keys = KeyBindings()

    def bind(change: Callable[[], None], *names: str) -> None:
        for name in names:
            keys.add(name)(lambda event: change())

    def scroll(lines: int) -> None:
        picker.preview_scroll = max(0, picker.preview_scroll + lines)

    bind(lambda: picker.move(-1), "up", "c-p")
    bind(lambda: picker.move(1), "down", "c-n")
    bind(lambda: scroll(-PAGE_LINES), "pageup")
    bind(lambda: scroll(PAGE_LINES), "pagedown")
    bind(picker.switch_scope, "tab")
    bind(lambda: picker.start(picker.resume), "enter")
    bind(lambda: picker.start(picker.open_in_viewer), "c-o")
    bind(lambda: picker.start(picker.copy_handoff), "c-y")
    bind(picker.leave, "escape", "c-c", "c-g")

    @keys.add(Keys.BracketedPaste)
    def paste_on_one_line(event: KeyPressEvent) -> None:
        picker.query.insert_text(" ".join(event.data.split()))

    return keys


def _columns() -> int:
    return get_app().output.get_size().columns


def _count(picker: Picker) -> str:
    project = picker.request.project
    place = masked_line(Path(project).name or project, 40) if project else "all projects"
    if picker.is_searching:
        return f"  Searching {place}…"
    return f"  {counted(picker.choices.total, 'thread')} in {place}"


def _rows(picker: Picker, width: int) -> list[Line]:
    has_project = width >= DETAILED_ROW_COLUMNS and not picker.request.project
    lines: list[Line] = []
    for position, choice in enumerate(picker.choices.shown):
        label = f" {choice.day:<10} "
        if has_project:
            label += f"{_fitted(choice.project, PROJECT_COLUMNS)} "
        title = _fitted(choice.title, width - get_cwidth(label) - 1)
        if position == picker.position:
            lines.append([("class:chosen", f">{label}{title}")])
        else:
            lines.append([("class:label", f" {label}"), ("", title)])
    return lines


def _fitted(text: str, columns: int) -> str:
    """Cuts or pads a text to a width on the screen, where some characters take two columns."""
    if get_cwidth(text) > columns:
        while text and get_cwidth(text) >= columns:
            text = text[:-1]
        text += "…"
    return text + " " * (columns - get_cwidth(text))


def _preview(picker: Picker, width: int, height: int) -> list[Line]:
    choice = picker.chosen
    if choice is None:
        return []
    lines = _styled("class:title", choice.title, width) + _styled("class:label", choice.facts, width)
    for passage in choice.passages:
        lines += [[], *_styled("class:label", passage.heading, width)]
        for line in _wrapped(passage.text, width):
            pieces = highlights.cut(line, picker.choices.highlighter)
            lines.append([("class:match" if is_match else "", piece) for piece, is_match in pieces])
    picker.preview_scroll = min(picker.preview_scroll, max(0, len(lines) - height))
    return lines[picker.preview_scroll :]


def _footer(picker: Picker) -> Line:
    width = _columns()
    hints = ["Enter resume", "^O viewer", "^Y copy handoff", "Esc quit"]
    if picker.project:
        hints.insert(3, "Tab all projects" if picker.request.project else "Tab this project")
    notices = [] if picker.is_searching else picker.choices.notices[:1]
    message = picker.message or "".join(notices)
    said = "".join(f"{line}\n" for line in _wrapped(message, width))
    # Unbreakable spaces keep each key on a line with what it does.
    keys = _wrapped("  ".join(hint.replace(" ", UNBREAKABLE) for hint in hints), width)
    return [("class:message", said), ("class:label", "\n".join(keys).replace(UNBREAKABLE, " "))]


def _styled(style: str, text: str, width: int) -> list[Line]:
    return [[(style, line)] for line in _wrapped(text, width)]


def _wrapped(text: str, width: int) -> list[str]:
    paragraphs = printable(text).splitlines()
    return [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, max(width, 1), tabsize=4) or [""]]
