"""Stores data with the api, for an attempt's later polls and for its Spark driver in a cluster."""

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

    def drivers_url(self, api_url: str | None) -> str:
        return (
            f"{(api_url or self._api.url()).rstrip('/')}/api/v1/drivers/{self._assignment.attempt}"
        )
