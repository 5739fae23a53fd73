"""Sends HTTP requests, follows their redirects safely, and reads answers of limited size."""

import codecs
import math
import os
import re
import socket
import ssl
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import unquote_plus

import httpx

from headrace.certificates import trusted_certificates
from headrace.service.cancellation import cancellable
from headrace_executor.errors import JobError
from headrace_executor.output.masking import MaskedStream, Masker

LARGEST_BODY = 1024 * 1024
PADDING = b"\0\r\n\t "  # which some servers send after a compressed body
MOST_REDIRECTS = 10
CONNECT_TIMEOUT = 30.0
GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
SECONDS = re.compile(r"[0-9]+(?:\.[0-9]+)?")
LONGEST_RETRY_AFTER = 10**9  # far past what is obeyed, and within what a timedelta holds
TRANSIENT = (httpx.codes.REQUEST_TIMEOUT, httpx.codes.TOO_MANY_REQUESTS)
PUBLIC_HEADERS = {"User-Agent": "Headrace", "Accept-Encoding": "gzip"}


class NetworkError(JobError):
    """No complete answer came. A later try may succeed."""


@dataclass(frozen=True, slots=True)
class Credentials:
    """What only one origin may see."""

    origin: httpx.URL
    headers: dict[str, str]
    secret_values: frozenset[str] = frozenset()
    """Of its query, which a server may repeat in a redirect or a link."""
    secret_body: bool = False


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    reason: str
    text: str
    whole: bool
    invalid_in: str | None
    """Its character set, if bytes that are not valid in it were replaced."""
    retry_after: int
    """The seconds to wait before the next request, from `Retry-After`."""
    headers: dict[str, str]
    url: httpx.URL
    """After any redirects."""

    @property
    def is_transient(self) -> bool:
        return self.status >= httpx.codes.INTERNAL_SERVER_ERROR or self.status in TRANSIENT

    def start(self, size: int, masker: Masker) -> str:
        """Masked before it is cut, so that the cut shows no part of a secret."""
        is_all = self.whole and len(self.text) <= LARGEST_BODY
        masked = MaskedStream(masker).feed(self.text[:LARGEST_BODY].encode(), last=is_all)
        text = masked.decode(errors="replace").strip()
        return text if len(text) <= size else text[:size] + "…"

    def __str__(self) -> str:
        return f"{self.status} {self.reason}".strip()


def same_origin(trusted: httpx.URL, url: httpx.URL) -> bool:
    """A move from HTTP to HTTPS on the usual ports stays with the same server."""
    upgraded = (trusted.scheme, url.scheme, url.port) == ("http", "https", None)
    return (trusted.host, trusted.port) == (url.host, url.port) and (
        trusted.scheme == url.scheme or upgraded
    )


