"""Makes the reply to a report: what to start, what to poll, what may commit and what to stop."""

from sqlalchemy import null, select, update

from headrace.broker.messages import Outcome, Reply
from headrace.runs.states import State
from headrace.service.settings import SupervisorSettings
from headrace.store.db.query import Query, Row, any_of
from headrace.store.tables import attempts, runs
from headrace_supervisor.assignments.builder import AssignmentBuilder
from headrace_supervisor.assignments.queue import GRANTED, PICK, TYPES
from headrace_supervisor.dispatch.held_attempts import Visit
from headrace_supervisor.outcomes.commits import allow_commits
from headrace_supervisor.state.step import Step
from headrace_supervisor.templates.scopes import RUN_FACTS
from headrace_supervisor.timers.loop import TICK

MOST_GRANTS = 256  # in one reply; an order follows if more would fit

_these = attempts.c.id == any_of("ids", attempts.c.id)
AGAIN = Query(select(*GRANTED, *RUN_FACTS).join_from(attempts, runs).where(_these))
REQUEUE = Query(
    update(attempts)
    .where(_these, *(each.is_(None) for each in attempts.c["stop", "handle", "commit_request"]))
    .values(state=State.QUEUED, executor=null(), started_at=null(), due_at=null(), parcel=null())
    .returning(attempts.c.pool, attempts.c.type)
)


class Dispatcher:
    def __init__(self, grants: AssignmentBuilder, settings: SupervisorSettings) -> None:
        self._grants = grants
        self._lease = settings.lease.total_seconds()
        self._api_url = settings.url

    async def reply(self, step: Step, visit: Visit, *, isolated: bool) -> list[Outcome]:
        """Returns the failures of attempts whose work could not be put together."""
        report, running = visit.report, visit.running
        held = set(report.held)
        followed = {id_ for id_, row in running.items() if row["submitted"] or row["settle_by"]}
        stopped = {id_ for id_, row in running.items() if row["stop"]} - followed
        may_commit = await allow_commits(step.db, report, running)
        # What it asks for there is left over from before it was judged lost.
        stale = {each.attempt for each in report.commits} & {
            id_ for id_, row in running.items() if row["settle_by"]
        }
        unheard = [id_ for id_ in running if id_ not in held and id_ not in stopped]
        rows: list[Row] = []
        if report.leaving:  # it never started them, so another may
            step.lanes.update((row[0], row[1]) for row in await REQUEUE.all(step.db, ids=unheard))
        else:
            rows += await AGAIN.all(step.db, ids=unheard[:MOST_GRANTS]) if unheard else []
            taken = sum(row["id"] not in followed for row in rows)
            rows += await pick(step, visit, 0 if visit.repeated else report.free - taken)
        grants, failures = await self._grants.make(step.db, rows, isolated=isolated)
        if len(grants) + len(failures) < len(rows):  # they may wait for a container
            step.rings.add("timers")
        if report.draining or report.leaving:  # places may be kept for attempts that only it takes
            step.rings.add("connections")
        if len(grants) < len(rows):  # their slots are still free
            step.lanes.update((report.pool, job_type) for job_type in report.types)
        reply = Reply(
            number=report.number,
            lease=self._lease,
            api_url=self._api_url,
            grants=grants,
            stops=sorted(stopped | stale | (held - running.keys())),
            may_commit=may_commit,
            unwanted=[id_ for id_, row in running.items() if row["stop"] and row["submitted"]],
        )
        step.messages[visit.inbox] = reply.model_dump_json(exclude_defaults=True).encode()
        return failures


async def pick(step: Step, visit: Visit, free: int) -> list[Row]:
    report = visit.report
    rows = await PICK.all(
        step.db,
        taker=report.executor,
        from_pool=report.pool,
        free=max(0, min(free, MOST_GRANTS)),
        **TYPES.of((job_type,) for job_type in set(report.types)),
    )
    step.lanes.difference_update((report.pool, job_type) for job_type in report.types)
    step.lanes.update((report.pool, job_type) for job_type in rows[0]["types_left"] or ())
    rows = [row for row in rows if row["id"]]
    if any(row["timeout"] and row["timeout"].total_seconds() < TICK for row in rows):
        step.rings.add("timers")
    return rows
