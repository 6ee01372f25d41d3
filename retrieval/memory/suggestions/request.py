"""The parameters of the operations on suggestions."""

from dataclasses import dataclass

from conversations.lib.options import REQUIRED, option

PROJECT_HELP = "a directory or its name (default: where you are)"


@dataclass(frozen=True)
class SuggestionsRequest:
    project: str = option("", str, PROJECT_HELP)
    limit: int = option(20, int, "most suggestions", minimum=1, maximum=1000)
    dismissed: bool = option(False, bool, "list those that were dismissed instead")


@dataclass(frozen=True)
class AcceptRequest:
    id: str = option(REQUIRED, str, "a suggestion's id", positional=True)
    title: str | None = option(None, str, "your own wording, in place of the suggested one", is_stored=True)
    body: str | None = option(None, str, "your own reasons and details", is_stored=True)


@dataclass(frozen=True)
class DismissRequest:
    id: str = option(REQUIRED, str, "a suggestion's id", positional=True)
    undo: bool = option(False, bool, "suggest it again")


@dataclass(frozen=True)
class InstructionsRequest:
    project: str = option("", str, PROJECT_HELP)
