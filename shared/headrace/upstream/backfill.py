"""Orders the runs of a backfill that takes its workflow's dependants along."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

Place = tuple[str, datetime]
"""A workflow, and a plan time."""


class PlannedRun(NamedTuple):
    workflow: str
    plan_time: datetime
    after: list[Place]
    """The runs that must end first. Those of its own plan time must also succeed."""


def plan_runs(
    order: Mapping[str, Collection[str]],
    plan_times: Sequence[datetime],
    chosen: Mapping[str, Collection[datetime]],
    succeeded: Mapping[str, Collection[datetime]],
    at_once: int,
) -> Iterator[PlannedRun]:
    """A workflow runs if one just before it does, or if it is `chosen` and they have `succeeded`.

    A period begins when the one `at_once` before it has ended. So with 1, no period's rows are
    replaced before its dependants have read them.
    """
    periods: list[list[Place]] = []
    for time in plan_times:
        running: set[str] = set()
        earlier = periods[-at_once] if len(periods) >= at_once and len(order) > 1 else []
        for name, before in order.items():
            fresh = running.intersection(before)
            is_fed = all(each in running or time in succeeded[each] for each in before)
            if is_fed and (fresh or time in chosen[name]):
                yield PlannedRun(name, time, [(each, time) for each in sorted(fresh)] or earlier)
                running.add(name)
        if running:
            periods.append([(name, time) for name in sorted(running)])
