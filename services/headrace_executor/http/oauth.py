"""Gets access tokens by OAuth 2's client credentials grant."""

import json
import math
import time
from urllib.parse import quote_plus, urlencode

import httpx

from headrace.definitions.kinds.connection import Connection
from headrace_executor.errors import JobError, TryLater
from headrace_executor.http.exchange import Answer, Client, Credentials, NetworkError, origin_of
from headrace_executor.http.request import basic_auth, parse_url
from headrace_executor.output.masking import Masker

USED_SHARE = 0.9
"""Of a token's lifetime, so that it does not expire on its way."""
CLIENT_REFUSED = (httpx.codes.BAD_REQUEST, httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN)


class Tokens:
    """Those of one attempt. A connection without a `token_url` has none."""

    def __init__(self, connection: Connection | None, client: Client, masker: Masker) -> None:
        self._connection, self._client, self._masker = connection, client, masker
        self._token: str | None = None
        self._good_until = 0.0

    async def current(self) -> str | None:
        if not (self._connection and self._connection.token_url):
            return None
        if self._token is None or time.monotonic() >= self._good_until:
            asked_at = time.monotonic()
            self._token, lifetime = await self._granted(self._connection)
            self._good_until = asked_at + lifetime * USED_SHARE
        return self._token

    def discard(self) -> bool:
        """Whether there was a token, so that a new one may help."""
        had, self._token = self._token, None
        return had is not None

    async def _granted(self, connection: Connection) -> tuple[str, float]:
        url = parse_url((connection.token_url or "").strip(), f'"{connection.name}": token_url')
        name, secret = connection.client_id or "", connection.client_secret or ""
        self._masker.add([secret])
        form = {"grant_type": "client_credentials"} | connection.token_params
        answer = await self._ask(url, form, basic_auth(quote_plus(name), quote_plus(secret)))
        if answer.status in CLIENT_REFUSED:  # the standard allows both, and many take only one
            answer = await self._ask(url, form | {"client_id": name, "client_secret": secret}, {})
        grant = object_in(answer.text)
        if answer.status == httpx.codes.OK and isinstance(token := grant.get("access_token"), str):
            self._masker.add([token])
            return token, lifetime_of(grant)
        # No more of the body is shown, since it may hold a token under another name.
        said = " ".join(str(grant[key]) for key in ("error", "error_description") if key in grant)
        message = f'"{connection.name}" got no token from {origin_of(url)}: {answer} {said}'.strip()
        if answer.retry_after:
            raise TryLater(message, answer.retry_after)
        raise (NetworkError if answer.is_transient else JobError)(message)

    async def _ask(self, url: httpx.URL, form: dict[str, str], login: dict[str, str]) -> Answer:
        headers = {"Accept": "application/json"}
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        request = httpx.Request("POST", url, headers=headers, content=urlencode(form))
        # A redirect is not followed, since the body may hold the secret.
        return await self._client.exchange(request, [Credentials(url, login)], lambda _: True)


def object_in(text: str) -> dict[str, object]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def lifetime_of(grant: dict[str, object]) -> float:
    try:
        return float(str(grant["expires_in"]))
    except (KeyError, ValueError):
        return math.inf
