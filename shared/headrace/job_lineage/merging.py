"""Adds up the lineage of a job's parts or variants."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from headrace.sql_lineage.model import Dataset, Lineage, Origins, Write
from headrace.sql_lineage.rows import combined


def merged(parts: Iterable[Lineage]) -> Lineage:
    parts = list(parts)
    writes: dict[Dataset, list[Write]] = {}
    for part in parts:
        for dataset, write in part.writes.items():
            writes.setdefault(dataset, []).append(write)
    results = [part.result for part in parts if part.result]
    return Lineage(
        reads=frozenset(each for part in parts for each in part.reads),
        writes={dataset: merged_write(each) for dataset, each in writes.items()},
        dropped=frozenset(each for part in parts for each in part.dropped),
        result=merged_write(results) if results else None,
        unknown=tuple(dict.fromkeys(each for part in parts for each in part.unknown)),
        wanted=frozenset(each for part in parts for each in part.wanted),
    )


def merged_write(writes: Sequence[Write]) -> Write:
    columns: dict[str, list[Origins]] = {}
    for write in writes:
        for name, origins in write.columns.items():
            columns.setdefault(name, []).append(origins)
    return replace(
        writes[0],
        sources=frozenset(each for write in writes for each in write.sources),
        columns={name: combined(origins) for name, origins in columns.items()},
        has_unknown_columns=any(write.has_unknown_columns for write in writes),
    )


def with_stated(found: Lineage, stated: Lineage) -> Lineage:
    """What a job states stands for all that was unknown in it."""
    writes = {each: write for each, write in stated.writes.items() if each not in found.writes}
    both = merged([replace(found, unknown=()), replace(stated, writes=writes)])
    return replace(both, result=found.result or stated.result)
