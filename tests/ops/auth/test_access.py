"""Every role and scope, on every tool and route of the real server."""

import asyncio
import json
import re
import shutil
import ssl
import subprocess
from urllib.parse import quote

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from archive_project.urls import api, pages
from conversations import access
from ops.mcp import tools
from tests.encryption import holding
from tests.machine import Machine, scratch_machine
from tests.server import eventually, serving
from tests.transcripts import Claude

ROLES = access.ROLES
SCOPES = {"everywhere": [], "shop": ["--project", "shop"]}
# All that is in the other project has this word in it.
HIDDEN = "zanzibar"


def write_shop(machine):
    thread = Claude("mine").chat("the walrus plan for checkout", "agreed").tool("Edit", {"file_path": "plan.py"})
    thread.save(machine)
    Claude("below", "2026-03-02T10:00:00", "/srv/shop/cart").chat("cart totals", "summed").save(machine)


@pytest.fixture(scope="module")
def server():
    with scratch_machine() as machine:
        write_shop(machine)
        other = Claude("theirs", "2026-05-01T10:00:00", f"/srv/shop-{HIDDEN}", gitBranch=HIDDEN)
        other.user(f"the walrus plan for {HIDDEN}, not mine. I'll book {HIDDEN} tomorrow.").reply(
            HIDDEN, model=f"{HIDDEN}-1"
        )
        other.tool("Edit", {"file_path": "plan.py"}, f"[{HIDDEN} abc1234] done").save(machine)
        machine.ingest()
        machine.run("note", "theirs", f"walrus {HIDDEN}", "--tag", HIDDEN, "--star")
        ids = {
            name: machine.json("memory", "add", "rule", title, "--thread", name)["id"]
            for name, title in (("mine", "walrus rule"), ("theirs", f"walrus {HIDDEN}"))
        }
        machine.run("memory", "link", ids["mine"], "about", ids["theirs"])
        machine.run("memory", "edit", ids["theirs"], "--if-version", 9, "--body", HIDDEN, expect=1)
        machine.run("work", "checkpoint", f"Need to visit {HIDDEN}", "--project", f"shop-{HIDDEN}")
        streams = {stream["project"]: stream["id"] for stream in machine.json("work", "list")["workstreams"]}
        tokens = {
            (role, scope): machine.json("token", "create", f"{role}-{scope}", "--role", role, *flags)["token"]
            for role in ROLES
            for scope, flags in SCOPES.items()
        }
        with serving(machine, "--connector-tools") as server:
            server.ids = ids
            server.tokens = tokens
            server.streams = streams
            yield server


