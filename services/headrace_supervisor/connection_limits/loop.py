"""The loop that gives waiting attempts their places on limited connections.

A lock for each workspace keeps two supervisors from giving out the same place. The loop waits for
no attempt's lock and takes no run's, since a place changes only the attempt.
"""

import json
from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy import Integer, bindparam, func, null, select, update

from headrace.runs.states import State
from headrace.service.loops import repeat
from headrace.store.db.database import OUTAGES
from headrace.store.db.query import Batch, Query, Row, any_of, given
from headrace.store.runs.connection_limits import limits_of, waiting_for
from headrace.store.tables import NOW, attempt_is_running, attempt_is_waiting, attempts, executors
from headrace_supervisor.assignments.builder import AssignmentBuilder
from headrace_supervisor.connection_limits.fairness import Claim, Places, in_use, share_out
from headrace_supervisor.connection_limits.lines import FIRSTS, HOLDERS, WORKSPACES, heads_of
from headrace_supervisor.connection_limits.unknown_connections import (
    find_connections,
    record_connections,
)
from headrace_supervisor.state.advance import Advancer
from headrace_supervisor.state.step import Step

PLACE_LOCKS = 0x506C6163  # the class of advisory locks whose key is a workspace's id
MOST_OF_A_LINE = 256  # in one pass
GO_ON = 0.005
RECHECK = 10.0  # a fallback: freeing a place, or beginning to wait for one, wakes the loop
STALL = timedelta(minutes=1)  # how long a full executor may start nothing, and still be waited for

LOCK = Query(select(func.pg_advisory_xact_lock(PLACE_LOCKS, bindparam("key", type_=Integer))))
_is_stalled = select(
    (func.count() >= executors.c.slots) & (func.max(attempts.c.started_at) < NOW - STALL)
).where(attempts.c.executor == executors.c.id, attempt_is_running, attempts.c.served_at.is_(None))
SERVED = Query(
    select(executors.c.pool, func.unnest(executors.c.types))
    .add_columns(_is_stalled.correlate(executors).scalar_subquery())
    .where(~executors.c.gone, ~executors.c.draining)
    .distinct()
)
_these = attempts.c.id == any_of("ids", attempts.c.id)
LOCK_UNSTARTED = Query(
    select(attempts.c.id)
    .where(_these, attempts.c.started_at.is_(None), attempts.c.ended_at.is_(None))
    .with_for_update(key_share=True, skip_locked=True)
)
TAKE_BACK = Query(update(attempts).where(_these).values(waiting_for(attempts.c.connections)))
PLACED = Batch("placed", attempts.c.id, attempts.c.places)
PLACE = Query(
    update(attempts)
    .where(attempts.c.id == PLACED.c.id)
    .values(state=State.QUEUED, places=PLACED.c.places)
)
_whole_line = (
    select(attempts.c.id)
    .where(
        attempt_is_waiting,
        attempts.c.workspace_id == given("workspace", attempts.c.workspace_id),
        attempts.c.line == given("freed", attempts.c.line),
    )
    .with_for_update(key_share=True, skip_locked=True)
)
RELEASE = Query(
    update(attempts)
    .where(attempts.c.id == func.any(func.array(_whole_line.scalar_subquery())))
    .values(state=State.QUEUED, places=null())
)


class PlaceAllocator:
    def __init__(self, advancer: Advancer, builder: AssignmentBuilder) -> None:
        self._advancer = advancer
        self._builder = builder

    async def run(self) -> None:
        await repeat("placer", self._run_once, self._advancer.wakeups["connections"], OUTAGES)

    async def _run_once(self) -> float:
        database, has_more = self._advancer.database, False
        async with database.connection() as db:
            workspaces = await WORKSPACES.all(db)
        for (workspace,) in workspaces:
            async with database.connection() as db:
                found = await find_connections(db, self._builder, workspace)
            async with self._advancer.step() as step:
                await LOCK.run(step.db, key=workspace % 2**31)
                step.queues_with_work |= await record_connections(step.db, found)
                has_more |= await give_places(step, workspace) or bool(found)
        return GO_ON if has_more else RECHECK


async def give_places(step: Step, workspace: int) -> bool:
    """Return whether another pass may give more. Until an attempt starts, it can lose its place."""
    db, limits = step.db, await limits_of(step.db, workspace)
    holders = await HOLDERS.all(db, workspace=workspace)
    taken, sizes, released = in_use(limits, map(claim_of, holders)), dict[bytes, int](), False
    for row in await FIRSTS.all(db, workspace=workspace):
        if needs := claim_of(row).needs(limits):
            free = min(limit - taken[name] for name, limit in needs.items())
            sizes[row["line"]] = min(max(free, 0) + 1, MOST_OF_A_LINE)
        else:  # its limits have been lifted
            await RELEASE.run(db, workspace=workspace, freed=row["line"])
            step.queues_with_work.add((row["pool"], row["type"]))
            released = True
    rows = {row["id"]: row for row in (*holders, *await heads_of(db, workspace, sizes))}
    candidates = {id_: row for id_, row in rows.items() if not row["started_at"]}
    running = [claim_of(row) for row in rows.values() if row["started_at"]]
    queues = await SERVED.all(db)
    served = {(pool, job_type) for pool, job_type, _ in queues}
    stalled = served - {(pool, job_type) for pool, job_type, is_stalled in queues if not is_stalled}
    chosen = share_out(limits, running, map(claim_of, candidates.values()), served, stalled)
    return await move(step, candidates, chosen) or released


async def move(step: Step, candidates: Mapping[int, Row], chosen: Mapping[int, Places]) -> bool:
    """Apply all the changes or none: a place that could not be taken back must not be given."""
    changed = [
        id_
        for id_, row in candidates.items()
        if chosen.get(id_) != json.loads(row["places"] or "null")
    ]
    if not changed or len(await LOCK_UNSTARTED.all(step.db, ids=changed)) < len(changed):
        return bool(changed)
    placed = [(id_, json.dumps(chosen[id_])) for id_ in changed if id_ in chosen]
    if ousted := [id_ for id_ in changed if id_ not in chosen]:
        await TAKE_BACK.run(step.db, ids=ousted)
    await PLACE.run(step.db, **PLACED.of(placed))
    step.queues_with_work.update(claim_of(candidates[id_]).queue for id_, _ in placed)
    return bool(ousted) or len(placed) >= MOST_OF_A_LINE


def claim_of(row: Row) -> Claim:
    queue = row["pool"], row["type"]
    return Claim(
        row["id"], row["priority"], queue, row["connections"], row["queued_at"], row["started_at"]
    )
