"""Derives a management command from operations."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from collections.abc import Mapping
from dataclasses import MISSING
from typing import Any

from django.core.management.base import CommandParser

from conversations.lib import options
from conversations.lib.command import Actions, Verb
from conversations.lib.operations import Operation
from conversations.lib.options import Option
from conversations.masking import revealing


class OperationVerb(Verb):
    """A subclass names its `operation`, or its `actions`, or both: `operation` then runs when no action is given."""

    operation: Operation[Any, Any] | None = None
    actions: Mapping[str, Operation[Any, Any]] = {}

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        if self.operation and not self.help:
            self.help = self.operation.help
        return super().create_parser(prog_name, subcommand, **kwargs)

    def add_arguments(self, parser: ArgumentParser) -> None:
        if self.operation:
            add_parameters(parser, self.operation)
        if self.actions:
            actions = Actions(parser, required=self.operation is None)
            for name, operation in self.actions.items():
                add_parameters(actions.add(name, operation.help), operation)

    def handle(self, *args: Any, **flags: Any) -> None:
        operation = self.actions.get(flags.get("action", "")) or self.operation
        assert operation, "argparse requires an action of a verb that has no operation of its own"
        request = options.parse_flags(operation.request_type, flags)
        if operation.at_command_line:
            request = operation.at_command_line(request)
        with revealing(flags.get("reveal", False)):
            self.respond(operation, request, flags)

    def respond(self, operation: Operation[Any, Any], request: Any, flags: Mapping[str, Any]) -> None:
        self.stdout.write(operation.render(request, wants_json=flags["json"], warn=self.tell))


def add_parameters(parser: ArgumentParser, operation: Operation[Any, Any]) -> None:
    for name, option in options.of(operation.request_type).items():
        if option.positional:
            _add_positional(parser, name, option)
        else:
            _add_flag(parser, name, option)
    if operation.can_reveal:
        parser.add_argument("--reveal", action="store_true", default=SUPPRESS, help="do not mask secrets")


def _add_positional(parser: ArgumentParser, name: str, option: Option) -> None:
    details: dict[str, Any] = {"metavar": option.metavar or name.upper(), "help": _help(option)}
    if option.is_words or option.is_repeated:
        details["nargs"] = "+" if option.is_required else "*"
    elif not option.is_required:
        details["nargs"] = "?"
    elif option.choices:
        details["choices"] = option.choices
    parser.add_argument(name, **details)


def _add_flag(parser: ArgumentParser, name: str, option: Option) -> None:
    # With no default, an action's flag does not undo the same flag given before the action.
    details: dict[str, Any] = {"dest": name, "default": SUPPRESS, "required": option.is_required, "help": _help(option)}
    if option.type is bool:
        is_switch = option.command_line_only and option.default is False
        details["action"] = "store_true" if is_switch else BooleanOptionalAction
    else:
        details["metavar"] = option.metavar or ("N" if option.type is int else "VALUE")
    if option.is_repeated:
        details["action"] = "append"
    if option.takes_boolean:
        details |= {"nargs": "?", "const": "true"}
    parser.add_argument(option.flag or f"--{name.replace('_', '-')}", *option.other_flags, **details)


def _help(option: Option) -> str:
    text = option.help_with_choices
    if option.default and option.default is not MISSING and option.type is not bool:
        text += f" (default: {option.default})"
    return text.replace("%", "%%")
