"""The tools that a real client is offered."""

import asyncio
import os

from mcp import Client, StdioServerParameters

from tests.machine import THREADARK
from tests.released.contract.shapes import object_facts


def facts(machine):
    for tool in asyncio.run(_tools(machine)):
        yield f"tool {tool.name} only reads: {tool.annotations.read_only_hint}"
        for fact in object_facts(tool.input_schema):
            yield f"tool {tool.name} {fact}"


async def _tools(machine):
    server = StdioServerParameters(command=THREADARK, args=["mcp", "--write"], env=os.environ | machine.env)
    async with Client(server) as client:
        return (await client.list_tools()).tools
