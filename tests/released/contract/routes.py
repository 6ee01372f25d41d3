"""The server's listed routes: what OpenAPI says of them, and what they answer."""

import json
import re

from tests.released.contract.shapes import fields_of, object_facts, parameter_facts
from tests.server import serving

GETS = """
    /api/search?query=queue&context_events=1
    /api/search?sort=sideways
    /api/threads/s1?mode=full
    /api/threads/s1?summary=files
    /api/threads/s1?summary=notes
    /api/threads/no-such-thread
    /api/stats?by=model
    /api/handoff/s1
    /api/memory?query=rabbitmq
    /api/memory/MEMORY
    /api/memory/core?project=/srv/shop
    /api/memory/conflicts
    /api/work
    /api/workstreams
    /api/commitments
    /api/uploads
    /api/archive-link?id=s1
    /api/archive-link?id=s1&redirect=1
    /api/health
    /export/s1?format=markdown
    /export/s1?format=original&revision=1
    /
    /search?q=queue
    /threads
    /archive/s1
    /workstreams
    /memory
    /stats
    /stats/model/claude-opus-4-6
    /health
    /upload
    /admin/
"""
POSTS = {
    "a note": ("/api/notes", {"thread_id": "s1", "text": "Seen"}),
    "an empty note": ("/api/notes", {"thread_id": "s1"}),
    "a memory": ("/api/memory", {"action": "add", "kind": "rule", "title": "Test first", "project": "/srv/shop"}),
    "an old edit": ("/api/memory", {"action": "edit", "id": "MEMORY", "if_version": 1, "title": "Too late"}),
    "a confirmation": ("/api/memory/curate", {"action": "confirm", "id": "MEMORY"}),
}
MCP_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


def facts(machine, examples):
    with serving(machine, "--connector-tools") as server:
        yield from _declared(server.request("/api/openapi.json").json)
        yield from _tools_over_http(server)
        yield f"route GET /api/search without a key is {server.request('/api/search', keyed=False).status}"
        for path in GETS.split():
            yield from _answered(f"GET {path}", server.request(path.replace("MEMORY", examples["MEMORY"])))
        for name, (path, body) in POSTS.items():
            text = json.dumps(body).replace("MEMORY", examples["MEMORY"])
            reply = server.request(path, "POST", text, {"Content-Type": "application/json"})
            yield from _answered(f"POST {path} of {name}", reply)


def _declared(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"route {method.upper()} {re.sub(r'{[a-z_]+}', '{}', path)}"
            yield route
            for parameter in operation.get("parameters", ()):
                if parameter["in"] == "query":
                    yield from (f"{route} {fact}" for fact in parameter_facts(parameter["name"], parameter["schema"]))
            if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                yield from (f"{route} {fact}" for fact in object_facts(body["schema"]))


def _tools_over_http(server):
    listing = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    for tool in server.request("/mcp", "POST", listing, MCP_HEADERS).json["result"]["tools"]:
        yield from (f"tool {tool['name']} {fact}" for fact in object_facts(tool["inputSchema"]))


def _answered(request, reply):
    media_type = reply.headers.get_content_type()
    yield f"route {request} is {reply.status}, as {media_type}"
    if media_type == "application/json":
        yield from (f"json of {request} has {field}" for field in fields_of(reply.json))
