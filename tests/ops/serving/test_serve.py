import asyncio
import json
import os
import signal
import socket
import subprocess
import time
from urllib.parse import quote

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.machine import append, scratch_machine
from tests.server import eventually, serving
from tests.transcripts import Claude, Codex


@pytest.fixture(scope="module")
def server():
    with scratch_machine() as machine:
        Claude().chat("the walrus plan", "agreed").save(machine)
        with serving(machine) as server:
            eventually(lambda: server.found("walrus"))
            yield server


def children(process):
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,stat="], capture_output=True, text=True).stdout
    return [int(pid) for pid, parent, state in map(str.split, listing.splitlines()) if int(parent) == process.pid]


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def multipart(name, content, **fields):
    parts = [f'name="{field}"\r\n\r\n{value}'.encode() for field, value in fields.items()]
    parts.append(f'name="file"; filename="{name}"\r\n\r\n'.encode() + content)
    body = b"".join(b"--cut\r\nContent-Disposition: form-data; " + part + b"\r\n" for part in parts) + b"--cut--\r\n"
    return body, {"Content-Type": "multipart/form-data; boundary=cut"}


def test_appends_and_new_projects_are_found_without_a_sweep(server):
    transcript = Claude("live", cwd="/srv/new").user("first orca")
    path = transcript.save(server.machine)
    assert eventually(lambda: server.found("orca"), seconds=20) == ["live"]
    append(path, bytes(transcript.reply("then a manatee"))[path.stat().st_size :])
    assert eventually(lambda: server.found("manatee"), seconds=20) == ["live"]


def test_a_file_that_never_parses_starts_no_loop(server):
    server.machine.write(f"{Claude().folder}/junk.jsonl", b"\xff junk\n")
    eventually(lambda: any("junk.jsonl" in problem for problem in server.machine.problems()))
    job = server.machine.archive / "state/job-ingest.json"
    readings = []
    eventually(lambda: readings.append(job.read_text()) or (len(readings) > 20 and len(set(readings[-20:])) == 1))


@pytest.mark.parametrize(
    "path", ["/", "/search?q=a", "/archive/s1", "/api/search", "/api/openapi.json", "/mcp", "/admin/"]
)
def test_nothing_is_shown_without_the_key(server, path):
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": f"threadark_{server.port}=wrong"}):
        reply = server.request(path, headers=headers, keyed=False)
        assert reply.status == 401
        assert "threadark web" in reply.text


def test_the_printed_address_sets_a_cookie_and_web_prints_it_again(server):
    reply = server.request(f"/search?q=a&key={server.key}", keyed=False)
    assert (reply.status, reply.headers["Location"]) == (302, "/search?q=a")
    assert "HttpOnly" in reply.headers["Set-Cookie"]
    page = server.request("/", headers={"Cookie": reply.headers["Set-Cookie"].split(";")[0]}, keyed=False)
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert server.machine.run("web", "--no-browser").out.strip() == server.entrance
    assert (server.machine.archive / "owner.key").stat().st_mode & 0o777 == 0o600


def test_foreign_hosts_and_origins_and_forged_writes_are_refused(server):
    assert server.request("/api/health", headers={"Host": "evil.example"}).status == 400
    for origin in ("http://evil.example", "null", "http://127.0.0.1:1"):
        assert server.request("/api/search", headers={"Origin": origin}).status == 403
    body, headers = multipart("forged.md", b"# forged")
    for path in ("/upload", "/api/upload"):
        cookie = {"Cookie": f"threadark_{server.port}={server.key}"}
        assert server.request(path, "POST", body, headers | cookie, keyed=False).status == 403
    assert not list(server.machine.archive.glob("dumps/**/forged*"))


def test_health_and_links_need_no_key(server):
    assert server.request("/api/health", keyed=False).json == {"ok": True, "home": str(server.machine.archive)}
    thread = server.machine.thread("s1")
    link = server.request("/api/archive-link?id=absent&id=s1&source=claude-code", keyed=False)
    assert link.json == {"thread_id": thread["thread_id"], "url": f"{server.url}/archive/{thread['thread_id']}"}
    assert server.request("/api/archive-link?id=s1&redirect=1", keyed=False).headers["Location"] == thread["url"]
    assert server.request("/api/archive-link?id=s1&source=codex", keyed=False).status == 404


def test_the_api_gives_what_the_verbs_give_and_describes_itself(server):
    assert server.request("/api/threads/s1?mode=full&limit=1").json == server.machine.json(
        "read", "s1", "--mode", "full", "--limit", 1
    )
    answer = server.request("/api/search?query=plan&thread_id=s1").json
    assert answer == server.machine.search("plan", "--thread-id", "s1")
    described = server.request("/api/openapi.json").json
    assert {"/api/search", "/api/threads/{thread_id}", "/api/stats", "/api/upload"} <= described["paths"].keys()
    assert "ResultOut" in described["components"]["schemas"]


