"""What it takes to follow work in a cluster from any executor: its ticket and its handle."""

import hashlib
import secrets
from typing import Generic, TypeVar

from pydantic import BaseModel

from headrace.broker.handover import TICKET
from headrace.broker.messages import Stage
from headrace.definitions.kinds.cluster import Cluster
from headrace_executor.runtime.context import Context, Result

TICKET_VARIABLE = "HEADRACE_TICKET"
KILL_TIMEOUT = 300.0
KILL_CHECKS, KILL_PAUSE = 10, 0.3


class ClusterHandle(BaseModel):
    """It is stored encrypted."""

    cluster: Cluster
    """As it was at the start, since it may be changed or pointed elsewhere."""
    said: str = ""
    """The last line about its state, so that only changes are logged."""
    stopping_since: float | None = None

    def result(self, stage: Stage | None) -> Result:
        return Result(handle=self.model_dump(mode="json", exclude_defaults=True), stage=stage)


H = TypeVar("H", bound=ClusterHandle)


class Follower(Generic[H]):
    def __init__(self, context: Context, cluster: Cluster, handle: H) -> None:
        self._context = context
        self._handover = context.handover
        self._handle = handle
        if cluster.master == handle.cluster.master and cluster.api == handle.cluster.api:
            handle.cluster = cluster  # its token may have been renewed

    def _say(self, line: str) -> None:
        if line != self._handle.said:
            self._context.submit_log.say(line)
            self._handle.said = line


async def issue_ticket(context: Context) -> tuple[str, str]:
    """A ticket and its digest. Only the first process that shows it to the api gets the work."""
    ticket = secrets.token_hex(32)
    digest = hashlib.sha256(ticket.encode()).hexdigest()
    await context.handover.put(TICKET, digest.encode())
    return ticket, digest
