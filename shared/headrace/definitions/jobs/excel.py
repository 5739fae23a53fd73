"""The `excel` job."""

from typing import Annotated, Literal

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.fields import Language, Text
from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.sheet_reading import SheetReading


class ExcelJob(SheetReading, LoadJob):
    """Loads a sheet of an xlsx, xls or CSV file into a table, and returns the count of its rows."""

    type: Literal["excel"]
    file: Annotated[Text, Language.FILE]
    """An uploaded file, or an s3:// or sftp:// path."""

    def check(self, checker: Checker) -> None:
        super().check(checker)
        self.check_reading(checker)
