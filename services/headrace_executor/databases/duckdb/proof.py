"""Proves a commit in DuckDB, by a receipt."""

from headrace_executor.databases.generic.receipts import Receipts


class DuckdbProver(Receipts):
    """Only one process can have the file open, so the writer is gone."""

    async def _place(self, schema: list[str]) -> list[str]:
        if not self.session.address.database:
            return []
        [(database,)] = await self.session.rows_of("SELECT current_database()")
        return [str(database), "main"]
