"""The OAuth endpoints: the SDK's, with the issuer named in every response to a request for access (RFC 9207)."""

from mcp.server.auth.handlers.metadata import MetadataHandler
from mcp.server.auth.provider import construct_redirect_uri
from mcp.server.auth.routes import (
    AUTHORIZATION_PATH,
    build_metadata,
    cors_middleware,
    create_auth_routes,
    create_protected_resource_routes,
)
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from pydantic import AnyHttpUrl
from starlette.datastructures import MutableHeaders
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ops.auth import oauth
from retrieval import threads

METADATA_PATH = "/.well-known/oauth-authorization-server"


def routes() -> list[Route]:
    issuer = oauth.issuer()
    registration = ClientRegistrationOptions(enabled=True)
    revocation = RevocationOptions(enabled=True)
    by_path = {
        route.path: route for route in create_auth_routes(oauth.PROVIDER, issuer, None, registration, revocation)
    }
    by_path[AUTHORIZATION_PATH].app = _naming_issuer(by_path[AUTHORIZATION_PATH].app)

    metadata = build_metadata(issuer, None, registration, revocation)
    metadata.authorization_response_iss_parameter_supported = True
    by_path[METADATA_PATH].app = cors_middleware(MetadataHandler(metadata).handle, ["GET", "OPTIONS"])

    resource = AnyHttpUrl(f"{threads.viewer()}/mcp")
    return [*by_path.values(), *create_protected_resource_routes(resource, [issuer], resource_name="Threadark")]


def _naming_issuer(authorize: ASGIApp) -> ASGIApp:
    """Adds the issuer to the errors that the SDK sends back to a client. The owner's answers have it already."""

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_issuer(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                location = headers.get("location")
                if location and not location.startswith(oauth.consent_url("")):
                    headers["location"] = construct_redirect_uri(location, iss=str(oauth.issuer()))
            await send(message)

        await authorize(scope, receive, send_with_issuer)

    return app
