"""Recognises files that are neither a workbook nor CSV, so that the error can say what they are."""

import json
import re
from collections.abc import Collection
from contextlib import suppress

from headrace_executor.sheets.cells import SheetError

SAVE, UNPACK = "Save it as xlsx or CSV", "Unpack it, and upload what it holds"
CONVERT = "It is read as xlsx, xls or CSV; convert it to one of those"
SYNC = "Read it with a sync job, whose source has that `format`"
START_BYTES = 512
# Each has a byte that no text has, since a CSV header may begin with any letters.
BINARY = (
    (rb"PAR1[\x00-\x08\x15]", "a Parquet file", SYNC),
    (rb"ORC[\x00-\x08\x0a\x11].{0,40}[\x00-\x08]", "an ORC file", CONVERT),
    (rb"Obj\x01", "an Avro file", CONVERT),
    (rb"ARROW1\x00", "an Arrow or Feather file", CONVERT),
    (rb"SQLite format 3\x00", "a SQLite database", "Read it with a sync job"),
    (rb".{8}DUCK..\x00", "a DuckDB database", "Read it with a sync job"),
    (rb"\x00\x01\x00\x00Standard (?:Jet|ACE)", "an Access database", CONVERT),
    (rb"\x1f\x8b", "compressed twice, with gzip", UNPACK),
    (rb"BZh[1-9]1AY&SY", "compressed with bzip2", UNPACK),
    (rb"\xfd7zXZ\x00", "compressed with xz", UNPACK),
    (rb"\x28\xb5\x2f\xfd", "compressed twice, with zstd", UNPACK),
    (rb"7z\xbc\xaf", "a 7z archive", UNPACK),
    (rb"Rar!\x1a", "a RAR archive", UNPACK),
    (rb".{257}ustar[\x00 ]{1,2}[\x000]", "a tar archive", UNPACK),
    (rb"PK\x05\x06", "an empty zip archive", SAVE),
    (
        rb"\x09[\x00\x02\x04][\x04\x06]\x00..[\x10\x20\x40\x00][\x00\x01]",
        "from Excel 4 or older",
        SAVE,
    ),
    (rb"%PDF-\d\.\d", "a PDF document", CONVERT),
    (rb"\x89PNG|\xff\xd8\xff", "a picture", CONVERT),
)
ARCHIVES = {
    "xl/workbook.bin": "an xlsb workbook",
    "content.xml": "an OpenDocument file, such as ods",
    "word/document.xml": "a Word document",
    "index/document.iwa": "an Apple Numbers or Pages document",
}
MARKUP = re.compile(r"\s*<(?:\?xml|!doctype|html|table|meta)", re.IGNORECASE)
JSON_START = re.compile(r'\s*(?:\[\s*)*\{\s*"(?:[^"\\]|\\.)*"\s*:|\s*\[\s*\n\s*[\["]')
LFS_POINTER = "version https://git-lfs."


def check_bytes(start: bytes) -> None:
    for signature, what, advice in BINARY:
        if re.match(signature, start, re.DOTALL):
            raise SheetError(f"it is {what}. {advice}")


def check_text(lines: list[str]) -> None:
    """Refuses a file whose first lines show that it is no CSV."""
    start = "".join(line[:START_BYTES] for line in lines[:10])
    if "\0" in lines[0]:
        raise SheetError(
            "it is neither a workbook nor CSV text. If it is text, set `encoding`, such as utf-16"
        )
    if MARKUP.match(start):
        raise SheetError(f"it is a web page or XML, whatever its name. {SAVE}")
    if JSON_START.match(start) or is_json_array(lines[0]):
        raise SheetError(f"it is JSON or JSON lines. {SYNC}")
    if start.startswith(LFS_POINTER):
        raise SheetError("it is a Git LFS pointer. Run `git lfs pull`, and upload it again")


def is_json_array(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        return line.startswith("[") and isinstance(json.loads(line), list)
    return False


def other_archive(names: Collection[str]) -> SheetError:
    for name, what in ARCHIVES.items():
        if name in names:
            return SheetError(f"it is {what}. {SAVE}")
    return SheetError(f"it is a zip archive but no xlsx workbook. {UNPACK}")
