"""Keeps a log's head and tail, masked and as valid text, until they are sent."""

import codecs
from collections import deque

from headrace.results.models import LOG_HEAD, LOG_TAIL, LogChunk, Stream
from headrace_executor.output.masking import MaskedStream, Masker

LONGEST_BACKLOG = 4096  # writes, which may be of one byte each


def as_text(data: bytes) -> str:
    return data.decode(errors="replace").replace("\0", "\ufffd")


class MaskedWriter:
    """One writer of a log. Each is masked alone, as another may write in the middle of a secret."""

    def __init__(self, masker: Masker) -> None:
        self._masked = MaskedStream(masker)
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def clean(self, data: bytes, *, last: bool = False) -> bytes:
        text = self._decoder.decode(self._masked.feed(data, last=last), final=last)
        return text.replace("\0", "\ufffd").encode()

    def skip(self, data: bytes) -> None:
        self._masked.skip(data)
        self._decoder.reset()


class Log:
    def __init__(self, stream: Stream, masker: Masker) -> None:
        self._stream = stream
        self._masker = masker
        self._writers: dict[str, MaskedWriter] = {}
        self._head = bytearray()
        self._head_end = 0
        self._tail = bytearray()
        self._end = 0
        # Past the head, writes wait here untouched, since most of a flood is dropped.
        self._backlog: deque[tuple[MaskedWriter, bytes]] = deque()
        self._backlog_size = 0

    def resume_at(self, offset: int) -> None:
        self._head_end = self._end = offset

    def say(self, line: str) -> None:
        """Add a whole line of the executor's own."""
        self._catch_up()
        text = self._masker.text(line.removesuffix("\n") + "\n")
        self._keep(text.replace("\0", "\ufffd").encode())

    def write(self, writer: str, data: bytes) -> None:
        if writer not in self._writers:
            self._writers[writer] = MaskedWriter(self._masker)
        if self._end < LOG_HEAD:
            self._keep(self._writers[writer].clean(data))
            return
        self._backlog.append((self._writers[writer], data))
        self._backlog_size += len(data)
        while self._backlog_size - len(self._backlog[0][1]) >= LOG_TAIL:
            masked, dropped = self._backlog.popleft()
            masked.skip(dropped)
            self._backlog_size -= len(dropped)
            self._end += len(dropped)
            self._tail.clear()
        if len(self._backlog) > LONGEST_BACKLOG:
            self._catch_up()

    def flush(self) -> None:
        """Keeps what masking held back, since the writers have ended and it is no secret."""
        self._catch_up()
        for masked in self._writers.values():
            self._keep(masked.clean(b"", last=True))
        self._writers.clear()

    def unsent_size(self) -> int:
        return len(self._head) + len(self._tail) + self._backlog_size

    def unsent(self, most: int) -> list[LogChunk]:
        """The oldest text that is not yet sent, up to so many bytes."""
        self._catch_up()
        chunks = []
        for kept, end in ((self._head, self._head_end), (self._tail, self._end)):
            size = boundary(kept, most)
            if size:
                text = kept[:size].decode()
                chunks.append(LogChunk(stream=self._stream, offset=end - len(kept), text=text))
            if size < len(kept):
                break
            most -= size
        return chunks

    def forget(self, up_to: int) -> None:
        """Drops what comes before this offset, which has been sent."""
        for kept, end in ((self._head, self._head_end), (self._tail, self._end)):
            del kept[: max(up_to - (end - len(kept)), 0)]

    def keep_last(self, size: int) -> None:
        self._catch_up()
        del self._tail[: boundary(self._tail, len(self._tail) - size)]
        del self._head[: boundary(self._head, len(self._head) + len(self._tail) - size)]

    def _catch_up(self) -> None:
        while self._backlog:
            masked, data = self._backlog.popleft()
            self._keep(masked.clean(data))
        self._backlog_size = 0

    def _keep(self, text: bytes) -> None:
        for_head = boundary(text, LOG_HEAD - self._end) if self._head_end == self._end else 0
        self._head += text[:for_head]
        self._head_end += for_head
        self._tail += text[for_head:]
        self._end += len(text)
        del self._tail[: boundary(self._tail, len(self._tail) - LOG_TAIL)]


def boundary(text: bytes | bytearray, at: int) -> int:
    """The nearest place at or before `at` that is not inside a character."""
    at = min(max(at, 0), len(text))
    while 0 < at < len(text) and text[at] & 0xC0 == 0x80:
        at -= 1
    return at
