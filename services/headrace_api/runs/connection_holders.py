"""Lists the attempts that hold a place on a connection, and counts those that wait for one."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import func, select

from headrace.runs.run import WHOLE
from headrace.runs.states import HIDDEN_RUN
from headrace.store.db.query import Db, Query, Row, given
from headrace.store.runs.connection_limits import limits_of
from headrace.store.tables import attempt_holds_places, attempt_is_waiting, attempts, runs

LISTED = 20

_in_workspace = attempts.c.workspace_id == given("workspace", attempts.c.workspace_id)
HOLDERS = Query(
    select(*attempts.c["run_id", "job", "item", "connections", "places", "started_at"])
    .add_columns(*runs.c["workflow", "cause"])
    .join_from(attempts, runs)
    .where(_in_workspace, attempt_holds_places)
    .order_by(attempts.c.id)
)
WAITING = Query(
    select(attempts.c.connections, func.count())
    .where(_in_workspace, attempt_is_waiting)
    .group_by(attempts.c.connections)
)


class ConnectionHolder(BaseModel, use_attribute_docstrings=True):
    workflow: str | None
    """Null, like `run`, for a test of a connection or a sample."""
    run: UUID | None
    job: str
    item: int | None
    started: bool
    """If not, it waits for an executor's slot."""


class ConnectionUse(BaseModel, use_attribute_docstrings=True):
    active_jobs: int = 0
    """The attempts that count against its `max_active_jobs`."""
    waiting_jobs: int = 0
    """Those that wait for a place on it, or on another connection that they use with it."""
    used_by: list[ConnectionHolder] = []
    """The oldest 20 of the active ones."""


async def use_of(db: Db, workspace: int, names: Sequence[str]) -> dict[str, ConnectionUse]:
    holders, limits = await holders_in(db, workspace), await limits_of(db, workspace)
    waiting: Counter[str] = Counter()
    for used, count in await WAITING.all(db, workspace=workspace) if limits else ():
        waiting.update({name: count for name in used or () if name in limits})
    return {
        name: ConnectionUse(
            active_jobs=len(holders.get(name, ())),
            waiting_jobs=waiting[name],
            used_by=holders.get(name, [])[:LISTED],
        )
        for name in names
    }


async def holders_in(db: Db, workspace: int) -> dict[str, list[ConnectionHolder]]:
    found = defaultdict(list)
    for row in await HOLDERS.all(db, workspace=workspace):
        holder = holder_of(row)
        for name in (row["connections"] or ()) if holder.started else json.loads(row["places"]):
            found[name].append(holder)
    return dict(found)


def holder_of(row: Row) -> ConnectionHolder:
    is_shown = row["cause"] != HIDDEN_RUN
    return ConnectionHolder(
        workflow=row["workflow"] if is_shown else None,
        run=row["run_id"] if is_shown else None,
        job=row["job"],
        item=None if row["item"] == WHOLE else row["item"],
        started=row["started_at"] is not None,
    )
