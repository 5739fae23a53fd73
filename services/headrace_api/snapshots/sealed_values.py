"""Finds a password of the applied definitions in a snapshot, which every viewer could read."""

import asyncio
import json
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple
from urllib.parse import quote

from headrace.definitions.catalog import Catalog
from headrace.definitions.kinds.registry import Definition, to_body
from headrace.portability.inline_secrets import seal, sealed_names
from headrace.snapshots import SnapshotFile
from headrace.store.crypto.secrets import read_secrets
from headrace.store.crypto.vault import Vault
from headrace_api.definition_store.store import DefinitionStore, key_of
from headrace_api.problems import Mistake, invalid
from headrace_api.snapshots.reader import Piece, SnapshotReader

SHORTEST = 4
PLAIN_WORD = re.compile(r"[A-Za-z]{1,11}|[0-9]{1,11}")
OVERLAP = 64 * 1024  # between the pieces of a large file
MOST_NAMED = 20
ADVICE = (
    "Everyone in the workspace can read a snapshot. Take the value out of this file, or have git "
    'ignore the file, or list it under "exclude" in headrace.yaml'
)


class Wanted(NamedTuple):
    label: str
    """Such as `Connection/warehouse/password`."""
    value: str
    word: bytes
    """Its longest word, which is quick to look for."""
    pattern: re.Pattern[bytes]


def sealed_in(definitions: Collection[Definition], catalog: Catalog) -> Iterator[Wanted]:
    for definition in definitions:
        values: dict[str, str] = {}

        def note(label: str, value: str, values: dict[str, str] = values) -> str:
            values[label] = value
            return f"sealed.{label.rpartition('/')[2]}"

        sealed, _ = seal(definition, note, catalog)
        yield from hidden_by(sealed, values)


async def sealed_earlier(
    store: DefinitionStore, vault: Vault, source: str, applied: Collection[Definition]
) -> list[Wanted]:
    """Those of the project's other definitions, when only some of its files are applied."""
    keys, found = set(map(key_of, applied)), list[Wanted]()
    rows = [
        row
        for row in await store.everything()
        if row["source"] == source and row["version_id"] and key_of(row) not in keys
    ]
    await store.cache.load(store.db, (row["version_id"] for row in rows))
    for row in rows:
        sealed = await store.definition(row)
        values = await read_secrets(store.db, vault, store.workspace, sealed_names(to_body(sealed)))
        found += (each._replace(label="/".join(key_of(row))) for each in hidden_by(sealed, values))
    return found


def hidden_by(sealed: Definition, values: dict[str, str]) -> Iterator[Wanted]:
    """Not a value that its definition shows anyway, as in `postgres:postgres@`."""
    public = json.dumps(to_body(sealed), ensure_ascii=False) if values else ""
    for label, value in values.items():
        if len(text := value.strip()) >= SHORTEST and text not in public:
            forms = {text, quote(text, safe=""), json.dumps(text)[1:-1]}
            yield from (wanted(label, value, form) for form in sorted(forms))


def wanted(label: str, value: str, form: str) -> Wanted:
    words = form.encode().split()
    pattern = rb"\s+".join(map(re.escape, words))
    if PLAIN_WORD.fullmatch(form):  # any prose may hold it, so it counts only as a value
        pattern = rb"""(?m)["'=:] ?%s(?:["'@&;]|\r?$)""" % pattern
    elif len(form) < 12:
        pattern = rb"(?<![A-Za-z0-9])%s(?![A-Za-z0-9])" % pattern
    return Wanted(label, value, max(words, key=len), re.compile(pattern))


async def require_absent(
    reader: SnapshotReader, files: Collection[SnapshotFile], values: list[Wanted]
) -> None:
    search = Search(values)
    if values:
        async for pieces in reader.read(files):
            await asyncio.to_thread(search.go_through, pieces)
    if search.found:
        raise invalid(each for _, each in sorted(search.found.items())[:MOST_NAMED])


class Search:
    def __init__(self, values: list[Wanted]) -> None:
        self._values = values
        self._tail, self._lines_before = b"", 0
        self.found: dict[str, Mistake] = {}

    def go_through(self, pieces: list[Piece]) -> None:
        for file, offset, data in pieces:
            if not offset:
                self._tail, self._lines_before = b"", 0
            text = self._tail + data.replace(b"\0", b"")  # without NULs: UTF-16
            for each in self._values:
                if each.word in text and (match := each.pattern.search(text)):
                    line = self._lines_before + text.count(b"\n", 0, match.start()) + 1
                    message = f"this holds the secret {each.label}. {ADVICE}"
                    self.found.setdefault(
                        file.path, Mistake(file=file.path, line=line, message=message)
                    )
            if offset + len(data) < file.size:
                self._tail = text[-OVERLAP:]
                self._lines_before += text.count(b"\n", 0, len(text) - len(self._tail))
