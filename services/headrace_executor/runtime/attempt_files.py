"""Streams an attempt's artifacts and frame to the api, and those of the jobs upstream from it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Literal, TypeVar
from urllib.parse import quote

import orjson

from headrace.broker.messages import Assignment
from headrace.results.models import FRAME_OF
from headrace.results.packs import batched
from headrace.service.cancellation import keeping_cancellation
from headrace_executor.errors import JobError
from headrace_executor.runtime.api_client import ApiClient, ApiError, Upload
from headrace_executor.waits import uninterrupted

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")


class AttemptFiles:
    """Whatever breaks off is begun anew, for as long as an outage lasts."""

    def __init__(self, api: ApiClient, assignment: Assignment) -> None:
        self.attempt = assignment.attempt
        self._api = api
        self._assignment = assignment

    async def put(
        self, kind: Literal["artifacts", "frame"], size: int, read: Callable[[], Iterator[bytes]]
    ) -> None:
        """`read` may block."""

        async def chunks() -> AsyncIterator[bytes]:
            reading = read()
            while chunk := await asyncio.to_thread(next, reading, b""):
                yield chunk

        with refusals(f"its {kind} cannot be kept"):
            await self._api.upload(self._assignment, kind, Upload(size, chunks))

    async def read_artifacts(self, take: Callable[[AsyncIterator[bytes]], Awaitable[None]]) -> None:
        await self._get("artifacts", "artifacts", lambda got: take(got.aiter_bytes()))

    async def count_items(self, job: str) -> int | None:
        """None for a job without `for_each`."""
        answer = await self._get(f"jobs/{quote(job)}/items", "table", lambda got: got.aread())
        count: int | None = orjson.loads(answer)
        return count

    async def read_table(
        self, job: str, item: int | None, file: IO[bytes], find: Callable[[int], bool]
    ) -> bytes | None:
        """Writes a frame into the file, unless `find` has that attempt's from elsewhere.

        Any other table is returned, as JSON.
        """

        async def take(got: "httpx.Response") -> bytes | None:
            if FRAME_OF not in got.headers:
                return await got.aread()
            if find(int(got.headers[FRAME_OF])):
                return None
            file.seek(0)
            file.truncate()
            async for batch in batched(got.aiter_bytes()):
                await in_thread(file.write, batch)
            file.flush()
            return None

        query = "" if item is None else f"?item={item}"
        return await self._get(f"jobs/{quote(job)}/table{query}", "table", take)

    async def _get(
        self, route: str, what: str, take: "Callable[[httpx.Response], Awaitable[T]]"
    ) -> T:
        with refusals(f"it cannot get the {what} from upstream"):
            return await self._api.download(self._assignment, f"upstream/{route}", take)


@contextmanager
def refusals(start: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        raise JobError(f"{start}: {error.detail or error}") from None


async def in_thread(write: Callable[..., object], *arguments: object) -> None:
    """A stop waits for it, or it could go on writing into a folder that has been given up."""
    with keeping_cancellation():
        await uninterrupted(asyncio.to_thread(write, *arguments))
