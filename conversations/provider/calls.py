"""What tool calls have in common across harnesses: their text, and the files that they name."""

import posixpath
import re
from collections.abc import Iterator

import orjson

from conversations.provider.items import Operation, Touch

EDIT_ARGUMENTS = [
    ("old_string", "new_string"),
    ("oldString", "newString"),
    ("old_str", "new_str"),
    ("oldText", "newText"),
]
PATCH_HEADER = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): *(\S.*?)\s*$", re.MULTILINE)
PATCH_OPERATIONS: dict[str, Operation] = {
    "Add File": "write",
    "Update File": "edit",
    "Delete File": "delete",
    "Move to": "write",
}
MAX_COMMAND_CHARACTERS = 20_000
HERE_DOCUMENT = re.compile(r"<<-?[ \t]*['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:^\s*\1\s*$|\Z)", re.DOTALL | re.MULTILINE)
SHELL_WORD = re.compile(r"""&&|\|\||\d?>>?|[;|&\n()]|(?:'[^']*'|"[^"]*"|[^\s;|&()<>'"])+""")
PATH_SHAPED = re.compile(r"[\w@~.+/][\w@~.+/-]*")
FILE_NAME = re.compile(r"[^/]*\.[A-Za-z][A-Za-z0-9]{0,9}|Makefile|Dockerfile|README|LICENSE")
PROGRAMS: dict[str, Operation] = {
    **dict.fromkeys(["cat", "head", "tail", "less", "nl", "sed", "wc", "bat"], "read"),
    **dict.fromkeys(["rg", "grep", "find", "fd", "ls", "tree"], "search"),
    **dict.fromkeys(["touch", "tee"], "write"),
    "rm": "delete",
}


def call_text(arguments: object) -> str:
    """A call's arguments as people read them: one to a line, with a replacement shown as a diff."""
    if isinstance(arguments, str):
        return arguments
    if not isinstance(arguments, dict):
        return "" if arguments is None else _as_text(arguments)
    pair = next((pair for pair in EDIT_ARGUMENTS if all(isinstance(arguments.get(name), str) for name in pair)), ())
    lines = [f"{name}: {_as_text(value)}" for name, value in arguments.items() if name not in pair]
    if pair:
        lines.append("@@")
        for sign, name in zip("-+", pair, strict=True):
            lines.append(sign + arguments[name].replace("\n", f"\n{sign}"))
    return "\n".join(lines)


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return "\n" + call_text(value)
    if isinstance(value, list):
        return " ".join(map(_as_text, value))
    return orjson.dumps(value).decode()


def patch_touches(patch: str) -> list[Touch]:
    """The files in the headers of a `*** Begin Patch` patch."""
    touches: list[Touch] = []
    for header, path in PATCH_HEADER.findall(patch):
        if header == "Move to" and touches:
            touches[-1] = Touch(touches[-1].path, "delete")
        touches.append(Touch(path, PATCH_OPERATIONS[header]))
    return touches


def shell_touches(command: str, directory: str = "") -> list[Touch]:
    """A guess at the files in a shell command that runs in `directory`: its path-shaped arguments."""
    touches = [Touch(posixpath.join(directory, path), operation) for path, operation in patch_touches(command)]
    for program, *arguments in _simple_commands(command.partition("*** Begin Patch")[0]):
        if program == "cd" and arguments:
            directory = posixpath.join(directory, arguments[0])
            continue
        for path, operation in _named_paths(program, arguments):
            touches.append(Touch(path if path.startswith("~") else posixpath.join(directory, path), operation))
    return list(dict.fromkeys(touches))


def _simple_commands(command: str) -> Iterator[list[str]]:
    words: list[str] = []
    command = command[:MAX_COMMAND_CHARACTERS]
    if "<<" in command:
        command = HERE_DOCUMENT.sub(r"\2\n", command)
    for word in [*SHELL_WORD.findall(command), ";"]:
        if word[0] not in ";|&\n()":
            words.append(word.strip("'\""))
        elif words:
            yield words
            words = []


def _named_paths(program: str, arguments: list[str]) -> Iterator[tuple[str, Operation]]:
    operation = PROGRAMS.get(program, "run")
    if program == "sed" and any(argument.startswith("-i") for argument in arguments):
        operation = "edit"
    # These programs take a pattern or a script first, and it often looks like a path.
    pattern_pending = program in ("rg", "grep", "sed", "awk") and "--files" not in arguments
    if "/" in program and _is_path(program):
        yield program, "run"
    for before, word in zip([program, *arguments], arguments, strict=False):
        if not word or word.startswith("-") or word.endswith(">"):
            continue
        if before.endswith(">"):
            if _is_path(word):
                yield word, "write"
        elif pattern_pending:
            pattern_pending = word.isdigit()
        elif _is_path(word):
            yield word, operation


def _is_path(word: str) -> bool:
    if len(word) > 1024 or not PATH_SHAPED.fullmatch(word) or word.startswith("/dev/") or "..." in word:
        return False
    return "/" in word or bool(FILE_NAME.fullmatch(word))
