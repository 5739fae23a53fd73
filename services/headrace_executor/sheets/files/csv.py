"""Reads a CSV file, and finds its delimiter and whether quotes enclose its fields."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

from headrace.definitions.problems import quoted
from headrace_executor.sheets.cells import Row, Sheet, SheetError, TextCleaner
from headrace_executor.sheets.files.signatures import check_text
from headrace_executor.sheets.limits import LONGEST_FIELD
from headrace_executor.sheets.options import SheetOptions

DELIMITERS = ",;\t|"
RARE_DELIMITERS = " :^~\x01\x1f"
SAMPLE_LINES = 200
DECLARATION = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
ESCAPED = re.compile(r'(?:^|\t)"[^\t"]*+(?:""[^\t"]*+)+"(?:[\t\r\n]|$)')
ALL_QUOTED = re.compile(r'"[^\t"]*+"(?:\t"[^\t"]*+")+\s*')
NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
OR_PLAIN = "If quotes are ordinary characters in this file, set `quotes: false`"


class PlainQuotes(Exception):
    """The file has turned out to be one whose quotes enclose nothing, so it is read again."""


def sheet_of(path: Path, options: SheetOptions, clean: TextCleaner) -> Sheet:
    csv.field_size_limit(LONGEST_FIELD)
    with lines_of(path, options.encoding) as lines:
        sample = list(islice(lines, SAMPLE_LINES))
    check_text(sample)
    declared = DECLARATION.fullmatch(sample[0])
    delimiter = options.delimiter or (declared[1] if declared else find_delimiter(sample))
    return Sheet(None, rows_of(path, options, delimiter, clean), delimiter=delimiter)


@contextmanager
def lines_of(path: Path, encoding: str) -> Iterator[Iterator[str]]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield chain([file.readline().removeprefix("\ufeff")], file)
    except UnicodeError:
        raise SheetError(
            f"it is not {encoding} text. Save it as CSV UTF-8, or set `encoding` to what it is, "
            "such as windows-1252 or utf-16"
        ) from None


def rows_of(path: Path, options: SheetOptions, delimiter: str, clean: TextCleaner) -> Iterator[Row]:
    """A row's number is that of the line on which it starts."""
    # Many programs that write tabs know no quoting, and others do.
    unsure = delimiter == "\t" and options.quotes is None
    number = 1
    try:
        with lines_of(path, options.encoding) as lines:
            first = next(lines)
            reader = csv.reader(
                chain(["\n" if DECLARATION.fullmatch(first) else first], lines),
                dialect(delimiter, options.quotes is not False, options.trim),
            )
            for fields in reader:
                if unsure and reader.line_num > number:
                    check_is_one_row(fields, number, reader.line_num)
                yield Row(number, list(map(clean, fields)))
                number = reader.line_num + 1
    except csv.Error as error:
        if unsure and not shows_quoting(path, options.encoding):
            raise PlainQuotes from None
        if "field limit" in str(error):
            why = f"a field is longer than {LONGEST_FIELD:,} characters. Is a quote not closed?"
        else:
            why = (
                'a quoted field does not end with its quote. Close it, and write a " in it as "". '
                + OR_PLAIN
            )
        raise SheetError(why, number) from None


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
    with lines_of(path, encoding) as lines:
        return any(ESCAPED.search(line) or ALL_QUOTED.fullmatch(line) for line in lines)


def dialect(separator: str, quotes: bool, trim: bool = True) -> type[csv.Dialect]:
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
    reader, read = csv.reader(lines, dialect(delimiter, quotes=True)), 0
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
