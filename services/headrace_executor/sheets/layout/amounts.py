"""Reads cells as amounts to add up, each with the precision in which it is written."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import time, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from headrace_executor.sheets.cells import Cell
from headrace_executor.sheets.values import dates, numbers
from headrace_executor.sheets.values.texts import shown

PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:([.,])([0-9]{1,9}))?")
COMPUTED = re.compile(r"-?[0-9]{1,15}\.[0-9]{10,20}")
NO_NUMBER = re.compile(r"[^\W\d]{3}|\d[-/]\d|^\D*$")
WITH_UNIT = re.compile(r"([-\d][\d., ]*) [^\W\d]{1,3}\.?|[A-Z]{3} (-?[\d., ]*[.,]\d\d)")
LARGEST = 1e100
FLOAT_NOISE = 1e-11


class Amount(NamedTuple):
    value: float
    unit: float
    """The value of one step in its last digit."""


class Amounts:
    """The amounts in some rows of one column."""

    def __init__(self, cells: Sequence[Cell], given_mark: str | None) -> None:
        self.mark = given_mark or mark_in(cells)
        self.each = [amount_of(cell, self.mark) for cell in cells]
        values = [amount.value for amount in self.each if amount]
        self.counts = Counter(values)
        self.signed = min(values, default=0) < 0 < max(values, default=0)
        self.noise = max(map(abs, values), default=0) * FLOAT_NOISE
        rises = {after > before for before, after in pairwise(values) if after != before}
        rising = sorted(values)
        fibonacci = all(a + b == c for a, b, c in zip(rising, rising[1:], rising[2:], strict=False))
        self.series = len(rises) == 1 and len(self.counts) > (4 if fibonacci else 12)
        """It only ever rises, or falls, which it would not after a subtotal."""


def mark_in(cells: Sequence[Cell]) -> str:
    texts = (cell for cell in cells if isinstance(cell, str) and ("," in cell or "." in cell))
    for text in texts:
        if not NO_NUMBER.search(text) and len(found := numbers.readings(text)) == 1:
            return next(iter(found))
    return "."


def amount_of(cell: Cell, mark: str) -> Amount | None:
    if type(cell) is int:
        return Amount(cell, 1) if abs(cell) < LARGEST else None
    if isinstance(cell, float):
        return without_noise(cell)
    if isinstance(cell, time | timedelta):
        cell = shown(cell)
    if not isinstance(cell, str) or len(cell) > numbers.LONGEST:
        return None
    if " " in cell and (measure := WITH_UNIT.fullmatch(cell)):
        cell = measure[1] or measure[2]
    if (plain := PLAIN.fullmatch(cell)) and plain[1] in (None, mark):
        return Amount(float(cell.replace(",", ".")), 10.0 ** -len(plain[2] or ""))
    if mark == "." and COMPUTED.fullmatch(cell):
        return without_noise(float(cell))
    if span := dates.DURATION.fullmatch(cell):
        minutes = int(span[2]) * 60 + int(span[3]) + float(span[4] or 0) / 60
        return Amount(-minutes if span[1] else minutes, 1 if minutes.is_integer() else 1 / 60)
    number = None if NO_NUMBER.search(cell) else numbers.read_number(cell, mark)
    return written(number.value) if number and not number.code else None


def without_noise(value: float) -> Amount | None:
    """2.69999999999999 is 2.7, and no more unlikely than that."""
    return written(Decimal(f"{value:.12g}"))


def written(value: Decimal) -> Amount | None:
    if value and not 1 / LARGEST < abs(float(value)) < LARGEST:
        return None
    return Amount(float(value), 10.0 ** max(min(int(value.as_tuple().exponent), 0), -200))
