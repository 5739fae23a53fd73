"""A JSON file's objects as a table: the kinds of value under each key, and the rows' lines."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from headrace_executor.rows import lines
from headrace_executor.rows.columns import NUMBERS, Kind
from headrace_executor.sources.files.json.records import JsonError, Repeating, records_in

MOST_KEYS = 2000
MOST_ROWS = 1000
KINDS = {str: Kind.TEXT, bool: Kind.BOOLEAN, **dict.fromkeys((dict, list, Repeating), Kind.JSON)}
SHORT_INTEGERS = re.compile(rb"(?:-?[0-9]{1,18} |(?!))*+")
INTEGER = re.compile(rb"-?[0-9]{1,19}")
NO_TEXT = "is not UTF-8 text, or has half of a surrogate pair"

Batch = tuple[list[int], list[dict[str, Any]]]
"""Objects, and their lines."""


def batches_in(path: Path) -> Iterator[Batch]:
    numbers, rows, size = [], [], 0
    for line, row, length in records_in(path):
        numbers.append(line)
        rows.append(row)
        if (size := size + length) >= lines.BATCH_BYTES or len(rows) == MOST_ROWS:
            yield numbers, rows
            numbers, rows, size = [], [], 0
    if rows:
        yield numbers, rows


def kinds_by_key(path: Path) -> dict[str, set[Kind]]:
    """Every object is looked at: the last one may have a new key, or the only fraction."""
    found: dict[str, set[Kind]] = {}
    for numbers, rows in batches_in(path):
        for key in dict.fromkeys(chain.from_iterable(rows)):
            if key not in found:
                line = next(n for n, row in zip(numbers, rows, strict=True) if key in row)
                check_new_key(key, len(found), line)
            found.setdefault(key, set()).update(kinds_of([row.get(key) for row in rows]))
    return found


def check_new_key(key: str, known: int, line: int) -> None:
    if known == MOST_KEYS:
        raise JsonError(f"brings the file's keys to more than the limit of {MOST_KEYS:,}", line)
    try:
        key.encode()
    except UnicodeEncodeError:
        raise JsonError(f"has a key that {NO_TEXT}", line) from None


def kinds_of(values: list[Any]) -> set[Kind]:
    types = set(map(type, values))
    kinds = {KINDS[each] for each in types if each in KINDS}
    if bytes in types:
        numbers = values if len(types) == 1 else [each for each in values if type(each) is bytes]
        are_whole = SHORT_INTEGERS.fullmatch(b" ".join(numbers) + b" ") or all(
            INTEGER.fullmatch(each) and -(2**63) <= int(each) < 2**63 for each in numbers
        )
        kinds.add(Kind.INTEGER if are_whole else Kind.DECIMAL)
    return kinds


def as_json(value: object) -> bytes:
    return orjson.dumps(value, default=as_written)


def as_written(value: bytes | Repeating) -> orjson.Fragment:
    if isinstance(value, Repeating):
        value = b"{%b}" % b",".join(as_json(key) + b":" + as_json(v) for key, v in value.pairs)
    return orjson.Fragment(value)


def writers_for(own: Kind, target: Kind) -> dict[type, Callable[[Any], bytes]]:
    """By the type of a value."""
    writers: dict[type, Callable[[Any], bytes]] = dict.fromkeys(KINDS, as_json)
    if Kind.JSON not in (own, target):
        writers[str] = str.encode
    if own is Kind.BOOLEAN and target in (Kind.BOOLEAN, *NUMBERS):
        writers[bool] = {True: b"t", False: b"f"}.__getitem__
    return writers | {bytes: bytes, type(None): {None: lines.NO_VALUE}.__getitem__}


def lines_in(
    path: Path, wanted: Sequence[tuple[str, Kind, Kind]]
) -> Iterator[tuple[list[int], bytes]]:
    """`wanted` has a key for each cell, with the kinds of its column here and in the target."""
    columns = [(key, writers_for(own, target)) for key, own, target in wanted]
    for numbers, rows in batches_in(path):
        cells = [cells_of(key, writers, (numbers, rows)) for key, writers in columns]
        yield numbers, lines.lines_of_marked(map(lines.CELL_END.join, zip(*cells, strict=True)))


def cells_of(key: str, writers: dict[type, Callable[[Any], bytes]], batch: Batch) -> list[bytes]:
    numbers, rows = batch
    values, cells = [row.get(key) for row in rows], list[bytes]()
    try:
        if len(types := set(map(type, values))) == 1:
            cells.extend(map(writers[types.pop()], values))
        else:
            cells.extend(writers[type(value)](value) for value in values)
    except (UnicodeEncodeError, orjson.JSONEncodeError) as error:
        why = "is nested too deeply" if "ecursion" in str(error) else NO_TEXT
        raise JsonError(why, numbers[len(cells)], key) from None
    return cells
