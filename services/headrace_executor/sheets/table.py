"""Finds the table in a sheet: its rows, its columns and their types."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from headrace.definitions.problems import quoted
from headrace_executor.rows.columns import NUMBERS
from headrace_executor.sheets.batches import Batch
from headrace_executor.sheets.cells import (
    BadCell,
    Cell,
    EmptySheetError,
    Merge,
    Row,
    SheetError,
    SumFormulas,
    letters,
)
from headrace_executor.sheets.layout import merged_cells
from headrace_executor.sheets.layout.data_bounds import DataBounds
from headrace_executor.sheets.layout.header import check_first_row, check_one_table, find_header
from headrace_executor.sheets.layout.totals import Totals
from headrace_executor.sheets.limits import LAST_ROW
from headrace_executor.sheets.options import SheetOptions
from headrace_executor.sheets.spool import CellSpool
from headrace_executor.sheets.values.column_types import ColumnSurvey
from headrace_executor.sheets.values.forms import Form
from headrace_executor.sheets.values.texts import name_of, shown

NEARBY = 20
RAGGED_ADVICE = "Is a field missing, or does one hold the delimiter without quotes around it?"


@dataclass(frozen=True, slots=True)
class Field:
    position: int
    name: str
    survey: ColumnSurvey


@dataclass(frozen=True, slots=True)
class Table:
    sheet: str | None
    spool: CellSpool
    first: int
    last: int
    fields: list[Field]

    def batches(self) -> Iterator[Batch]:
        return self.spool.batches(self.first, self.last)


@dataclass(frozen=True, slots=True)
class SpooledSheet:
    spool: CellSpool
    name: str | None = None
    """None for CSV, which has a `delimiter` instead."""
    delimiter: str | None = None
    merged: list[Merge] = dataclasses.field(default_factory=list)
    sum_formulas: SumFormulas = dataclasses.field(default_factory=SumFormulas)


def read_table(sheet: SpooledSheet, options: SheetOptions, say: Callable[[str], None]) -> Table:
    spool, merged = sheet.spool, sheet.merged
    if not spool.head:
        raise EmptySheetError("it is empty")
    header = header_of(spool, merged, options, delimited=sheet.name is None)
    if header.number:
        say(f"The header is row {header.number}.")
    first = options.first_row or header.number + 1
    if first <= header.number:
        raise SheetError(f"`first_row` must be below the header, which is row {header.number}")
    if header.number and not options.first_row:
        check_first_row(header, list(islice(spool.rows(first), 6)))
    totals = None if options.keep_totals else Totals(spool, sheet.sum_formulas, options)
    start = first
    first, last = DataBounds(spool, first, totals, options, sheet.name is None, say).find()
    if sheet.name is None:
        check_widths(spool.batches(first, last), header)
    fields = fields_of(spool.batches(first, last), header, options, sheet.delimiter, totals)
    if header.number and options.footer_rows is None:
        mixed = [field.survey for field in fields if len(field.survey.kinds) > 1]
        for number in sorted({each.first_words[0] for each in mixed if each.first_words})[:3]:
            around = spool.rows(max(first, number - NEARBY))
            check_one_table(list(islice(around, 2 * NEARBY)), number)
    if totals and first < last:
        totals.check_between(first, last)
    if not fields:
        raise SheetError("it has no rows left to load. Look at `first_row` and `footer_rows`")
    check_names(fields, header, options.wanted)
    if merge := merged_cells.across(merged, first, last, [field.position for field in fields]):
        value = next(spool.rows(merge.top)).cells[merge.left]
        raise SheetError(
            f"{quoted(shown(value))} is merged across the columns {letters(merge.left)} to "
            f"{letters(merge.right)}. Unmerge it, and give each column its own value",
            merge.top,
            merge.left,
        )
    if spool.hides_blanks:  # those at either end are data, unless a row beside them is not
        first = start if first <= next(spool.rows(start), Row(first, [])).number else first
        last = LAST_ROW if last >= spool.tail[-1].number else last
    return Table(sheet.name, spool, first, last, fields)


def header_of(spool: CellSpool, merged: list[Merge], options: SheetOptions, delimited: bool) -> Row:
    if options.header_row is None:
        return find_header(spool.head, merged, delimited)
    if options.header_row == 0:
        return Row(0, [])
    row = next(spool.rows(options.header_row), None)
    if row is None or row.number != options.header_row:
        raise SheetError("it is empty, but `header_row` names it", options.header_row)
    return row


def check_widths(batches: Iterator[Batch], header: Row) -> None:
    """Each row of a CSV file has as many fields as the first; only the header's may differ."""
    named = max(header.filled(), default=-1) + 1
    usual = 0
    for batch in batches:
        if not usual:
            counts = Counter(batch.widths)
            usual = max(counts, key=counts.__getitem__)
            usual = usual if header.number == 0 or usual >= named else len(header.cells)
        most = len(header.cells) or usual
        beyond = [
            batch.column(at) for at in range(most, batch.width) if batch.form(at) is not Form.EMPTY
        ]
        if set(batch.widths) == {usual} and all(set(cells) == {None} for cells in beyond):
            continue
        for at, width in enumerate(batch.widths):
            if width not in (usual, most) or any(cells[at] is not None for cells in beyond):
                other = "the header has" if header.number else "most rows have"
                raise SheetError(
                    f"it has {width} field{'s' * (width != 1)}, and {other} {most}. "
                    f"{RAGGED_ADVICE}",
                    batch.numbers[at],
                )


