"""A workbook lists each distinct text once. How are millions of them kept in little memory?"""

from array import array
from collections.abc import Iterable

from headrace_executor.sheets.cells import Cell, Tidy

MOST_READY = 100_000


class SharedTexts(dict[int, Cell]):
    """By number. Texts that repeat come early, so those are ready, and the rest are packed."""

    def __init__(self, texts: Iterable[str], tidy: Tidy) -> None:
        self._tidy = tidy
        self._packed = bytearray()
        self._ends = array("Q", [0])
        for number, text in enumerate(texts):
            if number < MOST_READY:
                self[number] = tidy(text)
            else:
                self._packed += text.encode()
                self._ends.append(len(self._packed))

    def __missing__(self, number: int) -> Cell:
        at = number - MOST_READY
        if not 0 <= at < len(self._ends) - 1:
            raise ValueError(f"it has no text number {number}")
        return self._tidy(self._packed[self._ends[at] : self._ends[at + 1]].decode())
