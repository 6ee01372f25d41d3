"""What a shell command does, apart from how it was spelt."""

import re
from itertools import takewhile

QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
SEPARATOR = re.compile(r"&&|\|\||[;\n]")
PREAMBLE = re.compile(r"(?:\s*(?:\w+=\S*|env|time|sudo|timeout \d+\w?)\s)*")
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
    before_document = command[:MAX_CHARACTERS].partition("<<")[0].replace("\\\n", " ")
    found = []
    for pipeline in SEPARATOR.split(QUOTED.sub("''", before_document)):
        stages = [_step(stage) for stage in pipeline.split("|")]
        is_fed = stages[0][:1] in [("echo",), ("cat",)]
        working = [step for step in (stages if is_fed else stages[:1]) if step and not _only_looks(step)]
        found += working[:1]
    return found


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
    words = PREAMBLE.sub("", stage, count=1).split()
    if not words:
        return ()
    subcommands = takewhile(SUBCOMMAND.fullmatch, words[1 : 1 + MAX_SUBCOMMANDS])
    return (words[0], *subcommands)


def _only_looks(step: Step) -> bool:
    return step[0] in LOOKING_PROGRAMS or (step[0] == "git" and not LOOKING_WITH_GIT.isdisjoint(step[1:2]))
