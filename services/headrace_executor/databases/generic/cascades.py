"""Refuses a load whose DELETE or UPDATE would reach rows that it does not load again.

A foreign key is refused for being there. What a trigger does is known only once it has run, so it
may run, and the load is rolled back if it has deleted rows of another table.
"""

from collections.abc import Iterable

from headrace.definitions.problems import listed
from headrace_executor.databases.generic.session import Session
from headrace_executor.errors import JobError

OUTSIDE = "the target that do not meet `replace_where`"


class Cascades:
    """As it is, for a database in which no change reaches further."""

    def __init__(self, session: Session, parts: list[str]) -> None:
        self.session = session
        self.parts = parts

    async def is_referred_to(self) -> bool:
        """Whether a foreign key of another table is known to refer to it."""
        return False

    async def before_delete(self, statement: str, *, whole: bool) -> None:
        """`whole` is for one of every row."""

    async def after_delete(self, rows: int | None) -> int | None:
        """Is given the count of the deleted rows, and corrects it. None is an unknown count."""
        return rows

    async def before_merge(self, joined: str, changing: list[str]) -> None:
        """`joined` is SQL for the rows to update, as `t`, with their new values, as `s`."""

    async def before_commit(self) -> None:
        """For what may have been put off until now."""


def refuse_foreign_keys(tables: Iterable[object]) -> None:
    if names := _named(tables):
        raise JobError(
            f"deleting its rows would also change {names}, through a foreign key with ON DELETE. "
            "Use `mode: upsert`"
        )


def refuse_triggers(tables: Iterable[object]) -> None:
    if names := _named(tables):
        raise JobError(
            f"deleting its rows would also delete rows of {names}, through a trigger or a rule. "
            "Use `mode: upsert`, or delete them in a sql job"
        )


def refuse_updates(tables: Iterable[object]) -> None:
    if names := _named(tables):
        raise JobError(
            f"updating its rows would also change {names}, through a foreign key with ON UPDATE. "
            "Leave the column that it refers to out of `columns`, or change it in a sql job"
        )


def refuse_heirs(tables: Iterable[object]) -> None:
    if names := _named(tables):
        raise JobError(
            f"the load would also change rows of {names}, through inheritance. Load the table "
            "that holds them"
        )


def refuse_foreign_tables(tables: Iterable[object]) -> None:
    if names := _named(tables):
        raise JobError(
            f"the rows of {names} are on another server, where a change could reach other tables "
            "unseen. Load them through a connection to that server"
        )


def _named(tables: Iterable[object]) -> str:
    names = sorted(set(map(str, tables)))
    return listed(names, "and") if names else ""
