"""Reads plain xlsx rows without the XML parser, which takes twice as long.

Most programs write most cells in one way. A stretch of rows with anything else in it, such as a
formula or styled text, is left to the parser.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from operator import call
from xml.etree.ElementTree import fromstring

from headrace_executor.sheets.cells import Cell, Row, column_of, row_of
from headrace_executor.sheets.files.xlsx_parts import unescaped

StoredValueParser = Callable[[str], Cell]

START = re.compile(r'\s*<row r="([0-9]+)"[^<>/]*>')
EMPTY = re.compile(r'<c r="\w++"(?: [st]="\w++"|(?!))*+ ?/>')
CELL = re.compile(
    r'<c r="([A-Z]++)[0-9]++"([^>]*+)>'
    r'(?:<v>|<is><t(?: xml:space="preserve")?>)([^<]++)(?:</v>|</t></is>)</c>'
)
TEXT = re.compile(r'<si><t(?: xml:space="preserve")?>([^<]*+)</t></si>')
ATTRIBUTES = re.compile(r'(?: s="([0-9]+)")?(?: t="(\w+)")?')


class PlainRows:
    def __init__(self, reader_for: Callable[[str, str], StoredValueParser]) -> None:
        """`reader_for` takes a cell's kind and its style."""
        self._reader_for = reader_for
        self._plans = lru_cache(maxsize=1024)(self._plan)

    def read(self, stretch: bytes) -> list[Row] | None:
        text = stretch.decode(errors="replace")
        *pieces, rest = (EMPTY.sub("", text) if "/>" in text else text).split("</row>")
        if rest or "\ufffd" in text or text.count("<row") != len(pieces):
            return None
        rows = []
        for piece in pieces:
            start, found = START.match(piece), CELL.findall(piece)
            if not start or len(found) != piece.count("<c"):
                return None
            names, attributes, stored = zip(*found, strict=True) if found else ((), (), ())
            if (plan := self._plans(names, attributes)) is None:
                return None
            columns, readers = plan
            if "&" in piece or "\r" in piece:
                stored = tuple(map(without_entities, stored))
            cells: list[Cell] = list(map(call, readers, stored))
            if columns or cells[-1:] == [None]:
                cells = spread(cells, columns)
            rows.append(row_of(int(start[1]), cells))
        return rows

    def _plan(
        self, names: tuple[str, ...], attributes: tuple[str, ...]
    ) -> tuple[list[int], list[StoredValueParser]] | None:
        """How to read all rows of one shape. It lists their columns only if they have gaps."""
        columns = list(map(column_of, names))
        known = list(filter(None, map(ATTRIBUTES.fullmatch, attributes)))
        if len(known) < len(names) or columns != sorted(set(columns)):
            return None
        readers = [self._reader_for(each[2] or "n", each[1] or "0") for each in known]
        return [] if columns == list(range(len(columns))) else columns, readers


def plain_texts(stretch: bytes) -> list[str] | None:
    """The same for a stretch of the workbook's list of texts."""
    text = stretch.decode(errors="replace")
    found = TEXT.findall(text)
    if "\ufffd" in text or text.count("<") != 4 * len(found):
        return None
    return [unescaped(without_entities(each)) for each in found]


def without_entities(text: str) -> str:
    return fromstring(f"<t>{text}</t>").text or "" if "&" in text or "\r" in text else text


def spread(cells: list[Cell], columns: list[int]) -> list[Cell]:
    """Each in its column, up to the last that has a value."""
    row: list[Cell] = []
    for column, cell in zip(columns or range(len(cells)), cells, strict=True):
        if cell is not None:
            row += [None] * (column - len(row))
            row.append(cell)
    return row
