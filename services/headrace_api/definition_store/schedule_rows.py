"""Keeps the rows that the scheduler works from in step with the definitions."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, func, insert, select

from headrace.definitions.kinds.workflow import Workflow
from headrace.schedules.due_fires import next_run_at
from headrace.schedules.errors import ScheduleError
from headrace.store.db.database import SCHEDULES
from headrace.store.db.query import Batch, Query, Row, any_of, given
from headrace.store.launch.targets import TARGETS, timetables_of
from headrace.store.launch.ticks import Tick, fire_key, record_ticks
from headrace.store.tables import NOW, definitions, schedules
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.problems import invalid

SCHEDULED = Query(
    select(schedules.c.definition_id.distinct())
    .join_from(definitions, schedules)
    .where(definitions.c.workspace_id == given("workspace", definitions.c.workspace_id))
)
# Waits for a scheduler that is firing them, and so returns where that left them.
TAKE = Query(
    delete(schedules)
    .where(schedules.c.definition_id == any_of("ids", schedules.c.definition_id))
    .returning(schedules)
)


class ScheduleRow(NamedTuple):
    definition_id: int
    name: str
    rule: str
    words: str
    since: datetime
    due_at: datetime | None
    next_run_at: datetime | None


NEW = Batch("new", *schedules.c[ScheduleRow._fields])
PUT = Query(insert(schedules).from_select(NEW.names, select(NEW.table)))
ANNOUNCE = Query(select(NOW, func.pg_notify(SCHEDULES, "")))


async def scheduled_workflows(store: DefinitionStore) -> list[int]:
    return [row[0] for row in await SCHEDULED.all(store.db, workspace=store.workspace)]


async def reschedule(
    store: DefinitionStore, workflows: Collection[int], *, from_now: bool = False
) -> None:
    """A schedule that is unchanged goes on from where it is, and any other from now."""
    if not workflows:
        return
    db, ids = store.db, list(workflows)
    taken = await TAKE.all(db, ids=ids)
    before = {} if from_now else {(row["definition_id"], row["name"]): row for row in taken}
    now = await ANNOUNCE.value(db)
    targets = [target for target in await TARGETS.all(db, ids=ids) if target["version_id"]]
    await store.cache.load(db, (target["version_id"] for target in targets))
    rows = []
    for target in targets:
        try:
            rows += await rows_for(store, target, before, now)
        except ScheduleError as error:
            raise invalid([f'workflow "{target["name"]}": {error}']) from None
    await PUT.run(db, **NEW.of(rows))
    unchanged = {(row.definition_id, row.name) for row in rows if row.since != now}
    ended = (row for row in taken if (row["definition_id"], row["name"]) not in unchanged)
    await record_ticks(
        db, [missed_tick(row) for row in ended if row["due_at"] and row["due_at"] <= now]
    )


def missed_tick(row: Row) -> Tick:
    name, due = row["name"], row["due_at"]
    reason = "the schedule was changed or stopped before a scheduler came to this fire or any later"
    return Tick(fire_key(name, due), row["definition_id"], "schedule", name, due, reason=reason)


async def rows_for(
    store: DefinitionStore, target: Row, before: dict[tuple[int, str], Row], now: datetime
) -> list[ScheduleRow]:
    workflow = await store.cache.typed(store.db, Workflow, target["version_id"])
    rows: list[ScheduleRow] = []
    for name, timetable in (await timetables_of(store.db, store.cache, target)).items():
        times = workflow.named_schedules[name].model_dump_json(
            exclude_defaults=True, exclude={"missed"}
        )
        rule, old = f"{timetable.zone} {times}", before.get((target["id"], name))
        since = old["since"] if old and old["rule"] == rule else now
        fire = None if target["stopped_by"] else next(timetable.fires(since), None)
        due = (fire.at if fire else None, next_run_at(timetable, fire))
        rows.append(ScheduleRow(target["id"], name, rule, timetable.in_words(), since, *due))
    return rows
