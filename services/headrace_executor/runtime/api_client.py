"""Calls the api's routes for an attempt, with what is too large for a broker message."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar
from urllib.parse import quote

import orjson
import structlog

from headrace.broker.containers import Address
from headrace.broker.environments import RecordedEnvironment
from headrace.broker.messages import Assignment, PinnedFile, Work
from headrace.runs.errands import SeenMarks
from headrace.service.cancellation import keeping_cancellation

if TYPE_CHECKING:
    import httpx

FIRST_PAUSE = 0.1
LONGEST_PAUSE = 2.0
TIMEOUT = 60.0
TIMEOUT_TO_STORE = 900.0
NO_OUTAGES = (501, 507)  # the api has no file store, or that has failed
CHUNK = 1024 * 1024

T = TypeVar("T")

log = structlog.get_logger()


class ApiError(Exception):
    """The api will not take a request, however often it is sent."""

    detail = ""
    """The api's own words, if it has answered."""
    status = 0


class Upload(NamedTuple):
    size: int
    chunks: Callable[[], AsyncIterator[bytes]]


class ApiClient:
    def __init__(self, url: str | None) -> None:
        self._configured = url
        self._offered: str | None = None
        self._client: httpx.AsyncClient | None = None
        self._reachable = True

    def offer(self, url: str | None) -> None:
        """The address that the supervisor gives, for an executor that has none of its own."""
        self._offered = url

    async def work(self, assignment: Assignment) -> Work:
        return Work.model_validate_json(await self._send(assignment, "GET", "work", lambda: b""))

    async def post_logs(self, assignment: Assignment, chunks: Callable[[], bytes]) -> None:
        """`chunks` is asked at each try, since a log moves on during an outage."""
        await self._send(assignment, "POST", "logs", chunks)

    async def put_table(self, assignment: Assignment, table: bytes) -> None:
        await self._send(assignment, "PUT", "result", lambda: table)

    async def put_address(self, assignment: Assignment, address: Address) -> None:
        await self._send(assignment, "PUT", "address", lambda: address.model_dump_json().encode())

    async def put_wait(self, assignment: Assignment, reason: str | None) -> list[str]:
        """Gives the names of the attempts that have been given up."""
        names: list[str] = orjson.loads(
            await self._send(assignment, "PUT", "wait", lambda: orjson.dumps({"reason": reason}))
        )
        return names

    async def pin_files(self, assignment: Assignment, name: str) -> list[PinnedFile]:
        found = await self._send(assignment, "POST", f"files?name={quote(name)}", lambda: b"")
        return [PinnedFile.model_validate(each) for each in orjson.loads(found)]

    async def read_file(
        self,
        assignment: Assignment,
        file: PinnedFile,
        take: Callable[[AsyncIterator[bytes]], Awaitable[T]],
    ) -> T:
        """`take` is called anew if the download breaks off."""
        return await self._exchange(
            assignment,
            "GET",
            f"files/{file.id}",
            lambda: b"",
            lambda got: take(got.aiter_bytes(CHUNK)),
        )

    async def upload(self, assignment: Assignment, route: str, body: Upload) -> None:
        await self._exchange(assignment, "PUT", route, body, lambda got: got.aread())

    async def download(
        self, assignment: Assignment, route: str, take: "Callable[[httpx.Response], Awaitable[T]]"
    ) -> T:
        """`take` is called anew if the download breaks off."""
        return await self._exchange(assignment, "GET", route, lambda: b"", take)

    async def snapshot_listing(self, assignment: Assignment) -> bytes:
        return await self._send(assignment, "GET", "snapshot", lambda: b"")

    async def snapshot_contents(
        self,
        assignment: Assignment,
        hashes: list[str],
        take: Callable[[AsyncIterator[bytes]], Awaitable[None]],
    ) -> None:
        """`take` is called anew if the download breaks off."""
        route, body = "snapshot/contents", orjson.dumps(hashes)
        await self._exchange(
            assignment, "POST", route, lambda: body, lambda got: take(got.aiter_bytes(CHUNK))
        )

    async def read_environment(
        self, assignment: Assignment, key: str
    ) -> RecordedEnvironment | None:
        found = orjson.loads(await self._send(assignment, "GET", f"environments/{key}", bytes))
        return RecordedEnvironment.model_validate(found) if found else None

    async def record_environment(
        self, assignment: Assignment, key: str, pins: list[str]
    ) -> RecordedEnvironment:
        """Gives the record that counts, which is another attempt's if that was first."""
        kept = await self._send(
            assignment, "PUT", f"environments/{key}", lambda: orjson.dumps(pins)
        )
        return RecordedEnvironment.model_validate_json(kept)

    async def seen_marks(self, assignment: Assignment) -> SeenMarks:
        found = await self._send(assignment, "GET", "seen-files", bytes)
        return SeenMarks.model_validate_json(found)

    async def handover(
        self, assignment: Assignment, method: str, route: str, data: bytes = b""
    ) -> bytes:
        return await self._send(assignment, method, f"handover{route}", lambda: data)

    async def ask(
        self, assignment: Assignment, method: str, route: str, body: Callable[[], bytes]
    ) -> bytes:
        return await self._send(assignment, method, route, body)

    async def close(self) -> None:
        if self._client is not None:
            await self._client.aclose()

    async def _send(
        self, assignment: Assignment, method: str, route: str, body: Callable[[], bytes]
    ) -> bytes:
        return await self._exchange(assignment, method, route, body, lambda got: got.aread())

    async def _exchange(
        self,
        assignment: Assignment,
        method: str,
        route: str,
        body: Callable[[], bytes] | Upload,
        read: "Callable[[httpx.Response], Awaitable[T]]",
    ) -> T:
        """Tries again for as long as an outage lasts."""
        client, pause = await self._connect(), FIRST_PAUSE
        import httpx

        headers = {
            "Authorization": f"Bearer {assignment.token}",
            "Content-Type": "application/json",
        }
        content: Callable[[], bytes | AsyncIterator[bytes]]
        if isinstance(body, Upload):
            content, timeout = body.chunks, TIMEOUT_TO_STORE
            headers |= {
                "Content-Type": "application/octet-stream",
                "Content-Length": str(body.size),
            }
        else:
            content, timeout = body, TIMEOUT
        while True:
            url = f"{self.url()}/api/v1/attempts/{assignment.attempt}/{route}"
            try:
                with keeping_cancellation():
                    async with client.stream(
                        method, url, content=content(), headers=headers, timeout=timeout
                    ) as response:
                        status = response.status_code
                        if response.is_success:
                            self._reachable = True
                            return await read(response)
                        if (status < 500 and status not in (408, 429)) or status in NO_OUTAGES:
                            await response.aread()
                            raise refusal_in(response, f"{method} {route}")
                problem = f"status {status}"
            except (httpx.InvalidURL, httpx.UnsupportedProtocol):
                raise ApiError("HEADRACE_URL is not an address such as http://api:8642") from None
            except httpx.RequestError as error:
                problem = repr(error)
            if self._reachable:
                log.warning("cannot reach the api", error=problem)
            self._reachable = False
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE)

    def url(self) -> str:
        if (url := self._configured or self._offered) is None:
            raise ApiError("the executor does not know the api's address: set HEADRACE_URL")
        return url.rstrip("/")

    async def _connect(self) -> "httpx.AsyncClient":
        if self._client is None:
            client = await asyncio.to_thread(new_client)  # loading it would hold up other jobs
            self._client = self._client or client
        return self._client


def refusal_in(response: "httpx.Response", request: str) -> ApiError:
    error = ApiError(f"the api answered {response.status_code} to {request}: {response.text}")
    error.status = response.status_code
    if response.headers.get("content-type") == "application/problem+json":
        error.detail = response.json()["detail"]
    return error


def new_client() -> "httpx.AsyncClient":
    import httpx

    from headrace.certificates import trusted_certificates

    # A proxy that is set for users' requests must not see attempts' tokens.
    return httpx.AsyncClient(verify=trusted_certificates(), timeout=TIMEOUT, trust_env=False)
