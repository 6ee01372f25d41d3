from dataclasses import MISSING, dataclass

from conversations.lib.options import option
from retrieval.memory.records import KINDS, RELATIONS

CURATIONS = ("deprecate", "supersede", "invalidate", "promote", "confirm", "unlink", "accept", "discard")


@dataclass(frozen=True)
class RecallRequest:
    query: str = option("", str, "words or a question, as for thread_search. Empty lists the latest", positional=True)
    project: str = option("", str, "a directory or its name (default: all)")
    branch: str = option("", str, "leave out what holds only on other branches")
    kind: tuple[str, ...] = option((), str, "comma list", choices=KINDS, is_list=True)
    retired: bool = option(False, bool, "include deprecated, superseded, invalid and expired ones")
    limit: int = option(10, int, "most results", minimum=1, maximum=1000)
    max_chars: int = option(4000, int, "hard limit on the text", minimum=1)
    output: str = option("text", str, "the answer's form", choices=("text", "json"))


@dataclass(frozen=True)
class ShowRequest:
    id: str = option(MISSING, str, "a memory's id", positional=True)
    max_chars: int = option(25_000, int, "hard limit on the text", minimum=1)
    output: str = option("text", str, "the answer's form", choices=("text", "json"))


@dataclass(frozen=True)
class CoreRequest:
    project: str = option(MISSING, str, "a directory or its name")
    branch: str = option("", str, "also what holds only on this branch")
    max_chars: int = option(4000, int, "hard limit on the Markdown, and on the JSON", minimum=200)


@dataclass(frozen=True)
class WriteRequest:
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
    relation: str = option("relates_to", str, "for link", choices=RELATIONS)
    target: str = option("", str, "for link: the other memory")


@dataclass(frozen=True)
class CurateRequest:
    action: str = option(
        MISSING,
        str,
        "promote is from a branch to its project, confirm says that it still holds, and accept or discard settles a "
        "conflict",
        choices=CURATIONS,
    )
    id: str = option(MISSING, str, "a memory's id, or a conflict's")
    target: str = option("", str, "for supersede: the memory that takes its place. For unlink: the other one")
    relation: str = option("relates_to", str, "for unlink", choices=RELATIONS)
    reason: str = option("", str, "why", is_stored=True)
