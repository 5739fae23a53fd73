"""Proves a commit in SQLite, by a receipt."""

from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.receipts import Receipts


class SqliteProver(Receipts):
    def _leaves_transaction_whole(self, error: DatabaseError) -> bool:
        return "readonly database" in str(error) and self.session.in_transaction

    async def _outwait_writer(self) -> None:
        await self.session.execute("BEGIN IMMEDIATE")
