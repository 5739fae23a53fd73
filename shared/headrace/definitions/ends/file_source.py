"""Files as a source."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BeforeValidator

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.ends.end import EndKeys, EndKind, Load
from headrace.definitions.fields import Language, Text, as_lower
from headrace.definitions.hints import Hint
from headrace.definitions.problems import Fault
from headrace.definitions.sheet_reading import SheetReading

Format = Literal["parquet", "jsonl", "json", "csv", "xlsx"]
NO_SHEET = re.compile(r"\.(?:parquet|parq|pq|jsonl?|ndjson)(?:\.(?:gz|zst))?$", re.IGNORECASE)


class FileSource(SheetReading, EndKeys):
    about = EndKind("file", "files", marks=("file",))

    file: Annotated[Text | None, Language.PATTERN, Hint.MAIN] = None
    """The [files](file-sources.md) to read: an uploaded file, or an s3:// or sftp:// path. It may
    be a pattern such as `in/*.parquet`, or a folder that ends in `/`."""
    once: Annotated[bool, Hint.MAIN] = False
    """Reads only the files that the target table [does not have yet](once.md)."""
    format: Annotated[Format, BeforeValidator(as_lower)] | None = None
    """The files' format. Default: what the ending of each name says."""
    file_column: Text | None = None
    """Adds a column of this name, which holds the path of each row's file."""

    def faults(self, job: Load, checker: Checker) -> Iterator[Fault]:
        for key, text in (("file", self.file), ("file_column", self.file_column)):
            if text is not None and not text.strip():
                yield ("source", key), f'has an empty "{key}" in its source', ""
        self.check_reading(checker, "source")
        if NO_SHEET.search(f".{self.format}" if self.format else self.file or ""):
            for key in self.model_dump(
                include=set(SheetReading.model_fields), exclude_defaults=True
            ):
                yield (
                    ("source", key),
                    f'has "{key}", which only CSV and workbooks take',
                    "Remove it",
                )
