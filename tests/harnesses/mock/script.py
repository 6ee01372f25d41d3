"""What the mock is told to say, and what it was asked. None of it depends on an API."""

from dataclasses import dataclass, field
from uuid import uuid4


def new_id(prefix):
    return f"{prefix}_{uuid4().hex[:24]}"


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict
    namespace: str | None = None  # Only the Responses API groups tools.
    id: str = field(default_factory=lambda: new_id("call"))


@dataclass(frozen=True)
class Usage:
    """Token counts that do not overlap, as Threadark reports them."""

    input: int = 0
    cache_read: int = 0
    output: int = 0

    @property
    def prompt(self):
        return self.input + self.cache_read

    @property
    def total(self):
        return self.prompt + self.output

    def __add__(self, other):
        return Usage(self.input + other.input, self.cache_read + other.cache_read, self.output + other.output)


@dataclass(frozen=True)
class Request:
    path: str
    body: dict
    tool_results: list[str]  # The text of each one in the conversation so far, oldest first.

    @property
    def text(self):
        """Every string in the request, for asking whether the model was told something."""
        return text_of(self.body)


def text_of(value):
    if isinstance(value, dict):
        return text_of(list(value.values()))
    if isinstance(value, list):
        return "\n".join(text_of(item) for item in value)
    return value if isinstance(value, str) else ""
