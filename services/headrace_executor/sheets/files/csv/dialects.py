"""Finds how a CSV file is written: its delimiter, its quotes, and whether it is exact."""

import csv
import re
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from headrace.definitions.problems import quoted
from headrace_executor.rows.exact_files import NEEDS_QUOTES, header_line
from headrace_executor.sheets.cells import SheetError, TextCleaner, text_cleaner
from headrace_executor.sheets.files.csv.text import lines_in, open_text
from headrace_executor.sheets.options import SheetOptions

DELIMITERS = ",;\t|"
RARE_DELIMITERS = " :^~\x01\x1f"
DECLARATION = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
ESCAPED = re.compile(r'(?:^|\t)"[^\t"]*+(?:""[^\t"]*+)+"(?:[\t\r\n]|$)')
ALL_QUOTED = re.compile(r'"[^\t"]*+"(?:\t"[^\t"]*+")+\s*')
NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
OR_PLAIN = "If quotes are ordinary characters in this file, set `quotes: false`"


class PlainQuotes(Exception):
    """The file has turned out to be one whose quotes enclose nothing, so it is read again."""


class Dialect(NamedTuple):
    delimiter: str
    quotes: bool = True
    is_unsure: bool = False
    """Of the quotes. Many programs that write tabs know no quoting, and others do."""
    trim: bool = True
    empty: tuple[str, ...] = ()
    exact: bool = False
    has_one_column: bool = False
    """Then `""` alone is a row. If the job says that it is exact, an empty line is one too."""
    keeps_text: bool = False

    def for_reader(self, *, trim: bool = True) -> type[csv.Dialect]:
        return reader_dialect(self.delimiter, self.quotes, trim and self.trim)

    def cleaner(self) -> TextCleaner:
        return text_cleaner(self.trim, list(self.empty))


def find_dialect(sample: list[str], options: SheetOptions) -> Dialect:
    quotes, empty = options.quotes is not False, tuple(text.strip() for text in options.empty)
    is_ours = quotes and options.delimiter in (None, ",") and has_exact_header(sample)
    declared = DECLARATION.fullmatch(sample[0])
    given = "," if is_ours else options.delimiter or (declared and declared[1])
    delimiter = given or find_delimiter(sample)
    widths = map(len, first_rows(sample, Dialect(delimiter, quotes, trim=False)))
    is_narrow = max(widths, default=0) <= 1
    if is_ours if options.exact is None else options.exact:
        has_one_column = is_narrow and bool(options.exact)
        return Dialect(delimiter, quotes, False, False, empty, True, has_one_column)
    is_unsure, keeps = delimiter == "\t" and options.quotes is None, options.keeps_text
    return Dialect(
        delimiter, quotes, is_unsure, options.trim, empty, False, is_narrow and keeps, keeps
    )


def first_rows(sample: list[str], dialect: Dialect) -> list[list[str]]:
    """The sample may end within a row."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(csv.reader(sample, dialect.for_reader()))
    return rows


def has_exact_header(sample: list[str]) -> bool:
    if '"' not in sample[0]:
        return False
    names, *rows = first_rows(sample, Dialect(",", trim=False)) or [[]]
    if sample[0].rstrip("\r\n") != header_line(names) or not names:
        return False
    if any(len(row or [""]) != len(names) for row in rows):
        return False
    if sum(not NEEDS_QUOTES.search(name) for name in names) > 1:
        return True
    # No name is bare, as in a file that quotes all its texts or has a title. The rows must tell.
    is_needless = re.compile(r'(?:^|,)"[^",#\r\n]+"(?:,|\r?$)').search
    has_rarer = any(each in line for line in sample[1:] for each in DELIMITERS[1:])
    return not (any(map(is_needless, sample[1:])) or has_rarer) and sample[0].endswith("\r\n")


def check_is_one_row(fields: list[str], first: int, last: int) -> None:
    """Two stray quotes, such as ditto marks, would make one field of all that is between them."""
    tabs = {line.count("\t") for line in "\t".join(fields).splitlines() if line}
    if len(tabs) == 1 and any("\t" in field for field in fields):
        raise SheetError(
            f"the lines {first} to {last} could be one row with a quoted field, or a row each. "
            f"{OR_PLAIN}, or else `quotes: true`",
            first,
        )


def shows_quoting(path: Path, encoding: str) -> bool:
    with open_text(path, encoding) as file:
        return any(ESCAPED.search(line) or ALL_QUOTED.fullmatch(line) for line in lines_in(file))


@cache
def reader_dialect(separator: str, quotes: bool, trim: bool = True) -> type[csv.Dialect]:
    class Strict(csv.excel):
        delimiter = separator
        skipinitialspace = trim and separator != " "
        quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
        strict = True

    return Strict


def find_delimiter(lines: list[str]) -> str:
    """The one that gives most lines the same number of fields, and then the most fields."""
    scores = {each: evenness(lines, each) for each in DELIMITERS}
    best, second, *_ = sorted(scores, key=scores.__getitem__, reverse=True)
    filled = [line for line in lines if line.strip()]
    even = scores[best][0]
    if even and scores[best] == scores[second]:
        raise SheetError(
            f"its fields could be separated by {quoted(best)} or by {quoted(second)}. "
            "Say which with `delimiter`"
        )
    if even > 1 or (even and best in filled[0]):
        return best
    check_is_one_column(filled)
    return ","


def evenness(lines: list[str], delimiter: str) -> tuple[int, bool, int]:
    """How many lines it splits alike, whether their quotes are in order then, and into how many."""
    widths: Counter[int] = Counter()
    reader, read = csv.reader(lines, reader_dialect(delimiter, quotes=True)), 0
    with suppress(csv.Error):
        for fields in reader:
            widths[len(fields)] += reader.line_num - read
            read = reader.line_num
    scores = [(count, True, width) for width, count in widths.items()]
    # A wrong delimiter trips over quotes, but so does the right one over a stray quote.
    if read < len(lines):
        widths = Counter(line.count(delimiter) + 1 for line in lines)
        scores += [(count, False, width) for width, count in widths.items()]
    return max((score for score in scores if score[2] > 1), default=(0, False, 0))


def check_is_one_column(lines: list[str]) -> None:
    """Words over numbers, with something rarer between them, are several columns."""
    for delimiter in RARE_DELIMITERS:
        rows = [line.split(None if delimiter == " " else delimiter) for line in lines]
        if len(rows) > 2 and len(set(map(len, rows))) == 1:
            columns = zip(*rows[1:], strict=True)
            numeric = sum(all(NUMBER.fullmatch(cell.strip()) for cell in each) for each in columns)
            # But `Order number` over `PO 12`, and `start:end` over times, may well be one.
            if len(rows[0]) > (2 if delimiter in " :" else 1) and numeric:
                raise SheetError(
                    f"its fields could be separated by {quoted(delimiter)}. Set `delimiter` to "
                    'that, or to "," if it has a single column'
                )
