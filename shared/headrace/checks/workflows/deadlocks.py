"""Finds workflows that wait for each other's runs, so that none of those runs could end.

A loop of names is not enough. If `a` fires at 02:00 and `b` at 06:00, each may wait for the other:
`a` gets yesterday's `b`. So the waits are followed from real plan times, as the supervisor would.
"""

from collections import deque
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

from headrace.checks.findings import Finding, KnownDefinitions
from headrace.checks.graphs import Ancestry, groups, show_loop, walk
from headrace.checks.workflows.schedules import LATELY, check_schedules
from headrace.definitions.kinds.workflow import Workflow
from headrace.definitions.kinds.workspace import Workspace
from headrace.definitions.parsing.documents import Document
from headrace.definitions.problems import quoted
from headrace.definitions.times import format_local
from headrace.schedules.errors import ScheduleError
from headrace.schedules.timetable import Timetable
from headrace.schedules.wait_times import shifted

PLAN_TIMES = 40  # of each schedule
MOST_STEPS = 20_000
CLOCK_CHANGE = timedelta(hours=2)
ADVICE = 'Remove one of these jobs, or wait for an earlier run with an "offset" such as -1d'


class Need(NamedTuple):
    """A job that does not end before a run of another workflow has."""

    workflow: str
    job: int
    other: str
    offset: timedelta | None
    """None if it starts that run itself."""
    others_job: str | None
    """If it needs only that job of the run."""


def deadlocks(given: Collection[str], known: KnownDefinitions) -> dict[str, Finding]:
    """Each deadlock, by the name of one of the `given` workflows in it."""
    needs = {name: list(_needs_of(each)) for name, each in known.catalog.workflows.items()}
    found: dict[str, Finding] = {}
    for group in groups({name: [need.other for need in own] for name, own in needs.items()}):
        if len(group) > 1 and not group.isdisjoint(given) and _has_valid_schedules(group, known):
            within = {name: [n for n in needs[name] if n.other in group] for name in sorted(group)}
            try:
                found |= _WorkflowLoop(within, known).deadlock(given)
            except (ScheduleError, OverflowError):
                continue  # a calendar or the years run out, which ends the waiting too
    return found


def _needs_of(workflow: Workflow) -> Iterator[Need]:
    """Counts only the jobs that are never skipped and are not optional."""
    places = {job.name: index for index, job in enumerate(workflow.jobs)}
    if not any(job.needed_run for job in workflow.jobs):
        return
    certain: set[str] = set()
    for name in walk({job.name: job.after for job in workflow.jobs}).order:
        job = workflow.jobs[places[name]]
        may_be_skipped = job.when == "succeeded" and not certain.issuperset(job.after)
        if job.if_ is not None or job.when == "failed" or may_be_skipped:
            continue
        certain.add(name)
        has_items = job.for_each is None or (isinstance(job.for_each, list) and job.for_each)
        if job.needed_run and has_items and not job.optional:
            other, offset = job.needed_run
            if other != workflow.name:
                yield Need(workflow.name, places[name], other, offset, job.needed_job)


def _has_valid_schedules(group: set[str], known: KnownDefinitions) -> bool:
    workflows = [known.catalog.workflows[name] for name in group]
    return not any(
        known.has_gaps("Workflow", each.name)
        or any(check_schedules(Document(each, ""), each, known))
        for each in workflows
    )


