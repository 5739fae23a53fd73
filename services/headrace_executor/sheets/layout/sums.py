"""Finds rows that are the sum of the rows beside them, and weighs that against chance.

Evidence is counted in bits: with one more, an ordinary table shows it half as often. 1 + 2 = 3
has under two, and 812.40 + 77.15 + 310.09 = 1199.64 has eighteen. What else the row holds adds
to that or takes from it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from headrace_executor.sheets.cells import Cell, Row
from headrace_executor.sheets.layout.amounts import Amount, Amounts, amount_of
from headrace_executor.sheets.layout.total_words import Wording, bare, wording_of
from headrace_executor.sheets.spool import CellSpool, rows_in
from headrace_executor.sheets.values.texts import is_label, is_value

SUSPECT = 6.0
"""From here on, a row is not loaded unasked."""
WORDED = {Wording.NONE: 0.0, Wording.HINT: 4.5, Wording.TOTAL: 8.0}
NO_KEY, BLANK = 4.5, 1.5
"""For a total: it leaves the first column empty, or has words there; or it leaves out another."""
OWN_VALUE, USUAL_LABEL = 5.0, 3.0
"""Against it: an id, a date or a second text; a label that one of its parts has too."""
OWN_NUMBER, AVERAGE = 2.0, 0.75
"""Against it: a number that is no sum; one that could be an average."""

HELD_ROWS, HELD_CELLS = 200, 2000
MOST_COLUMNS = 16
MOST_LENGTHS = 6
NEAR = 30
OUTER_ROWS = 3
SHORT_TABLE = 5000


class SumMatch(NamedTuple):
    """The evidence that one cell is a sum."""

    bits: float
    parts: int
    """How many are not zero."""
    pattern: tuple[int, int]
    """The same for 1 + 2 and for 10 + 20, so that the second is no further evidence."""


class Sum(NamedTuple):
    row: Row
    length: int
    """How many rows it adds up."""
    whole: bool
    """They are all the rows on that side of it."""
    matches: dict[int, SumMatch]
    bits: float
    wording: Wording
    label_only: bool
    """It holds nothing but a label that would tell it from its parts."""

    words: frozenset[str]
    """Those of its label that its parts do not have."""

    @property
    def parts(self) -> int:
        return max(match.parts for match in self.matches.values())


class Adder:
    """Adds up a column away from one cell, and notes where the sum meets that cell."""

    def __init__(self, total: Amount, column: Amounts) -> None:
        self.matches: dict[int, SumMatch] = {}
        self.column = column
        self.passed = False
        self.length = self.parts = 0
        self._total = total
        self._sum = self._step = self._largest = 0.0
        self._unit = total.unit
        self._parts_unit = math.inf
        self._first: list[float] = []

    def add(self, amounts: Iterable[Amount | None]) -> None:
        total, signed = self._total.value, self.column.signed
        for amount in amounts:
            self.length += 1
            if amount and (value := amount.value):
                self.parts += 1
                self._sum += value
                self._step = abs(value)
                if self._step > self._largest:
                    self._largest = self._step
                if amount.unit < self._parts_unit:
                    self._parts_unit = amount.unit
                if self.parts <= 8:
                    self._first.append(value)
            if abs(self._sum - total) < self._step and len(self.matches) < MOST_LENGTHS:
                if (match := self.match(whole=False)) and match.bits >= 0:
                    self.matches[self.length] = match
            elif not signed and abs(self._sum) > 2 * abs(total):
                self.passed = True
                return

    def match(self, whole: bool) -> SumMatch | None:
        total, parts, noise = abs(self._total.value), self.parts, self.column.noise
        gap = abs(self._sum - self._total.value)
        # Each was rounded by up to half a unit, and many such errors mostly cancel out.
        slack = self._total.unit / 2 + self._parts_unit * min(parts / 2, math.sqrt(parts + 1))
        unit = max(min(self._total.unit, self._parts_unit), noise)
        exact = gap < unit / 2
        if not parts or not (exact or (parts > 1 and gap < slack)):
            return None
        grain = unit * (math.gcd(*(round(part / unit) for part in self._first)) or 1)
        pattern = parts, round(total / grain)
        halves = [self._total.value / share for share in (2, 4, 8)]
        if parts == 1 or self._first[:3] == halves:
            return SumMatch(0, parts, pattern)  # a repeat, or a series such as 2, 4, 8, 16
        uneven = abs(self._total.value - 2 * self._first[0] + self._first[1])
        if parts == 2 and not exact and uneven < unit / 2:
            return None  # prices such as 9.99, 19.99, 29.99
        # Where any number of rows will do, some sum always comes within a step of the cell.
        size = total if whole else 2 * min(self._step, total / parts)
        if not self.column.signed:
            size = min(size, 2.5 * (abs(self._sum) - self._largest))
        size = max(size, unit)
        if exact:  # people like round numbers, so their zeros count for little
            bits = math.log2(size / grain) + min(math.log2(grain / unit), 2.5)
        else:
            bits = math.log2(size / (2 * gap + unit))
        if self.column.signed:
            bits -= 0 if whole else math.log2(parts)
        elif whole:  # few cells are as large as several others together
            bits += min(2 * math.log2(parts - 1), 6)
        repeats = self.column.counts[self._total.value] - 1
        if repeats and (self.column.signed or not whole):  # as with a charge that was refunded
            bits = min(bits, math.log2(len(self.column.each) / repeats))
        return SumMatch(bits, parts, pattern)


class RowRange:
    """The rows from `near` to `far`, upwards or downwards. Only the nearest are held."""

    def __init__(self, spool: CellSpool, near: int, far: int, mark: str | None) -> None:
        self._spool = spool
        self._far = far
        self._mark = mark
        self._way = 1 if far >= near else -1
        held = max(min(HELD_ROWS, HELD_CELLS // spool.width), NEAR)
        rows = rows_in(spool.between(near, far, self._way))
        self.rows = list(islice(filter(Row.filled, rows), held + 1))  # exact CSV has empty ones
        self.complete = len(self.rows) <= held
        del self.rows[held:]
        self.filled = [row.filled() for row in self.rows]
        self._columns: dict[int, Amounts] = {}
        self._wordings: dict[int, dict[int, Wording]] = {}
        self._sums: dict[int, list[Sum]] = {}

    def count(self) -> int:
        batches = self._spool.between(self.rows[0].number, self._far, self._way)
        return sum(len(batch.numbers) for batch in batches)

    def column(self, index: int) -> Amounts:
        if index not in self._columns:
            self._columns[index] = Amounts([cells.get(index) for cells in self.filled], self._mark)
        return self._columns[index]

    def amounts(self, at: int) -> dict[int, Amount]:
        found = ((index, self.column(index).each[at]) for index in self.filled[at])
        return dict(islice(((index, each) for index, each in found if each), MOST_COLUMNS))

    def wording(self, at: int) -> Wording:
        return max(self._worded(at).values(), default=Wording.NONE)

    def _worded(self, at: int) -> dict[int, Wording]:
        if at not in self._wordings:
            texts = (index for index in self.filled[at] if not self.column(index).each[at])
            found = ((index, wording_of(self.filled[at][index])) for index in texts)
            self._wordings[at] = {index: wording for index, wording in found if wording}
        return self._wordings[at]

    def blanks(self, at: int, others: Sequence[dict[int, Cell]]) -> set[int]:
        """The columns that the row leaves empty, though all the others fill them."""
        empty = others[0].keys() - self.filled[at].keys() if others else set()
        return {index for index in empty if all(index in cells for cells in others)}

    def is_amid(self, at: int, index: int) -> bool:
        """Whether its amount lies between those that follow, as their average would."""
        own, *others = (each.value for each in self.column(index).each[at:] if each)
        return bool(others) and min(others) <= own <= max(others)

    def sums(self, at: int) -> list[Sum]:
        """Each way in which this row adds up the rows that follow it."""
        if at not in self._sums:
            self._sums[at] = list(self._find(at))
        return self._sums[at]

    def _find(self, at: int) -> Iterator[Sum]:
        amounts = self.amounts(at)
        adders = {i: Adder(each, self.column(i)) for i, each in amounts.items() if each.value}
        end = len(self.rows)
        for adder in adders.values():
            # Nothing ends the adding of mixed signs, so rows in the middle look only nearby.
            brief = adder.column.signed and at >= OUTER_ROWS
            adder.add(adder.column.each[at + 1 : at + 1 + NEAR if brief else end])
        length = end - at - 1 if self.complete else self._add_the_rest(at, adders)
        by_length: dict[int, dict[int, SumMatch]] = {}
        for index, adder in adders.items():
            matches = {} if adder.column.series else adder.matches
            if adder.length == length and not adder.passed and (match := adder.match(whole=True)):
                matches[adder.length] = match
            for count, match in matches.items():
                by_length.setdefault(count, {})[index] = match
        for count, found in by_length.items():
            # Among small numbers some column always fits. In a total, most of them do.
            few = (
                3 * len(found) < len(adders)
                and sum(match.bits for match in found.values()) < SUSPECT
            )
            if count == length or not few or self.wording(at):
                yield self._judged(at, count, count == length, found)

    def _add_the_rest(self, at: int, adders: dict[int, Adder]) -> int | None:
        """Gives the count of all rows that follow, if they were worth reading."""
        if at >= OUTER_ROWS:
            return None
        last = self.rows[-1].number
        marked = self.wording(at) or self.blanks(at, self.filled[at + 1 :])
        eager = marked or (at == 0 and abs(self._far - last) < SHORT_TABLE)
        going = {
            index: adder
            for index, adder in adders.items()
            if not adder.passed and (eager or (adder.parts > 1 and self._towers(at, index)))
        }
        length = len(self.rows) - at - 1
        batches = self._spool.between(last + self._way, self._far, self._way)
        while going := {index: adder for index, adder in going.items() if not adder.passed}:
            if (batch := next(batches, None)) is None:
                return length
            length += len(batch.numbers)
            for index, adder in going.items():
                adder.add(amount_of(cell, adder.column.mark) for cell in batch.column(index))
        return None

    def _towers(self, at: int, index: int) -> bool:
        own, *others = (abs(each.value) for each in self.column(index).each[at:] if each)
        return own > 2 * max(others)

    def _judged(self, at: int, length: int, whole: bool, matches: dict[int, SumMatch]) -> Sum:
        cells, parts = self.filled[at], self.filled[at + 1 : at + 1 + min(length, NEAR)]
        bits = sum({match.pattern: match.bits for match in matches.values()}.values())
        # What all of its parts hold as well, such as a group's name, says nothing.
        own = {
            index: cell
            for index, cell in cells.items()
            if index not in matches and any(part.get(index, cell) != cell for part in parts)
        }
        numbers = own.keys() & self.amounts(at).keys()
        has_id = min(cells) in numbers
        texts = [index for index in own if not self.column(index).each[at]]
        labels = [index for index in texts if is_label(cells[index])]
        label = max(labels, key=lambda index: wording_of(cells[index]), default=None)
        values = len(texts) - (label is not None) + has_id
        bits -= OWN_VALUE * values
        numbers.discard(min(cells))
        averages = (
            min(sum(self.is_amid(at, index) for index in numbers), len(matches)) if whole else 0
        )
        bits -= AVERAGE * averages + OWN_NUMBER * (len(numbers) - averages)
        labelled = (i for i in self._worded(at) if i in own or i not in parts[0])
        wording = max((wording_of(cells[index]) for index in labelled), default=Wording.NONE)
        bits += WORDED[wording]
        beside = [] if label is None else [part[label] for part in parts if label in part]
        words = frozenset([] if label is None else bare(cells[label]).split())
        if any(match.parts > 1 for match in matches.values()):
            blanks = self.blanks(at, parts)
            no_key = min(parts[0]) in blanks or (bool(beside) and all(map(is_value, beside)))
            bits += NO_KEY if no_key else BLANK * bool(blanks)
            bits -= USUAL_LABEL * (label is not None and cells[label] in beside)
        words = words.difference(*(bare(cell).split() for cell in beside))
        return Sum(self.rows[at], length, whole, matches, bits, wording, values == 0, words)
