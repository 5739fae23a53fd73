"""Masks a job's output and its error, and limits their size."""

import orjson
from pydantic import JsonValue

from headrace.results.models import LARGEST_OUTPUT, Output
from headrace_executor.output.logs import as_text
from headrace_executor.output.masking import MaskedStream, Masker

SHORT_START = 1000
LONGEST_ERROR = 2000
LAST_LINES = 5
LONGEST_TAIL = 1000


def text_output(data: bytes, masker: Masker, *, whole: bool = True) -> Output:
    """`whole` is false for the start of something longer."""
    masked = MaskedStream(masker).feed(data, last=whole)
    if not whole:
        return Output(value=as_text(masked)[:SHORT_START], changed="truncated")
    text = as_text(masked)
    output = bounded_output(text, masked=masked != data)
    output.replaced = text.encode() != masked
    return output


def bounded_output(value: JsonValue, *, masked: bool) -> Output:
    as_json = orjson.dumps(value)
    if len(as_json) <= LARGEST_OUTPUT:
        return Output(value=value, changed="masked" if masked else None)
    text = value if isinstance(value, str) else as_json.decode()
    return Output(value=text[:SHORT_START], changed="truncated")


def bounded_error(text: str, masker: Masker) -> str:
    text = masker.text(text).replace("\0", "\ufffd").strip()
    return text if len(text) <= LONGEST_ERROR else text[: LONGEST_ERROR - 1] + "…"


class LastLine:
    """The last line that is not blank, of a stream of any size."""

    def __init__(self) -> None:
        self._last = b""
        self._open = bytearray()

    def feed(self, data: bytes) -> None:
        first, final = data.find(b"\n"), data.rfind(b"\n")
        if first < 0:
            self._extend(data)
            return
        self._extend(data[:first])
        end = final
        if end > first and data[end - 1 : end].isspace():
            end = len(data[:final].rstrip())
        if end > first:
            self._last = data[data.rfind(b"\n", 0, end) + 1 : data.find(b"\n", end)]
        elif self._open.strip():
            self._last = bytes(self._open)
        self._open = bytearray(data[final + 1 :])

    def output(self, masker: Masker) -> Output | None:
        line = bytes(self._open) if self._open.strip() else self._last
        if not line:
            return None
        return text_output(line.removesuffix(b"\r"), masker, whole=len(line) <= LARGEST_OUTPUT)

    def _extend(self, data: bytes) -> None:
        if len(self._open) <= LARGEST_OUTPUT:
            self._open += data


class StreamTail:
    """The end of a stream, to say why a process failed."""

    KEPT = 8 * LONGEST_TAIL

    def __init__(self, masker: Masker) -> None:
        self._masked = MaskedStream(masker)
        self._end = b""

    def feed(self, data: bytes) -> None:
        self._end += data
        if len(self._end) > self.KEPT:
            self._masked.skip(self._end[: -self.KEPT])
            self._end = self._end[-self.KEPT :]

    def lines(self) -> list[str]:
        text = as_text(self._masked.feed(self._end, last=True))
        return [line.rstrip() for line in text.splitlines() if line.strip()]


def last_lines(lines: list[str]) -> str:
    text = "\n".join(lines[-LAST_LINES:])
    return text if len(text) <= LONGEST_TAIL else "…" + text[-LONGEST_TAIL:]
