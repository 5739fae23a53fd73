"""Finds the rows that a workbook declares to be totals, by a formula that adds up their column."""

import re

from headrace_executor.sheets.cells import Row, SumFormula, letters
from headrace_executor.sheets.values.texts import is_words

LONGEST = 400
CELL = r"[A-Z]{1,3}[0-9]{1,7}"
AREAS = rf"({CELL}(?:[:,]{CELL})+)"
SUM_FORMULA = re.compile(
    rf"\+?(?:(?:SUM\(|SUBTOTAL\(\d+,|(?:_XLFN\.)?AGGREGATE\(\d+,\d,){AREAS}\)"
    rf"|(?:SUM\()?({CELL}(?:\+{CELL})+)\)?)"
)
ROUNDED = re.compile(r"ROUND\((.*),\d\)")
REFERENCE = re.compile(r"([A-Z]+)([0-9]+)")


def sum_formula_in(row: Row, formulas: dict[int, str]) -> SumFormula | None:
    """`formulas` are those of the row, by column."""
    for column, formula in formulas.items():
        if added := rows_added(formula, letters(column), row.number):
            top, bottom, is_range = added
            typed = [cell for at, cell in row.filled().items() if at not in formulas]
            label_only = len(typed) <= 1 and all(map(is_words, typed))
            return SumFormula(column, top, bottom, is_range and label_only)
    return None


def rows_added(formula: str, column: str, row: int) -> tuple[int, int, bool] | None:
    """The first, the last, and whether it is one range. A running sum reads another column."""
    text = formula[:LONGEST].upper().replace("$", "").replace(" ", "")
    if not (
        found := SUM_FORMULA.fullmatch(inner[1] if (inner := ROUNDED.fullmatch(text)) else text)
    ):
        return None
    areas = found[1] or found[2]
    names, numbers = zip(*REFERENCE.findall(areas), strict=True)
    top, bottom = min(map(int, numbers)), max(map(int, numbers))
    if set(names) != {column} or top <= row <= bottom:
        return None
    return top, bottom, len(names) == 2 and ":" in areas
