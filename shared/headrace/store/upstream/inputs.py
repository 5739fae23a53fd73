"""Reads the inputs of workflows with `upstream`, and holds the lock under which they change."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import ColumnElement, Integer, bindparam, func, literal_column, select

from headrace.store.db.query import Db, Query, Row, any_of, given
from headrace.store.tables import (
    among,
    definitions,
    run_is_active,
    run_is_waiting,
    runs,
    upstream_inputs,
)
from headrace.upstream.decide import Dependant
from headrace.upstream.inputs import InputState

UPSTREAM_LOCKS = 0x55707374  # the class of advisory locks whose key is a workspace's id

LOCK = Query(select(func.pg_advisory_xact_lock(UPSTREAM_LOCKS, bindparam("key", type_=Integer))))


def _started(*where: ColumnElement[bool]) -> ColumnElement[int]:
    its_own = runs.c.definition_id == definitions.c.id, among(runs.c.cause, "upstream")
    return select(func.count()).where(*its_own, *where).correlate(definitions).scalar_subquery()


_open = _started(run_is_active) + _started(
    run_is_waiting, runs.c.backfill_id == literal_column("0")
)
_inputs = (
    select(
        upstream_inputs,
        definitions.c.name.label("workflow"),
        *definitions.c["stopped_by", "max_active_runs"],
        definitions.c.summary["upstream"]["any"].astext.label("any"),
        _open.label("open_runs"),
    )
    .join_from(upstream_inputs, definitions)
    .order_by(upstream_inputs.c.id)
)
OF_WORKFLOW = Query(
    _inputs.where(upstream_inputs.c.definition_id == given("workflow", definitions.c.id))
)
_other = upstream_inputs.alias("other")
_ready = select(_other.c.definition_id).where(
    _other.c.workspace_id == given("workspace", _other.c.workspace_id), _other.c.is_ready
)
_reached = select(_other.c.definition_id).where(_other.c.id == any_of("reached", _other.c.id))
READY_OR_REACHED = Query(
    _inputs.where(
        upstream_inputs.c.definition_id
        == func.any(func.array(_ready.union(_reached).scalar_subquery()))
    )
)


async def lock_inputs(db: Db, workspace: int) -> None:
    """A supervisor that holds it makes runs, but waits for no run, workflow or schedule."""
    await LOCK.run(db, key=workspace % 2**31)


async def inputs_of(db: Db, workflow: int) -> list[Row]:
    return await OF_WORKFLOW.all(db, workflow=workflow)


def dependants_in(rows: Iterable[Row]) -> dict[int, Dependant]:
    """By their definitions' ids."""
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["definition_id"]].append(row)
    return {
        id_: Dependant(
            own[0]["workflow"],
            {row["name"]: InputState.model_validate_json(row["state"]) for row in own},
            since=max(row["since"] for row in own),
            needs_all=own[0]["any"] != "true",
            is_stopped=own[0]["stopped_by"] is not None,
            has_room=own[0]["open_runs"] < own[0]["max_active_runs"],
        )
        for id_, own in grouped.items()
    }
