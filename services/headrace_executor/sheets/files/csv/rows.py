"""Reads a CSV file's rows. A row's number is that of the line on which it starts."""

import csv
import io
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from headrace_executor.sheets.batches import Batch, CellBatch
from headrace_executor.sheets.cells import Cell, Row, SheetError
from headrace_executor.sheets.files.csv import dialects
from headrace_executor.sheets.files.csv.dialects import DECLARATION, OR_PLAIN, Dialect, PlainQuotes
from headrace_executor.sheets.files.csv.shapes import BlockMatcher
from headrace_executor.sheets.files.csv.text import blocks_in, lines_in, open_text
from headrace_executor.sheets.files.signatures import check_text
from headrace_executor.sheets.limits import LAST_ROW, LONGEST_FIELD, MOST_COLUMNS
from headrace_executor.sheets.options import SheetOptions

SAMPLE_LINES = 200
SAMPLE_LENGTH = 4 * 1024**2


def dialect_of(path: Path, options: SheetOptions) -> Dialect:
    csv.field_size_limit(LONGEST_FIELD)
    sample, length = [], 0
    with open_text(path, options.encoding) as file:
        for line in islice(lines_in(file), SAMPLE_LINES):
            sample.append(line)
            if (length := length + len(line)) > SAMPLE_LENGTH and len(sample) > 2:
                break
    check_text(sample)
    return dialects.find_dialect(sample, options)


def batches_in(path: Path, options: SheetOptions, dialect: Dialect) -> Iterator[Batch]:
    matcher, parser = BlockMatcher(dialect, finds_labels=not options.keep_totals), Parser(dialect)
    try:
        with open_text(path, options.encoding) as file, closing(blocks_in(file)) as blocks:
            for block in blocks:
                if not (dialect.exact or block.strip("\r\n")):
                    parser.number += block.count("\n") + block.count("\r") - block.count("\r\n")
                elif parser.number > 1 and (plain := matcher.match(block, parser.number)):
                    parser.number = plain.following
                    yield plain
                else:
                    yield from parser.batches(block, blocks)
                if parser.number > LAST_ROW:
                    raise SheetError(f"it has more than {LAST_ROW:,} lines, which is the limit")
    except csv.Error as error:
        if dialect.is_unsure and not dialects.shows_quoting(path, options.encoding):
            raise PlainQuotes from None
        if "field limit" in str(error):
            why = f"a field is longer than {LONGEST_FIELD:,} characters. Is a quote not closed?"
        else:
            why = (
                'a quoted field does not end with its quote. Close it, and write a " in it as "". '
                + OR_PLAIN
            )
        raise SheetError(why, parser.number) from None


class Parser:
    """Reads any block, cell by cell."""

    def __init__(self, dialect: Dialect) -> None:
        self.number = 1
        """That of the next row."""
        self._dialect, self._clean = dialect, dialect.cleaner()
        self._lines: list[str] = []
        """Those of the blocks at hand, from the line `_start` on."""
        self._start = 1

    def batches(self, block: str, following: Iterator[str]) -> Iterator[Batch]:
        """It takes further blocks, until one ends where a row does."""
        first, dialect, rows = self.number, self._dialect, []
        self._lines, self._start = [], first
        lines = chain.from_iterable(map(self._take, chain([block], following)))
        reader, start = csv.reader(lines, dialect.for_reader()), first
        for fields in reader:
            number, end = self.number, first + reader.line_num
            if dialect.is_unsure and end > number + 1:
                dialects.check_is_one_row(fields, number, end - 1)
            if len(fields) > MOST_COLUMNS:
                why = f"it has {len(fields):,} fields, and the limit is {MOST_COLUMNS:,} columns"
                raise SheetError(why, number)
            if dialect.exact:
                if fields or dialect.has_one_column:
                    rows.append(Row(number, self._exact_cells(fields or [""], number, end)))
            else:
                cells = list(map(self._clean, fields))
                text = self._text(number, end) if dialect.keeps_text else ""
                if cells.count(None) < len(cells) or (dialect.has_one_column and text[0] == '"'):
                    rows.append(Row(number, cells, self._untrimmed(fields, cells, text)))
            self.number = end
            is_last = end == self._start + len(self._lines)
            if rows and (is_last or self._start > start):
                yield CellBatch(rows)
                rows, start = [], self._start
            if is_last:
                return

    def _take(self, block: str) -> list[str]:
        lines = io.StringIO(block, newline="").readlines()
        is_first = self.number == 1 and not self._lines and not self._dialect.exact
        if is_first and lines and DECLARATION.fullmatch(lines[0]):
            lines[0] = "\n"
        self._lines, self._start = self._lines[self.number - self._start :] + lines, self.number
        return lines

    def _text(self, number: int, end: int) -> str:
        return "".join(self._lines[number - self._start : end - self._start])

    def _untrimmed(self, fields: list[str], cells: list[Cell], text: str) -> dict[int, str] | None:
        """Those that are not their cells. `csv` drops quotes, and the spaces before a field."""
        dialect, found, at = self._dialect, {}, 0
        is_indented = text.startswith(" ") or f"{dialect.delimiter} " in text
        if not (text and (is_indented or cells != fields)):
            return None
        for index, field in enumerate(fields):
            start = at
            while dialect.delimiter != " " and text.startswith(" ", at):
                at += 1
            is_quoted = dialect.quotes and text.startswith('"', at)
            at += len(field) + (field.count('"') + 2) * is_quoted
            whole = field if is_quoted else text[start:at]
            if (
                whole != cells[index]
                and (whole or is_quoted)
                and whole.strip() not in dialect.empty
            ):
                found[index] = whole
            at += 1
        return found

    def _exact_cells(self, fields: list[str], number: int, end: int) -> list[Cell]:
        """Only a field with no quotes can be NULL, and `csv` does not say which had them."""
        nulls, cells, at = {"", *self._dialect.empty}, list[Cell](fields), 0
        if not nulls.isdisjoint(fields):
            text = self._text(number, end)
            for index, field in enumerate(fields):
                if self._dialect.quotes and text.startswith('"', at):
                    at += field.count('"') + 2
                elif field in nulls:
                    cells[index] = None
                at += len(field) + 1
        return cells
