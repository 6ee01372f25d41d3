"""An operation's answer is a dataclass. Its fields are its JSON, and its schema in OpenAPI."""

import dataclasses
from collections.abc import Mapping
from typing import Any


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
    if value is None or isinstance(value, str | int | float):  # Most values are, and the other checks are slow.
        return value
    if dataclasses.is_dataclass(value):
        return {
            field.name: as_json(member)
            for field in dataclasses.fields(value)
            if (member := getattr(value, field.name)) is not None or not field.metadata.get("omitted_if_none")
        }
    if isinstance(value, Mapping):
        return {name: as_json(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return value
