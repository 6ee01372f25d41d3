"""The MCP server. It is built on the SDK's low level, because the high one drops unknown arguments silently."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from asgiref.sync import sync_to_async
from mcp import stdio_server, types
from mcp.server import Server

from conversations.errors import ArchiveError
from conversations.masking import printable
from retrieval import options, tools


def build(on_call: Callable[[], None] = lambda: None) -> Server[Any]:
    read_only = types.ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)
    listed = [
        types.Tool(
            name=name, description=tool.description, input_schema=options.schema(tool.request), annotations=read_only
        )
        for name, tool in tools.TOOLS.items()
    ]

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        on_call()
        try:
            text, failed = await sync_to_async(tools.call)(params.name, params.arguments or {}), False
        except ArchiveError as error:
            text, failed = printable(str(error)).encode(errors="replace").decode(), True
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    return Server(
        "threadark",
        version=version("threadark"),
        instructions=tools.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve_stdio(server: Server[Any]) -> None:
    """Returns when the input closes."""
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())
