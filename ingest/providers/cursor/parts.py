"""The names of a Cursor thread's parts and rows, which capture and the parser share."""

from pathlib import Path

from conversations.provider import Rows

EDITOR = "editor"
CHAT_TAB = "chat-tab"
CLI = "cli"
TRANSCRIPT = "transcript"
TEXT_TRANSCRIPT = "text-transcript"

# What a store says of a thread outside the thread's own rows. Each store has its own, so that none replaces another's.
EDITOR_CONTEXT = "editor-context"
WORKSPACE_CONTEXT = "workspace-context"
CLI_CONTEXT = "cli-context"
TRANSCRIPT_CONTEXT = "transcript-context"
CONTEXTS = (EDITOR_CONTEXT, WORKSPACE_CONTEXT, CLI_CONTEXT, TRANSCRIPT_CONTEXT)

COMPOSER_KEY = "composerData:"
BUBBLE_KEY = "bubbleId:"
CONTENT_KEY = "composer.content."
CLI_META_KEY = "meta"


def context(name: str, root: Path, path: Path, **facts: str) -> Rows:
    known = {fact: value for fact, value in facts.items() if value}
    return Rows(name, root, path, lambda: [("context", known)] if known else [])