def origin_of(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


class Client:
    """That of one job, so that no cookie or connection passes to another."""

    def __init__(self, *, largest: int = LARGEST_BODY, silence: float | None = None) -> None:
        """`silence` is the seconds after which a server that sends nothing is given up."""
        self._client = httpx.AsyncClient(verify=trusted_certificates())
        self._largest = largest
        self._timeout = httpx.Timeout(silence, connect=CONNECT_TIMEOUT).as_dict()

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    async def exchange(
        self,
        request: httpx.Request,
        private: list[Credentials],
        expected: Callable[[int], bool] = lambda _: False,
        say: Callable[[str], None] = lambda _: None,
    ) -> Answer:
        """Follows redirects, but for those that are `expected`."""
        return await cancellable(self._follow(request, private, expected, say))

    async def _follow(
        self,
        request: httpx.Request,
        private: list[Credentials],
        expected: Callable[[int], bool],
        say: Callable[[str], None],
    ) -> Answer:
        for _ in range(MOST_REDIRECTS + 1):
            request.extensions["timeout"] = self._timeout
            set_headers(request, private)
            try:
                response = await self._client.send(request, stream=True)
                try:
                    if response.next_request is None or expected(response.status_code):
                        return await read(response, self._largest)
                finally:
                    await response.aclose()
            except httpx.LocalProtocolError as error:
                raise JobError(f"the request is not valid HTTP: {error}") from None
            except httpx.RequestError as error:
                raise NetworkError(explain(error, request.url)) from None
            request = redirected(response, response.next_request, private)
            say(f"{response.status_code} {response.reason_phrase}: on to {origin_of(request.url)}")
        last = origin_of(request.url)
        raise JobError(f"more than {MOST_REDIRECTS} redirects, the last to {last}")


def without_secrets(url: httpx.URL, private: list[Credentials]) -> httpx.URL:
    """The rest of its query stays as it is written, since it may be signed."""
    foreign = [each for each in private if not same_origin(each.origin, url)]
    secrets = {value for each in foreign for value in each.secret_values}
    pairs = url.query.decode().split("&")
    kept = [pair for pair in pairs if unquote_plus(pair.partition("=")[2]) not in secrets]
    return url if kept == pairs else url.copy_with(query="&".join(kept).encode() or None)


def set_headers(request: httpx.Request, private: list[Credentials]) -> None:
    headers = httpx.Headers(request.headers, encoding="utf-8")
    for name in {name for each in private for name in each.headers}:
        headers.pop(name, None)
    for name, value in {"Host": request.url.netloc.decode(), **PUBLIC_HEADERS}.items():
        headers.setdefault(name, value)
    for each in private:
        if same_origin(each.origin, request.url):
            for name, value in each.headers.items():
                headers[name] = value.strip()
    request.headers = headers


def redirected(
    response: httpx.Response, following: httpx.Request, private: list[Credentials]
) -> httpx.Request:
    method = response.request.method
    if response.status_code == httpx.codes.MOVED_PERMANENTLY and following.method != method:
        # A browser would send a GET, and the job would succeed with its work undone.
        raise JobError(
            f"301 Moved Permanently: the {method} was not taken. "
            f"Change the URL to its new address on {origin_of(following.url)}"
        )
    foreign = (each for each in private if not same_origin(each.origin, following.url))
    if following.method == method != "GET" and any(each.secret_body for each in foreign):
        raise JobError(
            f"{response.status_code} {response.reason_phrase}: the body holds a secret, so it is "
            f"not sent on to {origin_of(following.url)}. If that server is right, change the URL"
        )
    following.url = without_secrets(following.url, private)
    return following


async def read(response: httpx.Response, largest: int = LARGEST_BODY) -> Answer:
    body = await body_of(response, largest)
    whole, charset = len(body) <= largest, response.encoding or "utf-8"
    try:
        b"a".decode(charset, errors="ignore")
    except (LookupError, UnicodeError):  # one of Python's codecs that is no character set
        charset = "utf-8"
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and charset == "utf-8":
        charset = "utf-16"
    try:
        text, not_in = codecs.getincrementaldecoder(charset)().decode(body, final=whole), None
    except UnicodeError:
        text, not_in = body.decode(charset, errors="replace"), charset
    wait = asked_wait(response.headers, datetime.now(UTC))
    status, reason = response.status_code, response.reason_phrase
    text, headers = text.removeprefix("\ufeff"), dict(response.headers)
    return Answer(status, reason, text, whole, not_in, wait, headers, response.url)


async def body_of(response: httpx.Response, largest: int) -> bytes:
    """Up to a byte past the limit. Inflated here, as httpx lets one piece grow without end."""
    encoding = response.headers.get("Content-Encoding", "").lower().removeprefix("x-")
    if encoding in ("br", "zstd"):
        raise JobError(f"the answer is compressed with {encoding}: accept only gzip")
    body, inflater = bytearray(), None
    async for piece in response.aiter_raw():
        if encoding not in ("gzip", "deflate"):
            body += piece
        while encoding in ("gzip", "deflate") and piece and len(body) <= largest:
            if inflater and inflater.eof and not (piece := piece.lstrip(PADDING)):
                break
            if inflater is None or inflater.eof:  # gzip may have several members
                inflater = zlib.decompressobj(GZIP_OR_ZLIB)
            try:
                body += inflater.decompress(piece, largest + 1)
            except zlib.error:
                raise JobError(f"the answer says that it is {encoding}, but it is not") from None
            piece = inflater.unused_data
        if len(body) > largest:
            return bytes(body[: largest + 1])
    if inflater and not inflater.eof:
        raise NetworkError(
            f"no whole answer from {origin_of(response.url)}: its {encoding} breaks off"
        )
    return bytes(body)


def explain(error: httpx.RequestError, url: httpx.URL) -> str:
    cause: BaseException = error
    while (deeper := inner_cause(cause)) is not None:
        cause = deeper
    if isinstance(error, httpx.ConnectTimeout):
        why = f"no answer within {CONNECT_TIMEOUT:g} s"
    elif isinstance(cause, socket.gaierror):
        why = "there is no such host"
    elif isinstance(cause, ssl.SSLCertVerificationError):
        why = f"its certificate is not trusted ({cause.verify_message})"
    elif isinstance(cause, OSError) and cause.errno and not isinstance(cause, ssl.SSLError):
        why = os.strerror(cause.errno).lower()
    else:
        why = str(error) or type(error).__name__
    connecting = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
    return (
        f"{'cannot connect to' if connecting else 'no whole answer from'} {origin_of(url)}: {why}"
    )


def inner_cause(error: BaseException) -> BaseException | None:
    if isinstance(error, BaseExceptionGroup):
        return error.exceptions[0]
    return error.__cause__ or error.__context__


def asked_wait(headers: httpx.Headers, now: datetime) -> int:
    """The seconds that `Retry-After` asks for: 0 if it is unreadable, the longest of several."""
    sent = date_in(headers.get("Date", "")) or now  # the server's clock may not be ours

    def seconds(text: str) -> float:
        if SECONDS.fullmatch(text.strip()):
            return float(text)
        moment = date_in(text)
        return (moment - sent).total_seconds() if moment else 0

    return math.ceil(
        min(max([0, *map(seconds, headers.get_list("Retry-After"))]), LONGEST_RETRY_AFTER)
    )


def date_in(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
