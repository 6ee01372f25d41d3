"""An operation's answer is a dataclass. Its fields are its JSON, and its schema in OpenAPI."""

import dataclasses
from collections.abc import Mapping
from functools import cache
from typing import Any

PLAIN_TYPES = {str, int, float, bool, type(None)}


class Answer:
    def as_text(self) -> str:
        """Not needed if the operation is declared with `text=`."""
        raise NotImplementedError

    def warnings(self) -> list[str]:
        """The command line prints these on standard error."""
        return []


def omitted_if_none() -> Any:
    """Declares a field that the JSON leaves out while it is None. Any other None is a null."""
    return dataclasses.field(default=None, metadata={"omitted_if_none": True})


def described(description: str) -> dict[str, str]:
    """Describes a field in OpenAPI, as in `stale: bool = field(metadata=described("..."))`."""
    return {"description": description}


def as_json(value: object) -> Any:
    """Turns dataclasses, at any depth, into what `json.dumps` takes."""
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    kind: type = type(value)
    if dataclasses.is_dataclass(value):
        members = {}
        for name, is_omitted_if_none in _fields_of(kind):
            member = getattr(value, name)
            if member is not None or not is_omitted_if_none:
                members[name] = member if type(member) in PLAIN_TYPES else as_json(member)
        return members
    if isinstance(value, Mapping):
        return {name: as_json(member) for name, member in value.items()}
    return value


@cache
def _fields_of(kind: type) -> list[tuple[str, bool]]:
    return [(field.name, "omitted_if_none" in field.metadata) for field in dataclasses.fields(kind)]
