"""Finds what sessions wrote into files.

Nothing is stored for this. The calls are found by the files that they named or through the full-text index, and their
text is read as changes when it is asked for.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import Q

from conversations.index import fulltext, tokenizing
from conversations.models import CHANGES, Call, Event, Outcome, Touch, addresses
from conversations.models.fields import among
from retrieval.code import hunks
from retrieval.code.hunks import Hunk
from retrieval.search import postings

MAX_CALLS_BY_FILE = 1500
MAX_LINES_LOOKED_UP = 40
MAX_PASSAGES_OF_A_LINE = 400  # A line that is in more of them identifies nobody.
MAX_EVENTS_BACK = 20
MAX_FILES_OF_A_SCRIPT = 20
PHRASE_WORDS = 8
CLOCK_DRIFT = timedelta(minutes=2)

WORD = re.compile(r"[^\W_]+")
HERE_DOCUMENT = re.compile(r"^(.*?<<-?[ \t]*['\"\\]?(\w+).*)\n((?s:.*?))(?:^[ \t]*\2[ \t]*$|\Z)", re.MULTILINE)
COPIES_INPUT = re.compile(r"\b(?:cat|tee)\b")
SCRIPT_WRITES = re.compile(r"\.write(?:_text|lines)?\(|writeFile(?:Sync)?\(|\b(?:sed|perl) +-\w*i")
PRINTS = re.compile(r"\b(?:echo|printf) ")
STRING_BREAK = re.compile(r"'''|\"\"\"|\\n")
QUOTED = re.compile(r"'([^'\n]+)'|\"([^\"\n]+)\"")
QUOTED_PATH = re.compile(r"['\"]([\w@./-]{1,200}\.[A-Za-z]\w{0,9})['\"]")
ESCAPE = re.compile(r"\\(.)")
ESCAPED = {"n": "\n", "t": "\t"}
APPLIES_PATCH = re.compile(r"\b(?:apply_?patch|git apply|patch -p\d)\b")
LINE_NUMBER = re.compile(r"^ *\d+(?:→|\t|\| ?|: )", re.MULTILINE)


@dataclass(eq=False)
class Edit:
    """What one call did to one file. Its lines are spelled as `hunks.line_key` spells them."""

    event: int
    at: datetime | None
    path: str  # as the transcript has it; empty if a script wrote to a file that cannot be told
    hunks: list[Hunk]
    is_script: bool = False  # The lines stand in a command that wrote to files, so it probably wrote them.
    is_whole_file: bool = False  # It may have replaced a file that had some of these lines already.

    @property
    def thread(self) -> int:
        return addresses.thread_of(self.event)

    @cached_property
    def added(self) -> set[str]:
        return {line for hunk in self.hunks for line in hunk.added()}

    @cached_property
    def removed(self) -> set[str]:
        return {line for hunk in self.hunks for line in hunk.removed()}

    def is_after(self, time: datetime) -> bool:
        return self.at is not None and self.at - time > CLOCK_DRIFT

    def is_to(self, file: str) -> bool:
        """`file` is relative to its repository, which the transcript may have had under any root."""
        return f"/{self.path}".replace("\\", "/").endswith(f"/{file}")


def find(files: Iterable[str], lines: Iterable[str] = ()) -> list[Edit]:
    """Finds the edits to `files` under any root, and the edits elsewhere that may hold some of `lines`.

    The second kind covers a file that was renamed since, and code that was moved. Call it inside `index.reading`.
    """
    calls = calls_changing(files)
    for events in events_holding(lines, "tool"):
        calls |= events
    return made_by(calls)


def calls_changing(files: Iterable[str]) -> set[int]:
    endings = tuple(f"/{file}" for file in files)
    names = sorted({posixpath.basename(ending) for ending in endings})
    touches = Touch.objects.filter(name__in=among(names), operation__in=CHANGES).order_by("-event")
    calls = [event for event, path in touches.values_list("event", "path") if _slashed(path).endswith(endings)]
    return set(calls[:MAX_CALLS_BY_FILE])


def events_holding(lines: Iterable[str], *kinds: str) -> list[set[int]]:
    """Looks up an even sample of the lines, and gives the calls or results that have the words of each."""
    phrases = list(dict.fromkeys(filter(None, map(_phrase, lines))))
    step = len(phrases) // MAX_LINES_LOOKED_UP + 1
    codes = {addresses.KIND_CODES[kind] for kind in kinds}
    found = []
    for phrase in phrases[::step]:
        passages = postings.matching(phrase, [fulltext.TOOL_IO], MAX_PASSAGES_OF_A_LINE + 1).tolist()
        if len(passages) <= MAX_PASSAGES_OF_A_LINE:
            found.append({addresses.event_of(passage) for passage in passages if addresses.kind_of(passage) in codes})
    return found


def made_by(events: Iterable[int]) -> list[Edit]:
    """Reads calls as edits, in each thread's order. A failed edit has none, and nor has a fork's copy of one."""
    keys = among(sorted(events))
    changed: dict[int, list[str]] = defaultdict(list)
    for event, path in Touch.objects.filter(event__in=keys, operation__in=CHANGES).values_list("event", "path"):
        changed[event].append(path)
    # A shell command that fails may well have changed files first.
    may_have_written = Q(is_shell=True) | ~Q(outcome=Outcome.FAILED)
    calls = Call.objects.filter(may_have_written, pk__in=keys, event__inherited=False).select_related("event")
    edits: list[Edit] = []
    for call in calls.order_by("pk"):
        paths = changed[call.pk]
        if call.is_shell:
            edits += _by_command(call, paths)
        elif paths:
            edits += _by_tool(call.event, paths)
    return edits


def _by_tool(event: Event, paths: list[str]) -> Iterator[Edit]:
    path = paths[0]
    if (content := hunks.content_of(event.text)) is not None:
        yield Edit(event.pk, event.at, path, [Hunk.between(_last_read(event, path), content)], is_whole_file=True)
    elif hunks.is_patch(event.text):
        yield from _by_patch(event, event.text, paths)
    elif replacements := hunks.in_replacement(event.text):
        yield Edit(event.pk, event.at, path, replacements)
    else:
        yield from _announced_before(event, paths)


def _announced_before(event: Event, paths: list[str]) -> Iterator[Edit]:
    """Some calls only name their files. aider has the text in its reply, and Codex in the script that made the call."""
    first, _ = addresses.events_of(event.thread_id)
    earlier = Event.objects.filter(pk__gte=max(first, event.pk - MAX_EVENTS_BACK), pk__lt=event.pk)
    source = earlier.filter(Q(kind="assistant") | Q(kind="tool", tool="exec")).order_by("pk").last()
    if source is None:
        return
    if source.kind == "assistant":
        yield Edit(event.pk, event.at, paths[0], hunks.in_replacement(source.text))
        return
    script = ESCAPE.sub(lambda escape: ESCAPED.get(escape[1], escape[1]), source.text)
    yield from (edit for edit in _by_patch(event, script, paths) if edit.path in paths)


def _by_patch(event: Event, patch: str, paths: list[str]) -> Iterator[Edit]:
    for named, changes in hunks.in_patch(patch):
        ending = _slashed(posixpath.normpath(named))
        path = next((path for path in paths if _slashed(path).endswith(ending)), named)
        is_new = not any(hunk.before for hunk in changes)
        yield Edit(event.pk, event.at, path, changes, is_whole_file=is_new)


def _by_command(call: Call, paths: list[str]) -> Iterator[Edit]:
    event = call.event
    command = call.command
    has_failed = call.outcome == Outcome.FAILED
    if APPLIES_PATCH.search(command.partition("<<")[0]):
        if not has_failed:
            yield from _by_patch(event, command, paths)
        return
    documents = HERE_DOCUMENT.findall(command) if "<<" in command else []
    for opening, _, body in documents:
        named = [path for path in paths if posixpath.basename(path) in opening]
        if named and COPIES_INPUT.search(opening):
            yield Edit(
                event.pk, event.at, named[0], [Hunk.between(_last_read(event, named[0]), body)], is_whole_file=True
            )
            command = command.replace(body, "", 1)
    if not has_failed and (SCRIPT_WRITES.search(command) or (paths and PRINTS.search(command))):
        script = _in_script(command)
        named = list(dict.fromkeys([*paths, *QUOTED_PATH.findall(command)]))
        for path in named[:MAX_FILES_OF_A_SCRIPT] or [""]:
            yield Edit(event.pk, event.at, path, [script], is_script=True)


def _in_script(command: str) -> Hunk:
    """A line that a script has twice is in both the old text and the new, so it stays as it was."""
    lines = hunks.line_keys(STRING_BREAK.sub("\n", command).replace("\\t", "").split("\n"))
    repeated = {line for line, count in Counter(lines).items() if count > 1}
    strings = hunks.line_keys(single or double for single, double in QUOTED.findall(command))
    return Hunk([line for line in lines if line in repeated], lines + strings)


def _last_read(event: Event, path: str) -> str:
    """Gives the file as the thread last saw it. Whoever writes a whole file anew is not the author of what it kept."""
    first, _ = addresses.events_of(event.thread_id)
    reads = Touch.objects.filter(event__gte=first, event__lt=event.pk, path=path, operation="read")
    calls = Call.objects.filter(pk__in=reads.values("event"), outcome=Outcome.WORKED).order_by("-pk")
    return LINE_NUMBER.sub("", calls.values_list("result__text", flat=True).first() or "")


def _phrase(line: str) -> str:
    words = WORD.findall(tokenizing.searchable(line[:400]))[:PHRASE_WORDS]
    is_distinct = len("".join(words)) >= hunks.MIN_TELLING_CHARACTERS
    return f'"{" ".join(words)}"' if is_distinct else ""


def _slashed(path: str) -> str:
    return "/" + path.replace("\\", "/").lstrip("/")
