"""Decides which of a workflow's due fires make runs, and finds the next one."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import chain, pairwise, repeat
from typing import NamedTuple

from headrace.definitions.kinds.calendar import Calendar
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.kinds.workspace import Workspace
from headrace.schedules.errors import ScheduleError
from headrace.schedules.timetable import Fire, Timetable

Outage = tuple[datetime, datetime]
"""A time in which no scheduler was at work."""


class FireDecision(NamedTuple):
    fire: Fire
    missed: bool = False
    refusal: str | None = None
    """Why it makes no run."""


def timetables(
    workflow: Workflow, settings: Workspace, calendars: Mapping[str, Calendar]
) -> dict[str, Timetable]:
    found = {}
    for name, schedule in workflow.named_schedules.items():
        if schedule.calendar and schedule.calendar not in calendars:
            raise ScheduleError(f'there is no calendar "{schedule.calendar}"')
        zone = workflow.zone_in(settings)
        found[name] = Timetable(schedule, zone, calendars.get(schedule.calendar or ""))
    return found


def decide_fire(
    timetable: Timetable, policy: str, fire: Fire, following: Fire | None, outages: Sequence[Outage]
) -> FireDecision:
    if fire.skipped:
        return FireDecision(fire, refusal=fire.skipped)
    until = next((until for since, until in outages if since < fire.at < until), None)
    if until is None:
        return FireDecision(fire)
    if policy == "latest":
        later = next_run_at(timetable, following)
        if later is None or later >= until:
            return FireDecision(fire, missed=True)
    refusal = f"no scheduler was at work when it fell due, and `missed` is {policy}"
    return FireDecision(fire, True, None if policy == "all" else refusal)


def due_fires(
    timetable: Timetable,
    policy: str,
    since: datetime,
    now: datetime,
    outages: Sequence[Outage],
    most: int,
) -> tuple[list[FireDecision], Fire | None]:
    """About `most` of the fires up to now, and the one that follows them."""
    rulings: list[FireDecision] = []
    for fire, following in pairwise(chain(timetable.fires(since), [None])):
        assert fire is not None
        # Fires that a holiday moved to the same instant go together: `since` cannot part them.
        if fire.at > now or (len(rulings) >= most and fire.at > rulings[-1].fire.at):
            return rulings, fire
        rulings.append(decide_fire(timetable, policy, fire, following, outages))
    return rulings, None


def next_run_at(timetable: Timetable, fire: Fire | None) -> datetime | None:
    """When the first fire from this one on that no holiday rules out happens."""
    if fire and fire.skipped:
        fire = next(timetable.fires(fire.at - timedelta.resolution, skipped=False), None)
    return fire.at if fire else None


def plan_times(found: Mapping[str, Timetable], first: datetime) -> Iterator[tuple[datetime, str]]:
    """Those of all the schedules, in order, each with its schedule's name."""
    return heapq.merge(*(zip(each.plan_times(first), repeat(name)) for name, each in found.items()))
