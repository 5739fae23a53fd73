"""The two steps of a read: learn what the table is like, then write it for the target."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from headrace.definitions.problems import quoted
from headrace_executor.rows.columns import Kind
from headrace_executor.rows.lines import BATCH_BYTES
from headrace_executor.rows.source import MisfitError
from headrace_executor.sheets.batches import Batch, batches_of
from headrace_executor.sheets.cell_writer import CellWriter
from headrace_executor.sheets.cells import Cell, Merge, SheetError, SumFormulas
from headrace_executor.sheets.files.csv import rows as csv_rows
from headrace_executor.sheets.files.csv.dialects import PlainQuotes
from headrace_executor.sheets.files.csv.plain_blocks import PlainBlock
from headrace_executor.sheets.files.file_types import is_workbook, open_sheet
from headrace_executor.sheets.frames import Frame
from headrace_executor.sheets.layout.merged_cells import filled_down
from headrace_executor.sheets.layout.totals import Totals, Verdict, label_in
from headrace_executor.sheets.limits import GIB, MOST_LOADED_BYTES
from headrace_executor.sheets.options import SheetOptions
from headrace_executor.sheets.spool import CellSpool
from headrace_executor.sheets.table import Field, SpooledSheet, Table, read_table
from headrace_executor.sheets.values.texts import shown

PROGRESS_EVERY = 100_000


class OutputColumn(NamedTuple):
    """A field of the table, and what its column in the target holds."""

    field: int
    kind: Kind
    scale: int | None = None


def survey(path: Path, folder: Path, options: SheetOptions, say: Callable[[str], None]) -> Table:
    if is_workbook(path):
        table = table_in_workbook(path, folder, options, say)
    else:
        try:
            table = table_in_csv(path, folder, options, say)
        except PlainQuotes:
            say("Its quotes are kept as text, since some of them enclose no field.")
            table = table_in_csv(path, folder, replace(options, quotes=False), say)
    for field in table.fields:
        if why := field.survey.why_text():
            say(f"The column {quoted(field.name)} is text, since {why}.")
    return table


def table_in_csv(
    path: Path, folder: Path, options: SheetOptions, say: Callable[[str], None]
) -> Table:
    dialect = csv_rows.dialect_of(path, options)
    is_presumed = dialect.exact and not (options.exact or options.keep_totals)
    options = options.for_exact_file() if dialect.exact else replace(options, exact=False)
    batches = counting(csv_rows.batches_in(path, options, dialect), say)
    hides_blanks = dialect.has_one_column and not dialect.exact
    spool = CellSpool(folder / "cells", batches, hides_blanks=hides_blanks)
    table = read_table(SpooledSheet(spool, delimiter=dialect.delimiter), options, say)
    if is_presumed:
        check_has_no_total(table, options)
    return table


def check_has_no_total(table: Table, options: SheetOptions) -> None:
    """Another program can write a header like Headrace's, and a person can add to its file."""
    head, tail = (
        [row for row in rows if table.first <= row.number <= table.last and row.filled()]
        for rows in (table.spool.head, table.spool.tail)
    )
    if not (head and tail) or head[0] == tail[-1]:
        return
    totals = Totals(table.spool, SumFormulas(), replace(options, footer_rows=None))
    for near, far in ((tail[-1], head[0]), (head[0], tail[-1])):
        if totals.of_edge(near.number, far.number) is not Verdict.DATA:
            column, label = label_in(near)
            raise SheetError(
                f"{quoted(label)} could start a total or a row of data. Set `exact: true` if "
                "every row is data, or else `exact: false`",
                near.number,
                column,
            )
    totals.check_between(head[0].number, tail[-1].number)


def table_in_workbook(
    path: Path, folder: Path, options: SheetOptions, say: Callable[[str], None]
) -> Table:
    sheet = open_sheet(path, folder, options, say)
    try:
        spool = CellSpool(folder / "cells", counting(batches_of(sheet.rows), say))
        merged: list[Merge] = []
        if sheet.merges:
            filled = filled_down(spool.rows(), sheet.merges, merged)
            spool = CellSpool(folder / "unmerged", batches_of(filled))
        spooled = SpooledSheet(spool, sheet.name, None, merged, sheet.sum_formulas)
        options = options.for_exact_file() if sheet.is_exact else replace(options, exact=False)
        return read_table(spooled, options, say)
    except SheetError as error:
        error.sheet = sheet.name
        raise


