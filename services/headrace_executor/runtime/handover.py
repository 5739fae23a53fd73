"""Stores data with the api, for an attempt's later polls and for its work in a cluster."""

from headrace.broker.messages import Assignment
from headrace_executor.runtime.api_client import ApiClient


class Handover:
    def __init__(self, api: ApiClient, assignment: Assignment) -> None:
        self._api = api
        self._assignment = assignment

    async def put(self, name: str, data: bytes) -> bool:
        """Stores the data unless the name is taken, and says whether this data is what it holds."""
        return await self._api.handover(self._assignment, "PUT", f"/{name}", data) == b"true"

    async def get(self, name: str) -> bytes:
        """Empty if there is none."""
        return await self._api.handover(self._assignment, "GET", f"/{name}")

    async def drop(self, first: str, before: str) -> None:
        await self._api.handover(self._assignment, "DELETE", f"?first={first}&before={before}")

    async def ask_for_poll(self) -> bool:
        """False while a poll is under way, which may miss what has just been stored."""
        return await self._api.handover(self._assignment, "POST", "") == b"true"

    def api_url(self, given: str | None) -> str:
        return (given or self._api.url()).strip().rstrip("/")

    def drivers_url(self, api_url: str | None) -> str:
        return f"{self.api_url(api_url)}/api/v1/drivers/{self._assignment.attempt}"
