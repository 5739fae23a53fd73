"""Reads the first attempts of each line, at a cost that does not grow with its length.

A line is the waiting attempts that need the same pool, job type and connections.
"""

from collections.abc import Mapping

from sqlalchemy import Column, ColumnElement, Integer, func, select, true

from headrace.store.db.query import Batch, Db, Query, Row, given
from headrace.store.tables import attempt_holds_places, attempt_is_waiting, attempts

CLAIM = attempts.c[
    "id", "priority", "pool", "type", "connections", "queued_at", "started_at", "places", "line"
]

_in_workspace = attempts.c.workspace_id == given("workspace", attempts.c.workspace_id)
_in_order = (attempts.c.priority.desc(), attempts.c.id)


def _first_workspace(*where: ColumnElement[bool]) -> ColumnElement[int]:
    lowest = select(func.min(attempts.c.workspace_id)).where(attempt_is_waiting, *where)
    return lowest.correlate_except(attempts).scalar_subquery()


def _first_line(*where: ColumnElement[bool]) -> ColumnElement[bytes]:
    lines = select(attempts.c.line).where(attempt_is_waiting, _in_workspace, *where)
    return lines.order_by(attempts.c.line).limit(1).correlate_except(attempts).scalar_subquery()


_hop = select(_first_workspace().label("id")).cte("hop", recursive=True)
_hop = _hop.union_all(
    select(_first_workspace(attempts.c.workspace_id > _hop.c.id)).where(_hop.c.id.is_not(None))
)
WORKSPACES = Query(select(_hop.c.id).where(_hop.c.id.is_not(None)))

HOLDERS = Query(select(*CLAIM).where(_in_workspace, attempt_holds_places))

_waiting = select(*CLAIM).where(attempt_is_waiting, _in_workspace).order_by(*_in_order)
_lines = select(_first_line().label("line")).cte("lines", recursive=True)
_lines = _lines.union_all(
    select(_first_line(attempts.c.line > _lines.c.line)).where(_lines.c.line.is_not(None))
)
_first = _waiting.where(attempts.c.line == _lines.c.line).limit(1).correlate(_lines).lateral()
FIRSTS = Query(select(_first).join_from(_lines, _first, true()))

SIZES = Batch("sizes", attempts.c.line, Column("size", Integer))
_head = _waiting.where(attempts.c.line == SIZES.c.line).limit(SIZES.c.size)
_heads = _head.correlate(SIZES.table).lateral()
HEADS = Query(select(_heads).join_from(SIZES.table, _heads, true()))


async def heads_of(db: Db, workspace: int, sizes: Mapping[bytes, int]) -> list[Row]:
    return await HEADS.all(db, workspace=workspace, **SIZES.of(sizes.items())) if sizes else []
