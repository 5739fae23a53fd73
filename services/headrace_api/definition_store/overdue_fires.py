"""Fires what a schedule still owes when it is changed, since no scheduler will see it again."""

from datetime import datetime, timedelta
from itertools import islice, takewhile

from sqlalchemy import select, union_all

from headrace.definitions.kinds.workflow import Workflow
from headrace.schedules.due_fires import due_fires
from headrace.store.db.query import Query, Row, given
from headrace.store.launch.fires import LONGEST_GAP, Due, add_fires, alert_on_missed, is_catching_up
from headrace.store.launch.launcher import Launcher
from headrace.store.launch.taken_plan_times import taken_plan_times
from headrace.store.launch.targets import calendar_ids, timetables_of
from headrace.store.launch.ticks import Ticks
from headrace.store.tables import installation, outages
from headrace_api.definition_store.store import DefinitionStore
from headrace_api.problems import conflict

CHUNK = 250  # other requests get their turn in between
MOST_OVERDUE = 5_000  # in one request, which holds the workspace's lock meanwhile

_beat = installation.c.scheduled_at
# With the one that is not over, and so is not on record yet.
OUTAGES = Query(
    union_all(
        select(outages.c.since, outages.c.until),
        select(_beat, given("end", _beat)).where(_beat < given("silent_since", _beat)),
    )
)


async def fire_overdue(
    store: DefinitionStore,
    row: Row,
    before: Row,
    target: Row,
    successor: str,
    now: datetime,
    most: int,
) -> int:
    """Returns how many fires there were, and refuses more than `most`.

    The times are those of the workflow as it was `before`. The runs are of its new version.
    """
    db, cache, name = store.db, store.cache, row["name"]
    old, new = [await cache.typed(db, Workflow, each["version_id"]) for each in (before, target)]
    timetable = (await timetables_of(db, cache, before))[name]
    owed = takewhile(lambda fire: fire.at <= now, timetable.fires(row["since"]))
    if (count := len(list(islice(owed, most + 1)))) > most:
        raise conflict(
            f"this changes schedules that have more than {MOST_OVERDUE:,} overdue fires, such as "
            f'"{name}" of workflow "{target["name"]}". Let a scheduler catch up first, or stop '
            "the workflow, which drops its overdue fires"
        )
    schedule = old.named_schedules[name]
    policy = new.named_schedules.get(successor, schedule).missed
    calendar = schedule.calendar if schedule.calendar in calendar_ids(target) else None
    found = await OUTAGES.all(db, end=now + timedelta.resolution, silent_since=now - LONGEST_GAP)
    gaps = [(since, until) for since, until in found]
    since, is_told = row["since"], is_catching_up(row, gaps)
    while (fires := due_fires(timetable, policy, since, now, gaps, CHUNK))[0]:
        due = Due(row, target, calendar, timetable, *fires)
        ticks = Ticks(db, Launcher(cache, vault=None))
        # The caller holds all the workflow's schedules, so no other lock is needed.
        asked = {(target["id"], ruling.fire.plan_time) for ruling in due.rulings}
        missed = await add_fires(ticks, due, await taken_plan_times(db, asked, ()))
        await ticks.write()
        if missed and not is_told:
            await alert_on_missed(db, cache, target, missed)
            is_told = True
        since = due.rulings[-1].fire.at
    return count
