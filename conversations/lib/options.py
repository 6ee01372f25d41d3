"""A request's parameters are declared once, as dataclass fields, and serve as flags and as a tool's JSON schema."""

import dataclasses
from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from conversations.lib.errors import UsageError

Request = TypeVar("Request")

JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}
MAX_CHARACTERS = 4000
MAX_INTEGER = 2**53


@dataclasses.dataclass(frozen=True)
class Option:
    type: type
    help: str
    choices: Sequence[str] = ()
    is_list: bool = False  # a comma list, in which each item is one of the choices
    minimum: int = 0
    maximum: int = MAX_INTEGER
    aliases: Mapping[object, str] = dataclasses.field(default_factory=dict)  # other spellings of a choice
    other_flags: Sequence[str] = ()
    positional: bool = False
    is_stored: bool = False  # It is passed on untouched, for whatever stores it to take or refuse.

    def clean(self, name: str, value: object) -> object:
        if self.is_list:
            items = value if isinstance(value, list) else self._text(name, value).split(",")
            return tuple(self._choice(name, self._text(name, item).strip()) for item in items if item != "")
        if self.type is int:
            return self._integer(name, value)
        if self.type is bool:
            if str(value).lower() not in ("true", "false"):
                raise UsageError(f"{name} must be true or false.")
            return str(value).lower() == "true"
        return self._choice(name, self._text(name, str(value).lower() if isinstance(value, bool) else value))

    def _text(self, name: str, value: object) -> str:
        if not isinstance(value, str | int):
            raise UsageError(f"{name} must be a string.")
        if self.is_stored:
            return str(value)
        if len(str(value)) > MAX_CHARACTERS:
            raise UsageError(f"{name} is longer than the limit of {MAX_CHARACTERS:,} characters. Shorten it.")
        return str(value).encode(errors="replace").decode().replace("\0", " ")

    def _choice(self, name: str, value: str) -> str:
        value = self.aliases.get(value, value)
        if self.choices and value and value not in self.choices:
            raise UsageError(f"{name} cannot be {value!r}. The valid values are: {', '.join(self.choices)}.")
        return value

    def _integer(self, name: str, value: object) -> int:
        try:
            number = int(str(value).removeprefix("e").removesuffix(".0"))  # Answers print an event as e1200.
        except ValueError:
            raise UsageError(f"{name} must be a whole number.") from None
        if not self.minimum <= number <= self.maximum:
            bound = f"at least {self.minimum}" if number < self.minimum else f"at most {self.maximum}"
            raise UsageError(f"{name} must be {bound}.")
        return number


def option(default: Any, kind: type, help: str, **details: Any) -> Any:
    return dataclasses.field(default=default, metadata={"option": Option(kind, help, **details)})


def _fields(request: type) -> list[tuple[str, Any, Option]]:
    return [(field.name, field.default, field.metadata["option"]) for field in dataclasses.fields(request)]


def parse(request: type[Request], arguments: Mapping[str, object]) -> Request:
    """Checks what came from outside.

    A null is a parameter that was not given, and so is an empty string that is not stored.
    """
    options = {name: details for name, _, details in _fields(request)}
    if unknown := sorted(arguments.keys() - options.keys()):
        raise UsageError(f"There is no argument {unknown[0]!r}. The valid ones are: {', '.join(options)}.")
    given = {
        name: options[name].clean(name, value)
        for name, value in arguments.items()
        if value is not None and (value != "" or options[name].is_stored)
    }
    for name, default, _ in _fields(request):
        if default is dataclasses.MISSING and name not in given:
            raise UsageError(f"{name} is required.")
    return request(**given)


def parse_flags(request: type[Request], flags: Mapping[str, Any]) -> Request:
    arguments = {name: flags.get(name) for name, _, _ in _fields(request)}
    return parse(request, arguments | ({"output": "json"} if flags.get("json") and "output" in arguments else {}))


def add_flags(parser: ArgumentParser, request: type) -> None:
    for name, default, details in _fields(request):
        if details.positional:
            continue
        flags = [f"--{name.replace('_', '-')}", *details.other_flags]
        text = _description(details, listing_choices=True).replace("%", "%%")
        text += f" (default: {default})" if default and details.type is not bool else ""
        if details.type is bool:
            parser.add_argument(*flags, dest=name, action=BooleanOptionalAction, help=text)
        elif "true" in details.aliases:
            parser.add_argument(*flags, dest=name, nargs="?", const="true", metavar="VALUE", help=text)
        else:
            parser.add_argument(*flags, dest=name, metavar="N" if details.type is int else "VALUE", help=text)


def schema(request: type) -> dict[str, Any]:
    properties = {}
    for name, default, details in _fields(request):
        described: dict[str, Any] = {"type": JSON_TYPES[details.type]}
        described["description"] = _description(details, listing_choices=details.is_list)
        if "true" in details.aliases:
            described |= {"type": ["string", "boolean"], "enum": [*details.choices, True, False]}
        elif details.choices and not details.is_list:
            described["enum"] = list(details.choices)
        properties[name] = described | ({"default": default} if default and default is not dataclasses.MISSING else {})
    required = [name for name, default, _ in _fields(request) if default is dataclasses.MISSING]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _description(details: Option, *, listing_choices: bool) -> str:
    return f"{details.help}: {', '.join(details.choices)}" if details.choices and listing_choices else details.help
