"""Serves MCP on standard input and output."""

import asyncio
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectSendStream
from mcp import stdio_server, types
from mcp.server import Server
from mcp.shared.message import SessionMessage

from ops.mcp import wire

Incoming = SessionMessage | Exception


def serve(server: Server[Any]) -> None:
    """Returns when the input closes."""
    with wire.taken_over() as files:
        asyncio.run(_serve(server, *files))


async def _serve(server: Server[Any], stdin: wire.Requests, stdout: wire.Replies) -> None:
    """Gives each `initialize` a connection of its own.

    A client whose `server/discover` is not answered in time falls back on `initialize`. After a slow start both are
    waiting, and the SDK would hold the client to the first.
    """
    async with stdio_server(stdin, stdout) as (requests, replies), replies, anyio.create_task_group() as connections:

        def connect() -> MemoryObjectSendStream[Incoming]:
            sender, receiver = anyio.create_memory_object_stream[Incoming]()
            connections.start_soon(server.run, receiver, replies.clone(), server.create_initialization_options())
            return sender

        connection = connect()
        async for incoming in requests:
            if _is_initialize(incoming):
                connection.close()
                connection = connect()
            await connection.send(incoming)
        connection.close()


def _is_initialize(incoming: Incoming) -> bool:
    if isinstance(incoming, Exception):
        return False
    return isinstance(incoming.message, types.JSONRPCRequest) and incoming.message.method == "initialize"
