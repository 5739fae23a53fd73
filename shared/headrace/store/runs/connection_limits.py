"""`max_active_jobs` on a Connection, as the store sees it.

An attempt that uses a limited connection is `waiting`, and so in no executor's queue, until a
supervisor gives it `places` and queues it. It holds them until it ends.
"""

from typing import Any

from sqlalchemy import ColumnElement, Integer, any_, case, exists, func, null, select, update

from headrace.runs.states import State
from headrace.store.db.database import CONNECTIONS, WORK
from headrace.store.db.query import Db, Query, given
from headrace.store.tables import among, attempt_is_queued, attempts, definitions

wake_connection_loop = func.pg_notify(WORK, CONNECTIONS)

_limit = definitions.c.summary["max_active_jobs"].astext
_is_limited = (
    among(definitions.c.kind, "Connection"),
    definitions.c.version_id.is_not(None),
    _limit.is_not(None),
)
_workspace = given("workspace", attempts.c.workspace_id)
LIMITS = Query(
    select(definitions.c.name, _limit.cast(Integer)).where(
        definitions.c.workspace_id == _workspace, *_is_limited
    )
)


def any_is_limited(workspace: ColumnElement[int], names: ColumnElement[Any]) -> ColumnElement[bool]:
    limited = exists().where(
        definitions.c.workspace_id == workspace, definitions.c.name == any_(names), *_is_limited
    )
    return case((func.cardinality(names) > 0, limited.correlate_except(definitions)), else_=False)


def line_of(
    pool: ColumnElement[str], job_type: ColumnElement[str], names: ColumnElement[Any]
) -> ColumnElement[bytes]:
    """Attempts that need the same executors and connections wait in one line."""
    return func.sha256(func.convert_to(func.concat_ws(" ", pool, job_type, names), "UTF8"))


def waiting_for(names: ColumnElement[Any]) -> dict[str, Any]:
    """The columns of an attempt that begins to wait."""
    line = line_of(attempts.c.pool, attempts.c.type, names)
    return {"state": State.WAITING, "connections": names, "line": line, "places": null()}


uses_a_limited_one = any_is_limited(attempts.c.workspace_id, attempts.c.connections)
_unplaced = (
    select(attempts.c.id)
    .where(
        attempt_is_queued,
        attempts.c.workspace_id == _workspace,
        attempts.c.places.is_(None),
        uses_a_limited_one,
    )
    .with_for_update(key_share=True, skip_locked=True)
)
_held_back = (
    update(attempts)
    .where(attempts.c.id == func.any(func.array(_unplaced.scalar_subquery())))
    .values(waiting_for(attempts.c.connections))
)
ENFORCE = Query(select(wake_connection_loop).add_cte(_held_back.cte("held_back")))


async def limits_of(db: Db, workspace: int) -> dict[str, int]:
    return {row[0]: row[1] for row in await LIMITS.all(db, workspace=workspace)}


async def enforce_limits(db: Db, workspace: int) -> None:
    """Call it when connections change. An attempt that it misses is caught when it is assigned."""
    await ENFORCE.run(db, workspace=workspace)