def fields_of(
    batches: Iterator[Batch],
    header: Row,
    options: SheetOptions,
    delimiter: str | None,
    totals: Totals | None,
) -> list[Field]:
    """Columns with neither a name nor a value are left out."""
    names = {position: name_of(cell) for position, cell in header.filled().items()}
    surveys = {position: ColumnSurvey(options, delimiter) for position in names}
    for batch in batches:
        for position in range(batch.width):
            form, known = batch.form(position), surveys.get(position)
            if form is Form.EMPTY or (known and not known.learns_from(form)):
                continue
            cells = batch.column(position)
            if position not in surveys and cells.count(None) < len(cells):
                surveys[position] = ColumnSurvey(options, delimiter)
            if position in surveys:
                surveys[position].add(batch.numbers, cells)
        if names:
            check_repeats(batch, header)
        if totals:
            totals.note_labels(batch, [at for at, survey in surveys.items() if survey.first_words])
    points = any("." in each.marks and each.kind in NUMBERS for each in surveys.values())
    commas = any("," in survey.marks for survey in surveys.values())
    for survey in surveys.values():
        survey.file_marks.update("." * points, "," * (commas or delimiter != ","))
    unnamed = "column_" if names else ""
    return [
        Field(position, names.get(position) or unnamed + letters(position), surveys[position])
        for position in sorted(surveys)
    ]


def check_repeats(batch: Batch, header: Row) -> None:
    names = header.filled()
    position, name = next(iter(names.items()))
    if (
        len(names) == 1
        or not may_be_in(batch, position, name)
        or not batch.may_hold(names.values())
    ):
        return
    if name in (cells := batch.column(position)):
        for row in (batch.row(at) for at, cell in enumerate(cells) if cell == name):
            if row.filled() == names:
                raise SheetError("it repeats the header. Delete it, or split the file", row.number)


def may_be_in(batch: Batch, position: int, cell: Cell) -> bool:
    form = batch.form(position)
    return form in (Form.TEXT, Form.ROUGH) or form.fits(f"{cell}\0")


def check_names(fields: list[Field], header: Row, wanted: list[str]) -> None:
    """Refuses a broken or repeated name, among the columns that are loaded."""
    asked = {name_of(name).casefold() for name in wanted}
    seen: dict[str, Field] = {}
    for field in fields:
        key = field.name.casefold()
        if asked and key not in asked:
            continue
        if isinstance(cell := header.filled().get(field.position), BadCell):
            raise SheetError(f"{quoted(cell.shown)} {cell.why}", header.number, field.position)
        if other := seen.get(key):
            raise SheetError(
                f"the header {quoted(field.name)} is also that of column "
                f"{letters(other.position)}. Rename one, or leave both out of `columns`",
                header.number,
                field.position,
            )
        seen[key] = field
