"""The keys of a job that say how to read its files."""

from dataclasses import dataclass, field, replace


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
    exact: bool | None = None
    empty: list[str] = field(default_factory=list)
    trim: bool = True
    keeps_text: bool = False
    """Cells are judged as `trim` leaves them, but a text column gets them as the file has them."""
    timezone: str = "UTC"
    wanted: list[str] = field(default_factory=list)
    """The names in `columns`."""

    def for_exact_file(self) -> "SheetOptions":
        """It leaves nothing to detect. The keys that the job sets still hold."""
        header_row = 1 if self.header_row is None else self.header_row
        return replace(
            self,
            header_row=header_row,
            first_row=self.first_row or header_row + 1,
            footer_rows=self.footer_rows or 0,
            keep_totals=True,
            decimal_mark=self.decimal_mark or ".",
            exact=True,
        )
