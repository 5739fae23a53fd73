"""The cells and rows of a sheet, whatever the kind of file, and how messages name them."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from functools import cache
from typing import NamedTuple

from headrace.definitions.problems import quoted

ERRORS = frozenset(
    {"#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A", "#SPILL!", "#CALC!"}
)
NOT_COMPUTED = (
    "is a formula with no stored value. "
    "Open the workbook in Excel or LibreOffice and save it, which computes its formulas"
)
MOST_SUM_FORMULAS = 100
COMBINING = re.compile("[\u0300-\u036f\u1160-\u11ff\u3099\u309a]")


class SheetError(Exception):
    """The file cannot be loaded as it is. `row` counts from 1, and `column` from 0."""

    def __init__(
        self, why: str, row: int | None = None, column: int | None = None, sheet: str | None = None
    ) -> None:
        super().__init__(why)
        self.row = row
        self.column = column
        self.sheet = sheet


class EmptySheetError(SheetError):
    """It holds no value, which is no fault in one of many files."""


@dataclass(frozen=True, slots=True)
class BadCell:
    """A cell with no value to load. It fails the job only if its row and column are loaded."""

    shown: str
    why: str


@dataclass(frozen=True, slots=True)
class Untrimmed:
    """A text that is not its own cell. `row_of` takes it apart."""

    cell: str | BadCell | None
    text: str


Moment = date | time | timedelta
Cell = str | bool | int | float | Moment | BadCell | Untrimmed | None
TextCleaner = Callable[[str], Cell]


class Row(NamedTuple):
    number: int
    cells: list[Cell]
    texts: dict[int, str] | None = None
    """By column: what a text column gets in place of the cell."""

    def filled(self) -> dict[int, Cell]:
        return {column: cell for column, cell in enumerate(self.cells) if cell is not None}


def row_of(number: int, cells: list[Cell]) -> Row:
    """Of a workbook, whose rows end with a value."""
    if Untrimmed not in map(type, cells):
        return Row(number, cells)
    texts = {at: cell.text for at, cell in enumerate(cells) if isinstance(cell, Untrimmed)}
    cells = [cell.cell if isinstance(cell, Untrimmed) else cell for cell in cells]
    while cells and cells[-1] is None:
        cells.pop()
    return Row(number, cells, texts)


class Merge(NamedTuple):
    """Its bounds are included."""

    top: int
    bottom: int
    left: int
    right: int


class SumFormula(NamedTuple):
    """A formula that adds up other rows of its own column."""

    column: int
    top: int
    bottom: int
    sure: bool
    """It takes in each row from `top` to `bottom`, and its own row has only a label typed."""


class SumFormulas(dict[int, SumFormula]):
    """By row. Of many, only the first ones and the last are kept."""

    def add(self, row: int, sum_formula: SumFormula) -> None:
        if row not in self and len(self) >= MOST_SUM_FORMULAS:
            self.popitem()
        self.setdefault(row, sum_formula)


@dataclass(slots=True)
class Sheet:
    """Of a workbook."""

    name: str
    rows: Iterator[Row]
    hidden: bool = False
    merges: list[Merge] = field(default_factory=list)
    """Complete once the rows have been read."""
    sum_formulas: SumFormulas = field(default_factory=SumFormulas)
    """Complete once the rows have been read."""
    is_exact: bool = False
    """It is as Headrace wrote it, so each row below the first is data."""


def text_cleaner(trim: bool, empty: list[str], *, keeps_text: bool = False) -> TextCleaner:
    """Makes the function that trims a cell's text, and recognises empty cells and errors."""
    nulls = {text.strip() for text in empty}
    special: dict[str, BadCell | None] = {error: error_cell(error) for error in ERRORS}
    special |= dict.fromkeys(["", *nulls])

    def clean(text: str) -> str | BadCell | None:
        bare = text.strip()
        if bare in special:
            return special[bare]
        if not trim:
            return text
        if not bare.isascii() and COMBINING.search(bare):
            return unicodedata.normalize("NFC", bare)
        return bare

    def keep(text: str) -> Cell:
        cell = clean(text)
        return cell if cell == text or text.strip() in nulls else Untrimmed(cell, text)

    return keep if keeps_text else clean


def error_cell(error: str) -> BadCell:
    return BadCell(
        error, f'is an error. Correct the cell, or load it as NULL with `empty: ["{error}"]`'
    )


def letters(column: int) -> str:
    rest, last = divmod(column, 26)
    return (letters(rest - 1) if rest else "") + chr(ord("A") + last)


@cache
def column_of(name: str) -> int:
    if not (name.isascii() and name.isalpha() and len(name) <= 3):
        raise ValueError(f"there is no column {name[:10]}")
    return sum((ord(c) - 64) * 26**power for power, c in enumerate(reversed(name.upper()))) - 1


def place(
    file: str, sheet: str | None, row: int | None, column: int | None, name: str | None = None
) -> str:
    parts = [file] if sheet is None else [file, f"sheet {quoted(sheet)}"]
    if row is not None:
        parts.append(f"row {row}")
    if column is not None:
        named = f" ({quoted(name)})" if name and name != letters(column) else ""
        parts.append(f"column {letters(column)}{named}")
    return ", ".join(parts)
