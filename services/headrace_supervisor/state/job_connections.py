"""Which connections does a job name?"""

from headrace.definitions.fields import NAME
from headrace.definitions.jobs.job import Job, ProcessJob
from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.jobs.spark import SparkJob
from headrace.runs.plan import Plan
from headrace.runs.states import HIDDEN_RUN


def connections_of(job: Job, cause: str) -> list[str]:
    """As they are written."""
    names = job.connection_names()
    if cause == HIDDEN_RUN and isinstance(job, LoadJob):
        names.remove(job.target.connection)  # a placeholder
    return names


def agency_of(plan: Plan, job: Job) -> str | None:
    agency = plan.workflow.agency
    return agency if agency and isinstance(job, ProcessJob | SparkJob | LoadJob) else None


def evident_connections(plan: Plan, name: str, cause: str) -> list[str]:
    """Without those that only its grant can tell: templates, buckets, a container's metastore."""
    job = plan.jobs[name]
    written = (*connections_of(job, cause), agency_of(plan, job))
    return sorted({each for each in written if each and NAME.fullmatch(each)})