def counting(batches: Iterator[Batch], say: Callable[[str], None]) -> Iterator[Batch]:
    count, told = 0, 0
    for batch in batches:
        count += len(batch.numbers)
        step = PROGRESS_EVERY if count < 10 * PROGRESS_EVERY else 10 * PROGRESS_EVERY
        if count // step * step > told:
            say(f"Read {(told := count // step * step):,} rows")
        yield batch


def frames(table: Table, wanted: Sequence[OutputColumn], zone: ZoneInfo) -> Iterator[Frame]:
    fields = [table.fields[each.field] for each in wanted]
    writers = [
        (field.position, CellWriter(field.survey, each.kind, each.scale, zone))
        for field, each in zip(fields, wanted, strict=True)
    ]
    size = 0
    for batch in table.batches():
        for frame in frames_of(batch, writers, table.sheet):
            if (size := size + len(frame.lines)) > MOST_LOADED_BYTES and table.sheet is not None:
                limit = MOST_LOADED_BYTES // GIB
                raise SheetError(f"its rows come to more than the limit of {limit} GiB. Split it")
            yield frame


def frames_of(
    batch: Batch, writers: list[tuple[int, CellWriter]], sheet: str | None
) -> Iterable[Frame]:
    block = batch if isinstance(batch, PlainBlock) else None
    kept = [
        block and (writer.keeps(block.form(at)) or (writer.is_text and block.keeps_all_text))
        for at, writer in writers
    ]
    if (
        block
        and all(kept)
        and [at for at, _ in writers] == [*range(block.width)]
        and (lines := block.whole_lines([at for at, writer in writers if writer.is_text]))
    ):
        return [Frame(block.numbers, lines)]
    columns = []
    for (at, writer), is_kept in zip(writers, kept, strict=True):
        try:
            if block and is_kept:
                columns.append(block.written(at, is_text=writer.is_text))
            else:
                columns.append(
                    writer.cells(batch.texts(at) if writer.is_text else batch.column(at))
                )
        except MisfitError as misfit:
            why, row = f"{quoted(misfit.value)} {misfit.why}", batch.numbers[misfit.row or 0]
            raise SheetError(why, row, at, sheet) from None
    return cut(batch.numbers, list(map("\t".join, zip(*columns, strict=True))))


def cut(numbers: Sequence[int], lines: list[str]) -> Iterator[Frame]:
    """Wide rows travel in smaller batches."""
    step = max(1, len(lines) * BATCH_BYTES // (sum(map(len, lines)) + 1))
    for start in range(0, len(lines), step):
        part = slice(start, start + step)
        yield Frame(numbers[part], ("\n".join(lines[part]) + "\n").encode())


def sample(table: Table, count: int, zone: ZoneInfo) -> list[tuple[Kind, list[str | None]]]:
    """Each field's first cells. One that would fail is shown as it stands, to help correct it."""
    columns: list[list[Cell]] = [[] for _ in table.fields]
    for batch in takewhile(lambda _: len(columns[0]) < count, table.batches()):
        for field, cells in zip(table.fields, columns, strict=True):
            read = batch.texts if field.survey.kind is Kind.TEXT else batch.column
            cells += read(field.position)[: count - len(cells)]
    return [sampled(*each, zone) for each in zip(table.fields, columns, strict=True)]


def sampled(field: Field, cells: list[Cell], zone: ZoneInfo) -> tuple[Kind, list[str | None]]:
    writer = CellWriter(field.survey, field.survey.kind, None, zone)
    try:
        texts = list(map(writer.text, cells))
    except MisfitError:
        return Kind.TEXT, [None if cell is None else shown(cell) for cell in cells]
    return field.survey.kind, texts
