"""The table through which a driver in a cluster hands its rows over, beside the target.

It holds the driver's stream in pieces. The load deletes the first piece in its own transaction, so
however often that is tried, it commits once.

No session holds the target's turn while such a driver reads. So the table is made before it starts,
and a load that commits leaves a note in those of its rivals, whose rows may be older than its own.
"""

import contextlib
import itertools
from collections.abc import AsyncIterator
from hashlib import blake2b
from typing import Any

from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.table_names import sql_name
from headrace_executor.errors import JobError
from headrace_executor.spark.load import jdbc

START = "headrace_rows_"
NAMED = """
    SELECT table_name FROM information_schema.tables WHERE table_schema = {} AND table_name LIKE {}
"""
OVERTAKEN, LOADED = -1, -2
"""The pieces that are notes."""


class AlreadyLoadedError(Exception):
    """An earlier poll has loaded the rows."""


class Relay:
    """Its name is a digest of its attempt and, if it can have rivals, of the rows that it loads."""

    def __init__(self, session: Session, target: list[str], name: str) -> None:
        self._session, self._target, self._name = session, target, name
        self.table = sql_name(session, [*target[:-1], name])

    async def create(self) -> None:
        """Creates the table, and drops any that was loaded and then left by a lost executor."""
        for other in await relays_like(self._session, self._target, f"{START}%"):
            question = f"SELECT 1 FROM {other.table} WHERE piece = {LOADED}"
            with contextlib.suppress(DatabaseError):  # it has gone, or is another user's
                if await self._session.rows_of(question):
                    await other.remove()
        columns = jdbc.access_of(self._session).relay_columns
        await self._session.execute(f"CREATE TABLE IF NOT EXISTS {self.table} {columns}")

    async def for_driver(self) -> dict[str, Any]:
        insertion = f"INSERT INTO {self.table} VALUES (?, ?)"
        return await jdbc.login_to(self._session) | {"insertion": insertion}

    async def chunks(self) -> AsyncIterator[bytes]:
        for piece in itertools.count():
            found = await self._session.rows_of(
                f"SELECT data FROM {self.table} WHERE piece = {piece}"
            )
            if not found and not piece:
                raise AlreadyLoadedError
            if not found:
                return
            yield bytes.fromhex(str(found[0][0]).removeprefix("\\x"))

    async def take(self, loading: Session) -> None:
        """Claims the rows, in the load's transaction and once that has its turn."""
        if not (await loading.execute(f"DELETE FROM {self.table} WHERE piece = 0")).rows:
            raise AlreadyLoadedError
        noting = jdbc.access_of(loading).relay_note
        await loading.execute(noting.format(self.table, LOADED))
        if not (rows := self._name.removeprefix(START).partition("_")[2]):
            return
        if (await loading.execute(f"DELETE FROM {self.table} WHERE piece = {OVERTAKEN}")).rows:
            raise JobError(
                "another run loaded the same rows while Spark read them for this one, whose rows "
                "may be the older. Run it again, or give the workflow `max_active_runs: 1`"
            )
        for rival in await relays_like(loading, self._target, f"{START}%_{rows}"):
            if rival.table != self.table:
                await loading.execute(noting.format(rival.table, OVERTAKEN))

    async def remove(self) -> None:
        await self._session.execute(f"DROP TABLE IF EXISTS {self.table}")


def relay_name(attempt: str, rows: str = "") -> str:
    """`rows` stands for what is loaded, where the order of two loads of it matters."""
    ending = f"_{blake2b(rows.encode(), digest_size=8).hexdigest()}" if rows else ""
    return f"{START}{blake2b(attempt.encode(), digest_size=10).hexdigest()}{ending}"


async def relay_of(session: Session, target: list[str], attempt: str) -> Relay | None:
    return next(iter(await relays_like(session, target, f"{relay_name(attempt)}%")), None)


async def relays_like(session: Session, target: list[str], pattern: str) -> list[Relay]:
    text = session.dialect.quote_text
    schema = text(target[-2]) if len(target) > 1 else jdbc.access_of(session).current_schema
    found = await session.rows_of(NAMED.format(schema, text(pattern)))
    return [Relay(session, target, str(name)) for (name,) in found]
