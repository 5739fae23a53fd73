"""Derives a container's state from its latest run."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from headrace.runs.plan import CONTAINER_TYPE
from headrace.runs.states import State
from headrace.store.db.query import Db, Row
from headrace.store.launch.containers import BY_IDS
from headrace_api.runs.wait_reasons import WaitFacts, read_wait_facts, why_queued

Stage = Literal["stopped", "starting", "running", "stopping", "failed"]


class ContainerState(BaseModel, use_attribute_docstrings=True):
    state: Stage
    """It takes queries while it is `running`."""
    reason: str | None
    run: UUID | None
    """Its latest, which has its logs."""
    running_since: datetime | None
    last_used_at: datetime | None


async def container_states(db: Db, ids: Sequence[int]) -> dict[int, ContainerState]:
    rows = await BY_IDS.all(db, ids=list(ids))
    queued = any(row["attempt_state"] == State.QUEUED for row in rows)
    facts, states = await read_wait_facts(db, [], executors_too=queued), {}
    for row in rows:
        state, reason = stage_of(row, facts)
        states[row["id"]] = ContainerState(
            state=state,
            reason=reason,
            run=row["run_id"],
            running_since=row["attempt_served_at"] if row["serves"] else None,
            last_used_at=row["now"] if row["busy"] else row["used_at"],
        )
    return states


def stage_of(row: Row, facts: WaitFacts) -> tuple[Stage, str | None]:
    if row["serves"]:
        changed = "it has changed, and starts anew once no query runs"
        return "running", changed if row["outdated"] else None
    if row["kept"] and row["attempt_state"] == State.QUEUED:
        return "starting", why_queued(CONTAINER_TYPE, row["attempt_pool"], facts)
    if row["kept"] and row["attempt_state"] == State.WAITING:
        return "starting", "it waits for a place on its connection, under max_active_jobs"
    if row["kept"]:
        return "starting", row["attempt_error"] and f"it has died: {row['attempt_error']}"
    if row["run_state"] == State.FAILED:
        return "failed", row["attempt_error"] or row["run_reason"]
    reason = row["run_reason"] and row["run_reason"].replace("cancelled by", "stopped by")
    return "stopping" if row["run_id"] and not row["run_ended_at"] else "stopped", reason