class _WorkflowLoop:
    """Workflows of which each needs every other, however indirectly."""

    def __init__(self, needs: dict[str, list[Need]], known: KnownDefinitions) -> None:
        catalog = known.catalog
        settings = catalog.workspace or Workspace(kind="Workspace")
        workflows = [catalog.workflows[name] for name in needs]
        self._needs = needs
        self._workflows = catalog.workflows
        self._ancestries: dict[str, Ancestry] = {}
        self._zones = {each.name: each.run_zone(settings) for each in workflows}
        self._timetables = {
            each.name: [
                Timetable(one, each.zone_in(settings), catalog.calendars.get(one.calendar or ""))
                for one in each.schedules
            ]
            for each in workflows
        }
        starts = (
            min(one.start.replace(tzinfo=UTC) if one.start else LATELY for one in each.schedules)
            for each in workflows
            if each.schedules
        )
        self._all_started = max(starts, default=LATELY)
        ahead = (need.offset for own in needs.values() for need in own if need.offset)
        self._lead = sum((each + CLOCK_CHANGE for each in ahead if each.days >= 0), timedelta())
        self._needs_jobs = any(need.others_job for own in needs.values() for need in own)
        self._steps = 0

    def deadlock(self, given: Collection[str]) -> dict[str, Finding]:
        for name, plan_time in self._runs():
            loop = self._loop_from(name, plan_time)
            own = [place for place, need in enumerate(loop) if need.workflow in given]
            # A loop of jobs that only start each other has a finding of its own.
            if own and any(need.offset is not None for need in loop):
                loop = loop[own[0] :] + loop[: own[0]]
                return {loop[0].workflow: self._finding(loop, name, plan_time)}
            if self._steps > MOST_STEPS:
                break
        return {}

    def _runs(self) -> Iterator[tuple[str, datetime]]:
        scheduled = {name: each for name, each in self._timetables.items() if each}
        for name, timetables in scheduled.items():
            for timetable in timetables:
                times = islice(timetable.plan_times(self._all_started - timedelta(1)), PLAN_TIMES)
                yield from ((name, each) for each in times)
        yield from ((name, self._all_started) for name in self._needs if name not in scheduled)

    def _loop_from(self, name: str, plan_time: datetime) -> list[Need]:
        """The chain of waits from this run back to itself, or to a later run of its workflow."""
        # The way back may need only one job, so it matters by which job each way has left.
        latest: dict[tuple[str, str | None, int], datetime] = {}
        reached: deque[tuple[str, datetime, list[Need]]] = deque([(name, plan_time, [])])
        while reached and self._steps <= MOST_STEPS:
            workflow, time, way = reached.popleft()
            for need in self._needs[workflow]:
                self._steps += 1 + len(way) // 100
                if way and not self._holds_up(need, way[-1].others_job):
                    continue
                needed, first = self._needed(need, time), way[0] if way else need
                if needed is None or plan_time - needed > self._lead:
                    continue
                is_back = need.other == name and needed >= plan_time
                if is_back and self._holds_up(first, need.others_job):
                    return [*way, need]
                key = (need.other, need.others_job, first.job if self._needs_jobs else 0)
                is_new = key not in latest or needed > latest[key]
                if is_new and (is_back or need.other != name):
                    latest[key] = needed
                    reached.append((need.other, needed, [*way, need]))
        return []

    def _holds_up(self, need: Need, job: str | None) -> bool:
        """Whether that job of its workflow, or else the whole run, cannot end before it."""
        jobs = self._workflows[need.workflow].jobs
        if job is None or job == jobs[need.job].name:
            return True
        if need.workflow not in self._ancestries:
            self._ancestries[need.workflow] = Ancestry({each.name: each.after for each in jobs}, ())
        exists = any(each.name == job for each in jobs)
        return exists and self._ancestries[need.workflow].may_need(job, jobs[need.job].name)

    def _needed(self, need: Need, plan_time: datetime) -> datetime | None:
        if need.offset is None:
            return plan_time
        limit = shifted(plan_time, need.offset, self._zones[need.workflow])
        if timetables := self._timetables[need.other]:
            return max(filter(None, (each.latest(limit) for each in timetables)), default=None)
        return limit

    def _finding(self, loop: list[Need], name: str, plan_time: datetime) -> Finding:
        message = (
            f"workflow {quoted(loop[0].workflow)} waits for itself, in a loop: "
            f"{show_loop([need.workflow for need in loop])}"
        )
        if self._timetables[name]:
            local = format_local(plan_time.astimezone(ZoneInfo(self._zones[name])))
            message += f". So a run of {quoted(name)} such as that for {local} could never end"
        return Finding(("jobs", loop[0].job, "workflow"), message, advice=ADVICE)
