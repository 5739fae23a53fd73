"""Uses the pod's ticket: to claim the attempt, and to learn when that has ended."""

import asyncio
import uuid

import httpx
import structlog

from headrace.broker.messages import Assignment
from headrace_executor.runtime.api_client import FIRST_PAUSE, LONGEST_PAUSE, new_client

CHECK_INTERVAL = 3.0

log = structlog.get_logger()


class Unwanted(Exception):
    """The attempt has ended, or another agent has claimed it."""


class Ticket:
    def __init__(self, api_url: str, attempt: int, ticket: str) -> None:
        self._url = f"{api_url}/api/v1/drivers/{attempt}"
        # Only this process knows the second, so a ticket that is read later is of no use.
        self._headers = {"Headrace-Ticket": ticket, "Headrace-Driver": str(uuid.uuid4())}
        self._client = new_client()

    async def claim(self) -> Assignment:
        await self._ask("PUT", "claim")
        return Assignment.model_validate_json(await self._ask("GET", "parcel/0"))

    async def until_unwanted(self) -> None:
        try:
            while True:
                await asyncio.sleep(CHECK_INTERVAL)
                await self._ask("PUT", "output/0")
        except Unwanted:
            return

    async def _ask(self, method: str, route: str) -> bytes:
        """Tries again for as long as an outage lasts."""
        pause = FIRST_PAUSE
        while True:
            try:
                answer = await self._client.request(
                    method, f"{self._url}/{route}", headers=self._headers
                )
                if answer.status_code == httpx.codes.GONE:
                    raise Unwanted
                return answer.raise_for_status().content
            except httpx.HTTPError as error:
                if pause < LONGEST_PAUSE:
                    log.warning("cannot reach the api", error=repr(error))
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE)
