"""Asks the supervisor before an attempt commits, and keeps track of what it has committed."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Generic, NamedTuple, TypeVar

from headrace.broker.messages import CommitRequest, Outcome
from headrace.runs.states import Committed
from headrace.service.cancellation import is_cancelling
from headrace_executor.errors import CommitRefused

SECONDS_TO_FINISH = 2.0

R = TypeVar("R")
Commit = Callable[[], Coroutine[Any, Any, object]]


class PreparedCommit(NamedTuple):
    connection: str
    """The Connection's name, as the job writes it."""
    proof: dict[str, str] | str
    """What lets another attempt tell whether the commit happened. Text says why there is none."""
    carry_out: Commit


class CommitTracker(Generic[R]):
    """`R` is what a runner returns."""

    def __init__(
        self,
        attempt: int,
        report_due: asyncio.Event,
        outcome_of: Callable[[R], Awaitable[Outcome]],
    ) -> None:
        self.committed: Committed | None = None
        """What has been committed. None before any commit, and while only the database can tell."""
        self.unanswered: CommitRequest | None = None
        self.outcome: Outcome | None = None
        """Set once all is committed. Nothing that happens after that changes it."""
        self._attempt = attempt
        self._report_due = report_due
        self._outcome_of = outcome_of
        self._allowed = asyncio.Event()

    async def commit_once(self, commit: PreparedCommit, result: R) -> None:
        """Asks, and commits. `result` is the attempt's if the commit happens."""
        outcome = await self.ask(commit.connection, commit.proof, result)
        before, self.committed = self.committed, None
        try:
            await finish_despite_stop(commit.carry_out)
        except CommitRefused:
            # Even an error may follow a commit that took place, so a proof has the last word.
            if isinstance(commit.proof, str):
                self.committed = before or Committed.NO
            raise
        self.outcome = outcome

    async def ask(
        self, connection: str, proof: dict[str, str] | str, result: R | None = None
    ) -> Outcome | None:
        """Returns once it may commit; an attempt that may not is stopped instead.

        In place of a proof, text says why there is none. `result` is the job's, if this commit
        completes it.
        """
        outcome = await self._outcome_of(result) if result else None
        if is_cancelling():
            raise asyncio.CancelledError  # a stop comes only once, and this one was waited out
        self._allowed.clear()
        request = self.unanswered = CommitRequest(
            attempt=self._attempt,
            connection=connection,
            proof={} if isinstance(proof, str) else proof,
            why_no_proof=proof if isinstance(proof, str) else None,
            outcome=outcome and outcome.model_copy(update={"committed": Committed.YES}),
            otherwise=self.committed or Committed.NO,
        )
        self._report_due.set()
        try:
            await self._allowed.wait()
        finally:
            self.unanswered = None
        return request.outcome

    async def ask_with_no_database(self, why_no_proof: str) -> None:
        """Asks before work that has no transaction, and that reports through `note`."""
        await self.ask("", why_no_proof)
        self.committed = Committed.NO

    def note(self, committed: str) -> None:
        self.committed = Committed(committed)

    def allow(self) -> None:
        self.unanswered = None
        self._allowed.set()


async def finish_despite_stop(commit: Commit) -> None:
    """A stop that comes during the commit waits a little for its end."""
    task = asyncio.create_task(commit())
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        await asyncio.wait([task], timeout=SECONDS_TO_FINISH)
        if task.cancel() or task.exception():
            raise
    task.result()
