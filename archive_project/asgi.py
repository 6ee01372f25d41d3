import warnings
from typing import Any

from django.core.asgi import get_asgi_application
from starlette.types import Receive, Scope, Send

from archive_project.access import Access
from ops import mcp_server
from ops.serving import address

# whitenoise hands Django its files as plain iterators. They are small, and Django copes.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

pages: Any = get_asgi_application()
mcp = mcp_server.build().streamable_http_app(stateless_http=True, json_response=True)


async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
    is_mcp = scope["type"] == "lifespan" or scope["path"].rstrip("/") == "/mcp"
    await (mcp if is_mcp else pages)(scope, receive, send)


application = Access(dispatch, address.owner_key())
