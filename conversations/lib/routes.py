"""Derives the API's django-ninja routes from operations."""

import inspect
import json
import re
from typing import Any

from django.http import HttpRequest, JsonResponse
from ninja import Router

from conversations import access
from conversations.lib import operations, options
from conversations.lib.answers import as_json
from conversations.lib.errors import UsageError
from conversations.lib.operations import Operation

PATH_PARAMETER = re.compile(r"{(?:\w+:)?(\w+)}")
# Any other route refuses a parameter that it does not know. These were released without that check.
IGNORING_UNKNOWN_PARAMETERS = ("GET /workstreams", "GET /commitments", "GET /memory/conflicts", "GET /memory/{id}")


def router() -> Router:
    routed = [operation for operation in operations.declared() if operation.route]
    routes = Router()
    # Fixed paths come first, or /memory/{id} would take /memory/core.
    for operation in sorted(routed, key=lambda operation: "{" in operation.route):
        _add_route(routes, operation)
    return routes


def _add_route(routes: Router, operation: Operation[Any, Any]) -> None:
    method, path = operation.route.split()
    in_path = PATH_PARAMETER.findall(path)

    def view(request: HttpRequest, **path_arguments: str) -> JsonResponse:
        access.require(operation.role)  # A caller without the role is told that, whatever else is wrong.
        arguments = (request.GET.dict() if method == "GET" else _posted(request)) | path_arguments
        if operation.route in IGNORING_UNKNOWN_PARAMETERS:
            known = options.public(operation.request_type)
            arguments = {name: value for name, value in arguments.items() if name in known}
        if "output" in options.of(operation.request_type):
            arguments["output"] = "json"
        return JsonResponse(as_json(operation(options.parse(operation.request_type, arguments))))

    # ninja learns the path's parameters from the signature. `options` checks the others, as it does for every caller.
    parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=str) for name in in_path]
    request_parameter = inspect.Parameter("request", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    view.__signature__ = inspect.Signature([request_parameter, *parameters])  # type: ignore[attr-defined]

    feature = operation.function.__module__.split(".")[-2]
    name = operation.function.__name__
    routes.add_api_operation(
        path,
        [method],
        view,
        response=operation.answer_type,
        operation_id=f"{feature}_{name}",
        url_name=f"{feature}_{name}",
        summary=name.replace("_", " ").capitalize(),
        description=operation.help,
        openapi_extra=_query_schema(operation, in_path) if method == "GET" else _body_schema(operation),
    )


def _posted(request: HttpRequest) -> dict[str, Any]:
    try:
        arguments = json.loads(request.body)
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise UsageError("The body must be a JSON object. Nothing was stored.")
    return arguments


def _query_schema(operation: Operation[Any, Any], in_path: list[str]) -> dict[str, Any]:
    parameters = [
        {"name": name, "in": "query", "required": option.is_required, "schema": _parameter_schema(option)}
        for name, option in options.public(operation.request_type).items()
        if not (name in in_path or name == "output" or option.text_only)
    ]
    return {"parameters": parameters}


def _parameter_schema(option: options.Option) -> dict[str, Any]:
    """Gives even an empty or false default, which a tool's schema leaves out to save an agent's tokens."""
    if isinstance(option.default, str | bool):
        return option.schema() | {"default": option.default}
    return option.schema()


def _body_schema(operation: Operation[Any, Any]) -> dict[str, Any]:
    content = {"application/json": {"schema": options.schema(operation.request_type)}}
    return {"requestBody": {"required": True, "content": content}}
