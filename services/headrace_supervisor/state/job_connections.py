"""The connections that a job names."""

from headrace.definitions.fields import NAME
from headrace.definitions.jobs.job import Job
from headrace.runs.plan import Plan
from headrace.runs.states import HIDDEN_RUN


def connections_of(job: Job, cause: str) -> list[str]:
    """Their names as written, which may be templates."""
    names = job.connection_names()
    if cause == HIDDEN_RUN and job.target_connection:
        names.remove(job.target_connection)  # a placeholder
    return names


def agency_of(plan: Plan, job: Job) -> str | None:
    return plan.workflow.agency if job.uses_agency else None


def evident_connections(plan: Plan, name: str, cause: str) -> list[str]:
    """Those that are known before the attempt is assigned.

    That leaves out names that are templates, buckets, and a container's metastore.
    """
    job = plan.jobs[name]
    written = (*connections_of(job, cause), agency_of(plan, job))
    return sorted({each for each in written if each and NAME.fullmatch(each)})
