"""Collapses a table's changes, so that each row is written once and their order does not matter.

A row here is its cells as the log has them, joined by CELL_END.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from headrace_executor.replication.log.shapes import Shape
from headrace_executor.replication.log.start_over import StartOver
from headrace_executor.rows.lines import CELL_END

UNCHANGED = b"\xfc"
"""Stands for a long value that an update has left out of the log. UTF-8 never holds this byte."""

Cells = list[bytes]
join = CELL_END.join


@dataclass(slots=True)
class Changes:
    """The keys of `deleted`, `updated` and `moved` are those of rows that the target has."""

    is_emptied: bool = False
    """That comes before the others."""
    deleted: list[bytes] = field(default_factory=list)
    """Only their keys."""
    inserted: list[bytes] = field(default_factory=list)
    updated: list[bytes] = field(default_factory=list)
    moved: list[bytes] = field(default_factory=list)
    """Updated to another key. The cells of the old key follow the row's."""

    def __len__(self) -> int:
        return len(self.deleted) + len(self.inserted) + len(self.updated) + len(self.moved)


def picker(indexes: Sequence[int]) -> Callable[[Cells], bytes]:
    pick = itemgetter(*indexes)
    return pick if len(indexes) == 1 else lambda cells: join(pick(cells))


class Collapser:
    def __init__(self, shape: Shape) -> None:
        self.name = shape.name
        self._key = picker([shape.logged.index(name) for name in shape.key])
        self._is_deferrable = shape.is_deferrable
        # Two rows may have the same deferrable key for a while, but the log has all their cells.
        self._identity = join if shape.is_deferrable else self._key
        self._rows: dict[bytes, bytes] = {}
        self._origins: dict[bytes, bytes] = {}
        """Of those rows that the target has: their identity there."""
        self._deleted: list[bytes] = []
        self._is_emptied = False

    @property
    def has_changes(self) -> bool:
        return bool(self._rows or self._deleted or self._is_emptied)

    def insert(self, cells: Cells) -> None:
        if (identity := self._identity(cells)) in self._rows:
            raise self._twins()
        self._rows[identity] = join(cells)

    def update(self, old: Cells | None, cells: Cells) -> None:
        """`old` has the cells that the log gives of the row before, and UNCHANGED for others."""
        rows, origins = self._rows, self._origins
        if old is None:
            identity = was = self._identity(cells)
        else:
            cells = filled(cells, old) if UNCHANGED in cells else cells
            identity, was = self._identity(cells), self._identity(old)
        earlier, row = rows.pop(was, None), join(cells)
        if identity in rows:
            raise self._twins()
        if earlier is None:
            origins[identity] = was
        else:
            if UNCHANGED in row:
                row = join(filled(cells, earlier.split(CELL_END)))
            if was != identity and was in origins:
                origins[identity] = origins.pop(was)
        rows[identity] = row

    def delete(self, old: Cells) -> None:
        identity = self._identity(old)
        if self._rows.pop(identity, None) is None:
            self._deleted.append(identity)
        elif identity in self._origins:
            self._deleted.append(self._origins.pop(identity))

    def empty(self) -> None:
        self._rows, self._origins, self._deleted, self._is_emptied = {}, {}, [], True

    def take(self) -> Changes:
        changes, origins = Changes(self._is_emptied, self._deleted), self._origins
        if self._is_deferrable:
            changes.deleted = [self._key(row.split(CELL_END)) for row in self._deleted]
        for identity, row in self._rows.items():
            if (origin := origins.get(identity)) is None:
                changes.inserted.append(row)
            elif self._is_deferrable:
                changes.moved.append(row + CELL_END + self._key(origin.split(CELL_END)))
            elif origin == identity:
                changes.updated.append(row)
            else:
                changes.moved.append(row + CELL_END + origin)
        self.empty()
        self._is_emptied = False
        return changes

    def _twins(self) -> StartOver:
        return StartOver({self.name: "two of its rows were alike for a while, even in their key"})


def filled(cells: Cells, earlier: Cells) -> Cells:
    return [old if cell == UNCHANGED else cell for cell, old in zip(cells, earlier, strict=True)]
