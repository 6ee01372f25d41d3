"""The parameters of memory's operations."""

from dataclasses import dataclass

from conversations.lib.options import REQUIRED, option
from conversations.models.memory import KINDS, RELATIONS

CURATIONS = ("deprecate", "supersede", "invalidate", "promote", "confirm", "unlink", "accept", "discard")


@dataclass(frozen=True)
class RecallRequest:
    query: str = option(
        "", str, "words or a question, as for thread_search. Empty lists the latest", positional=True, is_words=True
    )
    project: str = option("", str, "a directory or its name (default: all)")
    branch: str = option("", str, "leave out what holds only on other branches")
    kind: tuple[str, ...] = option((), str, "comma list", choices=KINDS, is_list=True)
    retired: bool = option(False, bool, "include deprecated, superseded, invalid and expired ones")
    limit: int = option(10, int, "most results", minimum=1, maximum=1000)
    max_chars: int = option(4000, int, "hard limit on the text", minimum=1, text_only=True)
    output: str = option("text", str, "the answer's form", choices=("text", "json"))


@dataclass(frozen=True)
class ShowRequest:
    id: str = option(REQUIRED, str, "a memory's id", positional=True)
    max_chars: int = option(25_000, int, "hard limit on the text", minimum=1, text_only=True)
    output: str = option("text", str, "the answer's form", choices=("text", "json"))


@dataclass(frozen=True)
class CoreRequest:
    project: str = option("", str, "a directory or its name. Required, except that the command takes where you are")
    branch: str = option("", str, "also what holds only on this branch")
    max_chars: int = option(4000, int, "hard limit on the Markdown, and on the JSON", minimum=200)


@dataclass(frozen=True)
class NoParameters:
    pass


@dataclass(frozen=True)
class AddRequest:
    kind: str = option(REQUIRED, str, "what it is", choices=KINDS, positional=True)
    title: str = option(REQUIRED, str, "one sentence that stands by itself", is_stored=True, positional=True)
    body: str = option("", str, "the reasons and details", is_stored=True)
    project: str = option(
        "", str, "a directory or its name (default: the thread's, or else where you are)", is_stored=True
    )
    branch: str = option("", str, "if it holds only on this branch", is_stored=True)
    thread_id: str = option("", str, "the conversation that it came from", flag="--thread", metavar="ID")
    event: int | None = option(None, int, "the event in that conversation")
    files: tuple[str, ...] = option((), str, "a file that it rests on", is_repeated=True, flag="--file", metavar="PATH")
    symbols: tuple[str, ...] = option(
        (), str, "a function or class that it rests on", is_repeated=True, flag="--symbol", metavar="NAME"
    )


@dataclass(frozen=True)
class SymbolsRequest:
    name: str = option("", str, "list only those whose name or path holds this", positional=True)
    repo: str = option("", str, "the repository's directory (default: where you are)", other_flags=["--project"])
    limit: int = option(20, int, "most symbols to list")


@dataclass(frozen=True)
class EditRequest:
    id: str = option(REQUIRED, str, "a memory's id", positional=True)
    if_version: int = option(REQUIRED, int, "the version that you read")
    title: str | None = option(None, str, "one sentence that stands by itself", is_stored=True)
    body: str | None = option(None, str, "the reasons and details", is_stored=True)


@dataclass(frozen=True)
class LinkRequest:
    id: str = option(REQUIRED, str, "a memory's id", positional=True)
    relation: str = option(REQUIRED, str, "how it relates to the other", choices=RELATIONS, positional=True)
    target: str = option(REQUIRED, str, "the other memory", positional=True, metavar="OTHER")


@dataclass(frozen=True)
class StateRequest:
    id: str = option(REQUIRED, str, "a memory's id", positional=True)
    reason: str = option("", str, "why", is_stored=True)


@dataclass(frozen=True)
class SupersedeRequest:
    id: str = option(REQUIRED, str, "a memory's id", positional=True)
    target: str = option(REQUIRED, str, "the one that takes its place", positional=True, metavar="NEW")
    reason: str = option("", str, "why", is_stored=True)


@dataclass(frozen=True)
class ResolveRequest:
    id: str = option(REQUIRED, str, "a conflict's id", positional=True, metavar="CONFLICT")
    accept: bool = option(False, bool, "apply the edit after all", command_line_only=True)
    discard: bool = option(False, bool, "keep what stands", command_line_only=True)


@dataclass(frozen=True)
class WriteRequest:
    """One tool and one route stand for add, edit and link, so that an agent has few tools to choose among."""

    action: str = option("add", str, "what to do", choices=("add", "edit", "link"))
    id: str = option("", str, "the memory to edit, or to link from")
    if_version: int | None = option(None, int, "for edit: the version that you read")
    kind: str = option("", str, "for add", choices=KINDS)
    title: str | None = option(None, str, "one sentence that stands by itself", is_stored=True)
    body: str | None = option(None, str, "the reasons and details", is_stored=True)
    project: str = option("", str, "for add: a directory or its name (default: the thread's)", is_stored=True)
    branch: str = option("", str, "for add: if it holds only on this branch", is_stored=True)
    thread_id: str = option("", str, "for add: the conversation that it came from")
    event: int | None = option(None, int, "for add: the event in that conversation")
    files: tuple[str, ...] = option((), str, "for add: comma list of files that it rests on", is_list=True)
    symbols: tuple[str, ...] = option((), str, "for add: likewise, functions or classes", is_list=True)
    relation: str = option("relates_to", str, "for link", choices=RELATIONS)
    target: str = option("", str, "for link: the other memory")


@dataclass(frozen=True)
class CurateRequest:
    """One tool and one route stand for every change that needs a maintainer."""

    action: str = option(
        REQUIRED,
        str,
        "promote is from a branch to its project, confirm says that it still holds, and accept or discard settles a "
        "conflict",
        choices=CURATIONS,
    )
    id: str = option(REQUIRED, str, "a memory's id, or a conflict's")
    target: str = option("", str, "for supersede: the memory that takes its place. For unlink: the other one")
    relation: str = option("relates_to", str, "for unlink", choices=RELATIONS)
    reason: str = option("", str, "why", is_stored=True)
