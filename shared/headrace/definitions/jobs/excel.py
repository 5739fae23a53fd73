"""The `excel` job."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from headrace.definitions.fields import Language, Model, Text, Texts
from headrace.definitions.hints import Hint
from headrace.definitions.jobs.load import LoadJob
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
    """Its name. Unless set: the first visible one that holds anything."""
    header_row: int | None = Field(default=None, ge=0, le=LAST_ROW)
    """The row that names the columns, from 1. Unless set it is found; with 0 they are A, B, C."""
    first_row: int | None = Field(default=None, ge=1, le=LAST_ROW)
    """The first row of data, if that is not the one under the header."""
    footer_rows: int | None = Field(default=None, ge=0, le=MOST_FOOTER_ROWS)
    """How many rows at the end are no data, not counting empty ones. Unless set they are found."""
    keep_totals: bool = False
    """True loads totals and subtotals as rows of data."""
    date_format: Text | None = None
    """How dates that are typed as text are written: a Java pattern, such as `dd/MM/yyyy`."""
    decimal_mark: Literal[".", ","] | None = None
    """Of numbers that are typed as text. Unless set, each column must show it."""
    empty: Texts = []
    """Texts that stand for NULL, such as `NA`."""
    trim: bool = True
    """False keeps text exactly, with the spaces around it."""
    encoding: Annotated[Text, AfterValidator(valid_encoding)] = "utf-8"
    """Of a CSV file."""
    delimiter: Annotated[Text, AfterValidator(valid_delimiter)] | None = None
    """Of a CSV file. Unless set: a comma, a semicolon, a tab or a bar, as its rows show."""
    quotes: bool | None = None
    """False reads a CSV file's quotes as text. Unless set, only a TSV file can show they are."""


class ExcelJob(SheetReading, LoadJob):
    """Loads a sheet of an xlsx, xls or CSV file into a table, and returns the count of its rows."""

    type: Literal["excel"]
    file: Annotated[Text, Language.FILE]
    """An uploaded file, or an s3:// path."""
