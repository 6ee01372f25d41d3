import asyncio
import json
import re
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

from tests.machine import scratch_machine
from tests.server import serving
from tests.transcripts import Claude

CALLBACK = "http://127.0.0.1:1/back"  # Redirects to it are read, never followed.
VERIFIER = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
CHALLENGE = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"


def consent(server, url, **form):
    """Does what the owner's browser does. Returns what the assistant is told."""
    with httpx2.Client(trust_env=False) as browser:
        page = browser.get(url).headers["Location"]
        assert browser.get(page).status_code == 401
        browser.get(server.entrance)
        token = re.search('csrfmiddlewaretoken" value="([^"]+)', browser.get(page).text)[1]
        assert browser.post(page, data={"decision": "allow"}).status_code == 403
        back = browser.post(page, data={"csrfmiddlewaretoken": token, "decision": "allow"} | form).headers["Location"]
        assert browser.get(page).status_code == 404
    return dict(parse_qsl(urlsplit(back).query))


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


def test_the_official_client_is_let_in_refreshes_and_outlives_a_restart(machine, unused_port):
    Claude("mine").chat("the walrus plan", "agreed").save(machine)
    Claude("theirs", cwd="/srv/api").chat("another walrus", "yes").save(machine)
    machine.ingest()
    machine.write(".threadark/config.toml", "[oauth]\naccess_seconds = 600")
    storage = Storage()
    answers = []

    async def redirect(url):
        answers.append(await asyncio.to_thread(consent, server, url, role="writer", projects="shop"))

    async def callback():
        return AuthorizationCodeResult(**answers[-1])

    metadata = OAuthClientMetadata(client_name="Helper", redirect_uris=[CALLBACK])
    auth = OAuthClientProvider(f"http://127.0.0.1:{unused_port}/mcp", metadata, storage, redirect, callback)

    async def converse():
        async with (
            httpx2.AsyncClient(auth=auth, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            assert not (await client.call_tool("thread_note", {"thread_id": "mine", "text": "seen"})).is_error
            return (await client.call_tool("thread_search", {"query": "walrus"})).content[0].text

    with serving(machine, "--oauth", "--port", unused_port) as server:
        assert asyncio.run(converse()).startswith("1 thread\n")
        first = storage.tokens
    assert first.expires_in == 600
    # That term passes, for the server and for the client.
    store = machine.archive / "state/tokens.json"
    stored = json.loads(store.read_text())
    stored["tokens"][0]["expires"] -= first.expires_in
    store.write_text(json.dumps(stored))
    auth.context.token_expiry_time -= first.expires_in
    with serving(machine, "--oauth", "--port", unused_port) as server:
        assert server.request("/mcp", "POST", headers={"Authorization": f"Bearer {first.access_token}"}).status == 401
        assert asyncio.run(converse()).startswith("1 thread\n")
    assert len(answers) == 1
    assert storage.tokens.refresh_token != first.refresh_token
    (grant,) = machine.json("token")["tokens"]
    assert (grant["name"], grant["role"], grant["projects"], grant["oauth"]) == (
        "oauth:Helper",
        "writer",
        ["/srv/shop"],
        True,
    )
    assert "tark_" not in store.read_text()


@pytest.fixture(scope="module")
def server():
    with scratch_machine() as machine, serving(machine, "--oauth", "--connector-tools") as server:
        yield server


class Assistant:
    def __init__(self, server, callback=CALLBACK):
        self.server = server
        self.http = httpx2.Client(base_url=server.url, trust_env=False)
        wanted = {"redirect_uris": [callback], "token_endpoint_auth_method": "none"}
        self.id = self.http.post("/register", json=wanted).json()["client_id"]

    def url(self, **changes):
        query = {"response_type": "code", "client_id": self.id, "code_challenge": CHALLENGE, "state": "s"} | changes
        return str(self.http.build_request("GET", "/authorize", params=query).url)

    def post(self, path, **form):
        return self.http.post(path, data={"client_id": self.id} | form)

    def exchange(self, code, verifier=VERIFIER):
        return self.post("/token", grant_type="authorization_code", code=code, code_verifier=verifier).json()

    def granted(self):
        return self.exchange(consent(self.server, self.url())["code"])

    def refresh(self, tokens):
        return self.post("/token", grant_type="refresh_token", refresh_token=tokens["refresh_token"]).json()

    def is_in(self, tokens, path="/mcp"):
        headers = {"Authorization": f"Bearer {tokens['access_token']}"}
        return (
            self.http.post(path, json={"jsonrpc": "2.0", "id": 1, "method": "ping"}, headers=headers).status_code != 401
        )


def test_a_code_needs_consent_its_verifier_and_its_client_and_works_once(server):
    assistant = Assistant(server)
    denial = consent(server, assistant.url(), decision="deny")
    assert denial.pop("iss") == f"{server.url}/"
    assert denial == {"error": "access_denied", "state": "s"}
    code = consent(server, assistant.url())["code"]
    assert assistant.exchange(code, "w" * 43)["error"] == Assistant(server).exchange(code)["error"] == "invalid_grant"
    tokens = assistant.exchange(code)
    assert assistant.is_in(tokens)
    assert not assistant.is_in(tokens, "/api/memory")
    assert assistant.exchange(code)["error"] == "invalid_grant"
    assert (
        "invalid_target" in assistant.http.get(assistant.url(resource="https://else.example/mcp")).headers["Location"]
    )
    assert assistant.http.post("/register", json={"redirect_uris": ["javascript:alert(1)"]}).status_code == 400


def test_a_refresh_token_that_is_used_twice_ends_its_grant(server):
    assistant = Assistant(server)
    second = assistant.refresh(first := assistant.granted())
    assert (assistant.is_in(first), assistant.is_in(second)) == (False, True)
    assert assistant.refresh(first)["error"] == assistant.refresh(second)["error"] == "invalid_grant"
    assert not assistant.is_in(second)


@pytest.mark.parametrize("by", ["access_token", "refresh_token", "owner"])
def test_revoking_ends_both_tokens(server, by):
    assistant = Assistant(server)
    tokens = assistant.granted()
    if by == "owner":
        server.machine.run("token", "revoke", server.machine.json("token")["tokens"][-1]["id"])
    else:
        assistant.post("/revoke", token=tokens[by])
    assert (assistant.is_in(tokens), assistant.refresh(tokens)["error"]) == (False, "invalid_grant")


@pytest.mark.parametrize("callback", ["cursor://anysphere.cursor-mcp/oauth/callback", "com.example.app:/back"])
def test_an_app_is_sent_its_code_through_its_own_scheme(server, callback):
    assistant = Assistant(server, callback)
    assert assistant.is_in(assistant.granted())


@pytest.mark.parametrize("callback", ["data:text/html,x", "file:///tmp/x", "http://example.org/back"])
def test_no_other_kind_of_address_can_be_registered(server, callback):
    assert Assistant(server).http.post("/register", json={"redirect_uris": [callback]}).status_code == 400


def test_a_loopback_redirect_may_change_its_port_and_nothing_else(server):
    assistant = Assistant(server)
    moved = "http://127.0.0.1:2/back"
    code = consent(server, assistant.url(redirect_uri=moved))["code"]
    form = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER, "redirect_uri": moved}
    assert assistant.is_in(assistant.post("/token", **form).json())
    for other in ("http://127.0.0.1:2/elsewhere", "http://localhost:1/back", "https://127.0.0.1:2/back"):
        assert assistant.http.get(assistant.url(redirect_uri=other)).status_code == 400


def test_an_error_names_the_issuer_that_the_metadata_promises(server):
    assistant = Assistant(server)
    metadata = assistant.http.get("/.well-known/oauth-authorization-server").json()
    refusal = assistant.http.get(assistant.url(response_type="token")).headers["Location"]
    assert metadata["authorization_response_iss_parameter_supported"]
    assert dict(parse_qsl(urlsplit(refusal).query))["iss"] == metadata["issuer"]


def test_the_connector_tools_answer_in_the_structure_that_they_declare(server):
    Claude("plans").chat("the walrus plan", "agreed").save(server.machine)
    server.machine.ingest()
    headers = {"Authorization": f"Bearer {Assistant(server).granted()['access_token']}"}

    async def converse():
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            # The client refuses an answer that does not fit its tool's output schema.
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert "results" in tools["search"].output_schema["properties"]
            assert not (await client.call_tool("search", {})).is_error
            (result,) = (await client.call_tool("search", {"query": "walrus"})).structured_content["results"]
            return (await client.call_tool("fetch", {"id": result["id"]})).structured_content

    assert "the walrus plan" in asyncio.run(converse())["text"]
