"""The order of runs in a backfill that takes its workflow's dependants along."""

from typing import Any

from sqlalchemy import ColumnElement, Select, insert, literal_column, select

from headrace.runs.states import State
from headrace.store.db.query import Batch, Query, any_of
from headrace.store.tables import among, prerequisites, runs

NEW = Batch("new", *prerequisites.c)
RECORD = Query(insert(prerequisites).from_select(NEW.names, select(NEW.table)))

_earlier, _later = runs.alias("prerequisite"), runs.alias("held")
_is_open = _earlier.c.ended_at.is_(None)
_has_not_delivered = (_earlier.c.plan_time == _later.c.plan_time) & ~among(
    _earlier.c.state, State.SUCCEEDED
)


def _prerequisites(*where: ColumnElement[bool]) -> Select[Any, Any, Any, Any]:
    joined = prerequisites.join(_earlier, _earlier.c.id == prerequisites.c.earlier_run_id)
    return (
        select(prerequisites.c.run_id, *_earlier.c["id", "workflow", "state"])
        .select_from(joined.join(_later, _later.c.id == prerequisites.c.run_id))
        .where(*where)
    )


def has_its_turn(run: ColumnElement[Any], backfill: ColumnElement[int]) -> ColumnElement[bool]:
    """All the runs that come before it have ended."""
    # With an offset it stays a look-up for each run, which one outside a backfill never makes.
    held = _prerequisites(prerequisites.c.run_id == run, _is_open).offset(0)
    return (backfill == literal_column("0")) | ~held.correlate_except(
        prerequisites, _earlier, _later
    ).exists()


_these = prerequisites.c.run_id == any_of("ids", prerequisites.c.run_id)
STILL_OPEN = Query(_prerequisites(_these, _is_open))
UNSUCCESSFUL = Query(_prerequisites(_these, ~_is_open, _has_not_delivered))
