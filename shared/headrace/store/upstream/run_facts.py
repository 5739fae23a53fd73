"""Finds what led to some runs, through their parents and the updates that started those."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import select

from headrace.runs.states import HIDDEN_RUN
from headrace.store.db.query import Db, Query, Row, any_of
from headrace.store.tables import run_is_whole, runs, upstream_causes
from headrace.upstream.inputs import RunFacts

_facts = select(
    *runs.c["id", "parent_run_id", "workflow", "cause", "backfill_id", "version", "plan_time"],
    *runs.c["created_at", "reopened_at"],
    runs.c.pins["timezone"].astext.label("timezone"),
    run_is_whole.label("is_whole"),
)
_family = _facts.where(runs.c.id == any_of("ids", runs.c.id)).cte("family", recursive=True)
_family = _family.union(_facts.where(runs.c.id == _family.c.parent_run_id))
FAMILIES = Query(
    select(_family, *upstream_causes.c["origin", "path"]).outerjoin_from(
        _family, upstream_causes, upstream_causes.c.run_id == _family.c.id
    )
)


async def facts_of_runs(db: Db, ids: Collection[UUID]) -> dict[UUID, RunFacts]:
    rows = {row["id"]: row for row in await FAMILIES.all(db, ids=list(ids))} if ids else {}
    return {id_: _facts_of(rows[id_], rows) for id_ in ids if id_ in rows}


def _facts_of(run: Row, rows: dict[UUID, Row]) -> RunFacts:
    family = [run]
    while parent := rows.get(family[-1]["parent_run_id"]):
        family.append(parent)
    top = family[-1]
    reruns = [each["reopened_at"] for each in family if each["reopened_at"]]
    asked_at = top["origin"] or top["created_at"]
    if top["cause"] == "schedule":  # it was due before a scheduler made it
        asked_at = min(asked_at, top["plan_time"])
    return RunFacts(
        id=run["id"],
        workflow=run["workflow"],
        origin=None if top["cause"] == "start" else max(reruns, default=asked_at),
        path=frozenset(top["path"] or ()).union(each["workflow"] for each in family),
        timezone=run["timezone"],
        counts=not top["backfill_id"] and top["version"] is not None and top["cause"] != HIDDEN_RUN,
        is_by_hand=top["cause"] == "manual" or bool(reruns),
        is_whole=run["is_whole"],
    )
