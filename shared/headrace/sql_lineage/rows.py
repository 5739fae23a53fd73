"""The columns of a table or a query, each with its origins, and how queries combine them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from headrace.sql_lineage.model import Dataset, Origin, Origins

CONSTANT: frozenset[Origin] = frozenset()


def combined(many: Iterable[Origins]) -> Origins:
    found = list(many)
    return None if None in found else CONSTANT.union(*filter(None, found))


@dataclass(frozen=True, slots=True)
class Rows:
    columns: tuple[tuple[str, Origins], ...] = ()
    """An expression without a name has an empty one."""
    others: tuple[Dataset | None, ...] = ()
    """The tables whose unknown columns it has too. With any, no column's position is known."""
    sources: frozenset[Dataset] = frozenset()

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.columns]

    def origins(self, name: str) -> Origins:
        if found := [origins for each, origins in self.columns if each == name]:
            return combined(found)
        if len(self.others) == 1 and (table := self.others[0]):
            return frozenset({Origin(table, name)})
        return None

    @property
    def all_origins(self) -> Origins:
        return None if self.others else combined(origins for _, origins in self.columns)

    def renamed(self, names: Sequence[str]) -> "Rows":
        """Its first columns get these names."""
        if not names:
            return self
        if self.others:
            return Rows(tuple((name, None) for name in names), (None,), self.sources)
        named = [(name, origins) for name, (_, origins) in zip(names, self.columns, strict=False)]
        named += [(name, None) for name in names[len(named) :]]
        return replace(self, columns=(*named, *self.columns[len(names) :]))

    def put_in(self, names: Sequence[str]) -> "Rows":
        """As an INSERT gives its columns to these."""
        columns = self.renamed(names).columns
        return Rows(columns[: len(names if self.others else self.columns)], (), self.sources)

    def unknown(self) -> "Rows":
        return Rows((), (None,), self.sources)

    def also_from(self, sources: Iterable[Dataset]) -> "Rows":
        return replace(self, sources=self.sources.union(sources))

    def beside(self, other: "Rows") -> "Rows":
        return Rows(
            self.columns + other.columns, self.others + other.others, self.sources | other.sources
        )

    def joined(self, right: "Rows", using: Sequence[str], side: str, *, in_place: bool) -> "Rows":
        """The columns of `using` appear once: first, or else `in_place` of the left one."""
        ends = {"RIGHT": [right], "FULL": [self, right]}.get(side, [self])
        shared = {name: combined(end.origins(name) for end in ends) for name in using}
        left = [
            (name, shared.pop(name) if in_place and name in shared else origins)
            for name, origins in self.columns
        ]
        columns = [*shared.items(), *(each for each in left if each[0] not in shared)]
        columns += [each for each in right.columns if each[0] not in using]
        return replace(self.beside(right), columns=tuple(columns))

    def stacked(self, other: "Rows", *, by_name: bool = False) -> "Rows":
        """As by UNION."""
        sources, is_open = self.sources | other.sources, bool(self.others or other.others)
        if by_name:
            names = dict.fromkeys(self.names + other.names)
            columns = [
                (
                    name,
                    combined(
                        each.origins(name)
                        for each in (self, other)
                        if each.others or name in each.names
                    ),
                )
                for name in names
            ]
            return Rows(tuple(columns), (None,) * is_open, sources)
        if is_open or len(self.columns) != len(other.columns):
            return Rows(
                tuple((name, None) for name in self.names), (None,) * bool(self.others), sources
            )
        pairs = zip(self.columns, other.columns, strict=True)
        return Rows(tuple((name, combined([a, b])) for (name, a), (_, b) in pairs), (), sources)


UNKNOWN_ROWS = Rows(others=(None,))
