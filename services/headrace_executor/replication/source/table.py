"""A replicated table in the source: its rows for a copy, and its changes as lines."""

from collections.abc import Sequence

from pydantic import JsonValue

from headrace_executor.databases.postgres import types
from headrace_executor.databases.postgres.reader import PostgresReader
from headrace_executor.databases.postgres.session import PostgresSession
from headrace_executor.loading.from_database.database_source import explaining_source_errors
from headrace_executor.replication.log.changes import UNCHANGED
from headrace_executor.replication.log.shapes import Shape
from headrace_executor.replication.source.computed_cells import amounts, generated_cells
from headrace_executor.rows.columns import Column
from headrace_executor.rows.lines import CELL_END, lines_of_marked
from headrace_executor.rows.source import Deliver, Pair, Plan

BOUNDS = "SELECT coalesce(pg_get_partition_constraintdef(oid), 'true') FROM unnest({}) oid"


class SourceTable:
    advice = "Change the column's type, or drop the table so that `create` makes it anew"
    watermark: JsonValue = None

    def __init__(
        self, session: PostgresSession, shape: Shape, partitions: Sequence[int] = ()
    ) -> None:
        """For a copy, the session is in its snapshot. With `partitions`, it sends only those."""
        self.shape = shape
        self.columns: Sequence[Column] = []
        self._session, self._partitions = session, partitions

    async def describe(self) -> None:
        """From its shape, since the table may have changed again."""
        text = self._session.dialect.quote_text
        given = (
            f"({each.number}, {text(each.name)}, false, {each.type}::oid, {each.modifier})"
            for each in self.shape.columns
        )
        with explaining_source_errors():
            self.columns = await types.columns_given(self._session, f"VALUES {', '.join(given)}")

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        with explaining_source_errors():
            await PostgresReader(self._session).send(plan, await self._rows(), deliver)

    def place(self, row: int | None, pair: Pair | None) -> str:
        return self.shape.name

    async def lines(self, rows: list[bytes], names: list[str], wanted: list[Column]) -> bytes:
        """`names` are those of each row's cells. All rows have left out the same ones."""
        money = [column.name for column in wanted if column.type.declared == "money"]
        if not money and names == [column.name for column in wanted]:
            return lines_of_marked(rows)
        cells = CELL_END.join(rows).split(CELL_END)
        given = {n: cells[at :: len(names)] for at, n in enumerate(names) if cells[at] != UNCHANGED}
        with explaining_source_errors():
            if generated := [column.name for column in wanted if column.name not in given]:
                given |= await generated_cells(self._session, self.shape, generated, given)
            for name in money:
                given[name] = await amounts(self._session, given[name])
        columns = (given[column.name] for column in wanted)
        return lines_of_marked(map(CELL_END.join, zip(*columns, strict=True)))

    async def _rows(self) -> str:
        """A query also reads partitions that were attached after its snapshot was taken."""
        shape = self.shape
        if not shape.is_partitioned:
            return shape.name
        oids = f"'{{{','.join(map(str, self._partitions or shape.leaves))}}}'::oid[]"
        rows = f"{shape.name} WHERE tableoid = ANY({oids})"
        if not self._partitions:
            return rows
        # The user may have no right to read a partition by its name. Its bounds spare the others.
        bounds = await self._session.rows_of(BOUNDS.format(oids))
        return f"{rows} AND ({' OR '.join(f'({each})' for (each,) in bounds)})"
