import json
from typing import Any

from django.http import HttpRequest

from conversations.lib import options
from conversations.lib.errors import UsageError


def parameters(request: type, *leaving_out: str) -> dict[str, Any]:
    """For OpenAPI: the same parameters as the verb's and the tool's."""
    properties = options.schema(request)["properties"]
    listed = [
        {"name": name, "in": "query", "schema": schema}
        for name, schema in properties.items()
        if name not in leaving_out
    ]
    return {"parameters": listed}


def body(request: type) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": options.schema(request)}}}}


def posted(request: HttpRequest, kind: type[options.Request]) -> options.Request:
    try:
        arguments = json.loads(request.body)
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise UsageError("The body must be a JSON object. Nothing was stored.")
    return options.parse(kind, arguments)
