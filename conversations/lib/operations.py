"""An operation is declared once, in its feature's `operations.py`, and each way of calling it is derived from that.

The command is derived in `conversations.lib.verbs`, the route in `conversations.lib.routes`, and the MCP tool in
`ops.mcp.tools`. Every command imports this module, so it must not import ninja, pydantic or mcp.
"""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar, get_type_hints

from django.apps import apps

from conversations import access
from conversations.lib.answers import Answer, as_json
from conversations.masking import printable

Request = TypeVar("Request")
Result = TypeVar("Result", bound=Answer)


@dataclass(frozen=True)
class Operation(Generic[Request, Result]):
    function: Callable[[Request], Result]
    help: str
    request_type: type[Request]
    answer_type: type[Result]
    role: str
    tool: str
    tool_help: str
    route: str
    can_reveal: bool
    is_local: bool
    text: Callable[[Request], str] | None
    at_command_line: Callable[[Request], Request] | None

    def __call__(self, request: Request) -> Result:
        access.require(self.role)
        return self.function(request)

    def render(self, request: Request, *, wants_json: bool = False, warn: Callable[[str], None] | None = None) -> str:
        """Runs the operation, and returns what a command prints or a tool says."""
        access.require(self.role)
        wants_json = wants_json or getattr(request, "output", "") == "json"
        if self.text and not wants_json:
            return printable(self.text(request))
        answer = self.function(request)
        if warn:
            for warning in answer.warnings():
                warn(warning)
        return json.dumps(as_json(answer), ensure_ascii=False) if wants_json else printable(answer.as_text())


def operation(
    *,
    role: str = access.READER,
    tool: str = "",
    tool_help: str = "",
    route: str = "",
    can_reveal: bool = False,
    is_local: bool = False,
    text: Callable[[Any], str] | None = None,
    at_command_line: Callable[[Any], Any] | None = None,
) -> Callable[[Callable[[Request], Result]], Operation[Request, Result]]:
    """Declares a function from a request (a dataclass of `option` fields) to an `Answer`. Its docstring is its help.

    role: the least that a token needs.
    tool: its name in MCP, if it is offered there. `tool_help` is for an agent that needs other words than the help.
    route: its method and its path below /api, such as "GET /handoff/{path:thread_id}", if it is offered there.
    can_reveal: whether the command has --reveal. No other caller ever sees a secret.
    is_local: whether it acts on this machine's desktop or files. Its tool is then never offered over HTTP.
    text: makes the text straight from the request, in place of `Answer.as_text`, as text within a budget may need to.
    at_command_line: completes a request with what only a command knows, such as the working directory.
    """

    def declare(function: Callable[[Request], Result]) -> Operation[Request, Result]:
        types = get_type_hints(function)
        help = " ".join((inspect.getdoc(function) or "").split())
        return Operation(
            function=function,
            help=help,
            request_type=types["request"],
            answer_type=types["return"],
            role=role,
            tool=tool,
            tool_help=tool_help or help,
            route=route,
            can_reveal=can_reveal,
            is_local=is_local,
            text=text,
            at_command_line=at_command_line,
        )

    return declare


def feature_modules(name: str) -> list[ModuleType]:
    """Imports the module of this name from every feature's folder that has one."""
    return [
        import_module(f"{app.name}.{path.parent.name}.{name}")
        for app in apps.get_app_configs()
        if not app.name.startswith("django")
        for path in sorted(Path(app.path).glob(f"*/{name}.py"))
    ]


def declared() -> list[Operation[Any, Any]]:
    return [
        value
        for module in feature_modules("operations")
        for value in vars(module).values()
        # An operation that one feature imports from another counts once.
        if isinstance(value, Operation) and value.function.__module__ == module.__name__
    ]
