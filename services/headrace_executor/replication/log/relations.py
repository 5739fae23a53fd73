"""Which table a change in the log belongs to, and how its cells lie."""

import struct
from collections.abc import Callable, Mapping
from typing import NamedTuple

from headrace_executor.replication.log.changes import UNCHANGED, Cells, Collapser
from headrace_executor.replication.log.shapes import Shape
from headrace_executor.replication.log.start_over import StartOver
from headrace_executor.rows.lines import NO_VALUE

UINT32 = struct.Struct(">I")
OTHER_COLUMNS = "the log has rows of it with other columns than it had or has"


class Snapshot(NamedTuple):
    """Which transactions a read has seen. Their ids wrap around at 32 bits."""

    next: int
    running: frozenset[int]

    @classmethod
    def parse(cls, text: str) -> "Snapshot":
        _, end, running = text.split(":")
        return cls(int(end) % 2**32, frozenset(int(x) % 2**32 for x in running.split(",") if x))

    def sees(self, transaction: int) -> bool:
        return (transaction - self.next) % 2**32 >= 2**31 and transaction not in self.running


class Described(NamedTuple):
    """A column, as the log describes it before the changes of its table."""

    name: str
    type: int
    is_identity: bool


class Route(NamedTuple):
    collapser: Collapser
    arranged: Callable[[Cells], Cells] | None
    """Puts a row's cells into the order of its shape, if they are not."""
    unsent: list[int]
    """The cells that the log leaves out of an old row."""


class Relations:
    """`shapes` are as of the snapshot, and `earlier` as of the position where the log is read from.

    The tables in `copied`, and the new partitions of others, have all that the snapshot sees.
    """

    def __init__(
        self,
        shapes: list[Shape],
        earlier: Mapping[str, Shape],
        snapshot: Snapshot,
        copied: set[str],
    ) -> None:
        self.snapshot = snapshot
        self.has_gaps = False
        """Changes of a table or a partition that is gone have been passed over."""
        self.collapsers = {shape.name: Collapser(shape) for shape in shapes}
        self._owners = {oid: shape for shape in shapes for oid in shape.leaves}
        self._earlier, self._copied = earlier, copied
        self._described: dict[int, list[Described]] = {}

    def describe(self, message: bytes) -> int:
        """Takes the body of a Relation message, and gives the relation."""
        [oid], columns = UINT32.unpack_from(message), []
        at = message.index(0, message.index(0, 4) + 1) + 4
        while at < len(message):
            end = message.index(0, at + 1)
            name, [kind] = message[at + 1 : end].decode(), UINT32.unpack_from(message, end + 1)
            columns.append(Described(name, kind, bool(message[at] & 1)))
            at = end + 9
        self._described[oid] = columns
        return int(oid)

    def route(self, oid: int, transaction: int, *, is_seen: bool) -> Route | None:
        """None for a change that is passed over."""
        shape = self._owner(oid, transaction, is_seen=is_seen)
        if shape is None:
            return None
        described = self._described[oid]
        if not self._fits(shape, oid, described):
            raise StartOver({shape.name: OTHER_COLUMNS} if is_seen else {}, after=transaction)
        places = {column.name: at for at, column in enumerate(described)}
        order = [places.get(name) for name in shape.logged]
        return Route(
            self.collapsers[shape.name],
            None
            if order == list(range(len(described)))
            else lambda cells: [NO_VALUE if at is None else cells[at] for at in order],
            [at for at, column in enumerate(described) if not column.is_identity],
        )

    def truncate(self, oids: list[int], transaction: int, *, is_seen: bool) -> None:
        owners = (self._owner(oid, transaction, is_seen=is_seen) for oid in oids)
        for shape in {shape.name: shape for shape in owners if shape}.values():
            if not shape.leaves.keys() <= set(oids):
                raise StartOver({shape.name: "some of its partitions were truncated"})
            self.collapsers[shape.name].empty()

    def _owner(self, oid: int, transaction: int, *, is_seen: bool) -> Shape | None:
        shape = self._owners.get(oid)
        if shape is None and not is_seen:  # it may be a new partition
            raise StartOver(after=transaction)
        self.has_gaps |= shape is None
        if shape is None or not is_seen:
            return shape
        is_copied = shape.name in self._copied or oid not in self._earlier[shape.name].parts
        return None if is_copied else shape

    def _fits(self, shape: Shape, oid: int, described: list[Described]) -> bool:
        """Since the earlier shape, columns may have been dropped, and others added at the end."""
        earlier = self._earlier[shape.name]
        order, types = shape.parts[oid].order, {c.name: c.type for c in shape.columns}
        dropped = set(earlier.logged) - set(order)
        kept = [column for column in described if column.name not in dropped]
        names = [column.name for column in kept]
        identity = {column.name for column in kept if column.is_identity}
        return (
            names == order[: len(names)]
            and set(earlier.logged) - dropped <= set(names)
            and all(column.type == types[column.name] for column in kept)
            and set(names if shape.is_deferrable else shape.key) <= identity
        )


def without_unsent(old: Cells, route: Route) -> Cells:
    """The log writes them as NULL."""
    for at in route.unsent:
        old[at] = UNCHANGED
    return old
