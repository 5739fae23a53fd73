"""Checks that the target still has the rows that a watermark stands for.

A watermark is kept with a few rows of its last load. That the table has rows at all would not do:
another item may have filled it since it was emptied, or it may have been restored from a backup.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from headrace.definitions.jobs.load import LoadJob
from headrace.definitions.jobs.sync import SyncJob
from headrace_executor.databases.generic.writer import Writer
from headrace_executor.output.masking import SHORTEST_DERIVED, Masker
from headrace_executor.rows.column_names import meant_by
from headrace_executor.rows.columns import Column, Kind
from headrace_executor.rows.increments.column import Notes
from headrace_executor.rows.values.numbers import NUMERAL

Witness = list[list[str]]
"""For each key of a row: its name, its declared type, its kind and its value. The incremental
column comes last, with AT_LEAST after those, since a later load may raise it."""

AT_LEAST = ">="
EXACT_KINDS = (
    Kind.INTEGER,
    Kind.DECIMAL,
    Kind.TEXT,
    Kind.BYTES,
    Kind.UUID,
    Kind.DATE,
    Kind.TIMESTAMP,
)
"""A value of these is found again by its text, whatever the session's settings."""
MOST_WITNESSES = 3
LONGEST_VALUE = 200


class LostRows(NamedTuple):
    """Why the target no longer has the rows that a watermark stands for."""

    why: str
    may_be_trimmed: bool = False
    """Only old rows are gone. That may be meant, so it leads to one fresh load and no more."""


@runtime_checkable
class Witnessed(Protocol):
    """A target that can tell."""

    async def lost_rows(self, source: Sequence[Column] = ()) -> LostRows | None: ...


class WitnessRows:
    def __init__(self, writer: Writer, target: list[Column], masker: Masker) -> None:
        self._writer, self._masker = writer, masker
        self._declared = {column.name: column.type.declared for column in target}
        self._quote = writer.session.dialect.quote_name

    async def lost_rows(self, notes: Notes, table: str) -> LostRows | None:
        if not await self.has_any(notes.get("rows", [[]])):
            return LostRows(f"the table {table} no longer has the rows of the last load")
        if "storage" in notes and await self._writer.was_refilled(notes["storage"]):
            return LostRows(f"the table {table} was emptied or made anew since the last load")
        if not await self.has_any(notes.get("early", [])):
            return LostRows(f"the table {table} no longer has its oldest rows", may_be_trimmed=True)
        return None

    async def has_any(self, witnesses: list[Witness]) -> bool:
        """Whether the table has any of these rows. No witnesses means that it was empty.

        A witness without keys matches any row.
        """
        if not witnesses:
            return True
        if any(self._declared.get(name) != was for each in witnesses for name, was, *_ in each):
            return False
        rows = (" AND ".join(self._condition(*part) for part in each) for each in witnesses)
        return await self._writer.has_row(" OR ".join(f"({row or '1 = 1'})" for row in rows))

    async def before_merge(
        self, notes: Notes, keys: list[Column], column: Column | None, *, has_moved: bool
    ) -> Notes:
        """Notes rows that this load changes, since no earlier backup has them as they will be."""
        staged, found = f"{self._writer.stage_name} s", []
        if notes.get("rows"):
            names = [self._quote(key.name) for key in keys]
            same = " AND ".join(f"t.{name} = s.{name}" for name in names)
            changed = f"{staged} LEFT JOIN {self._writer.table} t ON {same} "
            changed += f"WHERE t.{names[0]} IS NULL"
            if column and self._is_ordered(column):
                changed += " OR t.{0} < s.{0}".format(self._quote(column.name))
            found = await self._first(changed, keys, column, "DESC")
            if not (found or has_moved):
                return {}
        return {"rows": found or await self._first(staged, keys, column, "DESC")}

    async def after_merge(self, notes: Notes, keys: list[Column], column: Column | None) -> Notes:
        """Notes what would reveal a table that was emptied and then given its newest rows again."""
        table, new = f"{self._writer.table} s", dict[str, object]()
        if not notes.get("rows"):  # nothing was loaded, so it stands for what is there
            new["rows"] = await self._first(table, keys, column, "DESC")
        if storage := await self._writer.storage():
            new["storage"] = storage
        elif not (notes.get("early") or notes.get("may_be_trimmed")):
            oldest = await self._first(table, keys, column, "ASC")
            new["early"] = [[part for part in each if AT_LEAST not in part[4:]] for each in oldest]
        return new

    async def _first(
        self, rows: str, keys: list[Column], column: Column | None, direction: str
    ) -> list[Witness]:
        """`rows` follows FROM, and has them as `s`."""
        writer = self._writer
        parts = [(key, list[str]()) for key in keys if key.type.kind in EXACT_KINDS]
        order = [f"s.{self._quote(key.name)} {direction}" for key, _ in parts]
        if column and (column, []) not in parts and self._is_ordered(column):
            parts.append((column, [AT_LEAST]))
            name = f"s.{self._quote(column.name)}"
            order[:0] = [f"CASE WHEN {name} IS NULL THEN 1 ELSE 0 END", f"{name} {direction}"]
        selected = ", ".join(f"s.{self._quote(each.name)}" for each, _ in parts)
        found = await writer.session.rows_of(
            f"SELECT {selected or 1} FROM {rows} ORDER BY {', '.join(order) or 1} "
            f"LIMIT {MOST_WITNESSES}"
        )
        return [
            [
                [each.name, self._declared[each.name], each.type.kind.name, str(value), *test]
                for (each, test), value in zip(parts, row, strict=False)
                if value is not None and self._can_keep(str(value))
            ]
            for row in found
        ]

    def _is_ordered(self, column: Column) -> bool:
        """Whether the database reads a value's text back as the same value."""
        kind = column.type
        is_double = kind.kind is Kind.FLOAT and kind.size != 32
        return is_double or kind.kind in (*EXACT_KINDS, Kind.INSTANT)

    def _can_keep(self, text: str) -> bool:
        return len(text) <= LONGEST_VALUE and "\0" not in text and not is_secret(text, self._masker)

    def _condition(self, name: str, _: str, kind: str, value: str, test: str = "=") -> str:
        return f"{self._quote(name)} {test} {literal(self._writer, Kind[kind], value)}"


