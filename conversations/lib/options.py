"""A request is a dataclass whose fields are declared with `option`. They serve as flags and as a JSON schema."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from conversations.lib.errors import UsageError, blaming

Request = TypeVar("Request")

REQUIRED = dataclasses.MISSING  # in place of a default
JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}
TRUE_WORDS = ("true", "t", "yes", "y", "on", "1")
FALSE_WORDS = ("false", "f", "no", "n", "off", "0")
MAX_CHARACTERS = 4000
MAX_INTEGER = 2**53


@dataclasses.dataclass(frozen=True)
class Option:
    default: Any
    type: type  # str, int or bool; or Path, on the command line only
    help: str

    choices: Sequence[str] = ()
    aliases: Mapping[object, str] = dataclasses.field(default_factory=dict)  # other spellings of a choice
    minimum: int = 0
    maximum: int = MAX_INTEGER
    max_characters: int = MAX_CHARACTERS
    is_list: bool = False  # A comma list, which becomes a tuple.
    is_stored: bool = False  # It is passed on untouched, for whatever stores it to take or refuse.
    text_only: bool = False  # It shapes only the text, so the API does not list it.

    # The rest concern the command line.
    command_line_only: bool = False  # MCP and the API refuse it.
    positional: bool = False
    is_words: bool = False  # A positional argument whose words need no quotes around them.
    is_repeated: bool = False  # It may be given several times, and becomes a tuple.
    flag: str = ""  # if it is not the field's name
    other_flags: Sequence[str] = ()
    metavar: str = ""

    @property
    def is_required(self) -> bool:
        return self.default is REQUIRED

    @property
    def takes_boolean(self) -> bool:
        """Whether true and false stand for choices, so that the flag needs no value."""
        return "true" in self.aliases

    @property
    def help_with_choices(self) -> str:
        return f"{self.help}: {', '.join(self.choices)}" if self.choices else self.help

    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {
            "type": JSON_TYPES[self.type],
            "description": self.help_with_choices if self.is_list else self.help,
        }
        if self.takes_boolean:
            schema |= {"type": ["string", "boolean"], "enum": [*self.choices, True, False]}
        elif self.choices and not self.is_list:
            schema["enum"] = list(self.choices)
        if self.default and not self.is_required:
            schema["default"] = self.default
        return schema

    def clean(self, name: str, value: object) -> object:
        if self.is_list:
            items = value if isinstance(value, list) else self._text(name, value).split(",")
            return tuple(self._choice(name, self._text(name, item).strip()) for item in items if item != "")
        if self.is_repeated:
            items = value if isinstance(value, list) else [value]
            return tuple(self._clean_one(name, item) for item in items)
        return self._clean_one(name, value)

    def _clean_one(self, name: str, value: object) -> object:
        if self.type is int:
            return self._integer(name, value)
        if self.type is Path:
            return Path(str(value)).expanduser()
        if self.type is bool:
            if str(value).lower() not in TRUE_WORDS + FALSE_WORDS:
                raise UsageError(f"{name} must be true or false.")
            return str(value).lower() in TRUE_WORDS
        if isinstance(value, bool):
            value = str(value).lower()
        return self._choice(name, self._text(name, value))

    def _text(self, name: str, value: object) -> str:
        if not isinstance(value, str | int):
            raise UsageError(f"{name} must be a string.")
        if self.is_stored:
            return str(value)
        check_length(name, str(value), self.max_characters)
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
        if number < self.minimum:
            raise UsageError(f"{name} must be at least {self.minimum}.")
        if number > self.maximum:
            raise UsageError(f"{name} must be at most {self.maximum}.")
        return number


def check_length(name: str, text: str, limit: int = MAX_CHARACTERS) -> None:
    if len(text) > limit:
        raise UsageError(f"{name} is longer than the limit of {limit:,} characters. Shorten it.")


def option(default: Any, kind: type, help: str, **details: Any) -> Any:
    """Declares a field of a request. `details` are the other fields of `Option`."""
    return dataclasses.field(default=default, metadata={"option": Option(default, kind, help, **details)})


def of(request: type) -> dict[str, Option]:
    return {field.name: field.metadata["option"] for field in dataclasses.fields(request)}


def public(request: type) -> dict[str, Option]:
    return {name: option for name, option in of(request).items() if not option.command_line_only}


def parse(request: type[Request], arguments: Mapping[str, object]) -> Request:
    """Checks the arguments of a tool, a route or a form."""
    valid = public(request)
    if unknown := sorted(arguments.keys() - valid.keys()):
        with blaming(unknown[0]):
            raise UsageError(f"There is no argument {unknown[0]!r}. The valid ones are: {', '.join(valid) or 'none'}.")
    return _build(request, arguments)


def parse_flags(request: type[Request], flags: Mapping[str, Any]) -> Request:
    """Checks what argparse made of a command line."""
    arguments = {}
    for name, option in of(request).items():
        value = flags.get(name)
        if isinstance(value, list) and option.is_words:
            value = " ".join(value)
        elif isinstance(value, list) and option.is_repeated and option.is_list:
            value = ",".join(value)
        arguments[name] = value
    if flags.get("json") and "output" in arguments:
        arguments["output"] = "json"
    return _build(request, arguments)


def _build(request: type[Request], arguments: Mapping[str, object]) -> Request:
    """A null is a parameter that was not given, and so is an empty string that is not stored."""
    options = of(request)
    given = {}
    for name, value in arguments.items():
        if value is not None and (value != "" or options[name].is_stored):
            with blaming(name):
                given[name] = options[name].clean(name, value)
    for name, option in options.items():
        if option.is_required and name not in given:
            raise UsageError(f"{name} is required.")
    return request(**given)


def schema(request: type) -> dict[str, Any]:
    options = public(request)
    return {
        "type": "object",
        "properties": {name: option.schema() for name, option in options.items()},
        "required": [name for name, option in options.items() if option.is_required],
        "additionalProperties": False,
    }
