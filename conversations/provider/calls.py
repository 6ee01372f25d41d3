"""What tool calls have in common across harnesses: their text, and the files that they name."""

import re

import orjson

from conversations.provider import shell, shell_changes
from conversations.provider.items import Operation, Touch
from conversations.provider.shell import SimpleCommand

EDIT_ARGUMENTS = [
    ("old_string", "new_string"),
    ("oldString", "newString"),
    ("old_str", "new_str"),
    ("oldText", "newText"),
]
PATCH_HEADER = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): *(\S.*)", re.MULTILINE)
PATCH_OPERATIONS: dict[str, Operation] = {
    "Add File": "write",
    "Update File": "edit",
    "Delete File": "delete",
    "Move to": "write",
}
# Some harnesses give the patch as an argument, which is then shown with no quotes.
BARE_PATCH = re.compile(r"(?:apply_?patch\s+)?\*\*\* Begin Patch")
PATH_SHAPED = re.compile(r"[\w@~.+/][\w@~.+/-]*")
FILE_NAME = re.compile(r"[^/]*\.[A-Za-z][A-Za-z0-9]{0,9}|Makefile|Dockerfile|README|LICENSE")
PROGRAMS: dict[str, Operation] = {
    **dict.fromkeys(["cat", "head", "tail", "less", "nl", "sed", "wc", "bat"], "read"),
    **dict.fromkeys(["rg", "grep", "find", "fd", "ls", "tree"], "search"),
}


def call_text(arguments: object) -> str:
    """A call's arguments as people read them: one to a line, with a replacement shown as a diff."""
    if isinstance(arguments, str):
        return arguments
    if not isinstance(arguments, dict):
        return "" if arguments is None else _as_text(arguments)
    pair = _replacement_in(arguments)
    lines = [f"{name}: {_as_text(value)}" for name, value in arguments.items() if name not in pair]
    if pair:
        lines.append("@@")
        for sign, name in zip("-+", pair, strict=True):
            lines.append(sign + arguments[name].replace("\n", f"\n{sign}"))
    return "\n".join(lines)


def _replacement_in(arguments: dict[str, object]) -> tuple[str, ...]:
    """Returns the names of the arguments that hold an edit's old and new text, if there are any."""
    for old, new in EDIT_ARGUMENTS:
        if isinstance(arguments.get(old), str) and isinstance(arguments.get(new), str):
            return old, new
    return ()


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
        touches.append(Touch(path.rstrip(), PATCH_OPERATIONS[header]))
    return touches


def shell_touches(command: str, directory: str = "") -> list[Touch]:
    """The files that a shell command in `directory` changes, and a guess at those that it reads, searches or runs."""
    if BARE_PATCH.match(command):
        return shell_changes.located(SimpleCommand(directory), patch_touches(command))
    if not shell_changes.might_change(command):
        guesses = [touch for step in shell.skim(command, directory) for touch in _named_paths(step)]
        return list(dict.fromkeys(guesses))
    touches: list[Touch] = []
    for step in shell.parse(command, directory):
        touches += _changes(step) or _named_paths(step)
        touches += shell_changes.redirected(step)
    return list(dict.fromkeys(touches))


def touches_despite_failure(command: str) -> list[Touch]:
    """What a shell line that ran and failed has probably changed: all but what its last program was to change."""
    steps = list(shell.parse(command))
    touches = [touch for step in steps for touch in shell_changes.redirected(step)]
    return touches + [touch for step in steps[:-1] for touch in _changes(step)]


def _changes(command: SimpleCommand) -> list[Touch]:
    if command.program in ("apply_patch", "applypatch"):
        patch = command.here_document or "\n".join(command.words[1:])
        return shell_changes.located(command, patch_touches(patch))
    return shell_changes.changed_by_program(command)


def _named_paths(command: SimpleCommand) -> list[Touch]:
    """Guesses from the shape of the arguments, and so never says that a file was changed."""
    if not command.words or command.program in ("cd", "pushd", "echo", "printf"):
        return []
    program, *arguments = command.words
    operation = PROGRAMS.get(program, "run")
    touches = [Touch(program, "run")] if "/" in program and _is_path(program) else []
    # These programs take a pattern or a script first, and it often looks like a path.
    pattern_pending = program in ("rg", "grep", "sed", "awk") and "--files" not in arguments
    for word in arguments:
        if not word or word.startswith("-"):
            continue
        if pattern_pending:
            pattern_pending = word.isdigit()
        elif _is_path(word):
            touches.append(Touch(word, operation))
    return shell_changes.located(command, touches)


def _is_path(word: str) -> bool:
    if len(word) > shell.MAX_PATH_CHARACTERS or not PATH_SHAPED.fullmatch(word) or "..." in word:
        return False
    return "/" in word or bool(FILE_NAME.fullmatch(word))
