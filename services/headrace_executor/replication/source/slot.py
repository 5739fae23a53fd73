"""The job's slot and its publication, which have one name."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from headrace.definitions.problems import listed
from headrace_executor.databases.postgres.session import PostgresSession
from headrace_executor.replication.log.decoder import OTHER_HISTORY, Position
from headrace_executor.replication.log.shapes import Shape
from headrace_executor.replication.source.stream import lsn_text

STATE = """
    SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint,
        coalesce((SELECT oid::bigint FROM pg_publication WHERE pubname = $1), 0),
        (confirmed_flush_lsn - '0/0')::bigint,
        coalesce(database <> current_database() OR wal_status = 'lost'
            OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL, false)
    FROM (SELECT) one LEFT JOIN pg_replication_slots s ON slot_name = $1
"""
END_READER = """SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots
    WHERE slot_name = $1 AND active"""
IS_READ = "SELECT FROM pg_replication_slots WHERE slot_name = $1 AND active"
DROP = "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1"
PUBLISHED = """
    SELECT format('%I.%I', nspname, relname) FROM pg_publication p
    JOIN pg_publication_rel ON prpubid = p.oid JOIN pg_class c ON c.oid = prrelid
    JOIN pg_namespace n ON n.oid = relnamespace WHERE pubname = $1 ORDER BY 1
"""
EVERY_CHANGE = "publish = 'insert, update, delete, truncate', publish_via_partition_root = false"
WRITERS = """
    WITH locks AS MATERIALIZED (SELECT * FROM pg_locks)
    SELECT DISTINCT own.transactionid::text FROM locks held
    JOIN locks own USING (virtualtransaction)
    WHERE held.relation = ANY($1::oid[]) AND held.mode NOT IN ('AccessShareLock', 'RowShareLock')
    AND held.database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND held.granted AND own.locktype = 'transactionid' AND own.mode = 'ExclusiveLock'
"""
STILL_OPEN = """
    SELECT DISTINCT coalesce('session ' || pid, 'a prepared transaction') FROM pg_locks
    WHERE transactionid::text = ANY($1) AND mode = 'ExclusiveLock' AND granted ORDER BY 1
"""
MARK = "SELECT pg_logical_emit_message(true, 'headrace', '{}')"
INTERVAL = 0.05
SILENT_LOOKS = 20


class SlotState(NamedTuple):
    end_of_log: int
    publication: int
    """Its oid, or 0."""
    confirmed: int | None
    """None if there is no slot."""
    is_invalid: bool


class Slot:
    def __init__(self, session: PostgresSession, name: str, say: Callable[[str], None]) -> None:
        self.name = name
        self._session, self._say = session, say

    async def state(self) -> SlotState:
        [row] = await self._fetch(STATE, self.name)
        return SlotState(*row)

    async def why_lost(self, position: Position, publication: int) -> str | None:
        """Why it cannot give all that came after the position."""
        state = await self.state()
        if state.confirmed is None:
            return f"the slot {self.name} is gone"
        if state.is_invalid:
            return f"the source has invalidated the slot {self.name}, and removed its log"
        if state.publication != publication:
            return f"the publication {self.name} was dropped"
        if state.end_of_log < position.last_commit:
            return OTHER_HISTORY
        if state.confirmed > position.lsn:
            return "the slot is ahead of the target, as after a restore of the target"
        return None

    async def free(self) -> None:
        """Attempts take turns, so whoever still reads it has been given up."""
        while await self._fetch(END_READER, self.name):
            await asyncio.sleep(INTERVAL)

    async def released(self) -> None:
        """Gives its reader a moment to see that the stream is closed."""
        for _ in range(5 * SILENT_LOOKS):
            if not await self._fetch(IS_READ, self.name):
                return
            await asyncio.sleep(INTERVAL / 5)

    async def drop(self) -> None:
        await self._fetch(DROP, self.name)

    async def create(self) -> None:
        self._say(f"Creating the slot {self.name}, once the source's open transactions have ended")
        await self._fetch("SELECT pg_create_logical_replication_slot($1, 'pgoutput')", self.name)

    async def mark(self, text: str) -> None:
        """Its commit also flushes all that was committed asynchronously before it."""
        await self._session.execute(MARK.format(text))

    async def advance(self, lsn: int) -> None:
        """It frees more of the log than a stream's last confirmation does."""
        advance = "SELECT pg_replication_slot_advance($1, $2::text::pg_lsn)"
        await self._fetch(advance, self.name, lsn_text(lsn))

    async def publishing(self, shapes: list[Shape], *, exists: bool) -> list[str]:
        """The statements after which the publication has just these tables."""
        published = {shape.name for shape in shapes if shape.membership}
        missing = ", ".join(f"ONLY {shape.name}" for shape in shapes if not shape.membership)
        if not exists:
            return [f"CREATE PUBLICATION {self.name}" + (missing and f" FOR TABLE {missing}")]
        statements = await self.withdrawing(lambda name: name not in published)
        if missing:
            statements += [self._all_changes, f"ALTER PUBLICATION {self.name} ADD TABLE {missing}"]
        return statements

    async def withdrawing(self, is_unwanted: Callable[[str], bool]) -> list[str]:
        found = await self._fetch(PUBLISHED, self.name)
        names = ", ".join(f"ONLY {name}" for (name,) in found if is_unwanted(name))
        return [f"ALTER PUBLICATION {self.name} DROP TABLE {names}"] if names else []

    async def refresh_publication(self) -> None:
        """Before Postgres 15.13, a transaction that was open while its table was published leaves
        the decoder believing that it is not. Any change of the publication ends that."""
        await self._session.execute(self._all_changes)

    async def outwait_writers(self, shapes: Iterable[Shape]) -> None:
        """So a later snapshot has all that they wrote, be it unpublished or already streamed."""
        found = await self._fetch(WRITERS, [oid for shape in shapes for oid in shape.parts])
        await self.outwait([transaction for (transaction,) in found])

    async def outwait(self, transactions: list[str]) -> None:
        looks = 0
        while transactions and (found := await self._fetch(STILL_OPEN, transactions)):
            if (looks := looks + 1) == SILENT_LOOKS:
                who = listed([name for (name,) in found], "and")
                self._say(f"The copy waits for {who} on the source to commit or roll back")
            await asyncio.sleep(INTERVAL if looks < SILENT_LOOKS else 10 * INTERVAL)

    @property
    def _all_changes(self) -> str:
        return f"ALTER PUBLICATION {self.name} SET ({EVERY_CHANGE})"

    async def _fetch(self, question: str, *values: object) -> list[Any]:
        with self._session.translating():
            return await self._session.link.fetch(question, *values)
