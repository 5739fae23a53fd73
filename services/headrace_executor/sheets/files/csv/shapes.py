"""Learns the shape of a CSV file's rows, and passes a whole block of such rows with one pattern.

What is learned is only a guess. It is the match that proves a block to be plain, and a block that
does not match is read cell by cell.
"""

import csv
import io
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import re2

from headrace_executor.sheets.cells import COMBINING, ERRORS
from headrace_executor.sheets.files.csv.dialects import Dialect
from headrace_executor.sheets.files.csv.plain_blocks import PlainBlock
from headrace_executor.sheets.layout.total_words import LABEL_WORDS, UNSPACED
from headrace_executor.sheets.limits import LONGEST_FIELD
from headrace_executor.sheets.values.forms import Form, joined

DELIMITERS = ",;\t|^~\x01\x1f"
"""None of these is part of a form, or of an escape."""
MOST_COLUMNS = 500
PATTERN_BYTES = 48 * 1024**2
SPACES = "\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
"""What `str.strip` removes."""
ACCENTS = COMBINING.pattern.strip("[]")


class Shape(NamedTuple):
    columns: tuple[tuple[Form, bool], ...] = ()
    """Each one's form, and whether it may have gaps."""
    spans_lines: bool = False


class BlockMatcher:
    def __init__(self, dialect: Dialect, *, finds_labels: bool) -> None:
        self._dialect = dialect
        self._finds_labels = finds_labels and not dialect.exact
        self._shape = Shape()
        self._words = (*dialect.empty, *(() if dialect.exact else sorted(ERRORS)))
        """The texts that are not their own cells."""

    def match(self, block: str, number: int) -> PlainBlock | None:
        """`number` is that of its first line."""
        if self._dialect.delimiter not in DELIMITERS or len(block) > LONGEST_FIELD:
            return None
        data = block.encode() if block.endswith("\n") else f"{block}\n".encode()
        if not self._fits(data):
            before, self._shape = self._shape, widened(self._shape, block, self._dialect)
            if self._shape == before or not self._fits(data):
                return None
        columns = self._shape.columns
        if (self._dialect.empty or b"#" in data) and self._has_words(data):
            if self._dialect.exact:
                return None
            columns = tuple((self._beside_words(form), gaps) for form, gaps in columns)
        # An empty row is left out, so some column must prove that there is none.
        keeps_them = self._dialect.exact and (len(columns) > 1 or self._dialect.has_one_column)
        if not keeps_them and all(gaps or form is Form.ROUGH for form, gaps in columns):
            return None
        has_labels = self._finds_labels and bool(label_pattern().search(data))
        spans_lines = self._shape.spans_lines
        return PlainBlock(
            data, number, self._dialect, columns, spans_lines=spans_lines, has_labels=has_labels
        )

    def _fits(self, data: bytes) -> bool:
        pattern = block_pattern(self._shape, self._dialect)
        return pattern is not None and bool(pattern.fullmatch(data))

    def _has_words(self, data: bytes) -> bool:
        words = self._words
        return bool(words and word_pattern(words, self._dialect.delimiter).search(data))

    def _beside_words(self, form: Form) -> Form:
        may_be_one = form is Form.TEXT or any(form.fits(f"{word}\0") for word in self._words)
        return Form.ROUGH if may_be_one else form


def widened(shape: Shape, block: str, dialect: Dialect) -> Shape:
    """It only ever widens, so that a file needs few patterns."""
    try:
        rows = list(csv.reader(io.StringIO(block, newline=""), dialect.for_reader(trim=False)))
    except csv.Error:
        return shape
    rows = [row or [""] for row in rows] if dialect.exact else list(filter(any, rows))
    if len(set(map(len, rows))) != 1 or len(rows[0]) > MOST_COLUMNS:
        return shape
    if len(shape.columns) != len(rows[0]):
        shape = Shape(((Form.EMPTY, False),) * len(rows[0]))
    fields = list(zip(*rows, strict=True))
    columns = (
        (form_of(texts, form, dialect), gaps or "" in texts)
        for texts, (form, gaps) in zip(fields, shape.columns, strict=True)
    )
    spans_lines = not dialect.is_unsure and any("\n" in "".join(texts) for texts in fields)
    return Shape(tuple(columns), shape.spans_lines or spans_lines)


def form_of(fields: Sequence[str], before: Form, dialect: Dialect) -> Form:
    if not (texts := list(filter(None, {*fields, before.example}))):
        return Form.EMPTY
    together = joined(texts)
    if typed := next((form for form in Form if form.fits(together)), None):
        return typed
    is_rough = list(map(str.strip, texts)) != texts or COMBINING.search("".join(texts))
    return Form.ROUGH if is_rough and not dialect.exact else Form.TEXT


@lru_cache(2)
def block_pattern(shape: Shape, dialect: Dialect) -> Any:
    if not shape.columns:
        return None
    fields = (field_pattern(*column, shape.spans_lines, dialect) for column in shape.columns)
    row = re2.escape(dialect.delimiter).join(f"(?:{field})" for field in fields)
    try:
        return compiled(rf"(?:{row}\r?\n)*")
    except re2.error:  # it is too large
        return None


def field_pattern(form: Form, gaps: bool, spans_lines: bool, dialect: Dialect) -> str:
    if form.pattern:
        bare = inside = form.pattern
    else:
        is_clean = form is Form.TEXT and not dialect.exact
        ends = rf"\x{ord(dialect.delimiter):02x}" + '"' * dialect.quotes
        bare = text_pattern(ends, "", "", is_clean=is_clean)
        inside = text_pattern('"', '|""', r"|\r?\n" * spans_lines, is_clean=is_clean)
    ways = [] if form is Form.EMPTY else [bare, *[f'"{inside}"'] * dialect.quotes]
    if dialect.quotes and (form is Form.TEXT if dialect.exact else gaps):
        ways.append('""')
    return "|".join(ways + [""] * gaps)


def text_pattern(ends: str, anywhere: str, within: str, *, is_clean: bool) -> str:
    """Text that is not empty. `anywhere` and `within` are further ways to write a character."""
    if not is_clean:
        return rf"(?:[^\r\n{ends}]{anywhere}{within})+"
    edge = f"(?:[^{SPACES}{ACCENTS}{ends}]{anywhere})"
    return rf"{edge}(?:(?:[^\r\n{ACCENTS}{ends}]{anywhere}{within})*{edge})?"


@lru_cache(2)
def word_pattern(words: tuple[str, ...], delimiter: str) -> Any:
    """Finds any of them that may be a whole field."""
    edge = rf'[\x{ord(delimiter):02x}"\r\n]'
    return compiled(f"(?:^|{edge})(?:{either(words)}){edge}")


@cache
def label_pattern() -> Any:
    """Finds all that `labels_among` would, and a little more."""
    words = either(sorted(LABEL_WORDS))
    return compiled(f"(?i)(?:^|[^a-z0-9])(?:{words})[^a-z0-9]|{UNSPACED.pattern}")


def either(words: Sequence[str]) -> str:
    return "|".join('"+'.join(map(re2.escape, word.split('"'))) for word in words)


def compiled(pattern: str) -> Any:
    options = re2.Options()
    options.max_mem, options.log_errors, options.never_capture = PATTERN_BYTES, False, True
    return re2.compile(pattern.encode(), options)
