"""Commands between a parent run and its children, sent so that no step has to lock both."""

from uuid import UUID

from sqlalchemy import select

from headrace.runs.events import Cancel, ChildEnded
from headrace.runs.states import State
from headrace.store.db.query import Db, Query, Row
from headrace.store.runs.commands import send_commands
from headrace.store.tables import attempts


async def tell_parent(db: Db, run: Row, state: State, reason: str | None) -> None:
    if run["parent_run_id"]:
        command = ChildEnded(
            attempt=run["parent_attempt_id"], run=str(run["id"]), state=state, reason=reason
        )
        await send_commands(db, [run["parent_run_id"]], command)


async def cancel_children(db: Db, run_id: UUID) -> None:
    awaited = select(attempts.c.child_run_id).where(
        attempts.c.run_id == run_id,
        attempts.c.child_run_id.is_not(None),
        attempts.c.ended_at.is_(None),
    )
    children = [child for (child,) in await Query(awaited).all(db)]
    await send_commands(db, children, Cancel(by=f"run {run_id}"))
