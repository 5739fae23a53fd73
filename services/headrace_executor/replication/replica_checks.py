"""Checks a replica's tables after a commit. Undoing one would only stop it following its source."""

from collections.abc import Collection

from headrace_executor.databases.data_checks.session import all_checks
from headrace_executor.databases.data_checks.table import key_of
from headrace_executor.loading.load_checks import LoadChecks


class ReplicaChecks(LoadChecks):
    async def check(self, written: Collection[list[str]] | None) -> None:
        """Those of these tables, or else of all."""
        due = self.expected
        if written is not None:
            keys = [key_of(await self.full_name(parts)) for parts in written]
            due = [*dict.fromkeys(each for key in keys for each in self.changed_by(key))]
        await self.run(all_checks(due), committed=due, quiet=True)
