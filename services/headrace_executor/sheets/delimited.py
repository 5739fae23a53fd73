"""Which cells does a CSV file hold, and what separates them?"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from headrace.definitions.problems import quoted
from headrace_executor.sheets.cells import Row, SheetError, Tidy
from headrace_executor.sheets.limits import LONGEST_FIELD

DELIMITERS = ",;\t|"
SAMPLE_LINES = 200
DECLARATION = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
MARKUP = re.compile(r"\s*<(?:\?xml|!doctype|html|table|meta)", re.IGNORECASE)


def rows_of(path: Path, encoding: str, delimiter: str | None, tidy: Tidy) -> Iterator[Row]:
    """A row's number is that of the line on which it starts."""
    csv.field_size_limit(LONGEST_FIELD)
    number = 1
    try:
        with path.open(encoding=encoding, newline="") as file:
            sample = [file.readline().removeprefix("\ufeff"), *islice(file, SAMPLE_LINES)]
            check_is_table(sample[0])
            if declared := DECLARATION.fullmatch(sample[0]):
                delimiter, sample[0] = delimiter or declared[1], "\n"
            reader = csv.reader(chain(sample, file), dialect(delimiter or find_delimiter(sample)))
            for fields in reader:
                yield Row(number, list(map(tidy, fields)))
                number = reader.line_num + 1
    except UnicodeError:
        raise SheetError(
            f"it is not {encoding} text. Save it as CSV UTF-8, or set `encoding` to what it is, "
            "such as windows-1252 or utf-16"
        ) from None
    except csv.Error as error:
        if "field limit" in str(error):
            why = f"a field is longer than {LONGEST_FIELD:,} characters. Is a quote not closed?"
        else:
            why = 'a quoted field does not end with its quote. Close it, and write a " in it as ""'
        raise SheetError(why, number) from None


def dialect(separator: str) -> type[csv.Dialect]:
    class Strict(csv.excel):
        delimiter = separator
        skipinitialspace = separator != " "
        strict = True

    return Strict


def check_is_table(first_line: str) -> None:
    if "\0" in first_line:
        raise SheetError(
            "it is neither a workbook nor CSV text. If it is text, set `encoding`, such as utf-16"
        )
    if MARKUP.match(first_line):
        raise SheetError("it is a web page or XML, whatever its name. Save it as xlsx or CSV")


def find_delimiter(lines: list[str]) -> str:
    """The one that gives most rows the same number of fields, and then the most fields."""
    scores = {each: evenness(lines, each) for each in DELIMITERS}
    best, second, *_ = sorted(scores, key=scores.__getitem__, reverse=True)
    if scores[best] == scores[second] != (0, 0):
        raise SheetError(
            f"its fields could be separated by {quoted(best)} or by {quoted(second)}. "
            "Say which with `delimiter`"
        )
    rows, _ = scores[best]
    return best if rows > 1 or rows == sum(1 for line in lines if line.strip()) else ","


def evenness(lines: Iterable[str], delimiter: str) -> tuple[int, int]:
    widths: Counter[int] = Counter()
    with suppress(csv.Error):  # a wrong delimiter trips over quotes, and so may the sample's end
        for fields in csv.reader(lines, dialect(delimiter)):
            widths[len(fields)] += 1
    return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))
