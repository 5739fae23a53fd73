"""Fills cells that are merged down, and finds those that are merged across columns."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from headrace_executor.sheets.cells import BadCell, Cell, Merge, Row
from headrace_executor.sheets.values.texts import shown

SHARED_NUMBER = (
    "is merged over several rows, and could count for each of them or just once. "
    "Unmerge it, and give each row its own value"
)


def filled_down(rows: Iterable[Row], merges: list[Merge], used: list[Merge]) -> Iterator[Row]:
    """A name or a date that is merged down belongs to each of its rows.

    Adds the merges that hold a value to `used`.
    """
    waiting = sorted(merges, reverse=True)
    open_merges: dict[int, tuple[Merge, Cell, str | None]] = {}
    for number, cells, texts in rows:
        for left, (merge, value, text) in list(open_merges.items()):
            if merge.bottom < number:
                del open_merges[left]
            else:
                cells.extend([None] * (left + 1 - len(cells)))
                cells[left] = value
                texts = texts if text is None else (texts or {}) | {left: text}
        while waiting and waiting[-1].top <= number:
            merge = waiting.pop()
            if merge.top == number and merge.left < len(cells) and cells[merge.left] is not None:
                used.append(merge)
                open_merges[merge.left] = (
                    merge,
                    repeated(cells[merge.left]),
                    (texts or {}).get(merge.left),
                )
        yield Row(number, cells, texts)


def repeated(cell: Cell) -> Cell:
    return cell if isinstance(cell, str | date | BadCell) else BadCell(shown(cell), SHARED_NUMBER)


def across(merges: list[Merge], first: int, last: int, columns: Sequence[int]) -> Merge | None:
    """The first merge that gives one value to several of a table's columns."""
    present = set(columns)
    for merge in merges:
        covered = range(merge.left + 1, min(merge.right, columns[-1]) + 1)
        if first <= merge.top <= last and not present.isdisjoint(covered):
            return merge
    return None
