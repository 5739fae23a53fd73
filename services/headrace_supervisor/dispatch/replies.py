"""Makes the reply to a report: what to start, what to poll, what may commit and what to stop."""

from sqlalchemy import null, select, update

from headrace.broker.messages import Assignment, Outcome, Reply, Report
from headrace.runs.states import State
from headrace.service.settings import SupervisorSettings
from headrace.store.db.query import Query, Row, any_of
from headrace.store.tables import attempts, runs
from headrace_supervisor.assignments.builder import AssignmentBuilder
from headrace_supervisor.assignments.queue import (
    ASSIGNMENT_COLUMNS,
    PICK,
    TYPES,
    assigned_when_made,
)
from headrace_supervisor.dispatch.held_attempts import StoredReport
from headrace_supervisor.outcomes.commits import allow_commits
from headrace_supervisor.state.offer import Offer
from headrace_supervisor.state.step import Step
from headrace_supervisor.templates.scopes import RUN_FACTS
from headrace_supervisor.timers.loop import TICK

MOST_ASSIGNMENTS = 256  # in one reply; an order follows if more would fit

_these = attempts.c.id == any_of("ids", attempts.c.id)
UNRECEIVED = Query(select(*ASSIGNMENT_COLUMNS, *RUN_FACTS).join_from(attempts, runs).where(_these))
REQUEUE = Query(
    update(attempts)
    .where(_these, *(each.is_(None) for each in attempts.c["stop", "handle", "commit_request"]))
    .values(state=State.QUEUED, executor=null(), started_at=null(), due_at=null(), parcel=null())
    .returning(attempts.c.pool, attempts.c.type)
)


class Dispatcher:
    def __init__(self, builder: AssignmentBuilder, settings: SupervisorSettings) -> None:
        self._builder = builder
        self._lease = settings.lease.total_seconds()
        self._api_url = settings.url

    async def reply(self, step: Step, stored: StoredReport, *, isolated: bool) -> list[Outcome]:
        """Add the reply to the step. Returns a failure for each attempt that it could not build."""
        report, running = stored.report, stored.running
        may_commit = await allow_commits(step.db, report, running)
        if report.leaving:  # it never started them, so another executor may
            requeued = await REQUEUE.all(step.db, ids=unreceived(stored))
            step.queues_with_work.update((pool, job_type) for pool, job_type in requeued)
        rows = [] if report.leaving else await attempts_to_assign(step, stored)
        assignments, failures, unbuilt = await self._builder.build(
            step.db, rows, isolated=isolated, narrows=report.reads_excerpts
        )
        if unbuilt:
            await REQUEUE.all(step.db, ids=unbuilt)
        if step.sends_openlineage:
            tell_starts(step, rows, assignments)
        if len(assignments) + len(failures) < len(rows):  # they may wait for a container
            step.loops_to_wake.add("timers")
        if report.draining or report.leaving:  # places may be kept for attempts that only it takes
            step.loops_to_wake.add("connections")
        if len(assignments) < len(rows):  # their slots are still free
            step.queues_with_work |= queues_of(report)
        stops = attempts_to_stop(stored)
        reply = Reply(
            number=report.number,
            lease=self._lease,
            api_url=self._api_url,
            grants=assignments,
            stops=sorted(stops),
            may_commit=may_commit,
            may_start_dbt_nodes=sorted(building_attempts(stored) - stops),
            unwanted=[id_ for id_, row in running.items() if row["stop"] and row["submitted"]],
        )
        step.messages[stored.inbox] = reply.model_dump_json(exclude_defaults=True).encode()
        return failures


def tell_starts(step: Step, rows: list[Row], assignments: list[Assignment]) -> None:
    starting = {each.attempt for each in assignments if each.action == "start"}
    for row in rows:
        if row["id"] in starting and row.get("picked"):
            step.tell_openlineage(row["run_id"], row["id"], "START")


def is_follow_up(attempt: Row) -> bool:
    """Whether it is assigned for a poll, a cancel or a settlement, which take no slot."""
    return bool(attempt["submitted"] or attempt["settle_by"])


def is_stopping(attempt: Row) -> bool:
    return bool(attempt["stop"]) and not is_follow_up(attempt)


def unreceived(stored: StoredReport) -> list[int]:
    """The attempts that are assigned to the executor, and that its report does not list."""
    held = set(stored.report.held)
    return [id_ for id_, row in stored.running.items() if id_ not in held and not is_stopping(row)]


def building_attempts(stored: StoredReport) -> set[int]:
    """Those whose dbt nodes this report has put on record, now or when it first came."""
    return {each.attempt for each in stored.report.progress if each.dbt} & stored.running.keys()


def attempts_to_stop(stored: StoredReport) -> set[int]:
    report, running = stored.report, stored.running
    stopping = {id_ for id_, row in running.items() if is_stopping(row)}
    settling = {id_ for id_, row in running.items() if row["settle_by"]}
    # Such a request dates from before the executor was declared lost.
    asks_too_late = settling & {each.attempt for each in report.commits}
    no_longer_its_own = set(report.held) - running.keys()
    return stopping | asks_too_late | no_longer_its_own


def queues_of(report: Report) -> set[tuple[str, str]]:
    return {(report.pool, job_type) for job_type in report.types}


def offer_slots(step: Step, stored: StoredReport) -> None:
    report = stored.report
    if stored.is_queue_empty and not (stored.repeated or report.leaving or unreceived(stored)):
        free = min(report.free, MOST_ASSIGNMENTS)
        offer = Offer(report.executor, queues_of(report), free, assigned_when_made)
        step.offers[report.executor] = offer


async def attempts_to_assign(step: Step, stored: StoredReport) -> list[Row]:
    """First those that it has not received, and then queued ones for the slots that are left."""
    if offer := step.offers.pop(stored.report.executor, None):
        rows, free = offer.assigned, offer.free
    else:
        ids = unreceived(stored)[:MOST_ASSIGNMENTS]
        rows = await UNRECEIVED.all(step.db, ids=ids) if ids else []
        taken = sum(not is_follow_up(stored.running[row["id"]]) for row in rows)
        free = 0 if stored.repeated else stored.report.free - taken
    if not (stored.is_queue_empty and step.queues_with_work.isdisjoint(queues_of(stored.report))):
        rows += await pick(step, stored, free)
    if any(row["timeout"] and row["timeout"].total_seconds() < TICK for row in rows):
        step.loops_to_wake.add("timers")
    return rows


async def pick(step: Step, stored: StoredReport, free: int) -> list[Row]:
    """Assign up to `free` queued attempts to the executor, and note the queues with work left."""
    report = stored.report
    rows = await PICK.all(
        step.db,
        taker=report.executor,
        from_pool=report.pool,
        free=max(0, min(free, MOST_ASSIGNMENTS)),
        **TYPES.of((job_type,) for job_type in set(report.types)),
    )
    step.queues_with_work -= queues_of(report)
    step.queues_with_work.update(
        (report.pool, job_type) for job_type in rows[0]["types_left"] or ()
    )
    return [row for row in rows if row["id"]]
