"""A query's table, with no cell cut short."""

from typing import Any

from rich.text import Text

from headrace_cli.terminal.layout import Cell, columns, show, styled, terminal
from headrace_cli.terminal.text import as_text, one_line


def show_table(fields: list[dict[str, Any]], rows: list[list[Any]]) -> None:
    """One that is too wide for the terminal is shown row by row."""
    names = [one_line(field["name"]) for field in fields]
    cells = [list(map(cell_of, row)) for row in rows]
    numeric = {
        index
        for index, field in enumerate(fields)
        if field["type"] == "numeric" or any(type(row[index]) in (int, float) for row in rows)
    }
    lines = columns([[Text(name, "underline") for name in names], *cells], right=numeric)
    console = terminal()
    if console and rows and len(names) > 1 and max(line.cell_len for line in lines) > console.width:
        lines = []
        for row in cells:
            pairs = [(Text(name, "dim"), cell) for name, cell in zip(names, row, strict=True)]
            lines += [*columns(pairs), Text()]
        lines.pop()
    show(*lines)


def cell_of(value: object) -> Cell:
    return styled("NULL", "dim") if value is None else as_text(value)
