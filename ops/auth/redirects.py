"""Where an OAuth client may have the owner's browser sent with a code."""

from mcp.shared.auth import OAuthClientInformationFull
from pydantic import AnyUrl

from ops.auth.exposure import LOCAL_HOSTS

# RFC 8252 asks an app to name its scheme after its domain, as in com.example.app. These editors do not.
EDITOR_SCHEMES = ("cursor", "vscode", "vscode-insiders", "windsurf")


def is_allowed(uri: AnyUrl) -> bool:
    return uri.scheme == "https" or _is_loopback(uri) or opens_an_app(uri)


def opens_an_app(uri: AnyUrl) -> bool:
    return uri.scheme in EDITOR_SCHEMES or "." in uri.scheme


def destination(uri: AnyUrl) -> str:
    """Names where the browser goes afterwards, which is all that shows who is really asking."""
    if opens_an_app(uri):
        # Its host proves nothing: whichever app has the scheme gets the code.
        return f"the app on this computer that opens {uri.scheme}: links"
    has_usual_port = uri.port == {"http": 80, "https": 443}[uri.scheme]
    return str(uri.host) if has_usual_port else f"{uri.host}:{uri.port}"


class RegisteredClient(OAuthClientInformationFull):
    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """Takes any port on loopback, as RFC 8252 requires: an app listens on whichever one is free."""
        if redirect_uri and _is_loopback(redirect_uri):
            registered = [_without_port(uri) for uri in self.redirect_uris or ()]
            if _without_port(redirect_uri) in registered:
                return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


def _is_loopback(uri: AnyUrl) -> bool:
    return uri.scheme == "http" and uri.host in (*LOCAL_HOSTS, "[::1]")


def _without_port(uri: AnyUrl) -> tuple[str | None, ...]:
    return uri.scheme, uri.username, uri.password, uri.host, uri.path, uri.query, uri.fragment
