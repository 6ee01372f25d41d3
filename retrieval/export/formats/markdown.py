"""A thread as Markdown. It will be opened in renderers that trust it, so no text may run, load or spill anything."""

import re
from typing import Any

from markdown_it import MarkdownIt

from conversations.masking import masked, masked_line
from conversations.models import Event, Thread
from retrieval import markup, threads
from retrieval.reading.display import DisplayedEvent

MINUTE = "%Y-%m-%d %H:%M"
MAX_DEPTH = 15  # The parser skips what is nested much deeper, so it could not vouch for it.
# Renderers with and without tables disagree on where a code span ends.
DIALECTS = (MarkdownIt("commonmark"), MarkdownIt("commonmark").enable("table"))
# What this parser leaves as text, and a laxer one might take for a tag, an image or a link.
DOUBTFUL = re.compile(r"<[A-Za-z/!?]|!\[|\][(:]")


def markdown(thread: Thread) -> str:
    facts = {
        "Thread": thread.uid,
        "Source": thread.source,
        "Project": thread.project,
        "Branch": thread.branch,
        "Model": thread.model,
        "Started": threads.local(thread.started_at, MINUTE),
        "Sub-agent of": threads.parent_id(thread),
    }
    blocks = [
        f"# {_escaped(threads.title(thread))}",
        "\n".join(f"- {name}: {_escaped(masked_line(value, 300))}" for name, value in facts.items() if value),
        *map(_section, thread.events.order_by("pk").iterator()),
    ]
    return "\n\n".join(blocks) + "\n"


def _section(event: Event) -> str:
    shown = DisplayedEvent(event)
    text = masked(event.text)
    facts = [
        shown.name,
        "failed" if event.failed else "",
        "inherited" if event.inherited else "",
        event.standing,
        threads.local(event.at, MINUTE) if shown.is_message else "",
    ]
    level = "##" if shown.is_message else "###"
    heading = f"{level} {_escaped(' · '.join(filter(None, facts)))}"
    if shown.is_prose and _is_harmless(text):
        return f"{heading}\n\n{text}"
    language = "diff" if markup.PATCH_START.search(text) else "text"
    return f"{heading}\n\n{_fenced(text, language)}"


def _is_harmless(text: str) -> bool:
    """Prose that may do harm is fenced whole. Escaping parts would alter the text, and how the rest parses."""
    return len(text) <= markup.MAX_MARKDOWN and all(_is_harmless_in(dialect, text) for dialect in DIALECTS)


def _is_harmless_in(dialect: MarkdownIt, text: str) -> bool:
    environment: dict[str, Any] = {}
    blocks = dialect.parse(f"{text}\n\n---", environment)
    # An open fence swallows the rule. A link's definition would reach into the other events.
    if not blocks or blocks[-1].type != "hr" or environment.get("references"):
        return False
    return not any(
        token.type in ("html_block", "html_inline", "image")
        or token.level > MAX_DEPTH
        or (token.type == "text" and DOUBTFUL.search(token.content))
        for block in blocks
        for token in (block, *(block.children or ()))
    )


def _fenced(text: str, language: str) -> str:
    longest_run = max(map(len, re.findall("``+", text)), default=2)
    fence = "`" * (longest_run + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def _escaped(line: str) -> str:
    return re.sub(r"[\\`*_\[\]#|~]", r"\\\g<0>", line).replace("&", "&amp;").replace("<", "&lt;")
