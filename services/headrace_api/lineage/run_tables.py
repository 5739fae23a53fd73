"""The tables that the jobs of one run have written, and those that they read."""

from datetime import timedelta

from pydantic import BaseModel
from sqlalchemy import func, select

from headrace.access.roles import Role
from headrace.store.db.query import Query, given
from headrace.store.tables import NOW, datasets, job_lineages, runs, table_links, table_updates
from headrace.store.tables.lineage import link_reads
from headrace_api.http.context import TheCaller
from headrace_api.http.routing import new_router
from headrace_api.lineage.summaries import reading_lineage
from headrace_api.lineage.tables import is_still_unknown
from headrace_api.permissions.route_roles import needs
from headrace_api.runs.views import find_run, run_id_of

router = new_router("tables")

_updates = table_updates.c
_slack = timedelta(minutes=1)  # a transaction's time is that of its start
WRITES = Query(
    select(_updates.job, datasets.c.label, func.sum(_updates.rows))
    .join_from(table_updates, datasets, datasets.c.id == _updates.table_id)
    .join(runs, runs.c.id == _updates.run_id)
    .where(runs.c.id == given("run", runs.c.id))
    # Updates are indexed by their time, and not by their run.
    .where(_updates.at >= runs.c.created_at - _slack)
    .where(_updates.at <= func.coalesce(runs.c.ended_at, NOW) + _slack)
    .group_by(_updates.job, datasets.c.label)
    .order_by(datasets.c.label)
)
_workflow = given("workflow", table_links.c.definition_id)
READS = Query(
    select(table_links.c.job, datasets.c.label)
    .distinct()
    .join_from(table_links, datasets, datasets.c.id == table_links.c.table_id)
    .where(table_links.c.definition_id == _workflow, link_reads)
    .order_by(datasets.c.label)
)
UNKNOWN = Query(
    select(job_lineages.c.job, func.min(job_lineages.c.unknown))
    .where(job_lineages.c.definition_id == _workflow, is_still_unknown)
    .group_by(job_lineages.c.job)
)


class WrittenTable(BaseModel):
    id: str
    rows: int | None


class JobTables(BaseModel, use_attribute_docstrings=True):
    job: str
    reads: list[str]
    """Those of the live job, as its latest run or its definition tells. A draft's run has none."""
    writes: list[WrittenTable]
    """What it has committed in this run, with all its items and reruns."""
    unknown: str | None
    """Why the live job may read or write more."""


class RunTables(BaseModel):
    jobs: list[JobTables]


@router.get("/runs/{run}/tables")
@needs(Role.VIEWER)
async def read_run_tables(caller: TheCaller, run: str) -> RunTables:
    """It leaves out the jobs that have nothing to do with tables."""
    async with reading_lineage(caller) as db:
        row = await find_run(db, caller.workspace, run_id_of(run))
        plan = await caller.services.versions.plan(db, row["version_id"], row["pins"])
        jobs = {name: JobTables(job=name, reads=[], writes=[], unknown=None) for name in plan.jobs}
        for name, table, rows in await WRITES.all(db, run=row["id"]):
            if name in jobs:
                jobs[name].writes.append(WrittenTable(id=table, rows=rows))
        if row["version"] is not None:
            for name, table in await READS.all(db, workflow=row["definition_id"]):
                if name in jobs:
                    jobs[name].reads.append(table)
            for name, reason in await UNKNOWN.all(db, workflow=row["definition_id"]):
                if name in jobs:
                    jobs[name].unknown = reason
    return RunTables(jobs=[job for job in jobs.values() if job.reads or job.writes or job.unknown])
