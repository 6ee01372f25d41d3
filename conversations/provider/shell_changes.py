"""The files that common programs change, going by their arguments."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from conversations.provider.items import Operation, Touch
from conversations.provider.shell import SimpleCommand, Unexpanded

CHANGING_WORD = re.compile(r">(?!&\d| ?/dev/null)|\b(?:tee|mv|cp|rm|touch|apply_?patch)\b")
IN_PLACE = re.compile(r"-[nErsuz]*i|--in-place")
SED_SCRIPT_OPTIONS = ("-e", "-f", "-ne", "-Ee", "--expression", "--file")
TARGET_OPTIONS = ("-t", "--target-directory")
NOT_FILES = ("/dev/", "/proc/")


@dataclass
class _Arguments:
    options: dict[str, str] = field(default_factory=dict)
    operands: list[str] = field(default_factory=list)


def might_change(line: str) -> bool:
    """Most lines plainly change nothing, and this spares them the parser."""
    if "sed" in line and any(IN_PLACE.match(word) for word in line.split()):
        return True
    return bool(CHANGING_WORD.search(line))


def redirected(command: SimpleCommand) -> list[Touch]:
    """The files that the shell opens for a command's output, whether or not the command then works."""
    return located(command, [Touch(word, "write") for word in command.outputs])


def changed_by_program(command: SimpleCommand) -> list[Touch]:
    """The files that a command changes if it works."""
    if command.program == "git":
        return _changed_by_git(command)
    return located(command, list(_changes(command.program, command.words[1:])))


def located(command: SimpleCommand, touches: list[Touch]) -> list[Touch]:
    """Gives each touch its path from the command's directory, and drops those that name no known file."""
    paths = [(command.locate(word), operation) for word, operation in touches]
    return [Touch(path, operation) for path, operation in paths if path and not path.startswith(NOT_FILES)]


def _changed_by_git(command: SimpleCommand) -> list[Touch]:
    words = iter(command.words[1:])
    for word in words:
        if word == "-C":
            command = replace(command, directory=command.locate(next(words, "")))
        elif word == "-c":
            next(words, "")
        elif word in ("mv", "rm"):
            # Git expands a glob itself, even a quoted one.
            arguments = [Unexpanded(argument) if "*" in argument else argument for argument in words]
            if {"--cached", "--dry-run", "-n"}.isdisjoint(arguments):
                return located(command, list(_changes(word, arguments)))
        elif not word.startswith("-"):
            break
    return []


def _changes(program: str, words: list[str]) -> Iterator[Touch]:
    operation: Operation = "write"
    files = []
    if program in ("mv", "cp"):
        yield from _copies(_split(words, (*TARGET_OPTIONS, "-S")), is_move=program == "mv")
    elif program == "rm":
        operation = "delete"
        files = _split(words).operands
    elif program in ("tee", "touch"):
        files = _split(words, ("-d", "-r", "-t", "--date", "--reference")).operands
    elif program in ("sed", "gsed"):
        operation = "edit"
        files = _edited_by_sed(words)
    for file in files:
        yield Touch(file, operation)


def _edited_by_sed(words: list[str]) -> list[str]:
    arguments = _split(words, SED_SCRIPT_OPTIONS)
    if not any(IN_PLACE.match(option) for option in arguments.options):
        return []
    operands = arguments.operands
    # BSD's sed takes the backup's suffix as a word of its own.
    if operands and operands[0] in ("", ".bak", ".orig"):
        operands = operands[1:]
    has_script = any(option in arguments.options for option in SED_SCRIPT_OPTIONS)
    return operands if has_script else operands[1:]


def _copies(arguments: _Arguments, is_move: bool) -> Iterator[Touch]:
    sources = list(arguments.operands)
    folder = next((arguments.options[option] for option in TARGET_OPTIONS if option in arguments.options), "")
    if not folder and len(sources) < 2:
        return
    target = folder or sources.pop()
    for source in sources:
        yield Touch(source, "delete" if is_move else "read")
        if isinstance(target, Unexpanded):
            continue
        if not (folder or len(sources) > 1 or _is_folder(target, source)):
            yield Touch(target, "write")
        elif not isinstance(source, Unexpanded):
            yield Touch(posixpath.join(target, posixpath.basename(source.rstrip("/"))), "write")


def _is_folder(target: str, source: str) -> bool:
    """Only the disk knew for sure. A file with an extension is seldom given a name without one."""
    name = posixpath.basename(target)
    if name in ("", ".", "..", "~") or target == "/tmp":
        return True
    return "." not in name and (isinstance(source, Unexpanded) or bool(posixpath.splitext(source)[1]))


def _split(words: list[str], options_with_values: Collection[str] = ()) -> _Arguments:
    arguments = _Arguments()
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            arguments.operands += remaining
        elif word in options_with_values:
            arguments.options[word] = next(remaining, "")
        elif word.startswith("-"):
            name, _, value = word.partition("=")
            arguments.options[name] = Unexpanded(value) if isinstance(word, Unexpanded) else value
        else:
            arguments.operands.append(word)
    return arguments