def ask(server, token, name, arguments):
    """Whether it succeeded, and the answer."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    if " " not in name:
        result = rpc(server, token, "tools/call", name=name, arguments=arguments)
        return not result.get("isError"), result["content"][0]["text"]
    method, path = name.split()
    arguments = dict(arguments)
    path = re.sub(r"<(?:\w+:)?(\w+)>", lambda slot: arguments.pop(slot[1]), path)
    if path == "/api/upload":
        headers["Content-Type"] = "multipart/form-data; boundary=b"
        body = '--b\r\nContent-Disposition: form-data; name="file"; filename="a.md"\r\n\r\n\r\n--b--\r\n'
    else:
        body = json.dumps(arguments) if method == "POST" else None
    query = "&".join(f"{key}={quote(str(value))}" for key, value in arguments.items()) if method == "GET" else ""
    reply = server.request(f"{path}?{query}", method, body, headers)
    assert reply.status in (200, 202, 403, 404), reply.text
    return reply.status < 300, reply.text


def rpc(server, token, method, **params):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", "Accept": "application/json"}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    return server.request("/mcp", "POST", body, headers).json["result"]


THREAD = "THREAD"
MEMORY = "MEMORY"
PROJECT = "PROJECT"
STREAM = "STREAM"
# The least role, and arguments. Those with a placeholder are tried on each project.
TABLE = {
    "thread_search": ("reader", {"query": "walrus"}),
    "thread_read": ("reader", {"thread_id": THREAD, "summary": "notes"}),
    "thread_handoff": ("reader", {"thread_id": THREAD}),
    "memory_search": ("reader", {"query": "walrus"}),
    "memory_read": ("reader", {"id": MEMORY}),
    "work_resume": ("reader", {}),
    "project_list": ("reader", {}),
    "search": ("reader", {"query": "walrus"}),
    "fetch": ("reader", {"id": THREAD}),
    "memory_write": ("writer", {"kind": "entity", "title": "new", "project": PROJECT}),
    "thread_note": ("writer", {"thread_id": THREAD, "text": "seen"}),
    "memory_curate": ("maintainer", {"action": "confirm", "id": MEMORY}),
    "GET /api/search": ("reader", {}),
    "GET /api/threads/<path:thread_id>": ("reader", {"thread_id": THREAD}),
    "GET /api/handoff/<path:thread_id>": ("reader", {"thread_id": THREAD}),
    "GET /api/archive-link": ("reader", {"id": THREAD}),
    "GET /api/stats": ("reader", {"by": "model"}),
    "GET /api/projects": ("reader", {}),
    "GET /api/machines": ("reader", {}),
    "GET /api/health": ("reader", {}),
    "GET /api/openapi.json": ("reader", {}),
    "GET /api/memory": ("reader", {}),
    "GET /api/memory/<id>": ("reader", {"id": MEMORY}),
    "GET /api/memory/core": ("reader", {"project": "/srv"}),
    "GET /api/memory/conflicts": ("reader", {}),
    "GET /api/work": ("reader", {"workstream": STREAM}),
    "GET /api/workstreams": ("reader", {}),
    "GET /api/commitments": ("reader", {"all": True}),
    "POST /api/notes": ("writer", {"thread_id": THREAD, "text": "seen"}),
    "POST /api/memory": ("writer", {"kind": "entity", "title": "new", "thread_id": THREAD}),
    "POST /api/memory/curate": ("maintainer", {"action": "confirm", "id": MEMORY}),
    "GET /api/uploads": ("maintainer everywhere", {}),
    "POST /api/upload": ("maintainer everywhere", {}),
}
# These need a real repository, so their scope is tried in tests/retrieval/code/test_blame.py.
READING_THE_DISK = ("thread_blame", "GET /api/blame")
LOCAL_TOOLS = ("work_open", "tidy")  # They act on this machine, so no token may use them.
FOR_THE_EXTENSION = "POST /api/visits"  # and for no one else


def test_the_table_has_every_tool_and_route():
    routes = {
        f"{method} /api{path}".replace("{", "<").replace("}", ">")
        for router in api._get_bound_routers()
        for path, view in router.path_operations.items()
        for operation in view.operations
        for method in operation.methods
    }
    assert {*TABLE, *READING_THE_DISK, *LOCAL_TOOLS, FOR_THE_EXTENSION} == {
        *tools.declared(),
        *tools.CONNECTOR_TOOLS,
        *routes,
        "GET /api/openapi.json",
    }


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("role", ROLES)
def test_each_role_and_scope_on_each_tool_and_route(server, role, scope):
    token = server.tokens[role, scope]
    listed = {"thread_blame"}
    for name, (needs, arguments) in TABLE.items():
        least, _, everywhere = needs.partition(" ")
        has_role = ROLES.index(role) >= ROLES.index(least) and (not everywhere or scope == "everywhere")
        listed |= {name} if has_role and " " not in name else set()
        for side, project in (("mine", "/srv/shop"), ("theirs", f"/srv/shop-{HIDDEN}")):
            slots = {THREAD: side, MEMORY: server.ids[side], PROJECT: project, STREAM: server.streams[project]}
            is_outside = side == "theirs" and scope == "shop" and bool(slots.keys() & set(arguments.values()))
            truth = server.machine.truth()
            is_done, answer = ask(server, token, name, {key: slots.get(v, v) for key, v in arguments.items()})
            assert is_done == (has_role and not is_outside), (name, side, answer)
            assert scope == "everywhere" or HIDDEN not in answer, (name, answer)
            assert is_done or server.machine.truth() == truth
    assert {tool["name"] for tool in rpc(server, token, "tools/list")["tools"]} == listed
    for name in LOCAL_TOOLS:
        assert "There is no tool" in ask(server, token, name, {})[1]
    for page in [*(f"/{pattern.pattern}" for pattern in pages.urls[0]), "/admin/", "/static/threadark/base.css"]:
        path = re.sub(r"<[^>]+>", "mine", page)
        assert server.request(path, headers={"Authorization": f"Bearer {token}"}).status == 403


def test_the_extensions_token_opens_one_route_and_no_other_token_opens_that(server):
    token = server.machine.json("work", "watch", "--extension")["pairing"]["token"]
    headers = {"Authorization": f"Bearer {token}"}
    routes = [name for name in (*TABLE, *READING_THE_DISK) if " " in name]
    viewer = [f"GET /{pattern.pattern}" for pattern in pages.urls[0]]
    for route in [*routes, *viewer, "POST /mcp", "GET /admin/"]:
        method, path = re.sub(r"<[^>]+>", "mine", route).split()
        assert server.request(path, method, headers=headers).status == 403, route
    assert ask(server, token, FOR_THE_EXTENSION, {"visits": []})[0]
    for other in (*server.tokens.values(), server.key):
        assert not ask(server, other, FOR_THE_EXTENSION, {"visits": []})[0]


@pytest.mark.parametrize(
    ("origin", "route"), [("https://site.example", FOR_THE_EXTENSION), ("chrome-extension://abc", "GET /api/health")]
)
def test_an_extensions_origin_is_let_in_only_to_send_visits(server, origin, route):
    method, path = route.split()
    assert "other sites" in server.request(path, method, headers={"Origin": origin}).text


PROBES = [
    *({"query": query} for query in ("walrus plan", HIDDEN, "zanzibra", "zanzi", "zanzi*", "theirs", "", "NOT cart")),
    {"query": "walrus", "output": "count"},
    {"query": "anziba", "match": "substring"},
    {"query": "walrus", "branch": HIDDEN},
    {"query": HIDDEN, "since": "2026-04-01"},
    *({name: value} for name, value in (("path", "plan.py"), ("commit", "abc1234"), ("tag", HIDDEN))),
    *({name: value} for name, value in (("starred", True), ("thread_id", "the"), ("model", HIDDEN))),
]


def as_flag(name, value):
    flag = f"--{name.replace('_', '-')}"
    return flag if value is True else f"{flag}={value}"


def test_a_scoped_token_is_answered_as_if_nothing_else_had_been_archived(tmp_path, server):
    """So neither a count, a score, a spelling nor an error tells it of another project."""
    with Machine(tmp_path) as alone:
        write_shop(alone)
        alone.ingest()
        shutil.copy(server.machine.archive / "state/address", alone.archive / "state")
        shutil.copytree(server.machine.archive / "truth/journal", alone.archive / "truth/journal")
        token = server.tokens["reader", "shop"]
        for arguments in PROBES:
            for output in (arguments.get("output", "json"), "text"):
                flags = [as_flag(name, value) for name, value in arguments.items() if name != "query"]
                run = alone.run("search", *flags, "--output", output, "--", arguments.get("query", ""), expect=None)
                expected = run.out.rstrip("\n") or run.err.strip().removeprefix("threadark search: ")
                assert ask(server, token, "thread_search", arguments | {"output": output})[1] == expected
            assert HIDDEN in ask(server, server.key, "thread_search", {"query": "walrus"})[1]
        assert json.loads(ask(server, token, "GET /api/stats", {})[1]) == alone.json("stats")


def test_the_owners_key_gets_only_reading_tools_and_their_list_is_short(server):
    async def listed():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {server.key}"}, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            return (await client.list_tools()).tools

    usual = [tool for tool in asyncio.run(listed()) if tool.name not in tools.CONNECTOR_TOOLS]
    assert all(tool.annotations.read_only_hint for tool in usual)
    assert len(json.dumps([tool.model_dump(mode="json", exclude_none=True) for tool in usual])) < 12_000


def test_search_and_fetch_have_the_connectors_shapes(server):
    (result,) = json.loads(ask(server, server.key, "search", {"query": "checkout"})[1])["results"]
    fetched = json.loads(ask(server, server.key, "fetch", {"id": result["id"]})[1])
    assert result.keys() >= {"id", "title", "url"}
    assert fetched.keys() == {"id", "title", "text", "url", "metadata"}
    assert "agreed" in fetched["text"]


def test_a_token_is_stored_hashed_limited_masked_and_revoked_at_once(server):
    machine = server.machine
    token = machine.run("token", "create", "brief", "--rate-limit", 3).out.strip()
    headers = {"Authorization": f"Bearer {token}"}
    assert holding([token], machine.archive / "state") == []
    replies = [server.request("/api/search", headers=headers) for _ in range(4)]
    assert [reply.status for reply in replies] == [200, 200, 200, 429]
    assert 0 < int(replies[-1].headers["Retry-After"]) <= 61
    machine.run("token", "revoke", "brief")
    assert server.request("/api/search", headers=headers).status == 401
    assert "brief" not in machine.run("token").out
    Claude("leak").user(f"it printed {token} and {server.entrance}").save(machine)
    eventually(lambda: server.found("printed"))
    assert "tark_" not in server.request("/api/threads/leak").text
    assert "No project is named" in machine.run("token", "create", "typo", "--project", "shpo", expect=2).err


@pytest.mark.parametrize("body", ["[1]", "{", '{"kind": "rule", "title": {"a": 1}}', '{"kind": "rule", "titel": "t"}'])
def test_a_malformed_write_is_refused(server, body):
    truth = server.machine.truth()
    assert server.request("/api/memory", "POST", body).status == 400
    assert server.machine.truth() == truth


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--host", "0.0.0.0"], "needs --public-url"),
        (["--host", "0.0.0.0", "--public-url", "https://ark.example"], "needs TLS"),
        (["--public-url", "http://ark.example", "--behind-proxy"], "must be like"),
        (["--public-url", "https://ark.example/ark", "--behind-proxy"], "no path"),
        (["--public-url", "https://ark.example", "--tls-cert", "a", "--tls-key", "b"], "Cannot use a"),
    ],
)
def test_serving_beyond_loopback_must_be_declared(machine, flags, cause):
    assert cause in machine.run("serve", "--port", 0, *flags, expect=None).err


@pytest.mark.skipif(not shutil.which("openssl"), reason="it needs openssl to make a certificate")
def test_a_public_server_speaks_tls_and_leaves_nothing_open(machine, unused_port):
    made = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert -subj /CN=test"
    subprocess.run(["openssl", *made.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=machine.home, check=True)
    settings = '[server]\npublic_url = "https://ark.example"\ntls_cert = "cert"\ntls_key = "key"\noauth = true'
    machine.write(".threadark/config.toml", settings)
    trust = ssl.create_default_context(cafile=machine.home / "cert")
    with (
        serving(machine, "--port", unused_port) as server,
        httpx2.Client(base_url=f"https://127.0.0.1:{unused_port}", verify=trust, trust_env=False) as http,
    ):
        public = {"Host": "ark.example"}
        assert server.url == "https://ark.example"
        assert [http.get(path).status_code for path in ("/api/health", "/api/archive-link?id=a")] == [401, 401]
        assert "https://ark.example/.well-known/" in http.post("/mcp", headers=public).headers["WWW-Authenticate"]
        assert "Secure" in http.get(f"/?key={server.key}", headers=public).headers["Set-Cookie"]
        keyed = public | {"Authorization": f"Bearer {server.key}", "Origin": "https://ark.example"}
        assert http.post("/mcp/", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, headers=keyed).is_success
        assert http.get("/", headers=keyed | {"Host": "other.example"}).status_code == 400
