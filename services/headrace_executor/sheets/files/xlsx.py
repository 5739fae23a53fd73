"""Reads an xlsx workbook.

Rows are streamed, so memory grows only with the workbook's distinct texts. The fast libraries hold
a whole sheet, and show an error or a formula with no stored value as an empty cell.
"""

import posixpath
from collections.abc import Iterator
from datetime import datetime, time
from functools import cache, cached_property
from string import digits
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from headrace_executor.sheets.cells import (
    NOT_COMPUTED,
    BadCell,
    Cell,
    Merge,
    Row,
    Sheet,
    SheetError,
    SumFormula,
    SumFormulas,
    TextCleaner,
    column_of,
    error_cell,
    row_of,
)
from headrace_executor.sheets.files import number_formats
from headrace_executor.sheets.files.formulas import sum_formula_in
from headrace_executor.sheets.files.signatures import other_archive
from headrace_executor.sheets.files.xlsx_parts import Part, SharedTexts, text_in, unescaped
from headrace_executor.sheets.files.xlsx_plain_rows import PlainRows, StoredValueParser, plain_texts
from headrace_executor.sheets.limits import GIB, MOST_BYTES

TRUE = ("1", "true")


class Workbook:
    def __init__(self, archive: ZipFile, clean: TextCleaner) -> None:
        # ZipFile reads no further than the size that a part declares.
        if (size := sum(part.file_size for part in archive.infolist())) > MOST_BYTES:
            raise SheetError(
                f"it unpacks to {size / GIB:,.1f} GiB, and the limit is {MOST_BYTES // GIB} GiB. "
                "Split it into several files"
            )
        self._archive = archive
        self._clean = clean
        self._readers = cache(self._reader_for)
        self._names = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        main = dict(self._links("").values()).get("officeDocument", "xl/workbook.xml")
        if main not in self._names or not main.endswith(".xml"):
            raise other_archive(self._names)
        self._book = self._whole(main)
        self._parts = self._links(main)
        self._from_1904 = self._flag("workbookPr", "date1904")
        # Programs that cannot compute, such as XlsxWriter, store 0 and leave the rest to Excel.
        self._zero_is_missing = self._flag("calcPr", "fullCalcOnLoad")

    def sheets(self) -> Iterator[Sheet]:
        for entry in self._book.iterfind("{*}sheets/{*}sheet"):
            link = next((value for key, value in entry.items() if key.endswith("}id")), "")
            kind, part = self._parts.get(link, ("", ""))
            if kind == "worksheet":
                merges: list[Merge] = []
                hidden = entry.get("state", "visible") != "visible"
                sum_formulas = SumFormulas()
                rows = self._rows(part, merges, sum_formulas)
                yield Sheet(entry.get("name", ""), rows, hidden, merges, sum_formulas=sum_formulas)

    def _rows(self, name: str, merges: list[Merge], sum_formulas: SumFormulas) -> Iterator[Row]:
        part, number = Part(self._archive.open(self._names[name])), 0
        tables = {table.bottom: table for table in self._tables_with_totals(name)}
        for row in part.children("{*}sheetData", b"</row>", PlainRows(self._readers).read):
            if isinstance(row, Element):
                formulas: dict[int, str] = {}
                row = row_of(int(row.get("r") or number + 1), self._cells(row, formulas))
                if formulas and (sum_formula := sum_formula_in(row, formulas)):
                    sum_formulas.add(row.number, sum_formula)
            if row.number <= number:
                raise ValueError(f"row {row.number} follows row {number}")
            number = row.number
            if (table := tables.get(number)) and (filled := row.filled()):
                alone = table.left <= min(filled) and max(filled) <= table.right
                sum_formulas[number] = SumFormula(table.left, table.top, number - 1, alone)
            yield row
        for merge in part.root.iterfind("{*}mergeCells/{*}mergeCell"):
            merges.append(area(merge.attrib["ref"]))

    def _tables_with_totals(self, name: str) -> Iterator[Merge]:
        """The ranges that were formatted as tables, and whose last row was made a total row."""
        for kind, link in self._links(name).values():
            table = self._whole(link) if kind == "table" and link in self._names else None
            if table is not None and table.get("totalsRowCount") == "1":
                yield area(table.attrib["ref"])

    def _cells(self, row: Element, formulas: dict[int, str]) -> list[Cell]:
        """Notes its formulas, by column."""
        space = row.tag.removesuffix("row")
        value_tag, formula_tag = space + "v", space + "f"
        cells: list[Cell] = []
        column = -1
        for element in row:
            reference = element.get("r")
            column = column_of(reference.rstrip(digits)) if reference else column + 1
            if not len(element):
                continue
            kind, stored = element.get("t", "n"), element.findtext(value_tag)
            if element[0].tag == formula_tag:
                formulas[column] = element[0].text or ""
            if column in formulas and self._not_computed(kind, stored):
                cell: Cell = BadCell(f"={element[0].text or ''}", NOT_COMPUTED)
            elif stored:
                cell = self._readers(kind, element.get("s", "0"))(stored)
            else:
                inline = element.find(space + "is")
                cell = None if inline is None else self._clean(text_in(inline))
            if cell is None:
                continue
            if column != len(cells):
                if column < len(cells):
                    raise ValueError(f"the cell {reference} is out of order")
                cells += [None] * (column - len(cells))
            cells.append(cell)
        return cells

    def _not_computed(self, kind: str, stored: str | None) -> bool:
        if not stored:
            return kind not in ("str", "inlineStr") or (stored is None and kind == "str")
        if stored != "0":
            self._zero_is_missing = False
        return self._zero_is_missing

    def _reader_for(self, kind: str, style: str) -> StoredValueParser:
        clean, strings = self._clean, self._strings
        match kind:
            case "n":
                show = self._formatters.get(style)
                return (lambda stored: show(float(stored))) if show else number_formats.number_of
            case "s":
                return lambda stored: strings[int(stored)]
            case "b":
                return lambda stored: stored in TRUE
            case "e":
                return lambda stored: clean(stored) and error_cell(stored)
            case "d":
                return iso_moment
        return lambda stored: clean(unescaped(stored))

    @cached_property
    def _strings(self) -> SharedTexts:
        if (name := self._part("sharedStrings")) is None:
            return SharedTexts([], self._clean)
        items = Part(self._archive.open(self._names[name])).children(".", b"</si>", plain_texts)
        texts = (text_in(item) if isinstance(item, Element) else item for item in items)
        return SharedTexts(texts, self._clean)

    @cached_property
    def _formatters(self) -> dict[str, number_formats.Formatter | None]:
        """By the number of a style."""
        if (name := self._part("styles")) is None:
            return {}
        styles = self._whole(name)
        codes = number_formats.BUILT_IN | {
            int(each.attrib["numFmtId"]): each.get("formatCode", "")
            for each in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        by_format = {
            key: number_formats.formatter_for(code, self._from_1904) for key, code in codes.items()
        }
        return {
            str(index): by_format.get(int(style.get("numFmtId", 0)))
            for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        }

    def _part(self, kind: str) -> str | None:
        name = dict(self._parts.values()).get(kind, f"xl/{kind.lower()}.xml")
        return name if name in self._names else None

    def _whole(self, name: str) -> Element:
        return fromstring(self._archive.read(self._names[name]))

    def _flag(self, tag: str, attribute: str) -> bool:
        return any(each.get(attribute) in TRUE for each in self._book.iterfind("{*}" + tag))

    def _links(self, name: str) -> dict[str, tuple[str, str]]:
        """The kind and the name of each part that this one refers to, by the id of the link."""
        folder, file = posixpath.split(name)
        if (listing := posixpath.join(folder, "_rels", f"{file}.rels")) not in self._names:
            return {}
        return {
            link.attrib["Id"]: (
                posixpath.basename(link.attrib["Type"]),
                posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"]))[1:].lower(),
            )
            for link in self._whole(listing)
        }


def iso_moment(stored: str) -> Cell:
    if "-" not in stored[:8]:
        return time.fromisoformat(stored)
    moment = datetime.fromisoformat(stored).replace(tzinfo=None)
    return moment.date() if moment.time() == time.min else moment


def area(reference: str) -> Merge:
    first, _, last = reference.partition(":")
    (top, left), (bottom, right) = position(first), position(last or first)
    return Merge(top, bottom, left, right)


def position(reference: str) -> tuple[int, int]:
    name = reference.rstrip(digits)
    return int(reference[len(name) :]), column_of(name)
