"""Applies the pending commands of some runs, in the order in which they were sent."""

from dataclasses import replace
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import select, update

from headrace.broker.messages import Outcome
from headrace.definitions.jobs.load import deletes_rows
from headrace.results.models import Output
from headrace.runs.approval_guards import outdated_by_version
from headrace.runs.commands import reopen
from headrace.runs.decide import decide
from headrace.runs.events import ChildEnded, Command, Decided, Refused, Rerun
from headrace.runs.plan import Pinned, Plan
from headrace.runs.run import Run
from headrace.runs.states import ENDED, Committed, State, Stop
from headrace.runs.verdicts import verdict_on_child
from headrace.store.db.query import Query, any_of, given, storable
from headrace.store.files import UNPIN
from headrace.store.tables import (
    NOW,
    attempt_has_pending_outcome,
    attempts,
    command_is_pending,
    commands,
    runs,
)
from headrace_supervisor.jobs.approval import carry_out_decision
from headrace_supervisor.jobs.workflow import committed_by
from headrace_supervisor.state.advance import Advancer
from headrace_supervisor.state.job_conditions import check_result
from headrace_supervisor.state.step import LOCK, LockedRun, Step

COMMAND: TypeAdapter[Command] = TypeAdapter(Command)

TAKE = Query(
    update(commands)
    .where(commands.c.run_id == any_of("runs", commands.c.run_id), command_is_pending)
    .values(done_at=NOW)
    .returning(*commands.c["id", "run_id", "body"])
)
REFUSE = Query(
    update(commands)
    .where(commands.c.id == given("command", commands.c.id))
    .values(refusal=given("why", commands.c.refusal))
)
# Not by its state, or the planner would look for it among all attempts that are running.
RUNNING = Query(
    select(attempts).where(
        attempts.c.id == given("attempt", attempts.c.id),
        attempts.c.ended_at.is_(None),
        ~attempt_has_pending_outcome,
    )
)


async def apply_commands(advancer: Advancer, step: Step) -> None:
    """Those of the runs that the step has locked."""
    taken = await TAKE.all(step.db, runs=list(step.runs))
    for command_id, run_id, body in sorted(taken, key=tuple):
        locked, command = step.runs[run_id], COMMAND.validate_json(body)
        try:
            if isinstance(command, ChildEnded):
                await child_ended(advancer, step, locked, command)
            elif isinstance(command, Decided):
                await carry_out_decision(step, locked, command, advancer.scopes)
            elif isinstance(command, Rerun) and command.pinned:
                await rerun_on_version(step, locked, command, command.pinned)
            else:
                decide(locked.run, command)
        except Refused as refusal:
            await REFUSE.run(step.db, command=command_id, why=storable(str(refusal)))
        step.writes.wakes.add(run_id)
        await advancer.carry_out(step)  # the next command must see this one's effects


async def rerun_on_version(step: Step, locked: LockedRun, command: Rerun, pinned: Pinned) -> None:
    """Rerun on another version. Jobs keep their states by name, and new jobs run."""
    if locked.run.state not in ENDED:
        raise Refused("a run can move to the latest version only once it has ended")
    plan = await step.versions.plan(step.db, pinned.version_id, pinned.pins)
    if command.item is not None:
        require_same_items(locked.run.plan, plan, command.jobs[0])
    run = Run(plan, locked.run.state, locked.run.reason, locked.run.records.values())
    decide(run, command)
    reopen(run, outdated_by_version(locked.run, run))
    locked.run = run
    await UNPIN.run(step.db, run=locked.id)
    moved = update(runs).where(runs.c.id == locked.id).values(pinned.model_dump())
    if locked.row["version"] is None:  # its result as a draft says nothing of the workflow's health
        moved = moved.values(state=State.WAITING, has_failed=False, result_at=None)
        locked.stored = (State.WAITING, None)
    await Query(moved).run(step.db)
    locked.row = await LOCK.one(step.db, ids=[locked.id])


def require_same_items(old: Plan, new: Plan, name: str) -> None:
    """Refuse a version that would prepare the job differently: a single item is not prepared."""

    def basis(plan: Plan) -> object:
        job = plan.jobs.get(name)
        target = job.target if deletes_rows(job) else None
        return job and (job.for_each, job.if_, job.pool, target)

    if basis(old) != basis(new):
        raise Refused(
            f'the latest version changes the `for_each`, `if`, `pool` or `target` of job "{name}", '
            "so no item can move to it alone; rerun what failed, or the whole job"
        )


async def child_ended(advancer: Advancer, step: Step, locked: LockedRun, child: ChildEnded) -> None:
    if not (attempt := await RUNNING.first(step.db, attempt=child.attempt)):
        return
    verdict = verdict_on_child(child, attempt["stop"] and Stop(attempt["stop"]), attempt["timeout"])
    committed = await committed_by(step, UUID(child.run))
    if committed and child.state is State.SUCCEEDED:
        committed = Committed.YES
    output = Output(value=child.run)
    outcome = Outcome(attempt=child.attempt, result="succeeded", output=output, committed=committed)
    if verdict.state is State.SUCCEEDED:
        if not (judged := await check_result(step, locked, attempt, outcome, advancer.scopes)):
            return
        verdict = judged
    step.end_attempt(attempt, replace(verdict, committed=committed), output)
