"""Tells which kind of file it is, and opens the sheet that the job means."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from zipfile import ZipFile

from headrace.definitions.problems import listed, quoted
from headrace_executor.rows.exact_files import WORKBOOK_COMMENT
from headrace_executor.sheets.cells import Row, Sheet, SheetError, text_cleaner
from headrace_executor.sheets.files import signatures, xls, xlsx
from headrace_executor.sheets.files.csv.text import open_bytes
from headrace_executor.sheets.limits import GIB, MOST_BYTES
from headrace_executor.sheets.options import SheetOptions

ZIP, COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
COMPRESSED = (".gz", ".gzip", ".zst", ".zstd")
SHORTEST_SIGNATURE = 4
PREVIEW_ROWS = 30


def is_workbook(path: Path) -> bool:
    """Tells the kind of file by its first bytes, since exports are often named for another."""
    if path.suffix.lower() in COMPRESSED and path.stat().st_size < SHORTEST_SIGNATURE:
        raise SheetError("it is cut off: even an empty file is longer once it is compressed")
    with open_bytes(path) as file:
        start = file.read(signatures.START_BYTES)
    if start.startswith((ZIP, COMPOUND)):
        return True
    signatures.check_bytes(start)
    return False


def open_sheet(
    path: Path, folder: Path, options: SheetOptions, say: Callable[[str], None]
) -> Sheet:
    with open_bytes(path) as file:
        if not file.seekable():  # it is compressed, and a workbook is not read in order
            with (path := folder / "unpacked").open("wb") as copy:
                shutil.copyfileobj(file, copy)
    if path.stat().st_size > MOST_BYTES:
        raise SheetError(f"it is larger than the limit of {MOST_BYTES // GIB} GiB. Split it")
    clean = text_cleaner(options.trim, options.empty, keeps_text=options.keeps_text)
    with path.open("rb") as file:
        zipped = file.read(len(ZIP)) == ZIP
    with explaining_damage():
        archive = ZipFile(path) if zipped else None
        book = xlsx.Workbook(archive, clean) if archive else xls.Workbook(path, clean)
        sheets = list(book.sheets())
    is_ours = archive is not None and archive.comment == WORKBOOK_COMMENT
    for sheet in sheets:
        sheet.is_exact = is_ours and options.exact is not False
        sheet.rows = with_values(sheet.rows, keeps_blanks=sheet.is_exact)
    return first_table(sheets, say) if options.sheet is None else named(sheets, options.sheet)


@contextmanager
def explaining_damage() -> Iterator[None]:
    """A broken file can make zip, zlib, the XML parser or xlrd raise nearly anything."""
    try:
        yield
    except (SheetError, MemoryError):
        raise
    except Exception as error:
        raise SheetError(
            f"it is damaged or incomplete ({str(error)[:100]}). Save it and upload it again"
        ) from error


def with_values(rows: Iterable[Row], *, keeps_blanks: bool) -> Iterator[Row]:
    with explaining_damage():
        for row in rows:
            if keeps_blanks or (row.cells and (row.cells[0] is not None or row.filled())):
                yield row


def named(sheets: list[Sheet], name: str) -> Sheet:
    for spelling in (str, lambda text: text.strip().casefold()):
        for sheet in sheets:
            if spelling(sheet.name) == spelling(name):
                return sheet
    names = listed((quoted(sheet.name) for sheet in sheets), "and")
    raise SheetError(f"it has no sheet of cells named {quoted(name)}. It has {names or 'none'}")


def first_table(sheets: list[Sheet], say: Callable[[str], None]) -> Sheet:
    """The first that shows anything, unless that looks like the cover of another."""
    widths = ((sheet, preview_width(sheet)) for sheet in sheets if not sheet.hidden)
    filled = ((sheet, width) for sheet, width in widths if width)
    first, width = next(filled, (None, 0))
    if first is None:
        hidden = listed(quoted(sheet.name) for sheet in sheets if sheet.hidden)
        advice = f". To load a hidden one, set `sheet` to {hidden}" if hidden else ""
        raise SheetError(f"none of its visible sheets holds a value{advice}")
    if width == 1 and (wider := next((sheet for sheet, w in filled if w > 1), None)):
        raise SheetError(
            f"its first sheet, {quoted(first.name)}, has a single column and may be a cover for "
            f"{quoted(wider.name)}. Say which to load with `sheet`"
        )
    if others := listed((quoted(sheet.name) for sheet in sheets if sheet is not first), "and"):
        say(f"Reading the sheet {quoted(first.name)}, and not {others}.")
    return first


def preview_width(sheet: Sheet) -> int:
    head = list(islice(sheet.rows, PREVIEW_ROWS))
    sheet.rows = chain(head, sheet.rows)
    return max((len(row.filled()) for row in head), default=0)
