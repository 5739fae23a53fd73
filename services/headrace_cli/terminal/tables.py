"""A query's table, with no cell cut short."""

import re
from typing import Any

from rich.text import Text

from headrace_cli.terminal.layout import Cell, columns, show, styled, terminal
from headrace_cli.terminal.text import as_text, one_line

DECIMAL_TYPE = re.compile(r"(?:numeric|decimal)(?:\(\d+, ?(?P<scale>\d+)\))?", re.IGNORECASE)
FRACTION = re.compile(r"(-?[0-9]+)\.([0-9]+)")
PADDED_SCALE = 18  # the least that `create` gives to a decimal without limits


def show_table(fields: list[dict[str, Any]], rows: list[list[Any]]) -> None:
    """One that is too wide for the terminal is shown row by row."""
    names = [one_line(field["name"]) for field in fields]
    by_column = (
        without_padding(field["type"], [row[index] for row in rows])
        for index, field in enumerate(fields)
    )
    cells = [list(map(cell_of, row)) for row in zip(*by_column, strict=True)]
    numeric = {
        index
        for index, field in enumerate(fields)
        if DECIMAL_TYPE.fullmatch(field["type"])
        or any(type(row[index]) in (int, float) for row in rows)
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


def without_padding(declared: str, values: list[Any]) -> list[Any]:
    """A long decimal column loses the zeros that all its values end in, so the points line up."""
    found = DECIMAL_TYPE.fullmatch(declared)
    if not found or int(found["scale"] or 0) < PADDED_SCALE:
        return values
    numbers = [FRACTION.fullmatch(each) if isinstance(each, str) else None for each in values]
    places = max((len(number[2].rstrip("0")) for number in numbers if number), default=0)
    return [
        f"{number[1]}.{number[2][:places]}".removesuffix(".") if number else value
        for number, value in zip(numbers, values, strict=True)
    ]


def cell_of(value: object) -> Cell:
    return styled("NULL", "dim") if value is None else as_text(value)
