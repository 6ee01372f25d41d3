"""The page on which the owner answers an assistant that asks to be let in."""

from typing import Literal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import Form, Router

from ops.auth import oauth, redirects, tokens
from ops.auth.forms import ConsentForm

pages = Router()


@pages.get("/consent/{key}", url_name="consent")
def consent(request: HttpRequest, key: str) -> HttpResponse:
    return _page(request, key, ConsentForm())


@pages.post("/consent/{key}", url_name="consent")
def answer(request: HttpRequest, key: str, decision: Form[Literal["allow", "deny"]]) -> HttpResponse:
    grant = None
    if decision == "allow":
        # The prefix keeps it from passing for the owner's name, or for a token's.
        name = f"oauth:{oauth.PROVIDER.consent_request(key).name}"
        form = ConsentForm(request.POST)
        if not form.is_valid():
            # A mistyped project is the owner's to correct. A role that the page does not offer is a bad request.
            return _page(request, key, form, status=422 if form.has_error("role") else 200)
        grant = tokens.Token(name, form.cleaned_data["role"], form.cleaned_data["projects"])
    # Django's own redirect would refuse an app's scheme. The address was checked when the client registered.
    return HttpResponse(status=303, headers={"Location": oauth.PROVIDER.answer(key, grant)})


def _page(request: HttpRequest, key: str, form: ConsentForm, status: int = 200) -> HttpResponse:
    asked = oauth.PROVIDER.consent_request(key)
    context = {"name": asked.name, "destination": redirects.destination(asked.params.redirect_uri), "form": form}
    response = render(request, "auth/consent.html", context, status=status)
    response.form_may_lead_to = f"{asked.params.redirect_uri.scheme}:"  # type: ignore[attr-defined]
    return response
