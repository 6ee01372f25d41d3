"""What a shell command does, apart from how it was spelt."""

import re
from itertools import takewhile

QUOTED = re.compile(r"""'[^']*'|"[^"]*"|\$\([^()]*\)""")
SHELL_SYNTAX = re.compile(r"[\s&|;]")
SEPARATOR = re.compile(r"&&|\|\||[;\n]")
PREAMBLE = re.compile(r"(?:\s*(?:\w+=\S*|env|time|sudo|rtk|timeout \d+\w?)(?:\s|$))*")
GIT_DIRECTORY = re.compile(r"^\s*git -C \S+")
SUBCOMMAND = re.compile(r"[a-z][a-z:_-]*")
TRIMMED_OUTPUT = re.compile(r" 2>&1| ?\| ?(?:tail|head) (?:-n ?|-)\d+$")
MAX_CHARACTERS = 2000  # Beyond this, a command is carrying a script or a file.
MAX_SUBCOMMANDS = 3
# These only look around. An agent runs thousands of them, and nobody asks how.
LOOKING_PROGRAMS = {
    "cat",
    "nl",
    "sed",
    "head",
    "tail",
    "rg",
    "grep",
    "find",
    "ls",
    "wc",
    "cd",
    "pwd",
    "echo",
    "awk",
    "which",
    "printf",
    "sort",
    "xargs",
    "true",
    "for",
    "do",
    "done",
}
LOOKING_WITH_GIT = {"status", "diff", "log", "show", "blame", "grep"}

Step = tuple[str, ...]  # a program and its subcommands, such as ("npm", "run", "lint")


def of(command: str) -> list[Step]:
    """The steps that do something. Of a pipeline, only the start counts, unless that merely feeds the rest."""
    return [step for step, _ in _steps_with_text(command)]


def working_text(command: str) -> list[str]:
    """The text of each step that does something, with its variables and arguments."""
    return [text for _, text in _steps_with_text(command)]


def _steps_with_text(command: str) -> list[tuple[Step, str]]:
    before_document = command[:MAX_CHARACTERS].partition("<<")[0].replace("\\\n", " ")
    found = []
    for pipeline in SEPARATOR.split(QUOTED.sub(_as_one_argument, before_document)):
        first, *others = pipeline.split("|")
        stages = [(_step(first), first)]
        if others and _step(pipeline)[:1] in [("echo",), ("cat",)]:
            stages += [(_step(stage), stage) for stage in others]
        found += [(step, text) for step, text in stages if step and not _only_looks(step)][:1]
    return found


def _as_one_argument(quoted: re.Match[str]) -> str:
    """Keeps the words of a quotation, but nothing that would split it."""
    return f"'{SHELL_SYNTAX.sub(',', quoted[0])}'"


def is_retry(later: str, failed: str) -> bool:
    """Whether a command does again what a failed one set out to do, perhaps with other flags or without a wrapper."""
    goals = of(failed)
    if not goals:
        return essence(later) == essence(failed)
    goal = goals[-1]
    return any(step == goal or (len(step) > 1 and step == goal[1:]) for step in of(later))


def essence(command: str) -> str:
    """Is equal for runs that differ only in how much of their output was kept."""
    return TRIMMED_OUTPUT.sub("", " ".join(command.split()))


def _step(stage: str) -> Step:
    words = GIT_DIRECTORY.sub("git", PREAMBLE.sub("", stage, count=1)).split()
    if not words:
        return ()
    subcommands = takewhile(SUBCOMMAND.fullmatch, words[1 : 1 + MAX_SUBCOMMANDS])
    return (words[0], *subcommands)


def _only_looks(step: Step) -> bool:
    return step[0] in LOOKING_PROGRAMS or (step[0] == "git" and not LOOKING_WITH_GIT.isdisjoint(step[1:2]))
