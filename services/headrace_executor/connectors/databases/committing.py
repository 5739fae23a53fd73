"""How a commit is seen through, so that one that took place is not called stopped or failed."""

import asyncio
from collections.abc import Coroutine
from typing import Any, NamedTuple

from headrace_executor.connectors.databases.errors import DatabaseError
from headrace_executor.connectors.databases.session import CANCEL_PATIENCE, Session
from headrace_executor.context import Context, Result
from headrace_executor.errors import JobError


class Creation(NamedTuple):
    """A table that is made by the statement that commits: MySQL's CREATE TABLE … SELECT."""

    table: str
    definition: str
    query: str


class Transaction:
    def __init__(self, context: Context, session: Session, connection: str) -> None:
        self._session = session

    async def prepare(self, table: list[str]) -> None:
        """Before it begins, since this may commit."""

    async def commit(self, result: Result, what: str, creation: Creation | None = None) -> None:
        """`result` is the attempt's if it happens. `what` opens the message of a failure."""
        if creation:
            await see_through(self._create(creation), what)
        else:
            await see_through(self._session.commit(), what)

    async def _create(self, creation: Creation) -> None:
        await self._session.execute(f"CREATE TABLE {' '.join(creation)}")
        await self._session.commit()


async def see_through(commit: Coroutine[Any, Any, None], what: str) -> None:
    """A stop that comes now waits a little. `what` opens the message of a failure."""
    task = asyncio.create_task(commit)
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        await asyncio.wait([task], timeout=CANCEL_PATIENCE)
        if task.cancel():
            raise
    try:
        task.result()
    except DatabaseError as error:
        unknown = "" if error.refused else " It may or may not have been committed."
        raise JobError(f"{what}: {error}{unknown}") from None
