"""Keeps an alert that is out of date from being the last word on a workflow or a table."""

from typing import Literal

from sqlalchemy import exists, select

from headrace.store.db.query import Db, Query, Row, given
from headrace.store.health import Health
from headrace.store.tables import alerts, among, runs
from headrace.store.version_cache import VersionCache
from headrace_supervisor.state.recovery_alerts import DECIDING
from headrace_supervisor.state.sibling_runs import SiblingRuns, top_runs

_id = given("alert", alerts.c.id)
_alike = exists().where(
    *(each == given(each.name, each) for each in alerts.c["workspace_id", "workflow", "notifier"])
)
_failures = _alike.where(among(alerts.c.when, "failed"))
STANDING = Query(
    select(
        runs.c.definition_id,
        runs.c.parent_run_id,
        _failures.where(alerts.c.id < _id, alerts.c.due_at.is_not(None)).label("is_early"),
        _failures.where(alerts.c.id > _id, alerts.c.sent_at.is_not(None)).label("is_overtaken"),
        _alike.where(alerts.c.id > _id, among(alerts.c.when, "recovered")).label("is_repeated"),
    ).where(runs.c.id == given("run", runs.c.id))
)
FOLLOWS_ANOTHER = Query(
    select(
        _alike.where(alerts.c.table == given("table", alerts.c.table)).where(
            alerts.c.id < _id, alerts.c.due_at.is_not(None)
        )
    )
)


async def what_to_do(db: Db, versions: VersionCache, alert: Row) -> Literal["send", "hold", "drop"]:
    """It waits for the failures before it to be sent, and for its run's siblings to end."""
    alike = {key: alert[key] for key in ("workspace_id", "workflow", "notifier")}
    if table := alert["table"]:
        is_early = await FOLLOWS_ANOTHER.value(db, alert=alert["id"], table=table, **alike)
        return "hold" if is_early else "send"
    run = alert["run_id"]
    if not (standing := await STANDING.first(db, alert=alert["id"], run=run, **alike)):
        return "send"
    if standing["is_early"]:
        return "hold"
    if standing["parent_run_id"]:
        siblings = SiblingRuns(db, versions, alert["workspace_id"], alert["workflow"])
        top = (await top_runs(db, [run]))[run]
        if any(part.is_open for part in await siblings.missing(top)):
            return "hold"
    elif not standing["is_overtaken"]:
        return "send"
    deciding = await DECIDING.first(db, workflow=standing["definition_id"])
    is_failing = deciding and deciding["health"] == Health.FAILING
    return "drop" if is_failing or standing["is_repeated"] else "send"
