"""What a script or a job reads and writes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Dataset(NamedTuple):
    """A table or view, files, or an API. A table's parts are in the case that its dialect gives."""

    kind: Literal["table", "file", "api"]
    name: str
    """A table's own name, or a path or URL. That has no login or query."""
    schema: str = ""
    """Empty for a table only if its connection has no default schema."""
    database: str = ""
    """Empty for the connection's own database."""
    connection: str = ""
    is_pattern: bool = False
    """Each `*` in its parts stands for what only a run can tell."""

    def __str__(self) -> str:
        return ".".join(filter(None, (self.database, self.schema, self.name)))


class Origin(NamedTuple):
    """A column that another one's values are made from."""

    dataset: Dataset
    column: str


Origins = frozenset[Origin] | None
"""Empty for a constant, and None if they are unknown."""


@dataclass(frozen=True, slots=True)
class Write:
    """All that is done to one dataset."""

    sources: frozenset[Dataset] = frozenset()
    """What its rows are made from or chosen by, seen through temporary and staging tables."""
    columns: Mapping[str, Origins] = field(default_factory=dict)
    """The columns that get values."""
    has_unknown_columns: bool = False
    """Others may get values too, as by a `*` over a table whose columns were not given."""
    is_created: bool = False
    """It is made anew, so it has no columns but these."""
    statements: tuple[int, ...] = ()
    """The positions in `split(sql)` of the statements whose row counts are its own."""
    view: str | None = None
    """If it is made as a plain view: its query."""


class Unknown(NamedTuple):
    """A part whose lineage cannot be told."""

    reason: str
    line: int | None = None
    may_write: bool = True
    """If not, it only hides what is read."""

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}" if self.line else self.reason


@dataclass(frozen=True, slots=True)
class Lineage:
    reads: frozenset[Dataset] = frozenset()
    """It has every write's sources. A view is here together with what it is known to read."""
    writes: Mapping[Dataset, Write] = field(default_factory=dict)
    dropped: frozenset[Dataset] = frozenset()
    """Tables that were there before, and are gone or have another name."""
    result: Write | None = None
    """Where the rows of its last query come from."""
    unknown: tuple[Unknown, ...] = ()
    """What else is here is still true."""
    wanted: frozenset[Dataset] = frozenset()
    """The tables whose columns, or whose existence, would make it more exact."""

    @property
    def has_unknown_writes(self) -> bool:
        return any(each.may_write for each in self.unknown)
