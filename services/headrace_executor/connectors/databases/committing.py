"""How a commit is seen through, so that one that took place is not called stopped or failed."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from headrace_executor.connectors.databases.errors import DatabaseError
from headrace_executor.connectors.databases.session import CANCEL_PATIENCE
from headrace_executor.errors import JobError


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
