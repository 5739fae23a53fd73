"""The rows that a job returned, for a program."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib import import_module
from typing import IO, Any, overload

from headrace.client.errors import Misuse

Row = dict[str, Any]


class Table(Sequence[Row]):
    """A list of rows, each a dict by column. Its values are JSON's: a date or a decimal is text."""

    def __init__(self, columns: list[str], rows: list[list[Any]]) -> None:
        self.columns, self._rows = columns, rows

    @property
    def rows(self) -> list[list[Any]]:
        """Each a list, in the order of `columns`."""
        return self._rows

    def to_pandas(self) -> Any:
        return (
            import_module("pandas")
            .DataFrame(self.rows, columns=self.columns, dtype=object)
            .convert_dtypes()
        )

    def to_polars(self) -> Any:
        return import_module("polars").DataFrame(self._by_column(), strict=False)

    def to_arrow(self) -> Any:
        return import_module("pyarrow").table(self._by_column())

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return list(map(self._as_dict, self.rows[index]))
        return self._as_dict(self.rows[index])

    def __iter__(self) -> Iterator[Row]:
        return map(self._as_dict, self.rows)

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Table | list) else NotImplemented

    def __repr__(self) -> str:
        rows = f"{len(self):,} row{'s' * (len(self) != 1)}"
        return f"<Table of {rows}, with the columns {', '.join(self.columns)}>"

    def _as_dict(self, row: list[Any]) -> Row:
        return dict(zip(self._names, row, strict=True))

    def _by_column(self) -> dict[str, list[Any]]:
        return {name: [row[n] for row in self.rows] for n, name in enumerate(self._names)}

    @cached_property
    def _names(self) -> list[str]:
        if twice := [name for name in self.columns if self.columns.count(name) > 1]:
            raise Misuse(f'two columns are named "{twice[0]}". Rename one, or read `rows`')
        return self.columns


class Frame(Table):
    """The whole frame that a `call` returned. Its values have their Python types."""

    def __init__(self, columns: list[str], size: int, parquet: IO[bytes]) -> None:
        self.columns, self._size, self._parquet = columns, size, parquet

    @cached_property
    def rows(self) -> list[list[Any]]:
        import duckdb

        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            return list(map(list, database.read_parquet(self._parquet.name).fetchall()))

    def to_pandas(self) -> Any:
        return import_module("pandas").read_parquet(self._parquet.name)

    def to_polars(self) -> Any:
        return import_module("polars").read_parquet(self._parquet.name)

    def to_arrow(self) -> Any:
        return import_module("pyarrow.parquet").read_table(self._parquet.name)

    def __len__(self) -> int:
        return self._size
