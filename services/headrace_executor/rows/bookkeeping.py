"""What a source keeps in the target's own transaction, such as the files that it has loaded."""

from typing import Protocol

from headrace_executor.rows.target import Target


class Bookkeeping(Protocol):
    async def begin(self, target: Target) -> None:
        """After the target has begun, and before anything is changed."""

    async def finish(self, rows: int) -> None:
        """The last step before the commit."""
