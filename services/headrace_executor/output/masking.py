"""Finds and masks secrets in text, in any of the forms that programs print them in."""

import base64
import json
import shlex
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from pydantic import JsonValue

from headrace.templates.pieces import MASK
from headrace.templates.quoting.assembly import spellings

# A shorter part of a secret tells nothing, and masking it would riddle the log.
SHORTEST_LINE = 3
SHORTEST_DERIVED = 6
BASE64_LINE = 76

Span = tuple[int, int]


def forms_of(secret: str) -> set[bytes]:
    lines = (line.strip() for line in secret.splitlines())
    texts = {secret, secret.strip(), *(line for line in lines if len(line) >= SHORTEST_LINE)}
    forms = {form.encode() for text in texts for form in escaped(text)}
    derived = (*encoded(secret.encode()), *as_postgres_quotes(secret))
    forms.update(form for form in derived if len(form) >= SHORTEST_DERIVED)
    return {form for form in forms if form.strip()}


def escaped(text: str) -> Iterator[str]:
    yield from spellings(text)
    yield from (text, quote(text), quote(text, safe=""), quote_plus(text))
    for literal in (json.dumps(text), json.dumps(text, ensure_ascii=False), repr(text)):
        yield literal[1:-1]
    yield json.dumps(text)[1:-1].replace("/", "\\/")
    yield repr(text + '"')[1:-2]  # as it stands in a longer string with both kinds of quote
    yield repr(text.encode())[2:-1]
    for sql in (text, text.replace("\\", "\\\\")):
        yield from (sql.replace("'", "''"), sql.replace('"', '""'))
    yield text.replace("'", "'\\''")
    yield shlex.quote(text).removeprefix("'").removesuffix("'")


def encoded(data: bytes) -> Iterator[bytes]:
    yield data.hex().encode()
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        whole = encode(data)
        yield whole
        yield from (whole[at : at + BASE64_LINE] for at in range(0, len(whole), BASE64_LINE))
        # Inside longer data it starts at one of three alignments, and shares its first and last
        # characters with its neighbours.
        for shift in range(3):
            yield encode(bytes(shift) + data)[(shift * 8 + 5) // 6 : (shift + len(data)) * 8 // 6]


def as_postgres_quotes(secret: str) -> Iterator[bytes]:
    """Its errors fold a name to lower case and cut it at 63 bytes, and cut a value at 64."""
    for text, size in ((secret.lower(), 63), (secret, 63), (secret, 64)):
        yield text.encode()[:size].decode(errors="ignore").encode()


def leaves(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, list):
            yield from leaves(value)
        elif isinstance(value, dict):
            yield from leaves([*value, *value.values()])
        else:
            yield str(value)


class Masker:
    """The secrets that one attempt must hide."""

    def __init__(self) -> None:
        self.longest = 0
        self.secrets: set[str] = set()
        self._forms: set[bytes] = set()
        self._spared: set[str] = set()
        self._for_data: Masker | None = None

    def add(self, secrets: Iterable[str]) -> None:
        for secret in set(secrets) - self.secrets:
            self.secrets.add(secret)
            self._forms |= forms_of(secret)
            self.longest = max(map(len, self._forms), default=0)
            self._for_data = None

    def spare_in_data(self, password: str) -> None:
        """Leaves a password unmasked in rows. They hold it only by chance, and a mask would reveal
        it.
        """
        self._spared.add(password)
        self._for_data = None

    @property
    def for_data(self) -> "Masker":
        """The masker for a database's rows, as opposed to logs and errors."""
        if self._spared and not self._for_data:
            self._for_data = Masker()
            self._for_data.add(self.secrets - self._spared)
        return self._for_data or self

    def finds(self, data: bytes) -> bool:
        return any(form in data for form in self._forms)

    def finds_in(self, values: Iterable[object]) -> bool:
        """One search over many JSON values, since nearly all hold no secret."""
        return self.finds("\0".join(leaves(values)).encode())

    def text(self, text: str) -> str:
        data = text.encode(errors="replace")
        return MaskedStream(self).feed(data, last=True).decode(errors="replace")

    def data(self, value: JsonValue) -> JsonValue:
        """A JSON value with its strings masked. A number that shows a secret becomes a string."""
        if isinstance(value, list):
            return [self.data(item) for item in value]
        if isinstance(value, dict):
            return {self.text(key): self.data(item) for key, item in value.items()}
        if value is None or isinstance(value, bool):
            return value
        return self.text(str(value)) if self.finds(str(value).encode()) else value

    def spans(self, data: bytes) -> list[Span]:
        """Every occurrence, in order. They may overlap."""
        spans = []
        for form in self._forms:
            at = data.find(form)
            while at >= 0:
                spans.append((at, at + len(form)))
                at = data.find(form, at + 1)
        return sorted(spans)

    def undecided(self, data: bytes) -> int:
        """Where the tail starts that more data could make into a secret."""
        earliest = len(data)
        for form in self._forms:
            at = data.find(form[0], max(len(data) - len(form) + 1, 0), earliest)
            while at >= 0 and not form.startswith(data[at:]):
                at = data.find(form[0], at + 1, earliest)
            if at >= 0:
                earliest = at
        return earliest


class MaskedStream:
    """Masks bytes that arrive in pieces, and holds back only what could begin a secret."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._held = b""
        self._settled = 0  # how much of what is held is already masked or skipped

    def feed(self, data: bytes, *, last: bool = False) -> bytes:
        if not self._masker.longest:
            return data
        data = self._held + data
        cut = len(data) if last else self._masker.undecided(data)
        shown, at, masking = [], self._settled, False
        for start, end in self._masker.spans(data):
            if start >= cut:
                break
            if end <= at:
                continue
            if start > at or not masking:
                shown += [data[at:start], MASK.encode()]
            at, masking = end, True
        shown.append(data[at:cut])
        self._held, self._settled = data[cut:], max(at - cut, 0)
        return b"".join(shown)

    def skip(self, data: bytes) -> None:
        """Pass over data that is left out, so that a secret that begins in it is still found."""
        if longest := self._masker.longest:
            self._held = (self._held + data[-longest:])[-longest:]
            self._settled = len(self._held)
