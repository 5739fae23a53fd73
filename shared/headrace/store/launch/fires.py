"""Turns a schedule's due fires into runs and ticks, and raises the alert for those it missed."""

from datetime import timedelta
from typing import NamedTuple

from headrace.definitions.kinds.workflow import Workflow
from headrace.schedules.due_fires import FireDecision, Outage
from headrace.schedules.timetable import Fire, Timetable
from headrace.store.alerts import AlertContent, raise_alert
from headrace.store.db.query import Db, Row
from headrace.store.launch.launcher import Launch
from headrace.store.launch.taken_plan_times import ANY_CALENDAR, Taken, taken_by
from headrace.store.launch.ticks import Ticks, fire_key
from headrace.store.version_cache import VersionCache

LONGEST_GAP = timedelta(seconds=5)
"""A longer time in which no scheduler is at work is an outage."""


class Due(NamedTuple):
    """A schedule's fires in one turn, and the one that follows them."""

    row: Row
    target: Row
    calendar: str | None
    timetable: Timetable
    rulings: list[FireDecision]
    following: Fire | None


async def add_fires(ticks: Ticks, due: Due, taken: Taken) -> str | None:
    """Returns the text of an alert, if a fire has no run on time."""
    row, target, calendar, timetable, rulings, _ = due
    name = row["name"]
    missed_fires = []
    for fire, missed, refusal in rulings:
        launch = Launch(
            cause="schedule",
            by="scheduler",
            trigger=name,
            plan_time=fire.plan_time,
            timezone=timetable.zone.key,
            calendar=calendar,
            key=fire_key(name, fire.plan_time),
        )
        period = (target["id"], fire.plan_time)
        needless = (
            fire.skipped or taken.get((period, ANY_CALENDAR)) or taken.get((period, calendar))
        )
        if refusal := needless or refusal:
            ticks.refuse(target, launch, refusal)
        elif not (refusal := await ticks.launch(target, launch)):
            taken[period, calendar] = taken_by(launch.id, schedule=name)
        if missed or (refusal and not needless):
            missed_fires.append(
                (fire.plan_time, refusal or "no scheduler was at work, so it runs late")
            )
    if not missed_fires:
        return None
    first, why = missed_fires[0]
    more = " Later fires too: `headrace why` lists them." if len(missed_fires) > 1 else ""
    local = first.astimezone(timetable.zone).isoformat()
    return f'Schedule "{name}" did not start its run for {local} on time: {why}.{more}'


def is_catching_up(row: Row, outages: list[Outage]) -> bool:
    """A long outage is caught up with over several turns, and told of in the first."""
    return any(since < row["since"] < until for since, until in outages)


async def alert_on_missed(db: Db, versions: VersionCache, target: Row, text: str) -> None:
    workflow = await versions.typed(db, Workflow, target["version_id"])
    settings = await versions.settings(db, target["settings_id"])
    news = AlertContent("missed", "missed a run", text)
    await raise_alert(db, target["workspace_id"], workflow, settings, news)
