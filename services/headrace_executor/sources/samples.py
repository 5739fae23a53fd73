"""The first rows of any source, with the types that `create` would make in Postgres."""

import contextlib
from dataclasses import replace

from headrace_executor.databases.generic.types import result_kind
from headrace_executor.databases.postgres.types import declaration
from headrace_executor.errors import JobError
from headrace_executor.output.cells import cell_reader
from headrace_executor.output.tables import TableWriter
from headrace_executor.rows import lines
from headrace_executor.rows.columns import Column, Kind
from headrace_executor.rows.source import MisfitError, Pair, Plan, Source
from headrace_executor.runtime.context import Context, Result


class Enough(Exception):
    pass


async def sample_of(context: Context, source: Source) -> Result:
    table, columns = TableWriter(context.work.probe_rows, context.masker), source.columns
    table.begin([(column.name, declaration(column.type)) for column in columns])
    kinds = [Kind.JSON if each.type.kind is Kind.ARRAY else each.type.kind for each in columns]
    readers = [cell_reader(result_kind(kind)) for kind in kinds]
    pairs = [
        Pair(index, column, Column(column.name, replace(column.type, declared="")))
        for index, column in enumerate(columns)
    ]

    async def take(batch: bytes) -> None:
        rows = (zip(readers, row, strict=True) for row in lines.rows_in(batch)[: table.limit + 1])
        table.add([[None if text is None else read(text) for read, text in row] for row in rows])
        if table.truncated:
            raise Enough

    try:
        with contextlib.suppress(Enough):
            if pairs:
                await source.send(Plan(pairs), take)
    except MisfitError as misfit:
        place = source.place(misfit.row, None if misfit.cell is None else pairs[misfit.cell])
        raise JobError(f"{place}: a value {misfit.why}") from None
    return Result(table=table.finish())
