"""Checks that each value fits its target column, and rewrites those that need it.

Where the target's type holds all that the source's does, the cells are never looked at. Else one
pattern passes a whole batch, or else a whole column of it, and only the cells that fail even that
are read one by one.
"""

import re
from collections.abc import Callable, Iterable

from headrace_executor.loading.plain_batches import PlainBatches
from headrace_executor.rows import lines
from headrace_executor.rows.columns import TEMPORAL, Kind, Type
from headrace_executor.rows.source import MisfitError, Pair
from headrace_executor.rows.values import arrays, datetimes, numbers, texts

Rule = Callable[[str, Type, Type], str]
PlainPattern = Callable[[Type, Type], str | None]

SMALL_LOAD = 256 * 1024
"""Up to so many bytes, a pattern for whole batches costs more to make than it saves."""
CODE = re.compile(r"\s*(?:\+|-?0[0-9])")


def as_text(text: str, source: Type, target: Type) -> str:
    text = arrays.as_json(text, source) if source.kind is Kind.ARRAY else text
    return texts.as_text(text, source, target)


def as_array(text: str, source: Type, target: Type) -> str:
    ours, theirs = arrays.leaf_of(source), arrays.leaf_of(target)
    if source.kind is not Kind.ARRAY and theirs.kind is Kind.BYTES:
        ours = Type(Kind.BYTES)  # JSON has no bytes, so `as_json` writes them in hexadecimal
    rule, _ = RULES[theirs.kind]
    return arrays.as_array(text, source, target, lambda item: rule(item, ours, theirs))


RULES: dict[Kind, tuple[Rule, PlainPattern]] = {
    Kind.BOOLEAN: (numbers.as_boolean, lambda *_: "[tf]"),
    Kind.INTEGER: (numbers.as_integer, numbers.plain_integer),
    Kind.DECIMAL: (numbers.as_decimal, numbers.plain_decimal),
    Kind.FLOAT: (numbers.as_float, numbers.plain_float),
    Kind.BITS: (numbers.as_bits, lambda *_: None),
    Kind.BYTES: (texts.as_bytes, lambda *_: None),
    Kind.UUID: (texts.as_uuid, lambda *_: texts.UUID),
    Kind.TIME: (datetimes.as_time, datetimes.plain_time),
    Kind.INTERVAL: (datetimes.as_interval, lambda *_: None),
    Kind.ARRAY: (as_array, lambda *_: None),
    **dict.fromkeys(
        (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT), (datetimes.as_datetime, datetimes.plain_datetime)
    ),
    # The database itself refuses what is not JSON, or not of its own type.
    **dict.fromkeys((Kind.TEXT, Kind.JSON, Kind.OTHER), (as_text, texts.plain_text)),
}


def unless_code(text: str, source: Type, target: Type) -> str:
    number = RULES[target.kind][0](text, source, target)
    if CODE.match(text) or (target.kind is Kind.INTEGER and number != text):
        raise MisfitError("is text, and would lose its spelling as a number")
    return number


def within(limit: int | None, other: int | None) -> bool:
    return other is None or (limit is not None and limit <= other)


def holds(target: Type, source: Type) -> bool:
    """Whether every value of the source arrives as it is, or is refused by the database."""
    if source.is_same(target):
        return True
    if target.unique_keys and not source.unique_keys:
        return False
    if target.kind in (Kind.TEXT, Kind.JSON, Kind.OTHER):
        short = target.size is None or (source.kind is Kind.TEXT and not source.loose)
        plain = not (target.padded or target.choices or source.kind in texts.REWORDED)
        return plain and short and within(source.size, target.size) and target.scale is None
    narrower = target.choices or (target.finite and not source.finite)
    if source.loose or source.kind is not target.kind or narrower:
        return False
    if target.kind in TEMPORAL:
        strict = target.database.strict_times and target.standard
        return strict and (target.kind is Kind.DATE or within(source.scale, target.scale))
    return _holds_its_kind(target, source)


def _holds_its_kind(target: Type, source: Type) -> bool:
    match target.kind:
        case Kind.INTEGER:
            ours, theirs = numbers.range_of(source), numbers.range_of(target)
            return theirs.start <= ours.start and ours.stop <= theirs.stop
        case Kind.DECIMAL:
            whole = [end.size and end.size - (end.scale or 0) for end in (source, target)]
            return within(source.scale, target.scale) and within(*whole) and not target.unsigned
        case Kind.FLOAT:
            return within(source.size or 64, target.size) and target.scale is None
        case Kind.ARRAY:
            alike = source.database.array_literals and target.database.array_literals
            return alike and holds(arrays.leaf_of(target), arrays.leaf_of(source))
    return not target.padded and within(source.size, target.size)


