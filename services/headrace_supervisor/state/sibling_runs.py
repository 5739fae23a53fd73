"""Tells whether all the runs of a sub-workflow that one run is to start have succeeded.

They are parts of one piece of work, such as a region each. Some may not exist yet, so they are
found from the top run down, through every `workflow` job that leads to the sub-workflow.
"""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Text, func, select, true

from headrace.definitions.jobs.job import Job
from headrace.definitions.jobs.workflow import WorkflowJob
from headrace.definitions.kinds.workflow import Workflow
from headrace.runs.plan import reachable
from headrace.runs.run import WHOLE
from headrace.runs.states import ENDED, State
from headrace.store.db.query import Batch, Db, Query, Row, any_of, given
from headrace.store.tables import attempts, jobs, runs
from headrace.store.version_cache import VersionCache

_these = runs.c.id == any_of("ids", runs.c.id)
_links = ("id", "parent_run_id", "parent_attempt_id")
_up = select(runs.c.id.label("start"), *runs.c[_links]).where(_these).cte("up", recursive=True)
_up = _up.union_all(select(_up.c.start, *runs.c[_links]).where(runs.c.id == _up.c.parent_run_id))
TOPS = Query(select(_up.c.start, _up.c.id).where(_up.c.parent_run_id.is_(None)))
STARTING_JOBS = Query(
    select(attempts.c.run_id, attempts.c.job).where(attempts.c.id == _up.c.parent_attempt_id)
)
PARENTS = Query(
    select(*runs.c["id", "workflow", "state", "version_id"], runs.c.pins.cast(Text)).where(_these)
)

ASKED = Batch("asked", jobs.c.run_id, jobs.c.job)
_whole, _part = jobs.alias("whole"), jobs.alias("part")
_of_whole, _of_part, _of_attempt = (
    (table.c.run_id == ASKED.c.run_id) & (table.c.job == ASKED.c.job)
    for table in (_whole, _part, attempts)
)
_last = (
    select(attempts.c.child_run_id)
    .where(_of_attempt, attempts.c.item == _part.c.item)
    .order_by(attempts.c.number.desc())
    .limit(1)
    .lateral("last")
)
# Each item of a job that has some, and else the job itself.
_is_part = _part.c.item.between(
    func.least(func.coalesce(_whole.c["items"], 0) - 1, 0), func.coalesce(_whole.c["items"], 0) - 1
)
_awaited = jobs.alias("awaited")
_state_of_job = select(_awaited.c.state).where(
    _awaited.c.run_id == runs.c.id,
    _awaited.c.job == given("others_job", jobs.c.job),
    _awaited.c.item == WHOLE,
)
PARTS = Query(
    select(
        ASKED.c.run_id,
        ASKED.c.job,
        *_part.c["state", "blocked_by"],
        func.coalesce(_part.c.mark, _whole.c.mark).label("mark"),
        runs.c.id.label("child"),
        runs.c.workflow.label("child_workflow"),
        runs.c.state.label("child_state"),
        _state_of_job.scalar_subquery().label("job_state"),
    ).select_from(
        ASKED.table.outerjoin(_whole, _of_whole & (_whole.c.item == WHOLE))
        .outerjoin(_part, _of_part & _is_part)
        .outerjoin(_last, true())
        .outerjoin(runs, runs.c.id == _last.c.child_run_id)
    )
)


class MissingPart(NamedTuple):
    words: str
    is_open: bool
    """It may still succeed with no rerun."""


class SiblingRuns:
    def __init__(
        self, db: Db, versions: VersionCache, workspace: int, workflow: str, job: str | None = None
    ) -> None:
        """With `job`, a run is good enough once that job of it has succeeded."""
        self._db, self._versions = db, versions
        self._workspace, self._workflow = workspace, workflow
        self._job = job
        self._leads_here = {workflow: True}

    async def missing(self, top: UUID, asker: tuple[UUID, str] | None = None) -> list[MissingPart]:
        """The parts under `top` that have not succeeded.

        `asker` is a run and its job. The jobs that have to wait for that one are left out.
        """
        above = await STARTING_JOBS.all(self._db, ids=[asker[0]]) if asker else []
        own = {row["run_id"]: row["job"] for row in above} | dict([asker] if asker else [])
        found: list[MissingPart] = []
        level = set(own) if top in own else {top}
        while level:
            parents = {row["id"]: row for row in await PARENTS.all(self._db, ids=list(level))}
            asked = [
                (id_, job)
                for id_, parent in parents.items()
                for job in await self._jobs_of(parent, own.get(id_))
            ]
            level = set()
            for part in await PARTS.all(self._db, **ASKED.of(asked), others_job=self._job):
                if missing := judge(part, parents[part["run_id"]], self._workflow, self._job):
                    found.append(missing)
                elif is_started(part) and part["child_workflow"] != self._workflow:
                    level.add(part["child"])
        return found

    async def _jobs_of(self, parent: Row, held_up: str | None) -> list[str]:
        plan = await self._versions.plan(self._db, parent["version_id"], parent["pins"])
        later = {held_up, *reachable(plan.dependants, [held_up])} if held_up else set()
        return [
            name for name, job in plan.jobs.items() if name not in later and await self._starts(job)
        ]

    async def _starts(self, job: Job) -> bool:
        if not isinstance(job, WorkflowJob):
            return False
        name = job.workflow
        if name not in self._leads_here:
            self._leads_here[name] = False
            found = await self._versions.newest(self._db, self._workspace, Workflow, [name])
            inner = [await self._starts(each) for other in found.values() for each in other.jobs]
            self._leads_here[name] = any(inner)
        return self._leads_here[name]


async def top_runs(db: Db, ids: Collection[UUID]) -> dict[UUID, UUID]:
    """For each run, the one without a parent that it descends from. That may be itself."""
    found = {row["start"]: row["id"] for row in await TOPS.all(db, ids=list(ids))}
    return {id_: found.get(id_, id_) for id_ in ids}


def is_started(part: Row) -> bool:
    """Whether the run that its last attempt started is the one that stands for it."""
    is_outdated = part["state"] in (State.WAITING, State.RETRYING, State.SKIPPED)
    return bool(part["child"]) and not is_outdated and part["mark"] != State.SUCCEEDED


def judge(part: Row, parent: Row, workflow: str, awaited: str | None) -> MissingPart | None:
    state = part["state"] or State.WAITING
    is_open = state not in ENDED and parent["state"] not in ENDED
    job = f'job "{part["job"]}" of "{parent["workflow"]}" (run {parent["id"]})'
    if is_started(part):
        outcome = part["job_state"] if awaited else part["child_state"]
        if part["child_workflow"] != workflow or outcome == State.SUCCEEDED:
            return None
        words = f"run {part['child']}, which {job} started, is {part['child_state']}"
        return MissingPart(words, is_open or part["child_state"] not in ENDED)
    is_excused = part["mark"] in (State.SUCCEEDED, State.SKIPPED)
    if (
        is_excused
        or state == State.SUCCEEDED
        or (state == State.SKIPPED and not part["blocked_by"])
    ):
        return None
    return MissingPart(f"{job} has not started all its runs", is_open)
