"""Single sign-on by OpenID Connect: the code flow, with state, a nonce and PKCE.

What the callback must check travels in a sealed cookie, so it may reach any replica.
"""

import hmac
import json
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

import structlog
from cryptography.exceptions import InvalidTag
from fastapi import Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from headrace.service.settings import ApiSettings
from headrace.store.crypto.vault import Vault
from headrace_api.auth.sessions import NO_STORE, open_session
from headrace_api.auth.sso_provider import Provider
from headrace_api.auth.sso_users import GroupsOmitted, confirm, sync_user
from headrace_api.http.context import Services, TheServices
from headrace_api.http.routing import new_router
from headrace_api.permissions.route_roles import Who, needs
from headrace_api.problems import not_found

COOKIE = "headrace_sso"
SECONDS_TO_SIGN_IN = 600
ROUTE = "/api/v1/login/sso"

log = structlog.get_logger()
router = new_router("signing in")


class SignInFailed(Exception):
    """In words for the user."""


@router.get("/login/sso", status_code=303, response_class=RedirectResponse)
@needs(Who.ANYONE)
async def begin_single_sign_on(
    services: TheServices, request: Request, command: bool = False
) -> Response:
    """Sends a browser to the provider. With `command`, it ends with a token to paste."""
    settings = settings_of(request)
    try:
        sign_in = await provider_of(request).begin(callback_of(settings))
    except Exception as error:
        return failure(settings, command, provider_error(settings, error))
    response = RedirectResponse(sign_in.pop("url"), 303, NO_STORE)
    content = {**sign_in, "command": command, "until": time.time() + SECONDS_TO_SIGN_IN}
    response.set_cookie(
        COOKIE,
        urlsafe_b64encode(services.vault.seal(json.dumps(content).encode(), COOKIE)).decode(),
        max_age=SECONDS_TO_SIGN_IN,
        path=cookie_path(settings),
        secure=callback_of(settings).startswith("https:"),
        httponly=True,
    )
    return response


@router.get("/login/sso/callback", status_code=303, response_class=RedirectResponse)
@needs(Who.ANYONE, "login")
async def finish_single_sign_on(
    services: TheServices, request: Request, state: str = "", code: str = ""
) -> Response:
    """The provider sends the browser here, and it goes on to the console's `/#token=…`."""
    settings, sign_in = (
        settings_of(request),
        open_cookie(services.vault, request.cookies.get(COOKIE, "")),
    )
    command = sign_in.get("command", False)
    try:
        if not sign_in or not hmac.compare_digest(state.encode(), sign_in["state"].encode()):
            raise SignInFailed("This sign-in has expired, or was not begun here. Try again.")
        if not code:
            raise SignInFailed(f"{settings.oidc_name} did not sign you in.")
        token = await session_for(services, request, code, sign_in)
    except (SignInFailed, GroupsOmitted) as error:
        request["entry"].refused, request["entry"].detail = True, {"reason": str(error)}
        response = failure(settings, command, error)
    else:
        text = (
            f"Paste this into the `headrace login` that you started, and nowhere else:\n\n{token}\n"
        )
        response = PlainTextResponse(text) if command else to_console(settings, "token", token)
    response.headers.update(NO_STORE)
    response.delete_cookie(COOKIE, path=cookie_path(settings))
    return response


async def session_for(
    services: Services, request: Request, code: str, sign_in: dict[str, Any]
) -> str:
    entry, settings = request["entry"], settings_of(request)
    try:
        claims, refresh = await provider_of(request).finish(callback_of(settings), code, sign_in)
    except Exception as error:
        raise provider_error(settings, error) from None
    async with services.database.transaction() as db:
        entry.identity, entry.detail, _ = await sync_user(db, services, settings, claims)
        await confirm(db, services, settings, entry.identity, refresh)
        if not (session := await open_session(db, request, entry.identity, None)):
            raise SignInFailed("Your account here is disabled.")
    return session.token


def settings_of(request: Request) -> ApiSettings:
    settings: ApiSettings = request.app.state.settings
    if not settings.oidc_issuer:
        raise not_found("single sign-on here; HEADRACE_OIDC_ISSUER turns it on")
    return settings


def provider_of(request: Request) -> Provider:
    provider: Provider = request.app.state.provider
    return provider


def open_cookie(vault: Vault, cookie: str) -> dict[str, Any]:
    with suppress(InvalidTag, ValueError):
        sign_in: dict[str, Any] = json.loads(vault.open(urlsafe_b64decode(cookie), COOKIE))
        if sign_in["until"] > time.time():
            return sign_in
    return {}


def provider_error(settings: ApiSettings, error: Exception) -> SignInFailed:
    log.warning("single sign-on failed", error=repr(error))
    return SignInFailed(f"Signing in at {settings.oidc_name} failed. The api's log says why.")


def failure(settings: ApiSettings, command: bool, error: Exception) -> Response:
    if command:
        return PlainTextResponse(f"{error}\n", 400)
    return to_console(settings, "error", str(error))


def to_console(settings: ApiSettings, key: str, text: str) -> Response:
    return RedirectResponse(f"{home_of(settings)}/#{key}={quote(text)}", 303)


def home_of(settings: ApiSettings) -> str:
    return str(settings.public_url).rstrip("/")


def callback_of(settings: ApiSettings) -> str:
    return f"{home_of(settings)}{ROUTE}/callback"


def cookie_path(settings: ApiSettings) -> str:
    return urlsplit(home_of(settings)).path + ROUTE