class ColumnCheck:
    """Checks the values of one column."""

    def __init__(self, source: Type, target: Type, *, takes_codes: bool = True) -> None:
        rule, plain = RULES[target.kind]
        self._rule: Rule = rule if takes_codes else unless_code
        self._source, self._target = source, target
        # Bits look like a number, but mean another.
        self.pattern = (
            None if source.kind is Kind.BITS or not takes_codes else plain(source, target)
        )
        self._plain = re.compile(rf"(?:\\N\n|(?:{self.pattern or '(?!)'})\n|(?!))*+".encode())
        self.was_plain = True
        """Every cell so far has had the `pattern`."""
        is_double = target.kind is Kind.FLOAT and (target.size or 64) == 64
        self._is_double = is_double and self.pattern is not None

    def cells(self, cells: list[bytes]) -> list[bytes]:
        """The checked cells. It is the same list if none had to change."""
        together = b"\n".join(cells) + b"\n"
        if self._plain.fullmatch(together):
            return cells
        self.was_plain = False
        if self.pattern and self._target.kind in (Kind.TIMESTAMP, Kind.INSTANT):
            plain = datetimes.respelled(together, self._target)
            if self._plain.fullmatch(plain):
                return plain.split(b"\n")[:-1]
        rows = numbers.unproven_doubles(cells) if self._is_double else None
        return self._one_by_one(cells, range(len(cells)) if rows is None else rows)

    def _one_by_one(self, cells: list[bytes], rows: Iterable[int]) -> list[bytes]:
        checked = cells.copy()
        for row in rows:
            if not self._plain.fullmatch((cell := cells[row]) + b"\n"):
                text = lines.text_of(cell)
                try:
                    checked[row] = lines.cell_of(self._rule(text, self._source, self._target))
                except MisfitError as misfit:
                    raise MisfitError(misfit.why, text, row=row) from None
        return cells if checked == cells else checked


class ValueChecker:
    def __init__(self, pairs: list[Pair], *, takes_nul: bool) -> None:
        self._width = len(pairs)
        self._takes_nul = takes_nul
        self.checks = {
            index: ColumnCheck(
                pair.source.type, pair.target.type, takes_codes=pair.target.takes_codes
            )
            for index, pair in enumerate(pairs)
            if not holds(pair.target.type, pair.source.type)
        }
        self._bytes = 0
        self._has_rewritten = False
        self._plain: PlainBatches | None = None

    def batch(self, batch: bytes) -> bytes:
        """The checked batch. A MisfitError counts its row from the start of the batch."""
        if self.checks:
            batch = self._checked(batch)
        if not self._takes_nul and (at := batch.find(b"\0")) >= 0:
            row = batch.count(b"\n", 0, at)
            cell = batch.count(b"\t", batch.rfind(b"\n", 0, at) + 1, at)
            why = "holds a NUL character, which the database cannot store"
            raise MisfitError(why, lines.value_at(batch, row, cell), cell, row)
        return batch

    def _checked(self, batch: bytes) -> bytes:
        if not (left := sorted(self.checks.keys() - self._passed_in(batch))):
            return batch
        if len(left) == 1 and not self._has_rewritten:
            cells = lines.column(batch, left[0])
            if self._checked_cells(left[0], cells) is cells:
                return batch
        columns, changed = lines.split(batch, self._width), False
        for index in left:
            cells = self._checked_cells(index, columns[index])
            changed |= cells is not columns[index]
            columns[index] = cells
        self._has_rewritten = changed
        return lines.joined(columns) if changed else batch

    def _checked_cells(self, index: int, cells: list[bytes]) -> list[bytes]:
        try:
            return self.checks[index].cells(cells)
        except MisfitError as misfit:
            misfit.cell = index
            raise

    def _passed_in(self, batch: bytes) -> set[int]:
        self._bytes += len(batch)
        if self._bytes <= SMALL_LOAD:
            return set()
        # A column that has once been other than plain would likely fail the next batch too.
        patterns = {at: check.pattern for at, check in self.checks.items() if check.was_plain}
        if self._plain is None or not self._plain.columns <= patterns.keys():
            self._plain = PlainBatches(self._width, patterns)
        return self._plain.passed_in(batch)
