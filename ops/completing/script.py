"""Joins every verb's parser into one, from which shtab writes a script. A Tab then runs only the shell's own code."""

import re
from argparse import Action, ArgumentParser, _SubParsersAction
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import shtab
from django.conf import settings
from django.core.management import get_commands, load_command_class

from conversations.lib import options
from conversations.lib.operations import Operation
from conversations.plugins import registry

SHELLS = ("bash", "zsh", "fish")
FOLDER_METAVARS = ("DIR", "DEST")
FILE_METAVARS = ("FILE", "PATH")  # or the start of one, such as FILE:LINE
# Left to itself, zsh would show a hint for such an argument, and then want a second Tab to complete a flag.
FREE_TEXT = {"zsh": "()"}


def script_for(shell: str) -> str:
    root = ArgumentParser(prog="threadark")
    root.add_argument("--version", action="store_true", help="print the version")
    verbs = root.add_subparsers()
    sources = sorted(registry.load().providers)
    for group in resolve_name(settings.VERBS).values():
        for verb, summary in group.items():
            command = load_command_class(get_commands()[verb], verb)
            parser = command.create_parser("threadark", verb)
            _describe_values(parser, getattr(command, "operation", None), getattr(command, "actions", {}), sources)
            verbs.add_parser(verb, help=summary, description=summary, parents=[parser], add_help=False)
    script = str(shtab.complete(root, shell))
    # shtab's way to say "any number of arguments" makes zsh complete only the first.
    return re.sub(r'^( *")\(\*\)::?', r"\1*:", script, flags=re.MULTILINE) if shell == "zsh" else script


def _describe_values(
    parser: ArgumentParser,
    operation: Operation[Any, Any] | None,
    actions: dict[str, Operation[Any, Any]],
    sources: list[str],
) -> None:
    """An operation checks its own choices, so its parser has not been told of them."""
    declared = options.of(operation.request_type) if operation else {}
    for argument in parser._actions:
        option = declared.get(argument.dest)
        if isinstance(argument, _SubParsersAction):
            for name, subparser in argument.choices.items():
                _describe_values(subparser, actions.get(name), {}, sources)
        elif option and option.choices:
            argument.choices = option.choices
        elif "--source" in argument.option_strings:
            argument.choices = sources
        elif argument.metavar in FOLDER_METAVARS or "--cwd" in argument.option_strings:
            vars(argument)["complete"] = shtab.DIRECTORY
        elif _takes_file(argument) or (option and option.type is Path):
            vars(argument)["complete"] = shtab.FILE
        elif not (argument.option_strings or argument.choices):
            vars(argument)["complete"] = FREE_TEXT


def _takes_file(argument: Action) -> bool:
    return argument.type is Path or str(argument.metavar).startswith(FILE_METAVARS)
