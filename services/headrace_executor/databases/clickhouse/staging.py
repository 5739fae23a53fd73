"""The tables that a load keeps beside its target, and how those of a dead load are removed.

ClickHouse has no locks, and no table that ends with its client. So a load holds a turn: an empty
table whose comment names the load, and says when that last showed that it is alive.
"""

import contextlib
import hashlib
from collections.abc import Collection

from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.table_names import sql_name

LONGEST_SILENCE = 120
TURN, TEXT, STAGE = "headrace_turn_", "headrace_text_", "headrace_stage_"


def short_digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16]


class Staging:
    def __init__(self, session: Session, database: str, table: str, attempt: str) -> None:
        self._session, self._database, self._table = session, database, table
        self._quote = session.dialect.quote_text
        self._load = f"{short_digest(attempt)}_{short_digest(table)}"
        self.stage_name = STAGE + self._load
        self.stage = self._named(self.stage_name)
        """Like the target, with the new rows."""
        self.text = self._named(TEXT + self._load)
        """The rows as they arrive."""

    async def take_turn(self, *, alone: bool, lost: Collection[str]) -> bool:
        """False if another load has the table to itself. `lost` attempts are known to be dead."""
        await self._remove_dead({short_digest(attempt) for attempt in lost})
        turn = self._named(TURN + (short_digest(self._table) if alone else self._load))
        empty = f"(x UInt8) ENGINE = Null COMMENT {await self._sign()}"
        await self._session.execute(f"CREATE TABLE IF NOT EXISTS {turn} {empty}")
        return bool(await self._own_turns())

    async def keep_turn(self) -> None:
        for turn in await self._own_turns():
            change = f"MODIFY COMMENT {await self._sign()}"
            await self._session.execute(f"ALTER TABLE {self._named(turn)} {change}")

    async def remove(self) -> None:
        """Once this has ended, the load can no longer start its commit."""
        for name in (self.stage_name, TEXT + self._load, *await self._own_turns()):
            await self._drop(name)

    async def _remove_dead(self, lost: set[str]) -> None:
        found = await self._session.rows_of(
            "SELECT name, comment, toUnixTimestamp(now()), now() - metadata_modification_time "
            f"FROM system.tables WHERE database = {self._quote(self._database)} "
            "AND match(name, '^headrace_(turn|text|stage)_[0-9a-f_]{16,}$') ORDER BY name"
        )
        alive = {}
        for name, comment, now, _ in found:
            load, _, seen = str(comment).partition(" ")
            if str(name).startswith(TURN) and seen.isdecimal():
                is_recent = int(now or 0) - int(seen) <= LONGEST_SILENCE
                alive[load] = is_recent and load.partition("_")[0] not in lost
        for name, comment, _, age in found:  # a turn comes last, by its name
            is_turn = str(name).startswith(TURN)
            load = str(comment).partition(" ")[0] if is_turn else str(name).split("_", 2)[2]
            if not alive.get(load, int(age or 0) <= LONGEST_SILENCE):
                with contextlib.suppress(DatabaseError):  # it may be another user's
                    await self._drop(str(name))

    async def _own_turns(self) -> list[str]:
        found = await self._session.rows_of(
            f"SELECT name FROM system.tables WHERE database = {self._quote(self._database)} "
            f"AND startsWith(name, '{TURN}') AND startsWith(comment, '{self._load} ')"
        )
        return [str(name) for (name,) in found]

    async def _sign(self) -> str:
        [(now,)] = await self._session.rows_of("SELECT toUnixTimestamp(now())")
        return f"'{self._load} {now}'"

    async def _drop(self, name: str) -> None:
        unlimited = "SETTINGS max_table_size_to_drop = 0"
        await self._session.execute(f"DROP TABLE IF EXISTS {self._named(name)} {unlimited}")

    def _named(self, table: str) -> str:
        return sql_name(self._session, [self._database, table])
