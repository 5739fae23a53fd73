"""Calls the OpenID Connect provider."""

from collections.abc import Mapping
from functools import cached_property
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel

from headrace.service.settings import ApiSettings

SECONDS_TO_ANSWER = 10
OFFLINE = "offline_access"

Claims = dict[str, Any]


class Refresh(BaseModel):
    """What it takes to ask about a user again."""

    token: str
    first: Claims
    """Of the sign-in's ID token, which later ones must match."""
    groups_in_token: bool
    """If not, userinfo alone speaks for them, also when it names none."""


class Provider:
    def __init__(self, settings: ApiSettings) -> None:
        self.settings = settings

    @cached_property
    def _client(self) -> Any:
        """It keeps the provider's metadata and keys. Authlib is loaded only where it is used."""
        from authlib.integrations.starlette_client import OAuth

        settings = self.settings
        issuer, secret = str(settings.oidc_issuer).rstrip("/"), settings.oidc_client_secret
        return OAuth().register(
            "sso",
            client_id=settings.oidc_client_id,
            client_secret=secret and secret.get_secret_value(),
            server_metadata_url=f"{issuer}/.well-known/openid-configuration",
            client_kwargs={"code_challenge_method": "S256", "timeout": SECONDS_TO_ANSWER},
        )

    async def begin(self, callback: str) -> dict[str, Any]:
        """Its `url`, and what `finish` must be given. Google refuses a scope that it lacks."""
        offered = (await self._client.load_server_metadata()).get("scopes_supported", ())
        wanted = ["openid", *self.settings.oidc_scopes.split()]
        scope = " ".join(each for each in wanted if each != OFFLINE or each in offered)
        return dict(await self._client.create_authorization_url(callback, scope=scope))

    async def finish(
        self, callback: str, code: str, begun: Mapping[str, Any]
    ) -> tuple[Claims, Refresh | None]:
        token = await self._client.fetch_access_token(
            callback, code=code, code_verifier=begun["code_verifier"]
        )
        claims = dict(await self._client.parse_id_token(token, begun["nonce"]))
        first = {
            key: claims[key] for key in claims.keys() & {"iss", "sub", "aud", "nonce", "auth_time"}
        }
        lasting = token.get("refresh_token")
        in_token = self.settings.oidc_groups_claim in claims
        refresh = Refresh(token=lasting, first=first, groups_in_token=in_token) if lasting else None
        return await self._with_userinfo(token, claims), refresh

    async def renew(self, refresh: Refresh) -> dict[str, Any] | None:
        """New tokens, or None if the provider no longer accepts the user."""
        from authlib.integrations.base_client import OAuthError
        from httpx2 import HTTPStatusError

        try:
            renewed = await self._client.fetch_access_token(
                grant_type="refresh_token", refresh_token=refresh.token
            )
        except OAuthError as error:
            if error.error == "invalid_grant":
                return None
            raise
        except HTTPStatusError as error:
            if error.response.status_code == HTTPStatus.BAD_REQUEST:  # Glewlwyd gives no reason
                return None
            raise
        return dict(renewed)

    async def claims_in(self, renewed: dict[str, Any], refresh: Refresh) -> Claims | None:
        """None if the answer does not show the user's groups."""
        stated = await self._client.parse_refreshed_id_token(renewed, refresh.first)
        claims = await self._with_userinfo(renewed, dict(stated or refresh.first))
        is_shown = stated or self.settings.oidc_groups_claim in claims
        return claims if is_shown or not refresh.groups_in_token else None

    async def _with_userinfo(self, token: dict[str, Any], claims: Claims) -> Claims:
        is_whole = {self.settings.oidc_groups_claim, self.settings.oidc_name_claim} <= claims.keys()
        if is_whole or "userinfo_endpoint" not in self._client.server_metadata:
            return claims
        # Given the claims, Authlib refuses an answer about another subject.
        return {**await self._client.userinfo(token=token | {"userinfo": claims}), **claims}
