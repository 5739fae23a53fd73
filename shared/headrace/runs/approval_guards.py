"""Refuses a mark, a rerun or a choice of jobs that would bypass an approval."""

from collections.abc import Collection

from headrace.definitions.jobs.approval import ApprovalJob
from headrace.runs.events import Mark, Refused
from headrace.runs.plan import Plan, reachable
from headrace.runs.run import JobRecord, Run
from headrace.runs.states import State


def require_markable(run: Run, command: Mark) -> None:
    name = command.job
    if name in run.plan.approvals:
        raise Refused(
            f'job "{name}" is an approval, so it cannot be marked; approve or reject it, '
            "rerun it to ask again, or cancel the run"
        )
    for approval, (before, after) in run.plan.approvals.items():
        is_given = run.get(approval).state is State.SUCCEEDED
        if name in after and not (is_given or has_begun(run.get(name))):
            raise Refused(
                f'job "{name}" comes after the approval "{approval}", which has not been given, '
                "so it cannot be marked"
            )
        if name in before and (danger := danger_of_mark(run, command, approval)):
            raise Refused(f'marking job "{name}" {command.state} {danger}; rerun the job instead')


def danger_of_mark(run: Run, command: Mark, approval: str) -> str | None:
    """What a mark on a job before the approval could do to it."""
    plan, (before, after) = run.plan, run.plan.approvals[approval]
    between = reachable(plan.dependants, [command.job]) & before
    reopens = any(run.get(name).state is State.SKIPPED for name in between)
    if reopens and has_begun(run.get(approval)):
        return f'would run skipped jobs that the approval "{approval}" has not seen'
    # A marked job has no output for a condition or a list to read, now or in a rerun.
    skips_job = command.state == "skipped" and command.item is None  # an item's job succeeds
    may_skip = skips_job or any(
        plan.jobs[name].if_ is not None or plan.jobs[name].when == "failed"
        for name in (*between, approval)
    )
    goes_on = any(plan.jobs[name].when == "none_failed" for name in after)
    if (may_skip and goes_on) or isinstance(plan.jobs[approval].for_each, str):
        return f'could let the jobs after the approval "{approval}" run without it'
    return None


def has_begun(record: JobRecord) -> bool:
    return record.tries > 0 or record.items is not None


def require_asked_anew(run: Run, rerun: set[str], downstream: set[str]) -> None:
    """A decision is about what came before it, and is for all that comes after it."""
    for approval in run.plan.approvals:
        record = run.get(approval)
        if approval in downstream and has_begun(record) and not record.ended:
            raise Refused(
                f'the approval "{approval}" is asking about what that would change; '
                "reject it or cancel the run, and then rerun"
            )
        if approval in rerun | downstream and not downstream <= rerun:
            raise Refused(
                f'the approval "{approval}" must be asked again, so the jobs downstream cannot '
                "be left out of this rerun"
            )


def cancelled_approval(run: Run, name: str) -> str | None:
    """One before this job, which a cancel has kept from being decided."""
    for approval, (before, after) in run.plan.approvals.items():
        is_open = name in after and run.get(approval).state is not State.SUCCEEDED
        if is_open and any(run.get(job).state is State.CANCELLED for job in (approval, *before)):
            return approval
    return None


def outdated_by_version(old: Run, new: Run) -> set[str]:
    """The jobs to run afresh, once a rerun has moved a run to a version with other approvals."""
    for approval, (_, after) in old.plan.approvals.items():
        kept = new.plan.approvals.get(approval)
        freed = not kept or (after & new.plan.jobs.keys()) - kept.after
        if freed and old.get(approval).state in (State.FAILED, State.CANCELLED, State.SKIPPED):
            raise Refused(
                f'the approval "{approval}" was not given, and the latest version runs jobs '
                "without it; start a new run"
            )
    outdated: set[str] = set()
    for approval, (_, after) in new.plan.approvals.items():
        if terms_of(old.plan, approval) == terms_of(new.plan, approval):
            continue
        if done := sorted(name for name in after if new.get(name).state is State.SUCCEEDED):
            raise Refused(
                f'the latest version adds or changes the approval "{approval}", and job '
                f'"{done[0]}" after it has run; rerun from "{approval}", or on the same version'
            )
        outdated |= {approval, *after}
    return outdated


def terms_of(plan: Plan, name: str) -> object:
    """Who decides, when, and about what."""
    if not isinstance(job := plan.jobs.get(name), ApprovalJob):
        return None
    who = set(job.approvers or ()), job.deciding_role
    return who, job.when, job.if_, job.for_each, job.table, plan.approvals[name].before


def missing_from_choice(plan: Plan, only: Collection[str]) -> list[str]:
    """A job after an approval runs only with all the jobs before it."""
    upstream = {job.name: job.after for job in plan.workflow.jobs}
    approvals = {job.name for job in plan.workflow.jobs if isinstance(job, ApprovalJob)}
    dependants: dict[str, list[str]] = {name: [] for name in upstream}
    for name, before in upstream.items():
        for each in before:
            dependants[each].append(name)
    guarded = reachable(dependants, approvals).intersection(only)
    needed = reachable(upstream, guarded)
    if not (missing := [name for name in upstream if name in needed and name not in only]):
        return []
    return [
        f'jobs after the approval "{min(needed & approvals)}" run only together with all the jobs '
        f'before them, and "{missing[0]}" is left out'
    ]
