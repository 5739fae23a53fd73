"""Keeps an API's rows on disk, since its columns and their types are known only at the end."""

import contextlib
import sqlite3
from collections.abc import Generator, Sequence
from typing import Any

import orjson
from pydantic import JsonValue

from headrace.definitions.problems import quoted
from headrace.templates.values.conversions import kind_of as described
from headrace_executor.errors import JobError
from headrace_executor.http import exact_json
from headrace_executor.rows import lines
from headrace_executor.rows.columns import Column, Kind
from headrace_executor.rows.source import Deliver, Pair, Plan
from headrace_executor.runtime.attempt_files import in_thread
from headrace_executor.sources.paging import cells
from headrace_executor.sources.paging.increment import FieldIncrement, field_of, position_of

MOST_COLUMNS = 1600
TABLE = """PRAGMA journal_mode = OFF;
    CREATE TABLE rows (page, row, key, mark, cells);
    CREATE INDEX by_key ON rows (key) WHERE key IS NOT NULL"""


class RowSpool:
    advice = "Change the column's type, or leave it out of `columns`"

    def __init__(self, keys: Sequence[str], increment: FieldIncrement | None) -> None:
        """`keys` are the fields of an upsert, for which a row that moved pages counts once."""
        self.watermark: JsonValue = None
        self.count = self.repeated = 0
        self.kinds: dict[str, set[Kind]] = {}
        """Those of each field's values, in the order in which the fields appeared."""
        self._keys, self._increment = keys, increment
        # With no name, it is a file that is gone when it is closed or its process dies.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(TABLE)

    def close(self) -> None:
        self._db.close()

    @property
    def columns(self) -> list[Column]:
        return [Column(name, cells.type_for(kinds)) for name, kinds in self.kinds.items()]

    def add(self, page: int, rows: list[Any]) -> None:
        for number, row in enumerate(rows, 1):
            try:
                self._add(page, number, row)
            except JobError as error:
                raise JobError(f"page {page:,}, row {number:,}: {error}") from None
            except sqlite3.Error as error:
                raise JobError(f"cannot keep the rows on the executor's disk: {error}") from None

    async def send(self, plan: Plan, deliver: Deliver) -> None:
        batches = self._batches(plan.pairs)
        with contextlib.closing(batches):
            ready: list[bytes] = []
            while True:
                await in_thread(lambda: ready.append(next(batches, b"")))
                if not ready[-1]:
                    return
                await deliver(ready.pop())

    def place(self, row: int | None, pair: Pair | None) -> str:
        if row is None:
            return ""
        question = "SELECT page, row FROM rows ORDER BY rowid LIMIT 1 OFFSET ?"
        return "page {:,}, row {:,}".format(*self._db.execute(question, [row]).fetchone())

    def _add(self, page: int, number: int, row: Any) -> None:
        if not isinstance(row, dict):
            raise JobError(f"it is {described(row)}, but a row must be a JSON object")
        mark = self._increment and field_of(row, self._increment.column)
        if self._increment and not self._increment.takes(page, mark):
            return
        kept = self._kept(row)
        key = [field_of(row, name) for name in self._keys]
        shown = exact_json.written(key) if key and None not in key else None
        if shown and not self._is_news(page, shown, mark, kept):
            return
        stored = (page, number, shown, exact_json.written(mark), kept)
        self._db.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", stored)
        self.count += 1

    def _kept(self, row: dict[str, Any]) -> bytes:
        texts = {}
        for name, value in row.items():
            if (kinds := self.kinds.get(name)) is None:
                if len(self.kinds) == MOST_COLUMNS:
                    raise JobError(f"the rows have more than {MOST_COLUMNS:,} different keys")
                kinds = self.kinds[name] = set()
            if value is not None:
                kinds.add(cells.kind_of(value))
                try:
                    texts[name] = cells.kept(value)
                except RecursionError:
                    raise JobError(f"its {quoted(name)} is nested too deep") from None
        try:
            return orjson.dumps(texts, option=orjson.OPT_SORT_KEYS)
        except TypeError:
            name = next(n for n in texts if any("\ud800" <= c <= "\udfff" for c in n + texts[n]))
            why = "holds half of a character (a lone surrogate)"
            raise JobError(f"its {quoted(name)} {why}") from None

    def _is_news(self, page: int, key: str, mark: Any, kept: bytes) -> bool:
        """Rows that differ, with no sign of which is newer, both stay: the upsert refuses them."""
        question = "SELECT rowid, page, mark, cells FROM rows WHERE key = ? LIMIT 1"
        found = self._db.execute(question, [key]).fetchone()
        if not found or found[1] == page:
            return True
        rowid, _, earlier, was = found
        earlier = exact_json.parse(earlier)
        if None not in (mark, earlier) and position_of(mark) > position_of(earlier):
            self._db.execute("DELETE FROM rows WHERE rowid = ?", [rowid])
            self.count, self.repeated = self.count - 1, self.repeated + 1
        self.repeated += was == kept
        return bool(was != kept)

    def _batches(self, pairs: list[Pair]) -> Generator[bytes]:
        wanted = [(p.source.name, p.source.type.kind, p.target.type.kind) for p in pairs]
        batch, size = [], 0
        for (kept,) in self._db.execute("SELECT cells FROM rows ORDER BY rowid"):
            texts = orjson.loads(kept)
            batch.append(
                [cells.cell_of(texts[n], *kinds) if n in texts else None for n, *kinds in wanted]
            )
            if (size := size + len(kept) + 3 * len(wanted)) >= lines.BATCH_BYTES:
                yield lines.lines_of(batch)
                batch, size = [], 0
        if batch:
            yield lines.lines_of(batch)
