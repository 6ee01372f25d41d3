from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import CsrfViewMiddleware

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
)


def headers(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        # A browser holds the redirect that answers a form to the form's policy too.
        policy = f"{POLICY} {getattr(response, 'form_may_lead_to', '')}".rstrip()
        response.headers.setdefault("Content-Security-Policy", policy)
        response.headers["Cache-Control"] = "no-store"
        return response

    return middleware


class CookieCsrfMiddleware(CsrfViewMiddleware):
    """Checks every write that the cookie let in, although ninja marks its views exempt. A bearer needs no check."""

    def process_view(self, request: HttpRequest, callback: Any, *arguments: Any) -> Any:
        if getattr(request, "scope", {}).get("threadark.is_bearer"):
            return None
        return super().process_view(request, lambda: None, *arguments)  # type: ignore[arg-type,return-value]
