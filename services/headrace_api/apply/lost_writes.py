"""Finds the tables and columns that a change would leave with no writer. It is pure."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from headrace.store.table_lookup import TableRef


class JobWrites(NamedTuple):
    workflow: str
    job: str
    tables: Mapping[TableRef, frozenset[str] | None]
    """Each with the columns that get values, in lower case. None if they are unknown."""
    may_write_more: bool = False
    is_script: bool = False


class Loss(NamedTuple):
    table: TableRef
    columns: frozenset[str] | None
    """None if it is the whole table."""


def losses(before: Iterable[JobWrites], after: Sequence[JobWrites]) -> Iterator[Loss]:
    """`before` has the jobs that change. `after` has what they become, and the other writers.

    Whatever a job may still write is no loss. Of scripts that state nothing, only those in the
    same workflow are taken to, or one new `bash` job would hide every loss.
    """
    unsure = [job for job in after if job.may_write_more]
    if any(not job.is_script for job in unsure):
        return
    excused = {job.workflow for job in unsure}
    had: dict[int, tuple[TableRef, set[str]]] = {}
    for job in (job for job in before if job.workflow not in excused):
        for table, columns in job.tables.items():
            if not table.is_pattern:
                had.setdefault(table.key, (table, set()))[1].update(columns or ())
    kept: dict[int, list[frozenset[str] | None]] = {}
    patterns = set()
    for table, columns in (each for job in after for each in job.tables.items()):
        kept.setdefault(table.key, []).append(columns)
        if table.is_pattern:
            patterns.add(table)
    for key, (table, old) in had.items():
        if any(may_be(pattern, table) for pattern in patterns) or None in kept.get(key, ()):
            continue
        if key not in kept:
            yield Loss(table, None)
        elif lost := frozenset(old.difference(*filter(None, kept[key]))):
            yield Loss(table, lost)


def may_be(pattern: TableRef, table: TableRef) -> bool:
    """A pattern with no database's id is on a connection that is not stored yet."""
    written, name = (each.name.replace('"', "").lower() for each in (pattern, table))
    is_alike = fnmatchcase(name, written.replace("[", "[[]").replace("?", "[?]"))
    return is_alike and pattern.database_id in (0, table.database_id)
