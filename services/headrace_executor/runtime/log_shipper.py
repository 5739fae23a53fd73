"""Sends an attempt's two logs: live to the api, and a small rest within the outcome."""

import asyncio

import structlog
from pydantic import TypeAdapter

from headrace.broker.messages import Assignment
from headrace.results.models import LogChunk, Stream
from headrace_executor.output.logs import Log
from headrace_executor.output.masking import Masker
from headrace_executor.runtime.api_client import ApiClient, ApiError

LARGEST_INLINE = 32 * 1024
LIVE_INTERVAL = 0.5
BATCH = 512 * 1024  # of each log; as JSON it can be six times that, and the api takes 8 MiB
CHUNKS = TypeAdapter(list[LogChunk])

log = structlog.get_logger()


class LogShipper:
    def __init__(self, assignment: Assignment, api: ApiClient, masker: Masker) -> None:
        self.submit = Log("submit", masker)
        self.run = Log("run", masker)
        self._logs: dict[Stream, Log] = {"submit": self.submit, "run": self.run}
        self._assignment = assignment
        self._api = api
        self._refused = False
        self._live: asyncio.TimerHandle | asyncio.Task[None] | None = None

    def open(self, offsets: dict[Stream, int]) -> None:
        for stream, offset in offsets.items():
            self._logs[stream].resume_at(offset)
        # Most jobs end before this, and never cost a task.
        self._live = asyncio.get_running_loop().call_later(LIVE_INTERVAL, self._go_live)

    def close(self) -> bool:
        """End the logs. True if what is unsent must be uploaded."""
        if self._live is not None:
            self._live.cancel()
        for each in self._logs.values():
            each.flush()
        return self._unsent_size() >= LARGEST_INLINE

    async def upload(self) -> None:
        while self._unsent_size() >= LARGEST_INLINE and not self._refused:
            await self._send_batch()

    def rest(self) -> list[LogChunk]:
        """The logs that go within the outcome. If the upload was given up, only the end of each."""
        if self._unsent_size() >= LARGEST_INLINE:
            for each in self._logs.values():
                each.keep_last(LARGEST_INLINE // 2)
        return self._unsent()

    def _go_live(self) -> None:
        self._live = asyncio.create_task(self._send_live())

    async def _send_live(self) -> None:
        while not self._refused:
            if self._unsent_size():
                await self._send_batch()
            await asyncio.sleep(LIVE_INTERVAL)

    async def _send_batch(self) -> None:
        sending: list[LogChunk] = []

        def body() -> bytes:
            sending[:] = self._unsent()
            return CHUNKS.dump_json(sending)

        try:
            await self._api.post_logs(self._assignment, body)
        except ApiError as error:
            log.warning("cannot upload a log", attempt=self._assignment.attempt, error=str(error))
            self._refused = True
            return
        for chunk in sending:
            self._logs[chunk.stream].forget(chunk.offset + len(chunk.text.encode()))

    def _unsent(self) -> list[LogChunk]:
        return [chunk for each in self._logs.values() for chunk in each.unsent(BATCH)]

    def _unsent_size(self) -> int:
        return self.submit.unsent_size() + self.run.unsent_size()
