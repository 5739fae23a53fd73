"""A workflow's health: the result of its real run with the latest plan time.

It is read from the runs, by a few steps down indexes, so nothing can fall out of step with them.
docs/reference/health.md has the rules in words.
"""

from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Select, case, exists, func, select, true

from headrace.store.tables import among, attempts, definitions, runs
from headrace.store.tables.run_state import run_has_result, run_last_failed, run_rank
from headrace.store.version_cache import is_defined


class Health(StrEnum):
    HEALTHY = "healthy"
    FAILING = "failing"


RESULT = (
    run_rank[0].label("counts_from"),
    run_rank[1].label("result_at_or_end"),
    case((~run_has_result, None), (run_last_failed, Health.FAILING), else_=Health.HEALTHY).label(
        "health"
    ),
)
"""Of a run: its rank, and the health that it gives if it ranks highest. Null if it gives none."""


def is_replaced(*where: ColumnElement[bool]) -> ColumnElement[bool]:
    """Its parent's job or item was tried again, and the run which that started has a result."""
    own, later = attempts.alias("own"), attempts.alias("later")
    has_result = exists().where(runs.c.id == later.c.child_run_id, run_has_result, *where)
    return (
        exists()
        .where(
            own.c.id == runs.c.parent_attempt_id,
            *(later.c[key] == own.c[key] for key in ("run_id", "job", "item")),
            later.c.number > own.c.number,
            has_result.correlate_except(runs),
        )
        .correlate(runs)
    )


def deciding_run(workflow: ColumnElement[int], *where: ColumnElement[bool]) -> Select[Any]:
    """Its `id`, its parent and RESULT, or no row if no run of the workflow has a result.

    The runs that one parent run started are parts of one piece of work, such as a region each.
    So the success of one does not make up for the failure of another.
    """
    counted = select(runs.c.id).where(runs.c.definition_id == workflow, run_has_result, *where)
    highest = counted.order_by(*(each.desc() for each in run_rank)).limit(1).correlate_except(runs)
    last = runs.alias("last")
    failed_sibling = (
        counted.where(runs.c.parent_run_id == last.c.parent_run_id, run_last_failed)
        .where(~is_replaced(*where))
        .order_by(runs.c.id)
        .limit(1)
        .correlate_except(runs)
    )
    chosen = (
        select(func.coalesce(failed_sibling.scalar_subquery(), last.c.id))
        .where(last.c.id == highest.scalar_subquery())
        .correlate_except(last)
    )
    return (
        select(runs.c.id, runs.c.parent_run_id, *RESULT)
        .where(runs.c.id == chosen.scalar_subquery())
        .limit(1)  # keeps it one look-up for each workflow, and never a join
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
