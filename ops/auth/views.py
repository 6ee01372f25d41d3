"""The page on which the owner answers an assistant that asks to be let in."""

from typing import Literal

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from ninja import Form, Router

from conversations import access
from conversations.lib.errors import UsageError
from ops.auth import oauth, tokens

pages = Router()


@pages.get("/consent/{key}", url_name="consent")
def consent(request: HttpRequest, key: str) -> HttpResponse:
    return _form(request, key)


def _form(request: HttpRequest, key: str, **given: str) -> HttpResponse:
    consent_request = oauth.PROVIDER.consent_request(key)
    context = {"name": consent_request.name, "destination": oauth.destination(consent_request), "roles": access.ROLES}
    response = render(request, "auth/consent.html", context | given)
    response.form_may_lead_to = f"{consent_request.params.redirect_uri.scheme}:"  # type: ignore[attr-defined]
    return response


@pages.post("/consent/{key}", url_name="consent")
def answer(
    request: HttpRequest,
    key: str,
    decision: Form[Literal["allow", "deny"]],
    role: Form[Literal["reader", "writer", "maintainer"]] = "reader",
    projects: Form[str] = "",
) -> HttpResponse:
    grant = None
    if decision == "allow":
        names = [line.strip() for line in projects.splitlines() if line.strip()]
        name = (
            f"oauth:{oauth.PROVIDER.consent_request(key).name}"  # It must not pass for the owner's, or for a token's.
        )
        try:
            grant = tokens.Token(name, role, tokens.directories(names))
        except UsageError as error:
            return _form(request, key, message=str(error), chosen=role, projects=projects)
    return HttpResponseRedirect(oauth.PROVIDER.answer(key, grant), status=303)
