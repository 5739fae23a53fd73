"""The keys that say how a workbook or a CSV file is read."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.fields import Language, Model, Text, Texts
from headrace.definitions.hints import Hint
from headrace.definitions.problems import quoted

MOST_FOOTER_ROWS = 40
LAST_ROW = 200_000_000


def valid_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(
            f"must be an encoding such as windows-1252 or utf-16, not {quoted(name)}"
        ) from None
    return name


def valid_delimiter(delimiter: str) -> str:
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError('must be one character such as ";", or the word tab')
    return delimiter


class SheetReading(Model):
    """How a sheet is read, by a job and for a sample alike."""

    sheet: Annotated[Text | None, Language.TEXT, Hint.MAIN] = None
    """The sheet's name. Default: the first visible sheet that is not empty."""
    header_row: int | None = Field(default=None, ge=0, le=LAST_ROW)
    """The row that names the columns, counting from 1. With 0, the columns are named A, B, C.
    Default: detected."""
    first_row: int | None = Field(default=None, ge=1, le=LAST_ROW)
    """The first row of data, if that is not the one under the header."""
    footer_rows: int | None = Field(default=None, ge=0, le=MOST_FOOTER_ROWS)
    """How many rows at the end are not data, not counting empty ones. Default: detected."""
    keep_totals: bool = False
    """If true, totals and subtotals are loaded as rows of data."""
    date_format: Text | None = None
    """The format of dates that are stored as text: a Java pattern, such as `dd/MM/yyyy`."""
    decimal_mark: Literal[".", ","] | None = None
    """The decimal mark of numbers that are stored as text. Without this, it must be clear from
    each column's values."""
    empty: Texts = []
    """Texts that stand for NULL, such as `NA`."""
    trim: bool | None = None
    """Whether to remove the spaces around text. If false, text is kept exactly. Default: true in
    an `excel` job, and false in a `sync` job."""
    encoding: Annotated[Text, AfterValidator(valid_encoding)] = "utf-8"
    """The character encoding of a CSV file."""
    delimiter: Annotated[Text, AfterValidator(valid_delimiter)] | None = None
    """The delimiter of a CSV file. Default: a comma, semicolon, tab or bar, detected from the
    rows."""
    quotes: bool | None = None
    """If false, quotes in a CSV file are ordinary text. Without this key, that is detected only
    in a TSV file."""
    exact: bool | None = None
    """If true, a CSV file is read as a program wrote it: row 1 is the header, all other rows are
    data, text is kept exactly, and `""` is empty text. Default: only in a `sync` job, for a file
    that Headrace wrote."""

    def check_reading(self, checker: Checker, *at: str) -> None:
        """`at` is the way from the job to these keys."""
        if self.first_row and self.first_row <= (self.header_row or 0):
            why = 'has a "first_row" that is not below its "header_row"'
            checker.refuse((*at, "first_row"), why)
        if self.date_format is not None:
            checker.require_date_format((*at, "date_format"), self.date_format)
