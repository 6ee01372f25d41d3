"""The MCP server. It is built on the SDK's low level, because the high one drops unknown arguments silently."""

import json
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from asgiref.sync import sync_to_async
from mcp import types
from mcp.server import Server, ServerRequestContext
from pydantic import TypeAdapter

from conversations import access
from conversations.lib import options
from conversations.lib.errors import ArchiveError
from conversations.masking import printable
from ops.mcp import connectors, tools

Context = ServerRequestContext[Any, Any]


def build(
    grant_of: Callable[[Context], access.Grant],
    *,
    on_call: Callable[[], None] = lambda: None,
    with_connectors: bool = False,
) -> Server[Any]:
    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        offered = tools.offered(grant_of(context), with_connectors=with_connectors)
        return types.ListToolsResult(tools=[_described(name, tool) for name, tool in offered.items()])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        on_call()
        call = sync_to_async(tools.call)
        try:
            text = await call(params.name, params.arguments or {}, grant_of(context), with_connectors=with_connectors)
        except ArchiveError as error:
            message = printable(str(error)).encode(errors="replace").decode()
            return types.CallToolResult(content=[types.TextContent(type="text", text=message)], is_error=True)
        result = types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=False)
        if params.name in connectors.CONNECTOR_TOOLS:
            # Other tools give text alone, or an agent would be sent every answer twice.
            result.structured_content = json.loads(text)
        return result

    return Server(
        "threadark",
        version=version("threadark"),
        instructions=tools.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _described(name: str, tool: tools.Tool) -> types.Tool:
    if tool.role == access.READER:
        annotations = types.ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)
    else:
        # A write adds to the journal, or moves a download in a way that can be undone.
        annotations = types.ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=tool.is_local)
    schema = options.schema(tool.request_type)
    described = types.Tool(name=name, description=tool.tool_help, input_schema=schema, annotations=annotations)
    if name in connectors.CONNECTOR_TOOLS:
        # Connectors expect their one parameter to be listed as required. A search without it is still answered.
        described.input_schema["required"] = list(schema["properties"])
        described.output_schema = TypeAdapter(tool.answer_type).json_schema()
    return described
