"""Matches the source's columns with the target's."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from headrace.definitions.jobs.load import ColumnMapping
from headrace.definitions.problems import listed, quoted
from headrace.definitions.spelling import Speller
from headrace_executor.errors import JobError
from headrace_executor.rows.column_names import meant_by
from headrace_executor.rows.columns import Column
from headrace_executor.rows.source import Pair


class ChosenColumn(NamedTuple):
    position: int
    source: Column
    offered: Column
    """The same, under the name that it has in the target."""


def index_of(name: str, columns: Sequence[Column], owner: str, advice: str = "") -> int:
    """The column of just that name, or else the only one that differs in case, spaces or `_`."""
    names = [column.name for column in columns]
    found = meant_by(name, names)
    if len(found) == 1:
        return found[0]
    if not found:
        hint = Speller(names).hint(name) or f" It has {listed(map(quoted, names), 'and')}."
        raise JobError(f"{owner} has no column {quoted(name)}.{hint} {advice}".strip())
    alike = list(dict.fromkeys(names[index] for index in found))
    if len(alike) == 1:
        raise JobError(f"{owner} has {len(found)} columns named {quoted(name)}. Rename them")
    raise JobError(
        f"{quoted(name)} could be {listed(map(quoted, alike))} in {owner}. Write it exactly so"
    )


def chosen(columns: Sequence[Column], mappings: Sequence[ColumnMapping]) -> list[ChosenColumn]:
    if not columns:
        raise JobError("the source has no columns")
    mappings = mappings or [ColumnMapping.model_validate({"from": c.name}) for c in columns]
    indexes = [index_of(mapping.from_ or "", columns, "the source") for mapping in mappings]
    return [
        ChosenColumn(
            index, columns[index], Column(mapping.to or columns[index].name, columns[index].type)
        )
        for index, mapping in zip(indexes, mappings, strict=True)
    ]


def offered_by(source: Sequence[Column], mappings: list[ColumnMapping]) -> list[Column]:
    return [each.offered for each in chosen(source, mappings)]


def paired(
    columns: Sequence[ChosenColumn], target: list[Column], table: str, *, are_listed: bool
) -> list[Pair]:
    """`are_listed` says that the job names the columns, so none may be passed over."""
    owner = f"the table {table}"
    advice = "" if are_listed else "To rename columns or leave some out, list them in `columns`"
    pairs = [
        Pair(position, source, target[index_of(offered.name, target, owner, advice)])
        for position, source, offered in columns
    ]
    for name, count in Counter(pair.target.name for pair in pairs).items():
        if count > 1:
            rivals = [quoted(pair.source.name) for pair in pairs if pair.target.name == name]
            raise JobError(f"{listed(rivals, 'and')} would all go into the column {quoted(name)}")
    loaded = [pair for pair in pairs if not pair.target.generated]
    if not loaded or (are_listed and len(loaded) < len(pairs)):
        name = next(pair.target.name for pair in pairs if pair.target.generated)
        raise JobError(f"{owner} computes its column {quoted(name)}, so that cannot be loaded")
    return loaded


def key_names(keys: Sequence[str], loaded: Sequence[Column]) -> list[str]:
    advice = "Each of `keys` must be among them"
    return [loaded[index_of(key, loaded, "what is loaded", advice)].name for key in keys]
