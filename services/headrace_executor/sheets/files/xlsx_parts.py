"""Streams the long XML parts of a workbook, and keeps its shared strings in little memory."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TypeVar
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser

from headrace_executor.sheets.cells import Cell, SheetError, TextCleaner

T = TypeVar("T")

CHUNK = 64 * 1024
MOST_READY = 100_000
ESCAPE = re.compile(r"(?:_x[0-9A-Fa-f]{4}_)+")


class Part:
    """Gives each element once it is whole, and then forgets it.

    `iterparse` does the same, but reports every element inside too, and is twice as slow.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        builder = TreeBuilder()
        self._holder = builder.start("holder", {})
        self._parser = XMLParser(target=builder)

    @property
    def root(self) -> Element:
        return self._holder[0]

    def children(
        self, path: str, end: bytes, shortcut: Callable[[bytes], list[T] | None]
    ) -> Iterator[Element | T]:
        """Of the element at this path from the root, each of which closes with `end`.

        A stretch of whole children that `shortcut` can read never reaches the parser.
        """
        parent, between, plain = None, False, True
        for stretch in self._stretches(end):
            if not len(self._holder) and b"<!DOCTYPE" in stretch:
                raise SheetError("it has a DOCTYPE, which no workbook has. Save it again")
            plain = plain and b"<!" not in stretch  # in a comment or CDATA, tags are no tags
            whole = plain and stretch.endswith(end)
            if between and whole and parent is not None and (read := shortcut(stretch)):
                yield from parent[:]
                del parent[:]
                yield from read
                continue
            self._parser.feed(stretch)
            between = whole
            if parent is None and len(self._holder):
                parent = self.root.find(path)
            if parent is not None:
                yield from parent[:-1]
                del parent[:-1]
        self._parser.close()
        if (parent := self.root.find(path)) is not None:
            yield from parent

    def _stretches(self, end: bytes) -> Iterator[bytes]:
        rest = b""
        with self._file:
            while chunk := self._file.read(CHUNK):
                before, found, after = (rest + chunk).rpartition(end)
                yield before + found or after
                rest = after if found else b""
        yield rest


def text_in(item: Element) -> str:
    """The text of a string that may be in several styles, without its phonetic guides."""
    if len(item) == 1 and not len(item[0]):
        return unescaped(item[0].text or "")
    pieces = [*item.iterfind("{*}t"), *item.iterfind("{*}r/{*}t")]
    return unescaped("".join(piece.text or "" for piece in pieces))


def unescaped(text: str) -> str:
    """A carriage return, for one, is stored as `_x000D_`."""
    return ESCAPE.sub(_characters, text) if "_x" in text else text


def _characters(escapes: re.Match[str]) -> str:
    return bytes.fromhex(escapes[0].replace("_x", "").replace("_", "")).decode("utf-16-be")


class SharedTexts(dict[int, Cell]):
    """A workbook's shared strings, by number. The rare late ones are packed to save memory."""

    def __init__(self, texts: Iterable[str], clean: TextCleaner) -> None:
        self._clean = clean
        self._packed = bytearray()
        self._ends = array("Q", [0])
        for number, text in enumerate(texts):
            if number < MOST_READY:
                self[number] = clean(text)
            else:
                self._packed += text.encode()
                self._ends.append(len(self._packed))

    def __missing__(self, number: int) -> Cell:
        at = number - MOST_READY
        if not 0 <= at < len(self._ends) - 1:
            raise ValueError(f"it has no text number {number}")
        return self._clean(self._packed[self._ends[at] : self._ends[at + 1]].decode())
