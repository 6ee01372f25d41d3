"""Who may ask. Other accounts on this machine can reach loopback, and so can any web page that its owner opens.

It is ASGI middleware, so that it covers MCP too, and refuses a request before any of its body is stored.
"""

import json
from secrets import compare_digest
from urllib.parse import parse_qsl, urlencode

from starlette.datastructures import Headers
from starlette.requests import cookie_parser
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ingest.dumps import MAX_UPLOAD_BYTES

OPEN_PATHS = ("/api/health", "/api/archive-link")
LOCAL_HOSTS = ("127.0.0.1", "localhost")
COOKIE_SECONDS = 400 * 86400  # Browsers keep none for longer.
MAX_BODY_BYTES = 1 << 20
WAY_IN = (
    "This archive is private. Run `threadark web` to open it in a browser, "
    "or send the key in the archive's owner.key as `Authorization: Bearer KEY`."
)


class Access:
    def __init__(self, application: ASGIApp, key: str) -> None:
        self.application, self.key = application, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._answer(scope) if scope["type"] == "http" else None
        await (refusal or self.application)(scope, receive, send)

    def _answer(self, scope: Scope) -> Response | None:
        headers, port = Headers(scope=scope), scope["server"][1]
        host = headers.get("host", "")
        if host.partition(":")[0] not in LOCAL_HOSTS:
            return _refusal(scope, 400, f"Threadark answers only as {' or '.join(LOCAL_HOSTS)}.")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return _refusal(scope, 403, "Requests from other sites are refused.")
        # Cookies do not tell ports apart, and two archives may be served at once.
        cookie = f"threadark_{port}"
        query = parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)
        if scope["method"] == "GET" and self._is_key(dict(query).get("key", "")):
            rest = urlencode([pair for pair in query if pair[0] != "key"])
            entry = RedirectResponse("/" + scope["path"].lstrip("/\\") + (f"?{rest}" if rest else ""), 302)
            entry.set_cookie(cookie, self.key, max_age=COOKIE_SECONDS, httponly=True, samesite="lax")
            return entry
        scheme, _, token = headers.get("authorization", "").partition(" ")
        is_bearer = scope["threadark.is_bearer"] = scheme.lower() == "bearer" and self._is_key(token.strip())
        has_cookie = self._is_key(cookie_parser(headers.get("cookie", "")).get(cookie, ""))
        if not (is_bearer or scope["path"] in OPEN_PATHS or (has_cookie and scope["path"].rstrip("/") != "/mcp")):
            return _refusal(scope, 401, WAY_IN)
        limit = MAX_UPLOAD_BYTES if scope["path"] in ("/upload", "/api/upload") else MAX_BODY_BYTES
        if "transfer-encoding" in headers:
            return _refusal(scope, 411, "Send a Content-Length, so that the size can be checked first.")
        if int(headers.get("content-length", 0)) > limit:
            return _refusal(
                scope, 413, f"That is over the limit of {limit >> 20:,} MB. `threadark ingest PATH` takes more."
            )
        return None

    def _is_key(self, text: str) -> bool:
        return compare_digest(text.encode(errors="replace"), self.key.encode())


def _refusal(scope: Scope, status: int, message: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    if scope["path"].startswith(("/api/", "/mcp")):
        return Response(json.dumps({"detail": message}), status, headers, "application/json")
    return PlainTextResponse(message, status, headers)
