"""One transaction on the state of some runs: lock, load, decide, write."""

from collections.abc import Collection, Iterable, MutableMapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal
from uuid import UUID

from sqlalchemy import select

from headrace.broker.messages import Outcome
from headrace.definitions.jobs.job import DatabaseJob, Job
from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.sections.stated_lineage import StatedLineage
from headrace.results.models import Output
from headrace.runs.decide import decide
from headrace.runs.events import AttemptEnded, Prepared, Verdict
from headrace.runs.plan import Plan
from headrace.runs.retry import has_retries_left
from headrace.runs.run import Changes, JobRecord, Run
from headrace.runs.states import ENDED, HIDDEN_RUN, PRIORITIES, Committed, Failure, State
from headrace.runs.verdicts import with_commits
from headrace.store.db.query import Db, Query, Row, any_of, storable
from headrace.store.health import RESULT
from headrace.store.runs.job_records import records_since
from headrace.store.tables import attempt_is_running, attempts, runs
from headrace.store.version_cache import VersionCache
from headrace.templates.scope import Scope
from headrace_supervisor.state.job_connections import evident_connections
from headrace_supervisor.state.offer import Offer
from headrace_supervisor.state.table_writes import TableWrites
from headrace_supervisor.state.writes import Ending, NewAttempt, Writes

_waiter = (
    select(attempts.c.id)
    .where(attempts.c.awaits == runs.c.definition_id, attempts.c.awaits.is_not(None))
    .where(attempt_is_running, attempts.c.awaits_job.is_not(None))
    .limit(1)
)
locking_runs = (
    select(*(column for column in runs.c if column.name not in ("params", "input", "event")))
    .add_columns(*RESULT, _waiter.scalar_subquery().label("job_waiter"))
    .order_by(runs.c.id)
    .with_for_update(key_share=True)
)
LOCK = Query(locking_runs.where(runs.c.id == any_of("ids", runs.c.id)))


LoopName = Literal[
    "intake",
    "timers",
    "outbox",
    "alerts",
    "connections",
    "watches",
    "upstream",
    "ended_runs",
    "expansion",
]
OPENLINEAGE_ENDS = {State.SUCCEEDED: "COMPLETE", State.FAILED: "FAIL"}
TOLD_OF_OUTCOME = {"attempt", "result", "lineage", "checks"}
ERRANDS_PATIENCE = timedelta(seconds=2)
ITEMS_IN_A_STEP = 500


@dataclass(slots=True)
class LockedRun:
    """A run that a step has locked. It is cached between steps, and `revision` dates it."""

    row: Row
    run: Run
    revision: int = 0
    stored: tuple[State, str | None] = (State.WAITING, None)

    @property
    def id(self) -> UUID:
        run_id: UUID = self.row["id"]
        return run_id

    @property
    def is_real(self) -> bool:
        """Whether it runs a submitted workflow, and not a draft or a script that someone tries."""
        return self.row["version"] is not None and self.run.plan.is_workflow

    @property
    def is_errand(self) -> bool:
        return self.run.plan.is_errand(self.row["cause"])


@dataclass(slots=True)
class LongRendering:
    """Templates that are rendered between steps, with no lock held.

    They are a job's `if`, `for_each` and `pool` or, for one of its attempts, its `fail_if`.
    """

    job: Job
    scope: Scope
    attempt: int | None = None
    result: Prepared | Verdict | None = None

    def holds_for(self, job: Job, scope: Scope, attempt: int | None = None) -> bool:
        # Not by `==`, to which 1 is the same as true.
        is_same = self.job is job and self.attempt == attempt
        return is_same and self.scope.model_dump_json() == scope.model_dump_json()


