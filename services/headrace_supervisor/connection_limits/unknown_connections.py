"""Works out the connections of attempts that have none on record.

Those are items whose connection is a template, and attempts that an older version queued.
"""

from sqlalchemy import case, func, select, update

from headrace.runs.states import State
from headrace.store.db.query import Batch, Db, Query, given
from headrace.store.runs.connection_limits import any_is_limited, line_of
from headrace.store.tables import attempt_holds_places, attempt_is_waiting, attempts, runs
from headrace_supervisor.assignments.builder import AssignmentBuilder
from headrace_supervisor.assignments.queue import ASSIGNMENT_COLUMNS
from headrace_supervisor.connection_limits.fairness import Queue
from headrace_supervisor.state.writes import JOINED_NAMES, names_from
from headrace_supervisor.templates.scopes import RUN_FACTS

BATCH = 50

_unknown = (
    select(*ASSIGNMENT_COLUMNS, *RUN_FACTS)
    .join_from(attempts, runs)
    .where(
        attempts.c.workspace_id == given("workspace", attempts.c.workspace_id),
        attempts.c.connections.is_(None),
    )
)
RUNNING = Query(_unknown.where(attempt_holds_places).limit(BATCH))
WAITING = Query(
    _unknown.where(attempt_is_waiting, attempts.c.line.is_(None))
    .order_by(attempts.c.line, attempts.c.priority.desc(), attempts.c.id)
    .limit(BATCH)
)

FOUND = Batch("found", attempts.c.id, JOINED_NAMES)
_names = names_from(FOUND.c.connections)
_unlocked = (
    select(attempts.c.id)
    .where(
        attempts.c.id == func.any(func.array(select(FOUND.c.id).correlate(None).scalar_subquery()))
    )
    .with_for_update(key_share=True, skip_locked=True)
    .correlate(None)
)
_is_free = attempt_is_waiting & ~any_is_limited(attempts.c.workspace_id, _names)
RECORD = Query(
    update(attempts)
    .where(
        attempts.c.id == FOUND.c.id,
        attempts.c.id == func.any(func.array(_unlocked.scalar_subquery())),
        attempts.c.connections.is_(None),
    )
    .values(
        connections=_names,
        line=line_of(attempts.c.pool, attempts.c.type, _names),
        state=case((_is_free, State.QUEUED.value), else_=attempts.c.state),
    )
    .returning(*attempts.c["state", "pool", "type"])
)


async def find_connections(
    db: Db, builder: AssignmentBuilder, workspace: int
) -> list[tuple[int, str]]:
    """Work out those of one batch of attempts. It takes no lock, and so holds nothing up."""
    rows = await RUNNING.all(db, workspace=workspace) or await WAITING.all(db, workspace=workspace)
    return [(row["id"], ",".join(await builder.connections_used(db, row))) for row in rows]


async def record_connections(db: Db, found: list[tuple[int, str]]) -> set[Queue]:
    """Store them. Attempts that use no limited one are queued again: return their queues."""
    rows = await RECORD.all(db, **FOUND.of(found)) if found else []
    return {(pool, job_type) for state, pool, job_type in rows if state == State.QUEUED}
