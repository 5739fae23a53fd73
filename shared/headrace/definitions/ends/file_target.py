"""One file, or a set of files, as a target."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, TypeAdapter

from headrace.definitions.checker_protocol import Checker
from headrace.definitions.ends.end import EndKeys, EndKind, Load
from headrace.definitions.fields import Language, Text, Texts, as_lower
from headrace.definitions.hints import Hint, Names
from headrace.definitions.problems import Fault, quoted
from headrace.definitions.template_fields import is_plain

Format = Literal["parquet", "jsonl", "csv", "xlsx"]
Compression = Literal["gzip", "zstd"]

FORMATS: dict[str, Format] = {
    ".parquet": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".xlsx": "xlsx",
}
SUFFIXES: dict[Compression | None, str] = {"gzip": ".gz", "zstd": ".zst", None: ""}
KNOWN_ENDINGS = tuple(extension + suffix for extension in FORMATS for suffix in SUFFIXES.values())
NAME = re.compile(r"(.*?)((?:\.[a-z][a-z0-9]*)??)(\.gz|\.zst|)", re.IGNORECASE | re.DOTALL)
SMALLEST_SIZE = 100_000
MOST_SHEET_ROWS = 1_048_575  # below the header


def bytes_in(size: str) -> int:
    return int(TypeAdapter(ByteSize).validate_python(size))


def valid_size(size: str) -> str:
    try:
        count = bytes_in(size)
    except (ValueError, OverflowError):
        raise ValueError("must be a size such as 128MB or 1GiB") from None
    if count < SMALLEST_SIZE:
        raise ValueError("must be at least 100KB")
    return size


class FileForm(NamedTuple):
    """What a target's files are called, and how they are written."""

    stem: str
    ending: str
    format: Format
    compression: Compression | None


class FileTarget(EndKeys):
    about = EndKind("file", "files", marks=("file",))

    file: Annotated[Text | None, Language.FILE, Hint.MAIN] = None
    """The [file to write](file-targets.md): an uploaded file's name, or an `s3://` or `sftp://`
    path. With `/` at its end, it is a folder that gets new files from each load."""
    format: Annotated[Format, BeforeValidator(as_lower)] | None = None
    """Default: what the file's name ends in, or `parquet` for a folder."""
    compression: Annotated[Compression, BeforeValidator(as_lower)] | None = None
    """Default: what the file's name ends in (`.gz`, `.zst`), or Snappy within Parquet."""
    partition_by: Annotated[Texts, Names("Column")] = []
    """Columns whose values become `key=value` folders, and are left out of the files."""
    file_size: Annotated[Text, AfterValidator(valid_size)] | None = None
    """Starts another file once one has passed this size, such as `128MB`."""
    file_rows: int | None = Field(default=None, ge=1)
    """The most rows in one file."""
    escape_formulas: bool = False
    """In CSV, puts `'` before text that a spreadsheet would run as a formula, such as `=A1`."""

    @property
    def is_one_file(self) -> bool:
        """Else a file target is a set of files, whose names Headrace completes."""
        is_split = self.partition_by or self.file_size or self.file_rows
        return self.file is not None and not (is_split or self.file.endswith("/"))

    def form_of(self, name: str) -> FileForm:
        """`name` is the last part of the path. A ValueError follows "a target that"."""
        if name:
            form = self._named(name)
        else:
            format_ = self.format or "parquet"
            suffix = SUFFIXES[self.compression] if format_ in ("csv", "jsonl") else ""
            form = FileForm("part", f".{format_}{suffix}", format_, self.compression)
        if self.escape_formulas and form.format != "csv":
            raise ValueError('has "escape_formulas", which only CSV needs')
        if form.format == "xlsx" and (form.compression or self.file_size):
            key = "file_size" if self.file_size else "compression"
            raise ValueError(f'is a workbook, so it cannot have "{key}"')
        if form.format == "xlsx" and (self.file_rows or 0) > MOST_SHEET_ROWS:
            raise ValueError(f"is a workbook, which holds at most {MOST_SHEET_ROWS:,} rows")
        return form

    def _named(self, name: str) -> FileForm:
        parts = NAME.fullmatch(name)
        assert parts
        stem, extension, suffix = parts.groups()
        named = FORMATS.get(extension.lower())
        if not (format_ := self.format or named):
            raise ValueError('needs "format", or a name that ends in .parquet, .jsonl, .csv, .xlsx')
        if named and named != format_:
            raise ValueError(f'has "format: {format_}", but its name ends in {extension}')
        packed = next(each for each, end in SUFFIXES.items() if end == suffix.lower())
        if format_ in ("parquet", "xlsx") and packed:
            raise ValueError(f"ends in {suffix}, but {format_} is compressed within the file")
        if format_ in ("csv", "jsonl") and self.compression not in (None, packed):
            wanted = SUFFIXES[self.compression]
            raise ValueError(f'has "compression: {self.compression}", so end its name in {wanted}')
        return FileForm(stem, extension + suffix, format_, self.compression or packed)

    def faults(self, job: Load, checker: Checker) -> Iterator[Fault]:
        path = self.file or ""
        name = path.rpartition("/")[2]
        if job.mode == "upsert" or job.keys:
            key = "mode" if job.mode == "upsert" else "keys"
            advice = 'Use "mode: append" or "mode: overwrite", with no "keys"'
            yield (key,), "writes files, in which it cannot update rows", advice
        if "*" in path and is_plain(path):
            advice = 'For several files, end it in "/", or add "file_size" or "partition_by"'
            yield ("target", "file"), 'has "*" in the file that it writes', advice
        elif is_plain(name) or name.lower().endswith(KNOWN_ENDINGS):
            try:
                self.form_of(name)
            except ValueError as error:
                yield ("target", "file"), f"has a target that {error}", ""
        if self.partition_by and "://" not in path and is_plain(path.partition("/")[0]):
            message = 'has "partition_by", but a group of uploaded files holds no folders'
            yield ("target", "partition_by"), message, "Write to S3 or SFTP"
        for index, key in enumerate(self.partition_by):
            if key in self.partition_by[:index]:
                message = f'has the column {quoted(key)} twice in "partition_by"'
                yield ("target", "partition_by", index), message, "Keep one of them"
