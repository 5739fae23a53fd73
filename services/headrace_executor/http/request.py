"""Builds an `http` job's request from its keys and its Connection."""

import base64
import json
import re
from urllib.parse import quote, urlencode

import httpx

from headrace.definitions.jobs.http import HttpJob
from headrace.definitions.kinds.connection import Connection
from headrace_executor.errors import JobError
from headrace_executor.http.exchange import PrivateHeaders
from headrace_executor.runtime.connection_urls import full_url, login

ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)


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
    """The URL and private headers of a rendered job, with those of its Connection."""

    def __init__(self, job: HttpJob, connection: Connection | None) -> None:
        self._job = job
        self._base: httpx.URL | None = None
        self.private: list[PrivateHeaders] = []
        if connection is not None:
            text = full_url(connection, with_login=False)
            self._base = parse_url(text, f'the URL of the connection "{connection.name}"')
            bearer = {"Authorization": f"Bearer {connection.token}"} if connection.token else {}
            signed = bearer or basic_auth(*login(connection))
            self.private.append(PrivateHeaders(self._base, signed | connection.headers))
        url = self.resolve(job.url, "url")
        self.private.append(
            PrivateHeaders(url, basic_auth(url.username, url.password) | job.headers)
        )
        self.url = with_query(url.copy_with(userinfo=b""), urlencode(job.query, quote_via=quote))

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

    def request(self, idempotency_key: str) -> httpx.Request:
        job, headers, content = self._job, {"Accept": "*/*"}, None
        if job.json_ is not None:
            headers["Content-Type"] = "application/json"
            content = json.dumps(job.json_, ensure_ascii=False, separators=(",", ":"))
        elif job.form is not None:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            content = urlencode(job.form)
        elif job.body is not None:
            headers["Content-Type"], content = "text/plain; charset=utf-8", job.body
        headers["Idempotency-Key"] = idempotency_key
        return httpx.Request(job.method, self.url, headers=headers, content=content)
