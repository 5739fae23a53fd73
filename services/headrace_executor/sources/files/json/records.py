"""Parses a file into objects, each with its line. A number stays as written, as `bytes`."""

import codecs
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from headrace.definitions.problems import quoted
from headrace_executor.rows.compression import DAMAGED, unpacked

LONGEST_RECORD = 16 * 1024**2
"""In characters."""
PIECE = 256 * 1024
SPACE = " \t\r\n"
SPACES = re.compile(f"[{SPACE}]*+")
SPANS_LINES = re.compile(r"\s*+(?:\[|\{[ \t\r]*+\n)")
TOO_LONG = f"has a record of more than {LONGEST_RECORD >> 20} MiB, which is the limit"

Record = tuple[int, dict[str, Any], int]
"""Its line, its values, and its length in the file."""


class JsonError(Exception):
    def __init__(self, why: str, line: int, key: str | None = None) -> None:
        super().__init__(why)
        self.line, self.key = line, key


class Repeating:
    """An object that has a key twice, which no `dict` would keep."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        self.pairs = pairs


def object_of(pairs: list[tuple[str, Any]]) -> object:
    found = dict(pairs)
    return found if len(found) == len(pairs) else Repeating(pairs)


PARSE = json.JSONDecoder(
    object_pairs_hook=object_of,
    parse_float=str.encode,
    parse_int=str.encode,
    parse_constant=str.encode,
).raw_decode


def records_in(path: Path) -> Iterator[Record]:
    line = 0
    try:
        with path.open("rb") as file:
            head = unpacked(file).read(64)
        is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        encoding = "utf-16" if is_wide else "utf-8-sig"
        read = in_stream if SPANS_LINES.match(head.decode(encoding, "ignore")) else in_lines
        with path.open("rb") as file:
            text = io.TextIOWrapper(unpacked(file), encoding, "surrogateescape", newline="\n")
            for line, value, length in read(text):
                if type(value) is not dict:
                    raise JsonError(why_no_row(value), line)
                yield line, value, length
    except (*DAMAGED, UnicodeDecodeError) as error:
        raise JsonError(f"the file is cut off or damaged here ({error})", line + 1) from None
    except RecursionError:
        raise JsonError("is nested too deeply", line + 1) from None


def why_no_row(value: object) -> str:
    if not isinstance(value, Repeating):
        return 'is not an object such as {"id": 1}'
    [(key, _)] = Counter(key for key, _ in value.pairs).most_common(1)
    return f"has the key {quoted(key)} twice, so it is unclear which value to load"


def why_no_json(error: json.JSONDecodeError, *, may_be_cut: bool) -> str:
    is_cut = error.pos >= len(error.doc.rstrip(SPACE)) or error.msg.startswith("Unterminated")
    if is_cut and may_be_cut:
        return "the file ends in the middle of a record. Was it cut off?"
    return f"is not JSON: {error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}"


def in_lines(text: IO[str]) -> Iterator[tuple[int, Any, int]]:
    for number, line in enumerate(iter(lambda: text.readline(LONGEST_RECORD + 1), ""), 1):
        if len(line) > LONGEST_RECORD:
            raise JsonError(TOO_LONG, number)
        if bare := line.strip(SPACE + "\ufeff"):  # files that were joined have a BOM each
            try:
                value, end = PARSE(bare)
            except json.JSONDecodeError as error:
                raise JsonError(why_no_json(error, may_be_cut=line[-1] != "\n"), number) from None
            if end < len(bare):
                raise JsonError("is not JSON: more follows the end of its record", number)
            yield number, value, end


class Stream:
    """Text of which only the current record is held."""

    def __init__(self, text: IO[str]) -> None:
        self.line = 1
        self._text, self._held, self._at = text, "", 0

    def next_character(self) -> str:
        """After any white space. Empty at the end."""
        while True:
            if spaces := SPACES.match(self._held, self._at):
                self._advance(spaces.end())
            if self._at < len(self._held) or not self._read_more():
                return self._held[self._at : self._at + 1]

    def takes(self, character: str) -> bool:
        found = self.next_character() == character
        self._at += found
        return found

    def record(self) -> tuple[int, Any, int]:
        self.next_character()
        while True:
            try:
                value, end = PARSE(self._held, self._at)
                break
            except json.JSONDecodeError as error:
                line = self.line + self._held.count("\n", self._at, error.pos)
                needs_more = error.pos > len(self._held) - 16 or error.msg.startswith("Unterm")
                if needs_more and len(self._held) - self._at > LONGEST_RECORD:
                    raise JsonError(TOO_LONG, self.line) from None
                if not (needs_more and self._read_more()):
                    raise JsonError(why_no_json(error, may_be_cut=True), line) from None
        found = self.line, value, end - self._at
        self._advance(end)
        return found

    def _advance(self, to: int) -> None:
        self.line += self._held.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        more = self._text.read(max(PIECE, len(self._held) - self._at))
        self._held, self._at = self._held[self._at :] + more, 0
        return bool(more)


def in_stream(text: IO[str]) -> Iterator[tuple[int, Any, int]]:
    """The items of one array, or else objects that follow each other."""
    stream = Stream(text)
    if not stream.takes("["):
        while stream.next_character():
            yield stream.record()
        return
    if not stream.takes("]"):
        yield stream.record()
        while stream.takes(","):
            yield stream.record()
        if not stream.next_character():
            raise JsonError("the file ends before its array does. Was it cut off?", stream.line)
        if not stream.takes("]"):
            raise JsonError("is not JSON: expecting ',' or ']'", stream.line)
    if stream.next_character():
        raise JsonError("more follows the end of the file's array", stream.line)
