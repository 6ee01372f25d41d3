"""OAuth for one owner. The SDK speaks the protocol and checks PKCE; this keeps the grants, and asks for consent.

Anyone may register a client and ask. Nothing is given until the owner agrees in the viewer.
"""

import secrets
import time
from dataclasses import dataclass
from typing import Any

from mcp.server.auth import provider as sdk
from mcp.shared.auth import OAuthClientInformationFull as Client
from mcp.shared.auth import OAuthToken
from pydantic import AnyHttpUrl

from conversations.lib import config
from conversations.lib.errors import NotFoundError
from conversations.masking import masked_line
from ops.auth import redirects, tokens
from ops.auth.tokens import Token
from retrieval import threads

REFRESH_DAYS = 60
CONSENT_SECONDS = 600
CODE_SECONDS = 120
MAX_WAITING = 100  # requests for consent, and clients that have no grant
MAX_CLIENT_BYTES = 8000
REMEMBERED_REFRESHES = 20
RESOURCE_PATH = "/.well-known/oauth-protected-resource/mcp"


@dataclass
class ConsentRequest:
    client: Client
    params: sdk.AuthorizationParams
    expires: float

    @property
    def name(self) -> str:
        return masked_line(self.client.client_name or "", 60) or "an unnamed client"


class OwnerOAuthProvider(
    sdk.OAuthAuthorizationServerProvider[sdk.AuthorizationCode, sdk.RefreshToken, sdk.AccessToken]
):
    def __init__(self) -> None:
        # A restart loses these, and the assistant asks again.
        self.waiting: dict[str, ConsentRequest] = {}
        self.codes: dict[str, tuple[sdk.AuthorizationCode, Token]] = {}

    async def get_client(self, client_id: str) -> Client | None:
        saved = tokens.load().clients.get(client_id)
        return redirects.RegisteredClient.model_validate(saved) if saved else None

    async def register_client(self, client_info: Client) -> None:
        for uri in client_info.redirect_uris or ():
            if not redirects.is_allowed(uri):
                raise sdk.RegistrationError("invalid_redirect_uri", "It must be https, http on loopback, or an app's.")
        if len(client_info.model_dump_json()) > MAX_CLIENT_BYTES:
            raise sdk.RegistrationError("invalid_client_metadata", f"It is over {MAX_CLIENT_BYTES} bytes.")
        with tokens.changing() as store:
            store.clients[str(client_info.client_id)] = client_info.model_dump(mode="json")
            granted = {token.client_id for token in store.tokens}
            for idle in [client for client in store.clients if client not in granted][:-MAX_WAITING]:
                del store.clients[idle]

    async def authorize(self, client: Client, params: sdk.AuthorizationParams) -> str:
        if params.resource and params.resource.rstrip("/").removesuffix("/mcp") != threads.viewer():
            raise sdk.AuthorizeError("invalid_target", f"The resource here is {threads.viewer()}/mcp.")
        self.waiting = dict(list(self.waiting.items())[1 - MAX_WAITING :])
        key = secrets.token_urlsafe(16)
        self.waiting[key] = ConsentRequest(client, params, time.monotonic() + CONSENT_SECONDS)
        return consent_url(key)

    def consent_request(self, key: str) -> ConsentRequest:
        if (consent_request := self.waiting.get(key)) is None or consent_request.expires < time.monotonic():
            raise NotFoundError("This request has been answered or has expired. Connect again from the assistant.")
        return consent_request

    def answer(self, key: str, grant: Token | None) -> str:
        """Takes the owner's answer, where no grant is a refusal, and returns where to send the browser."""
        consent_request = self.consent_request(key)
        self.waiting.pop(key, None)
        params = consent_request.params
        outcome = {"error": "access_denied"}
        if grant:
            grant.client_id = str(consent_request.client.client_id)
            grant.scopes = params.scopes or []
            outcome = {"code": secrets.token_urlsafe(32)}
            asked: dict[str, Any] = (
                params.model_dump(exclude={"state", "scopes"}) | outcome | {"expires_at": time.time() + CODE_SECONDS}
            )
            code = sdk.AuthorizationCode(**asked, client_id=grant.client_id, scopes=grant.scopes)
            self.codes[code.code] = code, grant
        return sdk.construct_redirect_uri(str(params.redirect_uri), state=params.state, iss=str(issuer()), **outcome)

    async def load_authorization_code(self, client: Client, authorization_code: str) -> sdk.AuthorizationCode | None:
        return self.codes[authorization_code][0] if authorization_code in self.codes else None

    async def exchange_authorization_code(
        self, client: Client, authorization_code: sdk.AuthorizationCode
    ) -> OAuthToken:
        _, grant = self.codes.pop(authorization_code.code)
        with tokens.changing() as store:
            store.tokens = [old for old in store.tokens if not old.client_id or old.refresh_expires > time.time()]
            store.tokens.append(grant)
            return _renewed(grant)

    async def load_refresh_token(self, client: Client, refresh_token: str) -> sdk.RefreshToken | None:
        if (grant := _refreshed_by(tokens.load(), refresh_token)) is None:
            return None
        expires = int(grant.refresh_expires)
        return sdk.RefreshToken(token=refresh_token, client_id=grant.client_id, scopes=grant.scopes, expires_at=expires)

    async def exchange_refresh_token(
        self, client: Client, refresh_token: sdk.RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        with tokens.changing() as store:
            grant = _refreshed_by(store, refresh_token.token)
            if grant and grant.refresh_digests[-1] == tokens.digest(refresh_token.token):
                return _renewed(grant)
            # It has been used before, so two parties hold it, and one of them is a thief.
            store.tokens = [token for token in store.tokens if token is not grant]
        raise sdk.TokenError("invalid_grant", "The refresh token was used twice, so its grant is revoked.")

    async def load_access_token(self, token: str) -> sdk.AccessToken | None:
        grant = tokens.find(token)
        return sdk.AccessToken(token=token, client_id=grant.client_id, scopes=grant.scopes) if grant else None

    async def revoke_token(self, token: sdk.AccessToken | sdk.RefreshToken) -> None:
        digest = tokens.digest(token.token)
        with tokens.changing() as store:
            store.tokens = [grant for grant in store.tokens if digest not in (grant.digest, *grant.refresh_digests)]


PROVIDER = OwnerOAuthProvider()


def issuer() -> AnyHttpUrl:
    return AnyHttpUrl(threads.viewer())


def consent_url(key: str) -> str:
    return f"{threads.viewer()}/consent/{key}"


def _refreshed_by(store: tokens.TokenStore, secret: str) -> Token | None:
    return next((grant for grant in store.tokens if tokens.digest(secret) in grant.refresh_digests), None)


def _renewed(grant: Token) -> OAuthToken:
    access = tokens.new_secret()
    refresh = tokens.new_secret()
    seconds = tokens.access_seconds()
    grant.digest = tokens.digest(access)
    grant.expires = time.time() + seconds
    grant.refresh_digests = [*grant.refresh_digests[-REMEMBERED_REFRESHES:], tokens.digest(refresh)]
    grant.refresh_expires = time.time() + 86400 * config.number("oauth", "refresh_days", REFRESH_DAYS)
    return OAuthToken(access_token=access, refresh_token=refresh, expires_in=seconds)
