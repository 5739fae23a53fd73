"""Compares a table with its source's columns, and plans how `create` makes it follow them."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from headrace.definitions.problems import listed, quoted
from headrace_executor.databases.generic.alterations import Change
from headrace_executor.databases.generic.writer import Writer
from headrace_executor.errors import JobError
from headrace_executor.loading.column_matching import index_of
from headrace_executor.rows.column_names import meant_by
from headrace_executor.rows.columns import Column

Say = Callable[[str], None]


class Drift(NamedTuple):
    change: Change
    advice: dict[str, str]
    """By column that stays too narrow: what to do if one of its values does not fit."""


def matches(names: Sequence[str], columns: Sequence[Column]) -> dict[str, list[Column]]:
    """The columns that each name may mean. One that has its exact match means no other name."""
    wanted = set(names)
    exact = {column.name: column for column in columns}
    free = [column for column in columns if column.name not in wanted]
    others = [column.name for column in free]
    return {
        name: [exact[name]] if name in exact else [free[n] for n in meant_by(name, others)]
        for name in names
    }


def new_columns(offered: Sequence[Column], columns: Sequence[Column]) -> list[Column]:
    found = matches([column.name for column in offered], columns)
    return [column for column in offered if not found[column.name]]


def too_narrow(
    writer: Writer, offered: Sequence[Column], columns: Sequence[Column]
) -> list[Column]:
    """The table's columns that are, each with the type that it needs."""
    found = matches([column.name for column in offered], columns)
    return [
        Column(column.name, wider)
        for source in offered
        if len(found[source.name]) == 1
        for column in found[source.name]
        if not (column.generated or source.type.is_same(column.type))
        and (wider := writer.alterations.wider(column.type, source.type))
    ]


def has_drifted(writer: Writer, offered: Sequence[Column], columns: Sequence[Column]) -> bool:
    return bool(new_columns(offered, columns) or too_narrow(writer, offered, columns))


async def find_drift(
    writer: Writer, offered: Sequence[Column], columns: Sequence[Column], say: Say
) -> Drift:
    """A column that cannot be widened stays as it is, since its values may well fit."""
    added, needed = new_columns(offered, columns), too_narrow(writer, offered, columns)
    if len(added) == len(offered):
        raise JobError(
            f"the table {'.'.join(writer.parts)} has no column {quoted(added[0].name)}, nor any "
            f"other of the source. It has {listed((quoted(c.name) for c in columns), 'and')}. Is "
            "it the right table? To rename columns, list them in `columns`"
        )
    added = await writer.declared(added) if added else []
    obstacles = await writer.alterations.obstacles(needed) if needed else {}
    old, advice = {column.name: column.type for column in columns}, {}
    for column in added:
        say(f"Adding the column {quoted(column.name)} ({column.type})")
    for column in needed:
        what = f"the column {quoted(column.name)} from {old[column.name]} to {column.type}"
        if why := obstacles.get(column.name):
            say(f"Not widening {what}, since {why}. Its values are checked instead")
            advice[column.name] = f"`create` cannot widen it to {column.type}, since {why}"
        else:
            say(f"Widening {what}")
    return Drift(Change(added, [c for c in needed if c.name not in obstacles]), advice)


def with_advice(columns: Sequence[Column], advice: dict[str, str]) -> list[Column]:
    return [replace(c, advice=advice[c.name]) if c.name in advice else c for c in columns]


async def alter_now(writer: Writer, offered: Sequence[Column], say: Say) -> list[Column]:
    """Gives the table's columns. On MySQL it commits, so it comes before anything is written."""
    columns = await writer.columns()
    if not (columns and has_drifted(writer, offered, columns)):
        return columns
    await writer.take_turn()
    change, advice = await find_drift(writer, offered, await writer.columns(), say)
    if change.columns:
        await writer.alter(change)
    return with_advice(await writer.columns(), advice)


async def unchanged(
    writer: Writer, offered: Sequence[Column], columns: list[Column], table: str
) -> list[Column]:
    """The columns of a table that may not be altered. Errors say what `create` would do."""
    for column in new_columns(offered, columns)[:1]:
        advice = "To add it, give the target `create: true`"
        with contextlib.suppress(JobError):  # Headrace cannot add it either
            [declared] = await writer.declared([column])
            advice += f", or run: {writer.alterations.adding(declared)}"
        advice += ". To rename columns or leave some out, list them in `columns`"
        index_of(column.name, columns, f"the table {table}", advice)
    advice = (
        "Change the column's type to {}, let `create: true` on the target widen it, or cut the "
        "value with a `transform`"
    )
    needed = too_narrow(writer, offered, columns)
    return with_advice(columns, {column.name: advice.format(column.type) for column in needed})


async def vanished(
    writer: Writer, loaded: Sequence[Column], columns: Sequence[Column]
) -> list[str]:
    """The table's columns that neither the load nor the database fills."""
    filled = {column.name for column in loaded}
    names = [c.name for c in columns if not (c.name in filled or c.generated)]
    defaulted = await writer.alterations.filled_by_default() if names else set()
    return [name for name in names if name not in defaulted]
