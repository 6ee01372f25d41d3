"""Every verb, sub-command, flag and positional argument."""

import argparse

from django.core.management import get_commands, load_command_class

from archive_project.cli import VERBS


def facts():
    for verb in (verb for group in VERBS.values() for verb in group):
        command = load_command_class(get_commands()[verb], verb)
        yield from _facts_of(f"verb {verb}", command.create_parser("threadark", verb))


def _facts_of(name, parser):
    required = [action.option_strings[0] for action in parser._actions if action.option_strings and action.required]
    yield f"{name} requires only the flags {sorted(required)}"
    positionals = [action for action in parser._actions if not action.option_strings]
    yield f"{name} requires {sum(map(_is_required, positionals))} arguments"
    for position, action in enumerate(positionals, 1):
        if isinstance(action, argparse._SubParsersAction):
            for action_name, subparser in action.choices.items():
                yield from _facts_of(f"{name} {action_name}", subparser)
        else:
            yield from _value_facts(f"{name} argument {position}", action)
    for action in parser._actions:
        # Django's own flags are hidden, and differ between its versions.
        if action.help != argparse.SUPPRESS:
            for flag in action.option_strings:
                yield from _value_facts(f"{name} {flag}", action)


def _is_required(positional):
    if isinstance(positional, argparse._SubParsersAction):
        return positional.required
    return positional.nargs not in ("?", "*")


def _value_facts(name, action):
    if action.nargs in (0, "?", "*"):
        yield f"{name} needs no value"
    if action.nargs != 0:
        yield f"{name} takes a value"
    if action.nargs in ("*", "+") or isinstance(action, argparse._AppendAction):
        yield f"{name} takes several values"
