"""Keeps the rows that the scheduler works from in step with the definitions."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, exists, func, insert, select

from headrace.definitions.kinds.workflow import Workflow
from headrace.schedules.due_fires import next_run_at
from headrace.schedules.errors import ScheduleError
from headrace.store.db.database import SCHEDULES
from headrace.store.db.query import Batch, Query, Row, any_of, given
from headrace.store.launch.targets import TARGETS, timetables_of
from headrace.store.launch.targets import targets as all_targets
from headrace.store.launch.ticks import Tick, fire_key, record_ticks
from headrace.store.tables import NOW, definitions, schedules
from headrace_api.definition_store.overdue_fires import MOST_OVERDUE, fire_overdue
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.problems import invalid

SCHEDULED = Query(
    all_targets.where(
        definitions.c.workspace_id == given("workspace", definitions.c.workspace_id),
        exists().where(schedules.c.definition_id == definitions.c.id),
    )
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


async def scheduled_workflows(store: DefinitionStore, ids: list[int] | None) -> dict[int, Row]:
    """Those of `ids`, or else of the workspace, with the versions that their times follow from."""
    found = await (
        SCHEDULED.all(store.db, workspace=store.workspace)
        if ids is None
        else TARGETS.all(store.db, ids=ids)
    )
    return {target["id"]: target for target in found}


async def reschedule(
    store: DefinitionStore, workflows: Collection[int], earlier: Mapping[int, Row] | None
) -> None:
    """A schedule that is unchanged goes on from where it is, and any other from now.

    `earlier` is from `scheduled_workflows`, before the change. Without it, all go on from now.
    """
    if not workflows:
        return
    db, ids = store.db, list(workflows)
    taken = await TAKE.all(db, ids=ids)
    before = {(row["definition_id"], row["name"]): row for row in taken} if earlier else {}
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
    changed = defaultdict(list)
    for new in rows:
        if new.since == now:
            changed[new.definition_id].append(new.name)
    by_id, dropped = {target["id"]: target for target in targets}, []
    room = MOST_OVERDUE + len(taken)  # any number of schedules may have just fallen due
    for row in taken:
        id_, name = row["definition_id"], row["name"]
        if (id_, name) in unchanged or not row["due_at"] or row["due_at"] > now:
            continue
        if earlier and (names := changed[id_]):
            # A schedule without a name gets another when its times change.
            successor = names[0] if len(names) == 1 else name
            with suppress(ScheduleError):
                room -= await fire_overdue(
                    store, row, earlier[id_], by_id[id_], successor, now, room
                )
                continue
        dropped.append(missed_tick(row))
    await record_ticks(db, dropped)


def missed_tick(row: Row) -> Tick:
    name, due = row["name"], row["due_at"]
    reason = "the schedule was removed or stopped before a scheduler came to this fire or any later"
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
