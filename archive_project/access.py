"""Who may ask. Other accounts on this machine can reach loopback, and so can any web page that its owner opens.

It is ASGI middleware, so that it covers MCP too, and refuses a request before any of its body is stored. What it lets
in runs under the caller's grant, to which `conversations.access` then holds every read and write.
"""

import json
from collections.abc import Collection
from secrets import compare_digest
from urllib.parse import parse_qsl, urlencode, urlsplit

from starlette.datastructures import Headers
from starlette.requests import cookie_parser
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from conversations import access
from conversations.lib.errors import ArchiveError
from ingest.uploads.dumps import MAX_UPLOAD_BYTES
from ops.auth import oauth, tokens
from ops.auth.exposure import LOCAL_HOSTS, Exposure
from ops.auth.rate_limit import RateLimiter
from retrieval import threads

GRANT = "threadark.grant"  # in the scope of a request that was let in
OPEN_PATHS = ("/api/health", "/api/archive-link")
UPLOAD_PATHS = ("/upload", "/api/upload")
VISITS_PATH = "/api/visits"
COOKIE_SECONDS = 400 * 86400  # Browsers keep none for longer.
MAX_BODY_BYTES = 1 << 20
OAUTH_RATE = 600  # requests a minute, from everyone together
VISITOR = access.Grant("visitor", access.READER)
WAY_IN = (
    "This archive is private. Run `threadark web` to open it in a browser, "
    "or send a token, or the key in the archive's owner.key, as `Authorization: Bearer KEY`."
)


class RefusalError(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        self.status = status
        self.message = message
        self.headers = headers

    def response(self, path: str) -> Response:
        if path.startswith(("/api/", "/mcp")):
            return Response(json.dumps({"detail": self.message}), self.status, self.headers, "application/json")
        return PlainTextResponse(self.message, self.status, self.headers)


def is_mcp(scope: Scope) -> bool:
    return bool(scope["path"].rstrip("/") == "/mcp")


class Access:
    def __init__(self, application: ASGIApp, key: str, exposure: Exposure, oauth_paths: Collection[str]) -> None:
        self.application = application
        self.key = key
        self.exposure = exposure
        self.oauth_paths = oauth_paths
        self.hosts = [*LOCAL_HOSTS, *filter(None, [urlsplit(exposure.public_url).hostname])]
        self.rate_limiter = RateLimiter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.application(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            self._check_site(scope, headers)
            if sign_in := self._sign_in(scope):
                return await sign_in(scope, receive, send)
            grant = self._grant(scope, headers)
            scope[GRANT] = grant
            _check_size(scope, headers, grant)
        except RefusalError as refusal:
            return await refusal.response(scope["path"])(scope, receive, send)
        with access.acting_as(grant):
            return await self.application(scope, receive, send)

    def _check_site(self, scope: Scope, headers: Headers) -> None:
        host = headers.get("host", "")
        if host.lower().partition(":")[0] not in self.hosts:
            raise RefusalError(400, f"Threadark answers only as {' or '.join(self.hosts)}.")
        if scope["path"] == VISITS_PATH and headers.get("origin", "").startswith("chrome-extension://"):
            return  # An unpacked extension's origin differs on each machine. The route itself asks for its token.
        this_site = f"{scope['scheme']}://{host}"
        if headers.get("origin", this_site) not in (this_site, self.exposure.public_url or this_site):
            raise RefusalError(403, "Requests from other sites are refused.")

    def _sign_in(self, scope: Scope) -> Response | None:
        """The key in an address becomes a cookie."""
        query = parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)
        if not (scope["method"] == "GET" and self._is_key(dict(query).get("key", ""))):
            return None
        rest = urlencode([pair for pair in query if pair[0] != "key"])
        redirect = RedirectResponse("/" + scope["path"].lstrip("/\\") + (f"?{rest}" if rest else ""), 302)
        is_secure = bool(self.exposure.public_url)
        redirect.set_cookie(
            _cookie_name(scope), self.key, COOKIE_SECONDS, secure=is_secure, httponly=True, samesite="lax"
        )
        return redirect

    def _grant(self, scope: Scope, headers: Headers) -> access.Grant:
        if scope["path"] in self.oauth_paths:
            self._count("oauth", OAUTH_RATE)
            return VISITOR
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (grant := self._bearer(scope, secret.strip())):
            scope["threadark.is_bearer"] = True
            return grant
        if self._is_key(cookie_parser(headers.get("cookie", "")).get(_cookie_name(scope), "")) and not is_mcp(scope):
            return access.OWNER
        # Behind a proxy, the whole world comes from loopback.
        if scope["path"] in OPEN_PATHS and not self.exposure.public_url:
            return VISITOR
        challenge = "Bearer"
        if self.exposure.oauth:
            challenge += f' resource_metadata="{threads.viewer()}{oauth.RESOURCE_PATH}"'
        raise RefusalError(401, WAY_IN, {"WWW-Authenticate": challenge})

    def _bearer(self, scope: Scope, secret: str) -> access.Grant | None:
        if self._is_key(secret):
            # An agent gets tools that write only from a token that says so.
            return access.Grant(access.OWNER.name, access.READER) if is_mcp(scope) else access.OWNER
        try:
            token = tokens.find(secret)
        except ArchiveError as error:
            # Whoever asks has not been let in, and is not told where the archive is.
            message = "The archive's state/tokens.json or config.toml is damaged. `threadark status` says what to do."
            raise RefusalError(503, message) from error
        if token is None or (token.client_id and not (self.exposure.oauth and is_mcp(scope))):
            return None
        self._count(token.id, token.rate_limit)
        if token.role == access.EXTENSION and scope["path"] != VISITS_PATH:
            raise RefusalError(403, "This is the browser extension's token, which can only send visits.")
        if not (is_mcp(scope) or scope["path"].startswith("/api/")):
            raise RefusalError(403, "A token opens /mcp and /api/. The viewer is the owner's alone.")
        return token.grant

    def _count(self, key: str, limit: int) -> None:
        if seconds := self.rate_limiter.seconds_to_wait(key, limit):
            message = f"That is over the limit of {limit:,} requests a minute. Try again in {seconds} seconds."
            raise RefusalError(429, message, {"Retry-After": str(seconds)})

    def _is_key(self, text: str) -> bool:
        return compare_digest(text.encode(errors="replace"), self.key.encode())


def _cookie_name(scope: Scope) -> str:
    """Cookies do not tell ports apart, and two archives may be served at once."""
    return f"threadark_{scope['server'][1]}"


def _check_size(scope: Scope, headers: Headers, grant: access.Grant) -> None:
    if "transfer-encoding" in headers:
        raise RefusalError(411, "Send a Content-Length, so that the size can be checked first.")
    is_upload = scope["path"] in UPLOAD_PATHS and grant.has_role(access.MAINTAINER) and not grant.projects
    limit = MAX_UPLOAD_BYTES if is_upload else MAX_BODY_BYTES
    if int(headers.get("content-length", 0)) > limit:
        remedy = " `threadark ingest PATH` takes more." if is_upload else ""
        raise RefusalError(413, f"That is over the limit of {limit >> 20:,} MB.{remedy}")
