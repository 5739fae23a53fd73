"""Offers a run's end to the triggers on `headrace.run.*` in its workspace, never in a loop."""

import json
from uuid import UUID

import structlog
from pydantic_core import to_json
from sqlalchemy import select

from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.sections.trigger import OUTCOME_TYPES
from headrace.events.parser import Envelope
from headrace.store.db.database import OUTAGES
from headrace.store.db.query import Db, Query, Row, any_of
from headrace.store.launch.incoming_events import (
    LISTENING,
    IncomingEvent,
    accept_events,
    event_label,
)
from headrace.store.launch.launcher import Launcher
from headrace.store.tables import run_is_whole, runs, upstream_causes

MOST_CAUSES = 1000

RUNS = Query(
    select(
        *runs.c["id", "workflow", "parent_run_id", "cause", "trigger", "event"],
        (run_is_whole & (runs.c.backfill_id == 0)).label("counts"),
        upstream_causes.c.consumed,
    )
    .outerjoin(upstream_causes, upstream_causes.c.run_id == runs.c.id)
    .where(runs.c.id == any_of("ids", runs.c.id))
)

log = structlog.get_logger()


async def offer_outcome(db: Db, launcher: Launcher, end: Row, event: dict[str, object]) -> None:
    """Its id has no revision, so a rerun that ends as its run did before starts nothing more."""
    event_id, event_type = f"{end['run_id']}/{end['state']}", str(event["type"])
    body = to_json(event | {"id": event_id})
    try:
        async with db.transaction():
            listening = await LISTENING.all(
                db, workspace=end["workspace_id"], labels=[event_label(event_type)]
            )
            if not listening or not (causes := await causes_of(db, end["run_id"])):
                return
            envelope = Envelope(
                workspace=end["workspace"],
                type=event_type,
                source=str(event["source"]),
                id=event_id,
                size=len(body),
                is_outcome=True,
                withheld=await loops(db, launcher, event_type, causes, listening),
            )
            await accept_events(db, launcher, [IncomingEvent(envelope, body)])
    except OUTAGES:
        raise
    except Exception:
        log.exception("cannot offer a run's end to its triggers", run=str(end["run_id"]))


async def causes_of(db: Db, run: UUID) -> list[Row]:
    """The run, and then all that led to it. Empty if it is part of a backfill or a draft's run."""
    found: dict[UUID, Row] = {}
    level, own = {run}, run
    while level and len(found) < MOST_CAUSES:
        rows = await RUNS.all(db, ids=list(level))
        found |= {row["id"]: row for row in rows}
        if own in level and own in found:
            if not found[own]["counts"]:
                return []
            own = found[own]["parent_run_id"]
        level = {cause for row in rows for cause in starters_of(row) if cause} - found.keys()
    return list(found.values())


def starters_of(run: Row) -> list[UUID | None]:
    updates = (
        each for consumed in json.loads(run["consumed"] or "[]") for each in consumed["updates"]
    )
    return [run["parent_run_id"], ended_run(run), *(UUID(each["run"]) for each in updates)]


def ended_run(run: Row) -> UUID | None:
    """The one whose end started this run."""
    if run["cause"] != "event" or run["trigger"] not in OUTCOME_TYPES:
        return None
    try:
        return UUID(json.loads(run["event"])["id"].partition("/")[0])
    except ValueError:  # it came from elsewhere
        return None


async def loops(
    db: Db, launcher: Launcher, event_type: str, causes: list[Row], listening: list[Row]
) -> dict[str, str]:
    """The listeners that the first of `causes` must not start, each with the reason."""
    unfiltered = set()
    for target in listening:
        workflow = await launcher.versions.typed(db, Workflow, target["version_id"])
        if any(each.type == event_type and each.if_ is None for each in workflow.events):
            unfiltered.add(workflow.name)
    withheld = {}
    # Or ten such workflows would start each other in every order.
    if earlier := [run for run in causes if run["workflow"] in unfiltered and ended_run(run)]:
        reason = f'its trigger has no `if`, and nor has that of "{earlier[0]["workflow"]}"'
        withheld = dict.fromkeys(unfiltered, f"{reason}, so they would start each other")
    names = {target["name"] for target in listening}
    return withheld | {
        run["workflow"]: f"that would be a loop, since its own run {run['id']} led to this event"
        for run in causes
        if run["workflow"] in names
    }
