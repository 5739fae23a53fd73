"""Sends updates to the inputs that name them, within the statement that records them."""

from typing import Any

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.sql.dml import ReturningInsert

from headrace.store.db.database import UPSTREAM, WORK
from headrace.store.tables import upstream_arrivals, upstream_inputs

wake_upstream_loop = func.pg_notify(WORK, UPSTREAM)


def sending(*where: ColumnElement[bool], **values: ColumnElement[Any]) -> ReturningInsert[Any]:
    """`where` joins the updates to `upstream_inputs`. `values` are columns of an arrival."""
    rows = select(*upstream_inputs.c["workspace_id", "id"], *values.values()).where(*where)
    sent = insert(upstream_arrivals).from_select(["workspace_id", "input_id", *values], rows)
    return sent.returning(wake_upstream_loop)
