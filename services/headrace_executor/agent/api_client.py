"""The agent's client of the api. It leaves the submit log to the polls, which write there too."""

from collections.abc import Callable

from headrace.broker.handover import SUBMIT_LOG, numbered
from headrace.broker.messages import Assignment
from headrace_executor.runtime.api_client import ApiClient
from headrace_executor.runtime.handover import Handover
from headrace_executor.runtime.log_shipper import CHUNKS


class AgentApiClient(ApiClient):
    def __init__(self, url: str | None) -> None:
        super().__init__(url)
        self._parts: list[bytes] = []
        self._stored = self._end = 0

    async def post_logs(self, assignment: Assignment, chunks: Callable[[], bytes]) -> None:
        """One that is cancelled is repeated, perhaps with more text. No line is stored twice."""
        given, handover = CHUNKS.validate_json(chunks()), Handover(self, assignment)
        for chunk in (each for each in given if each.stream == "submit"):
            text = chunk.text.encode()
            if new := text[max(self._end - chunk.offset, 0) :]:
                self._parts.append(new)
                self._end = chunk.offset + len(text)
        if printed := [each for each in given if each.stream == "run"]:
            await super().post_logs(assignment, lambda: CHUNKS.dump_json(printed))
        while self._stored < len(self._parts):
            await handover.put(numbered(SUBMIT_LOG, self._stored), self._parts[self._stored])
            self._stored += 1
