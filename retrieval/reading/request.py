from dataclasses import dataclass

from conversations.lib.options import MAX_INTEGER, option
from retrieval import threads

DEFAULT_CHARACTERS = 19_900


@dataclass(frozen=True)
class ReadRequest:
    thread_id: str = threads.id_option()
    mode: str = option(
        "",
        str,
        "chat (the default) is prompts and replies, full adds thinking and tools, last is the final reply, ends is the "
        "first and last turns",
        choices=("chat", "user", "full", "last", "ends"),
    )
    user_only: bool | None = option(None, bool, "the same as mode=user")
    tool_results: bool | None = option(None, bool, "show tool calls and their output, or leave the output out")
    summary: str = option(
        "",
        str,
        "an outline of the turns, the files touched, or the user's notes",
        choices=("toc", "files", "notes"),
        aliases={"true": "toc", "false": ""},
    )
    around_event: int | None = option(None, int, "open at a search hit, and show its turn with tool output folded")
    query: str = option("", str, "with around_event, words to find in a hit too long to show whole", text_only=True)
    context_turns: int = option(1, int, "turns on each side of around_event, or at each end for mode=ends")
    after_event: int | None = option(None, int, "start after this event")
    from_char: int = option(0, int, "start this far into the first event, to continue a long one")
    offset: int = option(0, int, "turns to skip; a negative number counts from the end", minimum=-MAX_INTEGER)
    limit: int = option(200, int, "most turns to show", minimum=1)
    max_chars: int = option(0, int, "hard limit on the text (default 20,000)", text_only=True)
    output: str = option("text", str, "the answer's form", choices=("text", "json"))

    @property
    def view(self) -> str:
        if self.mode:
            return self.mode
        if self.user_only is None:
            return "chat"
        return "user" if self.user_only else "full"

    @property
    def is_folded(self) -> bool:
        """Tells whether a hit is all that was given, which leaves the choice of events to the text."""
        chooses_kinds = bool(self.mode) or self.user_only is not None or self.tool_results is not None
        chooses_range = self.context_turns != 1 or bool(self.after_event) or bool(self.from_char)
        return self.around_event is not None and not chooses_kinds and not chooses_range

    @property
    def budget(self) -> int:
        return self.max_chars or DEFAULT_CHARACTERS
