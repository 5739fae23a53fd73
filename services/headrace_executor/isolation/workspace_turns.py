"""Lets workspaces take turns at an executor that cannot confine its jobs."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field

from headrace_executor.waits import wait_for

SILENT_WAIT = 0.5
REASON = "waits for another workspace's jobs to end, since its executor cannot keep them apart"


@dataclass(eq=False, slots=True)
class Ticket:
    workspace: str
    lets_pass: bool
    """While this job runs no waiting job could start, so its workspace's later jobs may go first.
    """
    admitted: asyncio.Event = field(default_factory=asyncio.Event)


class WorkspaceTurns:
    """Admits jobs in the order of arrival, so that no workspace keeps the turn for ever."""

    def __init__(self, *, needed: bool) -> None:
        self._needed = needed
        self.changed: Callable[[], None] = lambda: None
        self._workspace: str | None = None
        self._tickets: list[Ticket] = []  # the admitted come first

    @contextlib.asynccontextmanager
    async def taken(
        self,
        workspace: str,
        tell: Callable[[str | None], Awaitable[None]],
        *,
        joins: bool = False,
        may_idle: bool = False,
    ) -> AsyncIterator[None]:
        """Waits for the workspace's turn.

        A job that `joins` goes before those that wait, if its workspace has the turn. One that
        `may_idle` ends once it is unused, so it lets no other job go first.
        """
        if not self._needed:
            yield
            return
        has_turn = bool(self._tickets) and workspace == self._workspace
        others_wait = any(each.workspace != workspace for each in self._tickets)
        may_pass = joins or any(each.lets_pass and each.admitted.is_set() for each in self._tickets)
        passes = has_turn and others_wait and may_pass
        ticket = Ticket(workspace, lets_pass=not (passes or may_idle))
        self._tickets.insert(0 if passes else len(self._tickets), ticket)
        try:
            self._admit()
            if not await wait_for(ticket.admitted, SILENT_WAIT):
                await tell(REASON)
                await ticket.admitted.wait()
                await tell(None)
            yield
        finally:
            self._tickets.remove(ticket)
            self._admit()

    def _admit(self) -> None:
        if self._tickets and self._tickets[0].workspace != self._workspace:
            self._workspace = self._tickets[0].workspace
            self._tickets.sort(key=lambda ticket: ticket.workspace != self._workspace)
            self.changed()
        for ticket in self._tickets:
            if ticket.workspace != self._workspace:
                break
            ticket.admitted.set()
