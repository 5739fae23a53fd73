"""The rows that a job returned, for a program."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib import import_module
from typing import IO, Any, overload

from headrace.client.errors import HeadraceError, Misuse
from headrace.results import parquet_columns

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
            if not self.columns:
                return []
            database.execute(parquet_columns.SET_UP)
            file = "'" + self._parquet.name.replace("'", "''") + "'"
            schema, arrow = (database.sql(q).fetchall() for q in parquet_columns.questions(file))
            columns = parquet_columns.columns_of(schema, arrow)
            stored = parquet_columns.rows_of(file, schema)
            for name, why, only_if in ((c.name, c.inexact, c.only_if) for c in columns):
                asked = f"SELECT 1 FROM {stored} WHERE {only_if or 'true'} LIMIT 1"
                if why and database.sql(asked).fetchall():
                    raise HeadraceError(f'the column "{name}" {why}. Read it with `to_arrow()`')
            values = ", ".join(column.sql for column in columns)
            return list(map(list, database.sql(f"SELECT {values} FROM {stored}").fetchall()))

    def to_pandas(self) -> Any:
        table, pandas = self.to_arrow(), import_module("pandas")
        frame = table.to_pandas(integer_object_nulls=True)
        for name, column in zip(table.column_names, table.columns, strict=True):
            if column.type.num_fields:  # in numpy's arrays, integers with nulls would be floats
                frame[name] = pandas.Series(column.to_pylist(), dtype=object).array
            elif column.null_count and import_module("pyarrow.types").is_integer(column.type):
                frame[name] = frame[name].astype("UInt64" if column.type == "uint64" else "Int64")
        return frame

    def to_polars(self) -> Any:
        return import_module("polars").read_parquet(self._parquet.name, columns=self.columns)

    def to_arrow(self) -> Any:
        return import_module("pyarrow.parquet").read_table(self._parquet.name).select(self.columns)

    def __len__(self) -> int:
        return self._size
