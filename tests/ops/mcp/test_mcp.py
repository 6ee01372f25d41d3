import asyncio
import fcntl
import json
import os
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from tests.machine import THREADARK
from tests.transcripts import Claude


@pytest.fixture(autouse=True)
def commands_inside_the_event_loop(monkeypatch):
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")


def with_client(machine, conversation, *flags):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO")} | machine.env

    async def connect():
        server = StdioServerParameters(command=THREADARK, args=["mcp", *flags], env=environment)
        async with Client(server) as client:
            await conversation(client)

    asyncio.run(connect())


async def call(client, tool, failing=False, **arguments):
    result = await client.call_tool(tool, arguments)
    (content,) = result.content
    assert result.is_error == failing, content.text
    assert result.structured_content is None
    return content.text


def test_the_official_client_searches_and_reads(machine):
    transcript = Claude().chat("what about the auth flow?", "We chose PKCE.").tool("Bash", {}, "cut @ pair")
    machine.write(transcript.path, bytes(transcript).replace(b"@", b"\\ud83d"))
    machine.ingest()
    truth = machine.truth()

    async def conversation(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == [
            "thread_search",
            "thread_read",
            "thread_handoff",
            "thread_blame",
            "memory_search",
            "memory_read",
            "project_list",
            "work_resume",
        ]
        assert all(tool.annotations.read_only_hint for tool in tools.values())
        assert tools["thread_read"].input_schema["properties"]["mode"]["enum"] == [
            "chat",
            "user",
            "full",
            "last",
            "ends",
        ]
        assert await call(client, "thread_search", query="auth flow") + "\n" == machine.run("search", "auth flow").out
        (result,) = json.loads(await call(client, "thread_search", query="pkce", output="json", since=None))["results"]
        where = {"thread_id": result["thread_id"], "around_event": result["hits"][0]["event"]}
        assert "cut ? pair" in await call(client, "thread_read", **where, mode="full", summary=False, max_chars=0)
        assert "0. e300" in await call(client, "thread_read", thread_id="s1", summary=True)
        assert "The valid ones are: query, limit" in await call(client, "thread_search", failing=True, reveal=True)
        assert "chat, user, full" in await call(client, "thread_read", failing=True, thread_id="s1", mode="all")
        assert "thread_id is required" in await call(client, "thread_read", failing=True)
        # The server holds no lock, and notices both new rows and a new index file.
        Claude("s2").user("walrus").save(machine)
        assert machine.truth() == truth
        machine.ingest("--no-wait")
        assert "1 thread" in await call(client, "thread_search", query="walrus")
        machine.run("reindex")
        Claude("s3").user("walrus").save(machine)
        machine.ingest("--no-wait")
        assert "2 threads" in await call(client, "thread_search", query="walrus")

    with_client(machine, conversation)


def until_found(query):
    async def conversation(client):
        for _ in range(900):
            if "1 thread" in await call(client, "thread_search", query=query):
                return
            await asyncio.sleep(0.1)
        raise AssertionError("it was never found")

    return conversation


def test_mcp_ingest_catches_up_in_the_background(machine):
    Claude().user("walrus").save(machine)
    with_client(machine, until_found("walrus"), "--ingest")


def test_mcp_ingest_does_nothing_under_anothers_lock_and_exits_when_its_input_closes(machine):
    machine.ingest()
    Claude().user("walrus").save(machine)
    with (machine.archive / "state/capture.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        server = machine.start("mcp", "--ingest", stdin=subprocess.PIPE)
        assert server.communicate(timeout=60)[0] == b""
    assert server.returncode == 0
    assert machine.json("status")["threads"] == 0


def test_mcp_ingest_embeds_in_the_background(machine, model):
    del machine.env["THREADARK_SEMANTIC"]
    Claude().user("The mechanic charged a fortune to fix my car.").save(machine)
    with_client(machine, until_found("automobile repair costs"), "--ingest")


def test_an_agent_writes_only_when_it_is_allowed_to(machine):
    Claude().chat("which queue?", "RabbitMQ it is.").save(machine)
    machine.ingest()
    decision = {"kind": "decision", "title": "Use RabbitMQ", "thread_id": "s1", "event": "e400"}

    async def writing(client):
        name = (await call(client, "memory_write", **decision)).split()[0]
        await call(client, "memory_write", action="edit", id=name, if_version=1, body="ops runs it")
        assert "Conflict" in await call(client, "memory_write", True, action="edit", id=name, if_version=1, body="no")
        assert "does not go with" in await call(client, "memory_write", True, id=name, if_version=2, **decision)
        await call(client, "thread_note", thread_id="s1", text="settled", tags="infra")

    async def reading(client):
        assert "no tool 'memory_write'" in await call(client, "memory_write", True, **decision)
        name = (await call(client, "memory_search", query="rabbitmq")).split()[0]
        assert "> RabbitMQ it is." in await call(client, "memory_read", id=name)
        assert "which queue?" in await call(client, "work_resume", project="/srv/shop")
        assert "by agent" in await call(client, "thread_read", thread_id="s1", summary="notes")
        assert "From the assistant 'agent'" in await call(client, "thread_handoff", thread_id="s1")
        assert await call(client, "thread_handoff", thread_id="s1") == machine.run("handoff", "s1").out.rstrip()

    with_client(machine, writing, "--write")
    with_client(machine, reading)


def test_a_client_that_gave_up_on_discovery_can_still_shake_hands(machine):
    client = {"name": "impatient", "version": "1"}
    envelope = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": client,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    handshake = {"protocolVersion": "2025-11-25", "clientInfo": client, "capabilities": {}}
    requests = [
        {"jsonrpc": "2.0", "id": 1, "method": "server/discover", "params": {"_meta": envelope}},
        {"jsonrpc": "2.0", "id": 2, "method": "initialize", "params": handshake},
    ]
    with machine.start("mcp", stdin=subprocess.PIPE, text=True) as process:
        process.stdin.writelines(f"{json.dumps(request)}\n" for request in requests)
        process.stdin.flush()
        reply = next(reply for reply in map(json.loads, process.stdout) if reply["id"] == 2)
        process.stdin.close()
        assert process.wait(timeout=60) == 0
    assert reply["result"]["protocolVersion"] == "2025-11-25"


def pings(count):
    return b"".join(b'{"jsonrpc": "2.0", "id": %d, "method": "ping"}\n' % number for number in range(count))


def test_a_client_may_send_more_than_a_pipe_holds_before_it_reads(machine):
    with machine.start("mcp", stdin=subprocess.PIPE) as process:
        process.stdin.write(b"\xff is no request\n" + pings(5000))
        process.stdin.flush()
        answered = set()
        while len(answered) < 5000:
            answered |= {json.loads(process.stdout.readline())["id"]} - {None}
        process.stdin.close()
        assert process.wait(timeout=60) == 0
    assert answered == set(range(5000))


def test_it_ends_quietly_when_its_client_has_stopped_reading(machine):
    with machine.start("mcp", stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        process.stdin.write(pings(200))
        process.stdin.close()
        assert (process.stderr.read(), process.wait(timeout=60)) == (b"", 0)


def test_what_other_code_prints_does_not_reach_the_client():
    script = """if True:
        import asyncio, os
        from ops.mcp import wire
        with wire.taken_over() as (requests, replies):
            os.system("echo stray; cat")
            asyncio.run(replies.write(requests.wrapped.readline().upper()))"""
    done = subprocess.run([sys.executable, "-c", script], input="hello\n", capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("HELLO\n", "stray\n")