def incremental_column(job: LoadJob, loaded: list[Column]) -> Column | None:
    """The target's column that gets the incremental column unchanged, if there is one."""
    assert isinstance(job, SyncJob)
    assert job.incremental
    name = job.incremental.column
    if job.columns:
        plain = [each for each in job.columns if not each.transform]
        if not (found := meant_by(name, [each.from_ or "" for each in plain])):
            return None
        name = plain[found[0]].to or name
    found = meant_by(name, [column.name for column in loaded])
    return loaded[found[0]] if len(found) == 1 else None


def retyped(notes: Notes, old: list[Column], new: list[Column]) -> Notes:
    """The notes for a table whose columns were widened, which has kept its rows."""
    before = {column.name: column.type.declared for column in old}
    after = {(c.name, before.get(c.name)): c.type.declared for c in new}
    return notes | {
        key: [
            [[name, after.get((name, was), was), *rest] for name, was, *rest in witness]
            for witness in notes[key]
        ]
        for key in ("rows", "early")
        if key in notes
    }


def is_secret(text: str, masker: Masker) -> bool:
    """A short secret is part of many a value by chance, and that tells nothing."""
    secrets = [secret.strip() for secret in masker.for_data.secrets if secret.strip()]
    return text.strip() in secrets or any(len(s) >= SHORTEST_DERIVED and s in text for s in secrets)


def literal(writer: Writer, kind: Kind, text: str) -> str:
    if kind is Kind.BYTES:
        return writer.hexadecimal.format(bytes.fromhex(text[2:]).hex())
    is_number = kind in (Kind.INTEGER, Kind.DECIMAL) and NUMERAL.fullmatch(text)
    return text if is_number else writer.session.dialect.quote_text(text)
