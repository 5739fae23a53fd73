"""The keys of an `excel` job that say how to read its file."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class SheetOptions:
    """The keys of the job, as plain values: the child process starts faster without its model."""

    sheet: str | None = None
    header_row: int | None = None
    first_row: int | None = None
    footer_rows: int | None = None
    keep_totals: bool = False
    dates: str | None = None
    """`date_format` as a regular expression."""
    decimal_mark: str | None = None
    encoding: str = "utf-8"
    delimiter: str | None = None
    quotes: bool | None = None
    empty: list[str] = field(default_factory=list)
    trim: bool = True
    timezone: str = "UTC"
    wanted: list[str] = field(default_factory=list)
    """The names in `columns`."""
