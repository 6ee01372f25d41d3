import warnings
from typing import Any

from django.conf import settings
from django.core.asgi import get_asgi_application
from mcp.server.transport_security import TransportSecuritySettings
from starlette.routing import Router
from starlette.types import Receive, Scope, Send

from archive_project.access import GRANT, Access, is_mcp
from conversations.keys import vault
from conversations.lib import home
from ingest.uploads.arriving import SealingASGIHandler
from ops.auth import endpoints
from ops.auth.exposure import Exposure
from ops.mcp import server
from ops.serving import address

# whitenoise hands Django its files as plain iterators. They are small, and Django copes.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

exposure: Exposure = getattr(settings, "EXPOSURE", Exposure())
pages: Any = get_asgi_application()
if vault.is_encrypted(home.folder()):  # `encrypt` does not run while the archive is served.
    pages = SealingASGIHandler()
tools = server.build(lambda context: context.request.scope[GRANT], with_connectors=exposure.connector_tools)  # type: ignore[union-attr]
# `Access` has checked the host and the origin, and knows the public one.
unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
mcp = tools.streamable_http_app(stateless_http=True, json_response=True, transport_security=unchecked)
oauth_routes = endpoints.routes() if exposure.oauth else []
oauth_paths = {route.path for route in oauth_routes}
authorisation = Router(oauth_routes)


async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "lifespan":
        await mcp(scope, receive, send)
    elif is_mcp(scope):
        # A redirect to drop the slash would lose the proxy's https.
        await mcp({**scope, "path": "/mcp"}, receive, send)
    elif scope["path"] in oauth_paths:
        await authorisation(scope, receive, send)
    else:
        await pages(scope, receive, send)


application = Access(dispatch, address.owner_key(), exposure, oauth_paths)
