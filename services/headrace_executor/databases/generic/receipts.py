"""Where a database forgets its transactions, each writes a row that commits with it.

A receipt begins with its time, so the oldest come first. Before them all is a row that names the
table itself: a receipt's absence says nothing in another database, or on another machine.
"""

import contextlib
import secrets
from datetime import UTC, datetime, timedelta

from headrace.runs.states import Committed
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.proof import Proof, Prover
from headrace_executor.errors import JobError

TABLE = "headrace_receipts"
KEPT = timedelta(days=7)
SURELY_KEPT = KEPT - timedelta(days=1)  # executors' clocks may differ
REMOVED_AT_ONCE = 100
OWN_NAME = "0 "
NOWHERE = "its receipts are not there. Does the connection lead to another database or machine?"


def stamp(ago: timedelta = timedelta()) -> str:
    return f"{datetime.now(UTC) - ago:%Y-%m-%dT%H:%M:%SZ}"


class Receipts(Prover):
    why_none = "this script can have no receipt"
    why_maybe = f"receipts are kept for only {KEPT.days} days"
    definition = "(receipt varchar(100) NOT NULL PRIMARY KEY)"
    waiting_read = ""
    _proof: Proof | None = None

    async def prepare(self, schema: list[str]) -> None:
        self.why_none = "the connection names no database that could keep a receipt"
        try:
            if place := await self._place(schema):
                table = ".".join(map(self.session.dialect.quote_name, [*place, TABLE]))
                self._proof = {"table": table, "name": await self._open(table)}
        except DatabaseError as error:
            if not error.refused:
                raise
            self.why_none = f"it could write no receipt to {TABLE} ({error})"

    async def finish(self) -> Proof:
        if self._proof is None:
            return {}
        receipt = f"{stamp()} {self.session.name}"
        try:
            await self._add(self._proof["table"], receipt)
        except DatabaseError as error:
            if not self._leaves_transaction_whole(error):
                raise
            self.why_none = f"it could write no receipt to {TABLE} ({error})"
            return {}
        return self._proof | {"receipt": receipt}

    async def check(self, proof: Proof) -> Committed:
        await self._outwait_writer()
        wanted = self._list([proof["name"], proof["receipt"]])
        question = f"SELECT receipt FROM {proof['table']} WHERE receipt IN ({wanted})"
        found = {receipt for (receipt,) in await self.session.rows_of(question + self.waiting_read)}
        if proof["receipt"] in found:
            return Committed.YES
        if proof["name"] not in found:
            raise JobError(NOWHERE)
        return Committed.MAYBE if proof["receipt"] < stamp(SURELY_KEPT) else Committed.NO

    def _leaves_transaction_whole(self, error: DatabaseError) -> bool:
        return False

    async def _place(self, schema: list[str]) -> list[str]:
        """In full, since a script may move to another database. Empty if there is none."""
        return ["main"] if self.session.address.database else []

    async def _outwait_writer(self) -> None:
        """Until the transaction that may have written the receipt has ended."""

    async def _open(self, table: str) -> str:
        """Makes the table if need be, and removes old receipts. Gives its own name."""
        run = self.session.execute
        try:
            oldest = await self._oldest(table)
        except DatabaseError:
            await run(f"CREATE TABLE IF NOT EXISTS {table} {self.definition}")
            oldest = []
        if old := [receipt for receipt in oldest if not receipt.startswith(OWN_NAME)]:
            with contextlib.suppress(DatabaseError):
                await run(f"DELETE FROM {table} WHERE receipt IN ({self._list(old)})")
        if len(old) < len(oldest):
            return oldest[0]
        name = OWN_NAME + secrets.token_hex(16)
        await self._add(table, name)
        return name

    async def _oldest(self, table: str) -> list[str]:
        found = await self.session.rows_of(
            f"SELECT receipt FROM {table} WHERE receipt < '{stamp(KEPT)}' "
            f"ORDER BY receipt LIMIT {REMOVED_AT_ONCE}"
        )
        return [str(receipt) for (receipt,) in found]

    async def _add(self, table: str, receipt: str) -> None:
        await self.session.execute(f"INSERT INTO {table} VALUES ({self._list([receipt])})")

    def _list(self, receipts: list[str]) -> str:
        return ", ".join(map(self.session.dialect.quote_text, receipts))