@pytest.mark.parametrize(
    "path",
    [
        "/api/search?limit=x",
        "/api/search?sort=best",
        "/api/search?nonsense=1",
        "/api/search?since=99999999999d",
        "/api/threads/absent",
        "/api/threads/s1?around_event=5",
        "/api/archive-link",
        "/api/nothing",
        "/nothing",
        "/search?page=0",
        "/search?until=0001-01-01",
        "/archive/%00",
        f"/archive/s1?event={10**30}",
        "/archive/s1?event=x",
        "/archive/s1/events?after=-1",
        "/archive/s1/event/300/image/0",
        f"/archive/s1/find?q={'x' * 5000}",
    ],
    ids=range(17),
)
def test_a_bad_parameter_is_a_4xx_with_a_message(server, path):
    reply = server.request(path)
    assert 400 <= reply.status < 500
    assert reply.json["detail"] if path.startswith("/api") else 'role="alert"' in reply.text


def test_odd_text_in_any_filter_is_no_server_error(server):
    for name in ("q", "project", "path", "commit", "pr", "branch", "model", "since", "thread_id", "startswith"):
        for value in ("\0", "[", "~nobody", "%'\"\\", "\n"):
            assert server.request(f"/search?{name}={quote(value)}").status < 500


def test_mcp_over_http_has_the_same_tools(server):
    async def converse():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {server.key}"}, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            return (await client.call_tool("thread_read", {"thread_id": "s1"})).content[0].text

    assert asyncio.run(converse()) == server.machine.run("read", "s1").out.rstrip()


def test_uploads_and_dumps_import_once_they_stop_growing_and_failures_are_set_aside(server):
    reply = server.request("/api/upload", "POST", *multipart("../../notes.md", b"# Dugong notes"))
    assert (reply.status, reply.json["name"]) == (202, "notes.md")
    server.machine.write(".threadark/dumps/broken.zip", b"PK\x03\x04 cut short")
    growing = server.machine.write(".threadark/dumps/slow.jsonl", b"")
    for line in bytes(Claude("slow").chat(*"abcdefghij", "last beluga")).splitlines(keepends=True):
        append(growing, line)
        time.sleep(0.4)
    eventually(lambda: server.uploads() == {"notes.md": "imported", "slow.jsonl": "imported", "broken.zip": "failed"})
    assert len(server.found("dugong+beluga")) == 2
    assert any("broken.zip was set aside" in problem for problem in server.machine.problems())


def test_an_oversized_upload_is_refused_before_any_of_it_is_sent(server):
    reply = server.request("/api/upload", "POST", None, {"Content-Length": str(5 << 30)})
    assert (reply.status, "4,096 MB" in reply.json["detail"]) == (413, True)


def test_a_taken_port_and_a_second_server_get_clear_messages(server, machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        process = machine.start("serve", "--port", taken.getsockname()[1])
        assert b"in use by another program. Choose another with --port" in process.communicate()[1]
    assert b"being served already" in server.machine.start("serve", "--port", 0).communicate()[1]
    assert "not running" in machine.run("web", expect=1).err


def test_dead_workers_are_restarted_with_a_sweep_and_sigterm_leaves_none_behind(machine):
    with serving(machine) as server:
        assert "Nothing here yet" in eventually(
            lambda: (text := server.request("/").text).count("Importing") == 0 and text
        )
        Codex().user("installed later").save(machine)
        first = children(server.process)
        for pid in first:
            os.kill(pid, signal.SIGKILL)
        assert eventually(lambda: server.found("installed")) == ["c1"]
        second = children(server.process)
        assert (len(first), len(second), set(first) & set(second)) == (2, 2, set())
    assert not any(map(is_alive, second))


def test_workers_end_when_the_server_is_killed(machine):
    process = machine.start("serve", "--port", 0, "--no-browser")
    process.stdout.readline()
    workers = children(process)
    process.kill()
    process.communicate()
    assert len(workers) == 2
    eventually(lambda: not any(map(is_alive, workers)))


def test_the_server_embeds_in_the_background(machine, model):
    del machine.env["THREADARK_SEMANTIC"]
    Claude().user("The mechanic charged a fortune to fix my car.").save(machine)
    with serving(machine) as server:
        assert eventually(lambda: server.found("automobile+repair+costs")) == ["s1"]
        assert json.loads((machine.archive / "state/job-embed.json").read_text())["error"] == ""