@dataclass(slots=True)
class Step:
    db: Db
    versions: VersionCache
    cache: MutableMapping[UUID, LockedRun]
    sends_openlineage: bool = False
    runs: dict[UUID, LockedRun] = field(default_factory=dict)
    writes: Writes = field(default_factory=Writes)
    table_writes: TableWrites = field(default_factory=TableWrites)
    offers: dict[str, Offer] = field(default_factory=dict)
    """By executor."""
    room_for_items: int = ITEMS_IN_A_STEP
    """How many more it may make. A `for_each` with more is left to `intake/expansion.py`."""
    is_expansion: bool = False
    rendered: LongRendering | None = None
    put_off: dict[UUID, LongRendering | None] = field(default_factory=dict)
    """The runs with jobs left to that loop. In its own steps, each has the next to render."""
    # What follows the commit:
    queues_with_work: set[tuple[str, str]] = field(default_factory=set)
    """Each a pool and a job type, whose executors are sent an order."""
    messages: dict[str, bytes] = field(default_factory=dict)
    """By executor's inbox: a reply, or the empty message that asks for a report."""
    loops_to_wake: set[LoopName] = field(default_factory=set)
    """The loops that have something new to do."""
    ended_runs: list[State] = field(default_factory=list)
    """The end state of each real run, for the metrics."""
    ended_attempts: list[tuple[str, str, str]] = field(default_factory=list)
    """The pool, the type and the outcome of each."""

    async def lock(self, ids: Collection[UUID], by: Query = LOCK) -> None:
        """Lock runs, once in a step."""
        await self.load(await by.all(self.db, ids=list(ids)) if ids else ())

    async def load(self, rows: Iterable[Row]) -> None:
        """Take in the rows of `locking_runs`, and what other supervisors have changed in them."""
        for row in rows:
            plan = await self.versions.plan(self.db, row["version_id"], row["pins"])
            # Out of the cache until the commit, so that a failed step leaves nothing half changed.
            locked = self.cache.pop(row["id"], None)
            # After a failover, Postgres may be behind the cache.
            if not locked or locked.run.plan is not plan or locked.revision > row["revision"]:
                locked = LockedRun(row, Run(plan, State.WAITING, None))
            if locked.revision != row["revision"]:
                for record in await records_since(self.db, locked.id, locked.revision):
                    locked.run.put(record)
            locked.row, locked.revision = row, row["revision"]
            locked.stored = locked.run.state, locked.run.reason = State(row["state"]), row["reason"]
            self.runs[locked.id] = locked

    def end_attempt(
        self,
        attempt: Row,
        verdict: Verdict,
        output: Output | None = None,
        reported: Outcome | None = None,
    ) -> None:
        """Decide what follows from an attempt's end, and add that end to the step's writes."""
        run, key = self.runs[attempt["run_id"]].run, (attempt["job"], attempt["item"])
        if (record := run.records.get(key)) and (job := run.plan.jobs.get(record.job)):
            if not self.runs[attempt["run_id"]].is_errand:
                outcome = verdict.failure or verdict.state
                self.ended_attempts.append((record.pool, job.type, outcome))
            if may_leave_unchecked_rows(job, verdict):
                self.writes.unchecked.append((self.runs[attempt["run_id"]].row["workspace_id"],))
            if job.type == "dbt":  # whose nodes say what a retry may repeat
                self.writes.dbt_endings.append((attempt["id"],))
            elif not run.plan.continuous:  # which starts again even after a success
                has_retries = has_retries_left(run.plan.retry(record.job), record.tries)
                verdict = with_commits(verdict, has_retries=has_retries)
        decide(
            run,
            AttemptEnded(*key, attempt["number"], verdict, attempt.get("elapsed") or timedelta()),
        )
        retry_after = run.changes.retries.pop(key, None)
        if retry_after is not None:
            self.loops_to_wake.add("timers")
        stored = output.model_dump_json(exclude_defaults=True) if output else None
        error = storable(verdict.error)
        ending = (verdict.state, verdict.failure, error, stored, verdict.committed, retry_after)
        self.writes.endings.append(Ending(attempt["id"], *ending))
        event = OPENLINEAGE_ENDS.get(verdict.state, "ABORT")
        self.tell_openlineage(attempt["run_id"], attempt["id"], event, reported)

    def tell_openlineage(
        self, run: UUID, attempt: int | None, event: str, outcome: Outcome | None = None
    ) -> None:
        if self.sends_openlineage:
            told = outcome.model_dump_json(include=TOLD_OF_OUTCOME) if outcome else None
            self.writes.openlineage.append((run, attempt, event, told))

    async def write(self) -> list[tuple[LockedRun, Changes]]:
        """Write what has been decided, and return it for the runs that it changed."""
        changed = []
        for locked in self.runs.values():
            run = locked.run
            if (
                run.changes.records
                or run.changes.to_prepare
                or locked.stored != (run.state, run.reason)
            ):
                changed.append((locked, run.changes))
                self._stage(locked, run.changes)
                run.changes = Changes()
        writes, self.writes = self.writes, Writes()
        if offer := self._offer_for(writes.new, [changes for _, changes in changed]):
            rows = await writes.send(self.db, offer.rows_for)
            offer.assigned += rows
            offer.free -= len(rows)
            for locked, changes in changed:
                jobs = locked.run.plan.jobs
                changes.queued = [
                    each
                    for each in changes.queued
                    if (each.pool, jobs[each.job].type) not in offer.queues
                ]
        else:
            await writes.send(self.db)
        return changed

    def _offer_for(self, new: list[NewAttempt], changed: list[Changes]) -> Offer | None:
        """None while more is to be decided, which may stop these attempts or outrank them."""
        if any(changes.stops or changes.to_prepare for changes in changed):
            return None
        offers = self.offers.values()
        return next((each for each in offers if each.take(new, self.queues_with_work)), None)

    def _stage(self, locked: LockedRun, changes: Changes) -> None:
        run, writes = locked.run, self.writes
        locked.revision += 1
        changes.ended = run.state in ENDED and run.state is not locked.stored[0]
        if run.state not in (State.WAITING, locked.stored[0]):
            if locked.stored[0] is State.WAITING or locked.stored[0] in ENDED:
                self.tell_openlineage(locked.id, None, "START")
            if changes.ended:
                self.tell_openlineage(locked.id, None, OPENLINEAGE_ENDS.get(run.state, "ABORT"))
        reason = storable(run.reason)
        if run.state is State.RUNNING and locked.stored == (run.state, run.reason):
            writes.revisions.append((locked.id, locked.revision))
        else:
            writes.runs.append((locked.id, run.state, reason, locked.revision, run.plan.late_after))
        locked.stored = run.state, run.reason
        for record in changes.records.values():
            clean = record._replace(reason=storable(record.reason)) if record.reason else record
            writes.jobs.append((locked.id, locked.revision, *clean))
        writes.new += (new_attempt(locked, run.plan, record) for record in changes.queued)
        writes.new += (
            new_attempt(locked, run.plan, record)._replace(
                due_in=None,
                connections="",
                state=State.FAILED,
                failure=Failure.ERROR,
                error=storable(record.reason),
            )
            for record in changes.unpreparable
        )
        self.ended_attempts += (
            (record.pool, run.plan.jobs[record.job].type, Failure.ERROR)
            for record in changes.unpreparable
        )
        if changes.ended:
            if locked.is_real:
                self.ended_runs.append(run.state)
                self.loops_to_wake.add("ended_runs")
            if locked.is_real and run.state is State.SUCCEEDED:
                row = locked.row
                writes.successes.append((locked.id, row["definition_id"], row["plan_time"]))
            if locked.row["cause"] != HIDDEN_RUN:
                writes.run_ends.append((locked.id, locked.revision, run.state, reason))
            writes.wakes.add(locked.id)
            self.loops_to_wake.add("outbox")
        limited = run.plan.workflow.run_limit or locked.row["backfill_id"]
        if run.state is State.WAITING or (changes.ended and limited):
            self.loops_to_wake.add("intake")


