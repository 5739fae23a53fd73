"""Who is asking, and how much may they send? Both are settled before a body is read."""

import hmac
import re
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from headrace.definitions.file import BUNDLE
from headrace.definitions.loading import LARGEST_TEXT
from headrace.runs.results import LARGEST_TABLE
from headrace.store.vault import Vault
from headrace_api.problems import ApiError

API = "/api/v1"
PUBLIC = frozenset({"/healthz", "/readyz", "/openapi.json"})
ATTEMPT_ROUTE = re.compile(API + r"/attempts/([^/]*)/")
FILE_ROUTE = re.compile(API + r"/workspaces/[^/]*/files/")
APPLY_ROUTE = re.compile(API + r"/workspaces/[^/]*/apply")
BOOTSTRAP_IDENTITY = "admin"
MIB = 1024 * 1024


class Gate:
    def __init__(self, app: ASGIApp, token: str, vault: Vault, largest_file: int) -> None:
        self._app = app
        self._token = token
        self._vault = vault
        self._largest_file = largest_file

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        attempt = ATTEMPT_ROUTE.match(scope["path"])
        limit = LARGEST_TABLE + MIB if attempt else LARGEST_TEXT
        if FILE_ROUTE.match(scope["path"]):
            limit = self._largest_file
        elif APPLY_ROUTE.fullmatch(scope["path"]) and headers.get("content-type") == BUNDLE:
            limit += self._largest_file
        try:
            if attempt:
                require_token(headers, self._vault.attempt_token(attempt[1]))
            elif scope["path"] not in PUBLIC:
                require_token(headers, self._token)
                scope["user"] = BOOTSTRAP_IDENTITY
            require_within(int(headers.get("content-length", 0)), limit)
        except ApiError as error:
            await error.response()(scope, receive, send)
        else:
            await self._app(scope, counting(receive, limit), send)


def require_token(headers: Headers, expected: str) -> None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        detail = "send a token, as the header `Authorization: Bearer TOKEN`"
    elif not hmac.compare_digest(token.strip().encode(), expected.encode()):
        detail = "the token is not valid here"
    else:
        return
    raise ApiError(HTTPStatus.UNAUTHORIZED, detail, headers={"WWW-Authenticate": "Bearer"})


def require_within(size: int, limit: int) -> None:
    if size > limit:
        detail = f"a request's body has at most {limit / MIB:,g} MiB"
        raise ApiError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)


def counting(receive: Receive, limit: int) -> Receive:
    """A chunked body states no length."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        require_within(size, limit)
        return message

    return counted
