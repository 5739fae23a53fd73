"""Sends requests to the api, retries them, and turns a refusal into a message."""

import math
import os
import re
import ssl
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from http import HTTPStatus
from itertools import islice
from typing import Any, Self
from urllib.parse import quote

import httpx

from headrace.client.errors import Forbidden, HeadraceError, Invalid, Misuse, NotFound, Unreachable
from headrace.client.server import Server, find_server
from headrace.definitions.name_characters import LETTERS

Json = dict[str, Any]

PAGE = 1000
TIMEOUT = httpx.Timeout(120, connect=5)
NO_READ_TIMEOUT = httpx.Timeout(5, read=None)  # a job may be silent for hours
MOST_BREAKS = 1000
OUTAGES = (502, 503, 504)
PAUSE = 0.5
GRACE = 2.0  # for a server that may not be there at all
RESTART_GRACE = 300.0  # for one that is known to be, and may be restarting


def path(*names: str) -> str:
    """A name with a slash, or `..`, would reach another route."""
    for name in names:
        if not re.fullmatch(rf"[{LETTERS}.-]+", name) or not name.strip("."):
            raise Misuse(f'"{name}" is not a name. Names have letters, digits, - and _')
    return "/".join(names)


def identity_path(name: str) -> str:
    """Like `path`, but a name from single sign-on also has `@`, and may have `+`."""
    path(re.sub("[@+]", "_", name))
    return quote(name)


class Api:
    """Paths are under the workspace, unless they start with a slash."""

    def __init__(self, workspace: str | None, server: Server | None = None) -> None:
        named = os.environ.get("HEADRACE_WORKSPACE") or "default"
        self.workspace = path(named if workspace is None else workspace)
        self._server = server = server or find_server()
        self._is_there = server.is_local_stack
        # Plain HTTP needs no authorities, and reading them takes longer than a request.
        is_plain = server.url.startswith("http:")
        try:
            self._http = httpx.Client(
                base_url=f"{server.url}/api/v1",
                headers={"Authorization": f"Bearer {server.token}"} if server.token else {},
                timeout=TIMEOUT,
                verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else True,
                trust_env=not server.on_loopback,  # a proxy must not see the local token
            )
        except (httpx.InvalidURL, ValueError, ImportError) as error:
            raise Misuse(f"HEADRACE_URL, or a proxy variable, cannot be used: {error}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    @property
    def url(self) -> str:
        return self._server.url

    def hint(self, words: str) -> str:
        """A command to suggest, which works in this workspace."""
        return f"headrace {words}" + (f" -w {self.workspace}" * (self.workspace != "default"))

    def tell(self, news: str) -> None:
        """What a person who waits would want to know. Only the command prints it."""

    def with_progress(
        self, chunks: Iterable[bytes], label: str, size: int | None
    ) -> Iterator[bytes]:
        """The command draws a bar as they pass."""
        return iter(chunks)

    def get(self, route: str, **query: Any) -> Json:
        answer: Json = self.send("GET", route, query).json()
        return answer

    def post(self, route: str, **body: Any) -> Json:
        answer: Json = self.send("POST", route, json=without_nulls(body)).json()
        return answer

    def items(self, route: str, limit: int = PAGE, **query: Any) -> Iterator[Json]:
        """Every page, for as long as the caller reads on."""
        page = self.get(route, limit=min(limit, PAGE), **query)
        yield from page["items"]
        while page["next"]:
            page = self.get(route, limit=PAGE, cursor=page["next"], **query)
            yield from page["items"]

    def newest(self, route: str, limit: int, **query: Any) -> list[Json]:
        return list(islice(self.items(route, limit, **query), limit))

    def stream(
        self,
        route: str,
        start: int = 0,
        at_top: Callable[[httpx.Headers], None] | None = None,
        **query: Any,
    ) -> Iterator[str]:
        """Text as it arrives, from the character at `start`. It resumes if it is broken off.

        `at_top` is given the answer's headers before the first character.
        """
        for _ in range(MOST_BREAKS):
            response = self.send("GET", route, query, stream=True, timeout=NO_READ_TIMEOUT)
            with closing(response), suppress(httpx.TransportError):
                read = 0
                if at_top and not start:
                    at_top(response.headers)
                for text in response.iter_text():
                    yield text[max(start - read, 0) :]
                    read += len(text)
                    start = max(start, read)
                return
            time.sleep(PAUSE)
        raise Unreachable(f"the connection to {self._server.url} keeps breaking")

    def send(
        self,
        method: str,
        route: str,
        query: Json | None = None,
        stream: bool = False,
        is_repeatable: bool = True,
        until: float = math.inf,
        **more: Any,
    ) -> httpx.Response:
        """`until` is the `time.monotonic()` after which a failed request is not sent again."""
        url = route if route.startswith("/") else f"/workspaces/{self.workspace}/{route}"
        try:
            request = self._http.build_request(
                method, url, params=without_nulls(query or {}), **more
            )
        except (UnicodeEncodeError, httpx.InvalidURL):
            raise Misuse("an argument is not UTF-8 text, or is far too long") from None
        if method != "GET":
            request.headers.setdefault("Idempotency-Key", str(uuid.uuid4()))
        response = self._answer(request, stream, is_repeatable, until)
        self._is_there = True
        if not response.is_success or "html" in response.headers.get("content-type", ""):
            raise self._refusal(response)
        return response

    def _answer(
        self, request: httpx.Request, stream: bool, is_repeatable: bool, until: float
    ) -> httpx.Response:
        """It is sent again until it is answered. Its key keeps a change from being made twice."""
        where, deadline = f"Headrace at {self._server.url}", None
        while True:
            try:
                response = self._http.send(request, stream=stream)
                if not is_outage(response):
                    return response
                cause, arrived = detail_of(response) or response.reason_phrase, True
            except httpx.RequestError as error:
                cause = re.sub(r"^\[Errno -?\d+\] |\.$", "", str(error)) or "the connection broke"
                arrived = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            if arrived and not is_repeatable:
                raise Unreachable(f"{where} failed ({cause}). Check what was done, and try again")
            if deadline is None:
                deadline = time.monotonic() + (RESTART_GRACE if self._is_there else GRACE)
                if self._is_there:
                    self.tell(f"{where} is away ({cause}). Waiting for it.")
            if time.monotonic() > min(deadline, until):
                raise Unreachable(f"cannot reach {where} ({cause}). Check that it is running there")
            time.sleep(PAUSE)

    def _refusal(self, response: httpx.Response) -> HeadraceError:
        url, status = self._server.url, response.status_code
        if status == HTTPStatus.UNAUTHORIZED and self._server.token:
            return Misuse(f"Headrace at {url} does not accept the token. {self._server.advice}")
        detail = detail_of(response)
        if not detail or detail == response.reason_phrase:  # the api has no such route
            answer = f"{status} {response.reason_phrase}"
            return Misuse(f"{url} does not answer as Headrace does ({answer}). Check HEADRACE_URL")
        kinds: dict[int, type[HeadraceError]] = {403: Forbidden, 404: NotFound, 422: Invalid}
        return kinds.get(status, HeadraceError)(detail.replace("`force`", "--force"))


def is_outage(response: httpx.Response) -> bool:
    """A proxy says that the api is away, or the api says to try again."""
    return response.status_code in OUTAGES and (
        "Retry-After" in response.headers or not detail_of(response)
    )


def without_nulls(values: Json) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def detail_of(response: httpx.Response) -> str | None:
    response.read()
    is_problem = response.headers.get("content-type", "").startswith("application/problem+json")
    return response.json().get("detail") if is_problem else None
