"""Who needs a table or column that would no longer be written, and the warning that says so."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from pydantic import BaseModel

from headrace.definitions.jobs.wait import WaitJob
from headrace.definitions.kinds.workflow import Workflow
from headrace.store.downstream import MOST_NODES
from headrace_api.apply.lost_writes import Loss

NAMED = 3
NOT_CODE = re.compile(r"'[^']*'|--.*")


class ImpactWarning(BaseModel, use_attribute_docstrings=True):
    message: str
    table: str
    column: str | None
    """None if the whole table would no longer be written."""
    workflows: list[str]
    """Those that need it."""


class User(NamedTuple):
    workflow: str
    job: str | None
    verb: str = "reads it"

    def __str__(self) -> str:
        job = f'job "{self.job}" of ' if self.job else ""
        return f'{job}workflow "{self.workflow}" {self.verb}'


Users = defaultdict[tuple[int, str | None], dict[User, None]]
"""By table and column. The column is None for any use of the table."""


def named_columns(
    sql: str, reads: set[tuple[int, str | None]], lost: Mapping[int, Collection[str]]
) -> set[tuple[int, str | None]]:
    """Lineage lacks the columns that are only filtered or joined on, so their names must do."""
    words = [word.lower() for word in re.findall(r"\w+", NOT_CODE.sub(" ", sql))]
    named = {word for before, word in pairwise(["", *words]) if before != "as"}
    named -= {column for _, column in reads}  # lineage tells whose these are
    tables = (table for table, column in reads if column is None and table in lost)
    return {(table, column) for table in tables for column in lost[table] if column in named}


def awaited_by(workflow: Workflow) -> Iterator[tuple[str, User]]:
    for table in workflow.upstream.tables if workflow.upstream else ():
        yield table, User(workflow.name, None, "has it upstream")
    for job in workflow.jobs:
        if isinstance(job, WaitJob) and job.table:
            yield job.table, User(workflow.name, job.name, "waits for it")


def warnings_about(lost: list[Loss], users: Users) -> Iterator[ImpactWarning]:
    for table, columns in sorted(lost, key=lambda each: each.table.id):
        for column in [None] if columns is None else sorted(columns):
            if not (own := list(users.get((table.key, column), ()))):
                continue
            what = table.id if column is None else f'column "{column}" of {table.id}'
            more = f", and {len(own) - NAMED} more need it" if len(own) > NAMED else ""
            who = ", and ".join(map(str, own[:NAMED]))
            yield ImpactWarning(
                message=f"{what} would no longer be written, but {who}{more}",
                table=table.id,
                column=column,
                workflows=sorted({each.workflow for each in own})[:MOST_NODES],
            )
