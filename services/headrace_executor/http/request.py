"""Builds a request from its keys and its Connection."""

import base64
import re
from urllib.parse import quote, urlencode

import httpx

from headrace.definitions.kinds.connection import Connection
from headrace.definitions.sections.http_request import HttpRequest
from headrace.portability.credentials import SECRET_NAME
from headrace_executor.errors import JobError
from headrace_executor.http import exact_json
from headrace_executor.http.exchange import Credentials, same_origin, without_secrets
from headrace_executor.output.masking import SHORTEST_DERIVED, Masker, escaped
from headrace_executor.runtime.connection_urls import full_url, login

ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
PAGING_NAME = re.compile(r"(?i)pag|next|cursor|continu|skip|sync|delta")


def parse_url(text: str, what: str, relative_to: httpx.URL | None = None) -> httpx.URL:
    try:
        url = httpx.URL(text) if relative_to is None else relative_to.join(text)
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 65_536:
            return url
    except (httpx.InvalidURL, ValueError) as error:
        raise JobError(f"{what} is not a valid URL: {error}") from None
    raise JobError(f"{what} must start with http:// or https:// and a host")


def with_query(url: httpx.URL, *more: str) -> httpx.URL:
    query = "&".join(filter(None, [url.query.decode(), *more]))
    return url.copy_with(query=query.encode() or None)


def basic_auth(user: str, password: str) -> dict[str, str]:
    pair = base64.b64encode(f"{user}:{password}".encode()).decode()
    return {"Authorization": f"Basic {pair}"} if user or password else {}


class Endpoint:
    """The URL and credentials of a rendered request, with those of its Connection."""

    def __init__(
        self, keys: HttpRequest, connection: Connection | None, masker: Masker, token: str | None
    ) -> None:
        """`token` is one that was got with the connection's `token_url`."""
        self._method, self._masker = keys.method, masker
        self._base: httpx.URL | None = None
        self._body, self._body_headers = body_of(keys)
        self.private: list[Credentials] = []
        if connection is not None:
            masker.add([login(connection)[1]])
            text = full_url(connection, with_login=False)
            self._base = parse_url(text, f'the URL of the connection "{connection.name}"')
            token = token or connection.token
            signed = {"Authorization": f"Bearer {token}"} if token else {}
            signed = (signed or basic_auth(*login(connection))) | connection.headers
            self.private.append(Credentials(self._base, signed, self._secrets_in(self._base)))
        url = self.resolve(keys.url, "url")
        self.url = with_query(url.copy_with(userinfo=b""), urlencode(keys.query, quote_via=quote))
        headers = basic_auth(url.username, url.password) | keys.headers
        secret_body = self._is_secret(self._body or "")
        self.private.append(Credentials(url, headers, self._secrets_in(self.url), secret_body))

    @property
    def has_connection(self) -> bool:
        return self._base is not None

    def resolve(self, text: str, what: str) -> httpx.URL:
        """A relative URL goes under the connection's path, and keeps the connection's options."""
        text = text.strip()
        if self._base is None or ABSOLUTE.match(text):
            return parse_url(text, what)
        start = str(self._base.copy_with(query=None, fragment=None))
        if text and not text.startswith("?"):
            start, text = start.rstrip("/"), "/" + text.lstrip("/")
        return with_query(parse_url(start + text, what), self._base.query.decode())

    def request(self, headers: dict[str, str], link: httpx.URL | None = None) -> httpx.Request:
        """A `link` that the server gave takes the place of the URL."""
        if link is not None and not same_origin(self.url, link):
            return httpx.Request("GET", without_secrets(link, self.private), headers=headers)
        url = self.url if link is None else with_query(link, self._left_out_of(link))
        headers = headers | self._body_headers
        return httpx.Request(self._method, url, headers=headers, content=self._body)

    def _left_out_of(self, link: httpx.URL) -> str:
        """A server seldom repeats the key that it was asked with."""
        options = self._base.params if self._base else httpx.QueryParams()
        pairs = [
            (name, value)
            for name, value in self.url.params.multi_items()
            if name not in link.params
            and (name in options or value in self.private[-1].secret_values)
        ]
        return urlencode(pairs, quote_via=quote)

    def _secrets_in(self, url: httpx.URL) -> frozenset[str]:
        return frozenset(
            value
            for name, value in url.params.multi_items()
            if value and (self._is_secret(value) or is_key_name(name))
        )

    def _is_secret(self, text: str) -> bool:
        """A short secret is part of many a text by chance."""
        secrets = self._masker.secrets
        if text in secrets:
            return bool(text)
        long = (secret for secret in secrets if len(secret) >= SHORTEST_DERIVED)
        return any(form in text for secret in long for form in escaped(secret))


def is_key_name(name: str) -> bool:
    """Not that of a cursor, such as `page_token`."""
    return bool(SECRET_NAME.search(name)) and not PAGING_NAME.search(name)


def body_of(keys: HttpRequest) -> tuple[str | None, dict[str, str]]:
    """With the header that says what it is."""
    if keys.json_ is not None:
        return exact_json.written(keys.json_), {"Content-Type": "application/json"}
    if keys.form is not None:
        return urlencode(keys.form), {"Content-Type": "application/x-www-form-urlencoded"}
    if keys.body is not None:
        return keys.body, {"Content-Type": "text/plain; charset=utf-8"}
    return None, {}
