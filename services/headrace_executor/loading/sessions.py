"""The two sessions of a load, opened so that its turn at the target comes before its snapshot.

So of two loads, the one that commits later has also read later.
"""

import contextlib
import os
from collections.abc import AsyncIterator, Sequence

from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.jobs.sync import SyncJob
from headrace_executor.databases.connect import address_for, open_session
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.registry import engine_of
from headrace_executor.loading.from_database.watermarks import prior_state
from headrace_executor.loading.from_database.witness_rows import Witnessed
from headrace_executor.loading.load import before_commit
from headrace_executor.loading.targets import open_target
from headrace_executor.loading.to_database.database_target import DatabaseTarget
from headrace_executor.rows.columns import Column
from headrace_executor.rows.increments.column import PriorState
from headrace_executor.rows.target import Target
from headrace_executor.runtime.context import Context


class LoadSessions:
    def __init__(
        self,
        context: Context,
        job: LoadJob,
        sessions: tuple[contextlib.AsyncExitStack, contextlib.AsyncExitStack],
        *,
        into_hive: bool,
    ) -> None:
        self._context, self._job, self._into_hive = context, job, into_hive
        self._of_target, self._of_source = sessions
        self._target: Target | None = None

    async def source(self, connection: str) -> Session:
        """Opens the source. Files that allow one session are opened in a fixed order, against
        deadlock.
        """
        ours = self._exclusive_file(connection)
        into = None if self._into_hive or self._context.work.probe else self._job.target.connection
        theirs = ours and into and self._exclusive_file(into)
        if theirs and theirs <= ours:
            target = await self.target()
            if theirs == ours and isinstance(target, DatabaseTarget):
                await self._begin(target)
                return target.session
        return await self._of_source.enter_async_context(open_session(self._context, connection))

    async def close_source(self) -> None:
        await self._of_source.aclose()

    async def target(self) -> Target:
        if self._target is None:
            opening = open_target(self._context, self._job)
            self._target = await self._of_target.enter_async_context(opening)
        return self._target

    async def take_turn(self, job: SyncJob, columns: Sequence[Column] = ()) -> PriorState | None:
        """Waits for the turn at the target, and gives what an incremental job starts from."""
        if self._into_hive or not job.replaces_rows:
            return None
        target = await self.target()
        await self._begin(target)
        if job.incremental is None:
            return None
        lost_rows = await target.lost_rows(columns) if isinstance(target, Witnessed) else None
        return prior_state(self._context, job, lost_rows)

    async def _begin(self, target: Target) -> None:
        with before_commit(self._context, target):
            await target.begin()

    def _exclusive_file(self, connection: str) -> str:
        address = address_for(self._context, connection)
        is_file = engine_of(address.dialect).one_session_per_file and address.database
        return os.path.realpath(address.database) if is_file else ""


@contextlib.asynccontextmanager
async def open_load_sessions(
    context: Context, job: LoadJob, *, into_hive: bool = False
) -> AsyncIterator[LoadSessions]:
    """Each session is opened when it is first asked for."""
    async with contextlib.AsyncExitStack() as target, contextlib.AsyncExitStack() as source:
        yield LoadSessions(context, job, (target, source), into_hive=into_hive)
