"""What is too large for a message goes over HTTP, to the api's routes for one attempt."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

import structlog

from headrace.broker.messages import Grant, Work

if TYPE_CHECKING:
    import httpx

FIRST_PAUSE = 0.1
LONGEST_PAUSE = 2.0
TIMEOUT = 60.0

log = structlog.get_logger()


class ApiError(Exception):
    """The api will not take a request, however often it is sent."""


class Api:
    def __init__(self, url: str | None) -> None:
        self._configured = url
        self._offered: str | None = None
        self._client: httpx.AsyncClient | None = None
        self._reachable = True

    def offer(self, url: str | None) -> None:
        """The address that the supervisor gives, for an executor that has none of its own."""
        self._offered = url

    async def work(self, grant: Grant) -> Work:
        return Work.model_validate_json(await self._send(grant, "GET", "work", lambda: b""))

    async def post_logs(self, grant: Grant, chunks: Callable[[], bytes]) -> None:
        """`chunks` is asked at each try, since a log moves on during an outage."""
        await self._send(grant, "POST", "logs", chunks)

    async def put_table(self, grant: Grant, table: bytes) -> None:
        await self._send(grant, "PUT", "result", lambda: table)

    async def close(self) -> None:
        if self._client is not None:
            await self._client.aclose()

    async def _send(
        self, grant: Grant, method: str, route: str, body: Callable[[], bytes]
    ) -> bytes:
        pause = FIRST_PAUSE
        while (response := await self._try(grant, method, route, body())) is None:
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE)
        if not response.is_success:
            raise ApiError(
                f"the api answered {response.status_code} to {method} {route}: {response.text}"
            )
        return response.content

    async def _try(
        self, grant: Grant, method: str, route: str, body: bytes
    ) -> "httpx.Response | None":
        """The answer, or None during an outage."""
        url = self._configured or self._offered
        if url is None:
            raise ApiError("the executor does not know the api's address: set HEADRACE_URL")
        client = await self._connect()
        import httpx

        try:
            response = await client.request(
                method,
                f"{url.rstrip('/')}/api/v1/attempts/{grant.attempt}/{route}",
                content=body,
                headers={
                    "Authorization": f"Bearer {grant.token}",
                    "Content-Type": "application/json",
                },
            )
            if response.status_code < 500 and response.status_code not in (408, 429):
                self._reachable = True
                return response
            problem = f"status {response.status_code}"
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise ApiError("HEADRACE_URL is not an address such as http://api:8642") from None
        except httpx.RequestError as error:
            problem = repr(error)
        if self._reachable:
            log.warning("cannot reach the api", error=problem)
        self._reachable = False
        return None

    async def _connect(self) -> "httpx.AsyncClient":
        if self._client is None:
            client = await asyncio.to_thread(new_client)  # loading it would hold up other jobs
            self._client = self._client or client
        return self._client


def new_client() -> "httpx.AsyncClient":
    import httpx

    from headrace_executor.connectors.certificates import trusted_certificates

    # A proxy that is set for users' requests must not see attempts' tokens.
    return httpx.AsyncClient(verify=trusted_certificates(), timeout=TIMEOUT, trust_env=False)
