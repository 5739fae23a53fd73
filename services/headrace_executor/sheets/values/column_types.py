"""Surveys a whole column for its type, its decimal mark and the order within its dates."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import TypeVar, cast

from headrace.definitions.problems import quoted
from headrace_executor.rows.columns import Kind
from headrace_executor.sheets.cells import Cell, Moment
from headrace_executor.sheets.options import SheetOptions
from headrace_executor.sheets.values import dates, numbers
from headrace_executor.sheets.values.forms import NUMERIC, Form, joined
from headrace_executor.sheets.values.lookalikes import Lookalikes

T = TypeVar("T")

NON_FINITE = frozenset({"NaN", "nan", "inf", "-inf", "Infinity", "-Infinity"})
SURE_POINT = re.compile(r"\.(?![0-9]{3}\0)")
GROUPED_MONEY = re.compile(r"[-(]?[$£¥] ?[-(]?[0-9]+,[0-9]{3}\)?")
DATED = {Form.DAY: Kind.DATE, Form.TIMESTAMP: Kind.TIMESTAMP, Form.INSTANT: Kind.INSTANT}
EXACT_VALUE = re.compile(
    "|".join(form.pattern for form in Form if form.pattern)
    + r"|-?[0-9]+\.[0-9]+|[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,6})?|true|false|NaN|-?Infinity"
)
NATIVE: dict[type, Kind] = {
    bool: Kind.BOOLEAN,
    int: Kind.INTEGER,
    date: Kind.DATE,
    datetime: Kind.TIMESTAMP,
    time: Kind.TIME,
    timedelta: Kind.INTERVAL,
}
# In each, a kind holds all those before it.
FAMILIES = (
    (Kind.BOOLEAN,),
    (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT),
    (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT),
    (Kind.TIME, Kind.INTERVAL),
)


class ColumnSurvey:
    def __init__(self, options: SheetOptions, delimiter: str | None) -> None:
        self.format = re.compile(options.dates, dates.FLAGS) if options.dates else None
        self.units: set[str] = set()
        self.kinds: set[Kind] = set()
        self.first_words: tuple[int, str] | None = None
        """The row and the text that make it a column of text."""
        self.given_mark = options.decimal_mark
        self.marks: set[str] = set()
        """The decimal marks without which some value of the column cannot be read."""
        self.file_marks: set[str] = set()
        """The decimal marks that the delimiter and the other columns speak for."""
        self.is_exact = bool(options.exact) and not options.dates and self.given_mark == "."
        """A program wrote it, so `$5` is text, and no digit is noise."""
        self._orders: set[str] = set()
        self._fractional: set[str] = set()
        self._all_in_format = self.format is not None
        self._lookalikes = Lookalikes(options.decimal_mark, delimiter)

    @property
    def mark(self) -> str | None:
        """Given, or shown by some value that can be read in only one way, and denied by none."""
        return self.given_mark or only(self.marks)

    def mark_for(self, text: str) -> str | None:
        borrowed = self.file_marks == {"."} and not self.marks and "," not in text
        return self.mark or ("." if borrowed else None)

    def order_for(self, text: str) -> str | None:
        if self.format:
            return None
        return only(self._orders) if self._orders else dates.usual_order(text)

    def why_text(self) -> str | None:
        """Why it is text, if a person might have expected numbers or dates."""
        if self.first_words:
            row, text = self.first_words
            return f"row {row} holds {quoted(text)}" if len(self.kinds) > 1 else None
        return self._lookalikes.unproven()

    @property
    def kind(self) -> Kind:
        kinds = set(self.kinds)
        if self._lookalikes.unproven():
            return Kind.TEXT
        if self._all_in_format and kinds == {Kind.INTEGER}:
            return Kind.DATE
        if self._fractional & ({self.mark} if self.mark else set(numbers.MARKS)):
            kinds.add(Kind.DECIMAL)
        for family in FAMILIES:
            if kinds and kinds <= set(family) and len(self.units) <= 1:
                return max(kinds, key=family.index)
        return Kind.TEXT

    def take_in(self, other: "ColumnSurvey") -> None:
        """What the same column of other files has shown."""
        if other.kinds:
            self._all_in_format &= other._all_in_format
        self.kinds |= other.kinds
        self.units |= other.units
        self.marks |= other.marks
        self.file_marks |= other.file_marks
        self._orders |= other._orders
        self._fractional |= other._fractional
        self._lookalikes.take_in(other._lookalikes)

    def learns_from(self, form: Form) -> bool:
        """False only if no cells of that form could change what it says. See `_add_texts`."""
        if self.first_words:
            return False
        if self._all_in_format:
            return True
        if form in DATED:
            return DATED[form] not in self.kinds or not self._lookalikes.is_sure_of_dates
        if not self._lookalikes.is_sure_of_signs:
            return True
        if form in NUMERIC:
            has_point = self.given_mark == "." or (not self.given_mark and "." in self.marks)
            is_sure = has_point and self._lookalikes.is_sure_of_points
            return not (is_sure and Kind.DECIMAL in self.kinds)
        if form is Form.DIGITS:
            return not self.kinds >= {Kind.INTEGER, Kind.TEXT}
        return not (form is Form.WHOLE and Kind.INTEGER in self.kinds)

    def add(self, rows: Sequence[int], cells: Sequence[Cell]) -> None:
        if self.first_words:
            return
        types = set(map(type, cells))
        self.kinds.update(NATIVE[each] for each in types if each in NATIVE)
        self._lookalikes.add_types(types)
        if self._all_in_format and self.format:
            texts = (str(cell) for cell in set(cells) if isinstance(cell, str | int))
            self._all_in_format = all(dates.moment_of(self.format.fullmatch(t)) for t in texts)
        if int in types:
            whole = cast(Sequence[int], cells) if len(types) == 1 else of_type(int, cells)
            if max(whole) >= 2**63 or min(whole) < -(2**63):
                self.kinds.add(Kind.DECIMAL)
        if float in types and Kind.FLOAT not in self.kinds:
            self.kinds.add(float_kind(set(of_type(float, cells))))
        if str in types:
            self._add_texts(rows, cells)

    def _add_texts(self, rows: Sequence[int], cells: Sequence[Cell]) -> None:
        texts = dict.fromkeys(of_type(str, cells))
        together = joined(texts)
        if kind := next((kind for form, kind in DATED.items() if form.fits(together)), None):
            self.kinds.add(kind)
            self._lookalikes.add_types({date})
            return
        self._lookalikes.add_texts(together)
        if Form.WHOLE.fits(together):
            self.kinds.add(Kind.INTEGER)
        elif Form.DIGITS.fits(together):  # some have leading zeros, or more than 15 digits
            self.kinds.update((Kind.INTEGER, Kind.TEXT))
        elif (
            self.given_mark != "," and Form.SCIENTIFIC.fits(together) and self._has_point(together)
        ):
            whole = Form.WHOLE.fits(together.replace(".0\0", "\0"))
            self.kinds.add(Kind.INTEGER if whole else Kind.DECIMAL)
            self._lookalikes.proven.add(".")
        else:
            for text in texts:
                if (kind := self._kind_of(text)) is None:
                    self.kinds.add(Kind.TEXT)
                    self.first_words = rows[cells.index(text)], text
                    return
                self.kinds.add(kind)

    def _has_point(self, together: str) -> bool:
        if SURE_POINT.search(together):
            self.marks.add(".")
        return "." in self.marks or self.given_mark == "."

    def _kind_of(self, text: str) -> Kind | None:
        if self.is_exact and not EXACT_VALUE.fullmatch(text):
            return None
        if found := numbers.readings(text, self.given_mark):
            self._lookalikes.add_number(text, found.keys())
            if GROUPED_MONEY.fullmatch(text) and "." in found:
                found = {".": found["."]}
            return self._number_kind(found)
        if moments := dates.readings(text, self.format):
            if len(moments) == 1:
                self._orders.update(moments)
            moment = next(iter(moments.values()))
            self._lookalikes.add_moment(text, moment, bool(self.format))
            return moment_kind(moment)
        if dates.looks_like_date(text):
            self._lookalikes.add_false_date(text)
            return Kind.DATE
        if text in NON_FINITE:
            return Kind.FLOAT
        return Kind.BOOLEAN if text.lower() in ("true", "false") else None

    def _number_kind(self, found: dict[str, numbers.Number]) -> Kind:
        if len(found) == 1:
            self.marks.update(found)
        for mark, number in found.items():
            # Programs write whole numbers as 12.0, but 12.00 is money.
            if "." in f"{number.value:f}".removesuffix(".0") or abs(number.value) >= 2**63:
                self._fractional.add(mark)
        if number.unit not in ("", "%"):
            self.units.add(number.unit)
        return Kind.TEXT if number.code else Kind.INTEGER


def of_type(wanted: type[T], cells: Sequence[Cell]) -> list[T]:
    return [cell for cell in cells if type(cell) is wanted]


def only(found: set[str]) -> str | None:
    return next(iter(found)) if len(found) == 1 else None


def float_kind(values: set[float]) -> Kind:
    """What people type has few digits. What fills a float was computed, and stays a float."""
    long = (text for value in values if len(text := f"{value:.15g}") > 14 or "e" in text)
    computed = any("e+" in text or len(text.lstrip("-0.")) > 14 for text in long)
    return Kind.FLOAT if computed else Kind.DECIMAL


def moment_kind(moment: Moment) -> Kind:
    zoned = isinstance(moment, datetime) and moment.tzinfo
    return Kind.INSTANT if zoned else NATIVE[type(moment)]
