r"""The form in which rows travel: the text format of Postgres's COPY, in UTF-8.

A row is a line that ends in a newline, with a tab between cells. NULL is `\N`, and a backslash, a
tab, a newline and a carriage return are escaped with a backslash. Before that, a value is written
as Postgres prints it: `t` and `f`, `1.50`, `NaN`, `\x00ff`, `2027-01-31 23:59:00.5+00`, `{1,2}`.
An array may also be JSON.
"""

import re
from collections.abc import Iterable, Sequence

NULL = b"\\N"
BATCH_BYTES = 512 * 1024
"""A good size for a batch of lines."""
BINARY_START = b"PGCOPY\n\xff\r\n\0" + bytes(8)
BINARY_END = b"\xff\xff"
"""What stands around the rows of a binary COPY. Batches hold neither."""
CELL_END, ROW_END, NO_VALUE = b"\xff", b"\xfd", b"\xfe"
"""UTF-8 never holds these bytes, so a batch that is joined by them can be escaped as a whole."""
ENDS = bytes.maketrans(CELL_END + ROW_END, b"\t\n")
ESCAPE = re.compile(rb"\\(.)", re.DOTALL)
ESCAPED = {b"t": b"\t", b"n": b"\n", b"r": b"\r", b"b": b"\b", b"f": b"\f", b"v": b"\v"}


def escaped(data: bytes) -> bytes:
    data = data.replace(b"\\", b"\\\\")
    return data.replace(b"\t", b"\\t").replace(b"\n", b"\\n").replace(b"\r", b"\\r")


def cell_of(text: str | None) -> bytes:
    return NULL if text is None else escaped(text.encode())


def text_of(cell: bytes) -> str:
    """The value of a cell that is not NULL."""
    if b"\\" in cell:
        cell = ESCAPE.sub(lambda escape: ESCAPED.get(escape[1], escape[1]), cell)
    return cell.decode()


def lines_of(rows: Iterable[Sequence[str | None]]) -> bytes:
    return b"".join(b"\t".join(map(cell_of, row)) + b"\n" for row in rows)


def lines_of_marked(rows: Iterable[bytes]) -> bytes:
    return escaped(ROW_END.join(rows) + ROW_END).translate(ENDS).replace(NO_VALUE, NULL)


def split(lines: bytes, width: int) -> list[list[bytes]]:
    """The cells, column by column."""
    cells = lines.replace(b"\n", b"\t").split(b"\t")
    cells.pop()
    return [cells[index::width] for index in range(width)]


def column(lines: bytes, index: int) -> list[bytes]:
    """The cells of one column, in half the time that `split` takes."""
    return re.findall(rb"[^\t]*+\t" * index + rb"([^\t\n]*+).*+\n", lines)


def joined(columns: Sequence[Sequence[bytes]]) -> bytes:
    return b"\n".join(map(b"\t".join, zip(*columns, strict=True))) + b"\n"


def picked(lines: bytes, width: int, cells: Sequence[int]) -> bytes:
    if list(cells) == list(range(width)):
        return lines
    columns = split(lines, width)
    return joined([columns[cell] for cell in cells])


def rows_in(lines: bytes) -> list[list[str | None]]:
    return [
        [None if cell == NULL else text_of(cell) for cell in line.split(b"\t")]
        if b"\\" in line
        else [*line.decode().split("\t")]
        for line in lines.split(b"\n")[:-1]
    ]


def value_at(lines: bytes, row: int, cell: int) -> str | None:
    return rows_in(lines.split(b"\n")[row] + b"\n")[0][cell]
