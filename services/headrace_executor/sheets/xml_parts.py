"""How is a long XML part of a workbook read without holding all of it?"""

import re
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser

from headrace_executor.sheets.cells import SheetError

CHUNK = 64 * 1024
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

    def children(self, path: str) -> Iterator[Element]:
        """Of the element at this path from the root."""
        parent = None
        with self._file:
            while chunk := self._file.read(CHUNK):
                if not len(self._holder) and b"<!DOCTYPE" in chunk:
                    raise SheetError("it has a DOCTYPE, which no workbook has. Save it again")
                self._parser.feed(chunk)
                if parent is None and len(self._holder):
                    parent = self.root.find(path)
                if parent is not None:
                    yield from parent[:-1]
                    del parent[:-1]
            self._parser.close()
        if (parent := self.root.find(path)) is not None:
            yield from parent


def text_in(item: Element) -> str:
    """Of a string that may be in several styles. Its phonetic guides are no part of it."""
    if len(item) == 1 and not len(item[0]):
        return unescaped(item[0].text or "")
    pieces = [*item.iterfind("{*}t"), *item.iterfind("{*}r/{*}t")]
    return unescaped("".join(piece.text or "" for piece in pieces))


def unescaped(text: str) -> str:
    """A carriage return, for one, is stored as `_x000D_`."""
    return ESCAPE.sub(_characters, text) if "_x" in text else text


def _characters(escapes: re.Match[str]) -> str:
    return bytes.fromhex(escapes[0].replace("_x", "").replace("_", "")).decode("utf-16-be")
