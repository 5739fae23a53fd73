"""Ranks jobs across workflows by time, growth or failures, to find the slow and the flaky."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal
from uuid import UUID

import fastapi
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Float, Select, Text, case, func, select, true

from headrace.access.roles import Role
from headrace.definitions.jobs import WITHOUT_RUNNER
from headrace.runs.states import HIDDEN_RUN, State
from headrace.store.db.query import Query
from headrace.store.tables import among, attempts, definitions, jobs, run_is_whole, runs
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import Limit, new_router
from headrace_api.permissions.route_roles import needs
from headrace_api.problems import invalid
from headrace_api.runs.filters import Period, Word, has_tags

USUAL_PERIOD = timedelta(days=7)
LONGEST_PERIOD = timedelta(days=92)
FEWEST_RUNS = 3
"""Successes that each period needs before their medians are compared."""
LEAST_GROWTH = 0.1
"""A long job varies by more seconds than a short one can grow, so less than this is not ranked."""

router = new_router("overview")


class RankingRequest(Period):
    by: Literal["total", "typical", "growth", "failures", "flaky"] = "total"
    workflow: Word | None = None
    tag: list[Word] = Field(default=[], max_length=100)
    limit: Limit = 20


class RankedJob(BaseModel, use_attribute_docstrings=True):
    """Times are seconds of work. A run counts once, however many items and attempts the job had."""

    workflow: str
    job: str
    runs: int
    succeeded: int
    items: int | None
    """Of a `for_each` job, in an average run."""
    total: float | None
    """Of all its attempts. Null for a job that only waits."""
    typical: float | None
    """The median of the runs in which it succeeded, without the attempts that failed."""
    typical_before: float | None
    """The same for the period before. Null unless it succeeded three times in each."""
    growth: float | None
    """`typical` less `typical_before`."""
    failures: int
    """Runs in which an attempt of it failed."""
    flaky: int
    """Those of them in which it then passed, on a retry or a rerun."""
    last_failed_run: UUID | None


class Ranking(BaseModel):
    since: datetime
    until: datetime
    items: list[RankedJob]


@router.get("/overview/jobs")
@needs(Role.VIEWER)
async def rank_jobs(
    caller: TheCaller, request: Annotated[RankingRequest, fastapi.Query()]
) -> Ranking:
    """Over the runs that ended in the period: seven days unless given, and at most 92."""
    until = min(request.until or datetime.now(UTC), datetime.now(UTC))
    since = request.since or until - USUAL_PERIOD
    if until <= since:
        raise invalid(["`since` must be in the past"])
    if (until - since).days > LONGEST_PERIOD.days:
        raise invalid([f"the period has at most {LONGEST_PERIOD.days} days"])
    async with caller.database.connection() as db:
        rows = await Query(ranking(caller.workspace, request, since, until)).all(db)
    return Ranking(since=since, until=until, items=[RankedJob(**row) for row in rows])


def _median(value: ColumnElement[Any], *where: ColumnElement[bool]) -> ColumnElement[Any]:
    median: ColumnElement[Any] = func.percentile_cont(0.5).within_group(value).filter(*where)
    return median


# What each job did in one run. A `workflow` job would count its sub-workflow's jobs twice.
_seconds = case(
    (
        ~among(attempts.c.type, *WITHOUT_RUNNER),
        func.date_part("epoch", attempts.c.ended_at - attempts.c.started_at, type_=Float),
    )
)
_succeeded = among(attempts.c.state, State.SUCCEEDED)
_items = func.max(attempts.c.item) + 1
_ended_well = select(
    func.bool_and(among(jobs.c.state, State.SUCCEEDED) & jobs.c.mark.is_(None))
).where(jobs.c.run_id == runs.c.id, jobs.c.job == attempts.c.job)
_in_run = (
    select(
        attempts.c.job,
        func.nullif(_items, 0).label("items_run"),
        func.sum(_seconds).label("spent"),
        # By the mean, since a rerun may have had an item succeed twice.
        (func.avg(_seconds).filter(_succeeded) * func.greatest(_items, 1)).label("took"),
        func.bool_or(among(attempts.c.state, State.FAILED)).label("failed"),
        case(
            (func.bool_and(_succeeded), true()),
            else_=_ended_well.correlate(runs, attempts).scalar_subquery(),
        ).label("passed"),
    )
    .where(attempts.c.run_id == runs.c.id, ~among(attempts.c.type, "workflow"))
    .group_by(attempts.c.job)
    .correlate(runs)
    .lateral("in_run")
)


def ranking(
    workspace: int, request: RankingRequest, since: datetime, until: datetime
) -> Select[Any]:
    workflows = select(definitions.c.id).where(
        definitions.c.workspace_id == workspace,
        among(definitions.c.kind, "Workflow"),
        definitions.c.version_id.is_not(None),
    )
    if request.tag:
        workflows = workflows.where(has_tags(request.tag))
    if request.workflow:
        workflows = workflows.where(definitions.c.name == request.workflow)
    job, now = _in_run.c, runs.c.ended_at >= since
    succeeded, succeeded_before = (func.count().filter(when, job.passed) for when in (now, ~now))
    typical = _median(job.took, now, job.passed)
    before = case(
        (
            func.least(succeeded, succeeded_before) >= FEWEST_RUNS,
            _median(job.took, ~now, job.passed),
        )
    )
    figures = (
        select(
            func.min(runs.c.workflow).label("workflow"),
            job.job,
            func.count().filter(now).label("runs"),
            succeeded.label("succeeded"),
            func.round(func.avg(job.items_run).filter(now)).label("items"),
            func.sum(job.spent).filter(now).label("total"),
            typical.label("typical"),
            before.label("typical_before"),
            (typical - before).label("growth"),
            func.count().filter(now, job.failed).label("failures"),
            func.count().filter(now, job.failed, job.passed).label("flaky"),
            func.max(runs.c.id.cast(Text)).filter(now, job.failed).label("last_failed_run"),
        )
        .select_from(runs.join(_in_run, true()))
        .where(
            runs.c.definition_id.in_(workflows),
            runs.c.ended_at >= since - (until - since),
            runs.c.ended_at < until,
            run_is_whole,
            ~among(runs.c.cause, HIDDEN_RUN, "start"),  # a continuous job is meant to go on
        )
        .group_by(runs.c.definition_id, job.job)
        .subquery()
    )
    rank = figures.c[request.by]
    return (
        select(figures)
        .where(rank > (figures.c.typical_before * LEAST_GROWTH if request.by == "growth" else 0))
        .order_by(rank.desc(), figures.c.runs, figures.c.workflow, figures.c.job)
        .limit(request.limit)
    )
