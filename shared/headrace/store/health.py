"""A workflow's health: the result of its real run with the latest plan time.

It is read from the runs, by one step down an index, so nothing can fall out of step with them.
docs/health.md has the rules in words.
"""

from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Select, case, func, select, true

from headrace.runs.states import State
from headrace.store.catalog import is_defined
from headrace.store.tables import among, definitions, runs
from headrace.store.tables.work import run_has_result, run_rank


class Health(StrEnum):
    HEALTHY = "healthy"
    FAILING = "failing"


_failed = among(runs.c.state, State.FAILED) | (
    runs.c.has_failed & ~among(runs.c.state, State.SUCCEEDED)
)

RESULT = (
    run_rank[0].label("counts_from"),
    run_rank[1].label("result_at_or_end"),
    case((~run_has_result, None), (_failed, Health.FAILING), else_=Health.HEALTHY).label("health"),
)
"""Of a run: its rank, and the health that it gives if it ranks highest. Null if it gives none."""


def deciding_run(workflow: ColumnElement[int], *where: ColumnElement[bool]) -> Select[Any]:
    """Its `id` and RESULT, or no row if no run of the workflow has a result."""
    return (
        select(runs.c.id, *RESULT)
        .where(runs.c.definition_id == workflow, run_has_result, *where)
        .order_by(*(each.desc() for each in run_rank))
        .limit(1)
        .correlate_except(runs)
    )


is_workflow = among(definitions.c.kind, "Workflow")
# Not a draft's, a script's, a container's or a connection test.
run_is_real = runs.c.version.is_not(None) & is_workflow

deciding = deciding_run(definitions.c.id, is_workflow).lateral("deciding")
failing_workflows = (
    select(deciding.c.id)
    .select_from(definitions.join(deciding, true()))
    .where(is_workflow, is_defined, deciding.c.health == Health.FAILING)
)
count_of_failing = failing_workflows.with_only_columns(func.count()).scalar_subquery()