def new_attempt(locked: LockedRun, plan: Plan, record: JobRecord) -> NewAttempt:
    return NewAttempt(
        run_id=locked.id,
        job=record.job,
        item=record.item,
        number=record.attempts,
        tries=record.tries,
        workspace_id=locked.row["workspace_id"],
        pool=record.pool,
        type=plan.jobs[record.job].type,
        priority=PRIORITIES[plan.workflow.priority],
        timeout=None if plan.continuous else plan.timeout(record.job),
        due_in=ERRANDS_PATIENCE if locked.is_errand else first_due(plan, record.job),
        connections=",".join(evident_connections(plan, record.job, locked.row["cause"])),
    )


def first_due(plan: Plan, name: str) -> timedelta | None:
    """When a new attempt's timer fires, if it has one while it is queued.

    The timer loop starts the jobs that have no runner, and times out a continuous job that waits
    too long for an executor.
    """
    if not plan.jobs[name].has_runner:
        return timedelta()
    return plan.timeout(name) if plan.continuous else None


def may_leave_unchecked_rows(job: Job, verdict: Verdict) -> bool:
    """Whether its attempt may have ended between a lasting write and the checks that follow it."""
    if verdict.state is State.SUCCEEDED:
        return False
    if verdict.committed not in (None, Committed.NO):
        return True
    if isinstance(job, DatabaseJob):
        return job.transaction is False
    if isinstance(job, LoadJob):
        return job.mode == "replicate"
    return job.type == "dbt" or (isinstance(job, StatedLineage) and bool(job.writes))
