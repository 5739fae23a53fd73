"""Refuses the values that a format cannot hold, reading as few cells as it can.

Postgres prints each value in one way. So where its type holds more than the file's does, a search
of a batch's bytes tells whether any cell needs the loader's usual checks.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import re2

from headrace.definitions.ends.file_target import Format
from headrace.results.xlsx_export import LONGEST_TEXT
from headrace.sqltext.dialects import POSTGRES
from headrace_executor.loading.value_checks import ValueChecker, holds
from headrace_executor.rows import lines
from headrace_executor.rows.columns import DATED, Kind, Type
from headrace_executor.rows.source import MisfitError, Pair
from headrace_executor.rows.values.arrays import leaf_of

LONGEST_ROW = 16_000_000
"""In bytes. DuckDB holds a few buffers of this size."""
ENDLESS, NOT_A_NUMBER, BEFORE_CHRIST = (word + rb"[\t\n]" for word in (b"nity", b"NaN", b" BC"))
FAR_YEAR = rb"\d{5}-\d\d-"
OUTSIDE_NANOSECONDS = re.compile(r'(?:^|")(?!167[89]|16[89]|1[7-9]|2[01]|22[0-5]|226[01])\d{4}-')
END_OF_DAY = re.compile(r'(?:^|")24:')

Limit = Callable[[str], str | None]
"""Says why a value does not fit, in words that follow it."""


def signs_of_misfit(source: Type, target: Type) -> list[bytes] | None:
    """A batch with a misfit has one of these patterns. None if none can tell."""
    if source.dialect != POSTGRES.name or source.loose or source.kind is not target.kind:
        return None
    if source.kind in DATED:
        return [ENDLESS, BEFORE_CHRIST, FAR_YEAR] if target.finite else []
    if source.kind is Kind.TIME:
        return []
    if source.kind not in (Kind.DECIMAL, Kind.FLOAT):
        return None
    signs = [NOT_A_NUMBER, ENDLESS] if target.finite else []
    if source.kind is Kind.DECIMAL and not holds(replace(target, finite=False), source):
        size, scale = target.size or 0, target.scale or 0
        signs += [rb"\." + rb"\d" * (scale + 1), rb"\d" * (size - scale + 1)]
    return signs


class ValueLimits:
    def __init__(self, format_: Format, pairs: list[Pair], in_files: list[int]) -> None:
        """`in_files` are the cells that do not become folders."""
        self.pairs = list(pairs)
        """For the loader, which then passes over the columns that are screened here."""
        all_signs: set[bytes] = set()
        self._screened = [replace(pair, source=pair.target) for pair in pairs]
        for cell, pair in enumerate(pairs):
            ours, theirs = pair.source.type, pair.target.type
            if (signs := signs_of_misfit(ours, theirs)) is not None:
                lenient = replace(pair.target, type=replace(ours, declared=str(theirs)))
                self.pairs[cell], self._screened[cell] = replace(pair, target=lenient), pair
                all_signs.update(signs)
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        self._signs = re2.compile(b"|".join(sorted(all_signs)), options) if all_signs else None
        self._checker = ValueChecker(self._screened, takes_nul=True)
        self._limits = [
            (cell, limit) for cell in in_files for limit in limits_of(format_, pairs[cell])
        ]
        self._only_cell = in_files[0] if format_ == "csv" and len(in_files) == 1 else None
        self._rows = 0

    def check(self, batch: bytes) -> int:
        """Returns how many rows the batch has."""
        try:
            self._check(batch)
        except MisfitError as misfit:
            misfit.row = self._rows + (misfit.row or 0)
            raise
        self._rows += (rows := batch.count(b"\n"))
        return rows

    def _check(self, batch: bytes) -> None:
        for row, line in enumerate(batch.split(b"\n") if len(batch) > LONGEST_ROW else ()):
            if len(line) > LONGEST_ROW:
                raise MisfitError(f"a row may have at most {LONGEST_ROW:,} bytes", row=row)
        if self._signs and self._signs.search(batch):
            self._checker.batch(batch)
        if not self._limits and self._only_cell is None:
            return
        columns = lines.split(batch, len(self.pairs))
        for cell, limit in self._limits:
            for row, text in enumerate(columns[cell]):
                if text != lines.NULL and (why := limit(value := lines.text_of(text))):
                    raise MisfitError(why, value, cell, row)
        if (only := self._only_cell) is not None and lines.NULL in columns[only]:
            why = (
                "in a CSV file of one column, NULL is an empty line, which readers skip. Leave "
                "such rows out, or write another column too"
            )
            raise MisfitError(why, None, only, columns[only].index(lines.NULL))


def limits_of(format_: Format, pair: Pair) -> Iterator[Limit]:
    """Those that a column's type cannot state."""
    source, target = pair.source.type, pair.target.type
    leaf = leaf_of(target) if target.element else target
    if format_ == "xlsx" and target.kind in (Kind.TEXT, Kind.BYTES, Kind.JSON, Kind.DECIMAL):
        yield within_a_cell
    is_parsed = format_ in ("parquet", "jsonl") and source.kind is Kind.JSON
    if is_parsed and source.dialect != POSTGRES.name:
        yield valid_json
    if format_ == "parquet" and leaf.kind is Kind.TIME:
        yield lambda text: "is not a time of day" if END_OF_DAY.search(text) else None
    if format_ == "parquet" and leaf.kind in DATED and leaf.scale == 9:
        why = "is outside the years 1678 to 2261, which are all that nanoseconds reach"
        yield lambda text: why if OUTSIDE_NANOSECONDS.search(text) else None


def within_a_cell(text: str) -> str | None:
    if len(text) * 2 <= LONGEST_TEXT or len(text.encode("utf-16-le")) <= 2 * LONGEST_TEXT:
        return None
    return f"has more than {LONGEST_TEXT:,} characters, the most that Excel holds in a cell"


def refuse_constant(name: str) -> None:
    raise ValueError(name)


STRICT_JSON = json.JSONDecoder(parse_int=len, parse_float=len, parse_constant=refuse_constant)


def valid_json(text: str) -> str | None:
    try:
        STRICT_JSON.decode(text)
    except (ValueError, RecursionError):
        return "is not JSON"
    return None
