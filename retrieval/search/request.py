from dataclasses import dataclass
from typing import get_args

from conversations.lib.options import option
from conversations.provider import Kind, Operation

CONTENT_TYPES = (*get_args(Kind), "title", "note", "all")
CHARACTERS_PER_THREAD = 299
MAX_PASTED_CHARACTERS = 100_000  # Only an error may be so long: any other query has the usual limit.
Names = tuple[str, ...]


def _kinds(help: str) -> Names:
    return option((), str, help, choices=CONTENT_TYPES, is_list=True, aliases={"text": "assistant"})  # type: ignore[no-any-return]


@dataclass(frozen=True)
class SearchRequest:
    query: str = option(
        "",
        str,
        'Words, a question, an identifier or a pasted error. "A phrase" is required; '
        "OR, a|b, AND, NOT and prefix* work. Empty lists recent threads",
        positional=True,
        is_words=True,
        max_characters=MAX_PASTED_CHARACTERS,
    )
    limit: int = option(10, int, "threads on a page", minimum=1, maximum=1000)
    page: int = option(1, int, "which page", minimum=1)
    sort: str = option("relevance", str, "the order", choices=("relevance", "newest", "oldest"))
    since: str = option("", str, "an ISO date or time, 2h, 7d, 2w, today or yesterday")
    until: str = option("", str, "like since; a day is included whole")
    source: Names = option((), str, "comma list, such as claude-code,codex", is_list=True)
    content_type: Names = _kinds("comma list")
    exclude_content_type: Names = _kinds("comma list to leave out")
    project: str = option(
        "", str, "a project, by its name or a directory. Its worktrees and clones count too", other_flags=["--cwd"]
    )
    branch: str = option("", str, "a git branch")
    model: str = option("", str, "a model's name, or part of it")
    tag: str = option("", str, "a tag on the thread")
    starred: bool = option(False, bool, "only threads with a star")
    tool_name: str = option("", str, "only this tool's calls and output")
    thread_id: str = option("", str, "search inside one thread")
    startswith: str = option("", str, "only events whose text starts with this")
    agents: str = option("include", str, "sub-agents' threads", choices=("include", "exclude", "only"))
    types: Names = option((), str, "system means sub-agents", choices=("conversation", "system"), is_list=True)
    path: str = option("", str, "threads whose tools named this file: a name, partial path, directory or glob")
    path_ops: Names = option((), str, "comma list, with path", choices=get_args(Operation), is_list=True)
    commit: str = option("", str, "the threads that made this git commit")
    symbol: str = option("", str, "the threads that wrote or changed this function or class, such as Cart.add")
    pr: str = option("", str, "the threads of a pull request: a number, owner/repo#number or URL")
    repo: str = option("", str, "the repository of commit or symbol (a directory) or of pr (a name)")
    match: str = option("token", str, "substring finds the query anywhere, slowly", choices=("token", "substring"))
    context_lines: int = option(0, int, "lines to show around each match", maximum=200)
    context_events: str = option("", str, "neighbouring events to show: N, before:after or before:after:kinds")
    max_chars: int = option(0, int, "hard limit on the text (default 3,000 for ten threads)", text_only=True)
    output: str = option("text", str, "the answer's form", choices=("text", "json", "count", "linkable"))
    commands: bool = option(False, bool, "only shell commands and their output")
    failed: bool = option(False, bool, "only tool calls that failed, and their output")
    machine: str = option("", str, "the machine it ran on")

    @property
    def budget(self) -> int:
        if self.max_chars:
            return self.max_chars
        budget = CHARACTERS_PER_THREAD * max(self.limit, 10)
        return 4 * budget if self.context_lines or self.context_events else budget
