"""Checks a replica's tables after a commit. Undoing one would only stop it following its source."""

import time
from collections.abc import Collection

from headrace_executor.databases.data_checks.session import all_checks
from headrace_executor.databases.data_checks.table import key_of
from headrace_executor.loading.load_checks import LoadChecks

SECONDS_TO_TELL = 3600.0
"""How often a follower's results are kept while none of them changes. A warning alerts as often."""


class ReplicaChecks(LoadChecks):
    _told: object = None
    _told_at = 0.0

    async def check(self, written: Collection[list[str]] | None) -> None:
        """Those of these tables, or else of all."""
        due = self.expected
        if written is not None:
            keys = [key_of(await self.full_name(parts)) for parts in written]
            due = [*dict.fromkeys(each for key in keys for each in self.changed_by(key))]
        await self.run(all_checks(due), committed=due, quiet=True)
        results = self.context.check_results
        states, now = {key: each.state for key, each in results.items()}, time.monotonic()
        is_due = states != self._told or now - self._told_at > SECONDS_TO_TELL
        if is_due and self.context.work.continuous:
            self.context.lineage.untold_checks = [*results.values()]
            self._told, self._told_at = states, now
