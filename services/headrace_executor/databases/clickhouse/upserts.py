"""An upsert appends whole rows to a ReplacingMergeTree, where the last row with a key counts.

To rebuild a table and swap it in would lose the rows that others insert meanwhile.
"""

import re

from headrace.definitions.problems import listed
from headrace_executor.databases.clickhouse.proof import first_value
from headrace_executor.databases.clickhouse.tables import Table, depends_only_on
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Session
from headrace_executor.errors import JobError
from headrace_executor.rows.increments.column import Notes

ENGINE = "ReplacingMergeTree"
WITH_NO_VERSION = re.compile(rf"{ENGINE}(\(\))? ")


class Upsert:
    def __init__(self, session: Session, table: str, keys: list[str]) -> None:
        self._session, self._table, self._names = session, table, keys
        self._keys = ", ".join(map(session.dialect.quote_name, keys))

    async def require_fit(self, table: Table) -> None:
        """In any other table, the old row would stay beside the new one, or win over it."""
        order = {name.strip("`") for name in table.sorting_key.strip("()").split(", ")}
        if not WITH_NO_VERSION.match(table.settings) or order != set(self._names):
            raise DatabaseError(
                f"an upsert needs ENGINE = {ENGINE} ORDER BY ({', '.join(self._names)}), but it "
                f"has {table.settings.partition(' SETTINGS ')[0]}. Make it so, or let `create` "
                "make a new table"
            )
        key = table.partition_key
        if key and not await depends_only_on(self._session, self._table, key, self._keys):
            raise DatabaseError(
                f"it is partitioned by {key}, so a row that changed could be in two partitions. "
                f"For an upsert, partition it by {listed(self._names, 'or')}, or not at all"
            )

    async def refuse_bad_keys(self, new: str) -> None:
        """`new` is a query of the rows to load."""
        quote = self._session.dialect.quote_name
        lacks = " OR ".join(f"isNull({quote(name)})" for name in self._names)
        for is_null, value in await self._session.rows_of(
            f"SELECT toUInt8({lacks}), toString(tuple({self._keys})) FROM ({new}) "
            f"GROUP BY {self._keys} HAVING count() > 1 OR {lacks} LIMIT 1"
        ):
            why = (
                "is NULL in a row"
                if is_null == "1"
                else f"has the value {value} in more than one row"
            )
            raise JobError(f"the key {listed(self._names, 'and')} {why} of the source")

    def inserts(self, stage: str, new: str, loaded: list[str], others: list[str]) -> list[str]:
        """A row that is there keeps its values in the `others`, and a new one gets defaults."""
        keys, table, names = self._keys, self._table, ", ".join(loaded)
        old = f"FROM {table} FINAL WHERE ({keys}) IN (SELECT {keys} FROM ({new}))"
        both = ", ".join([*(f"n.{name}" for name in loaded), *(f"o.{name}" for name in others)])
        return [
            f"INSERT INTO {stage} ({names}, {', '.join(others)}) SELECT {both} FROM ({new}) AS n "
            f"ALL INNER JOIN (SELECT {keys}, {', '.join(others)} {old}) AS o USING ({keys})",
            f"INSERT INTO {stage} ({names}) SELECT {names} FROM ({new}) "
            f"WHERE ({keys}) NOT IN (SELECT {keys} FROM {stage})",
        ]

    async def partitions_to_merge(self, stage: str) -> list[str]:
        found = await self._session.rows_of(
            f"SELECT DISTINCT _partition_id FROM {self._table} "
            f"WHERE ({self._keys}) IN (SELECT {self._keys} FROM {stage})"
        )
        return [str(partition) for (partition,) in found]

    async def witnesses(self, stage: str, column: str | None, *, with_oldest: str | None) -> Notes:
        """The newest staged row, and the first row of the table `with_oldest`."""
        quote, notes = self._session.dialect.quote_name, {}
        names = [*self._names, *filter(None, [column])]
        order = ", ".join(f"{quote(name)} DESC" for name in reversed(names))
        for note, table, shown, by in (
            ("newest", stage, names, order),
            ("oldest", with_oldest, self._names, self._keys),
        ):
            question = (
                f"SELECT {digest_of(self._session, shown)} FROM {table} ORDER BY {by} LIMIT 1"
            )
            if table and (digest := await first_value(self._session, question)):
                notes[note] = [digest, *shown]
        return notes


def digest_of(session: Session, columns: list[str]) -> str:
    """Of the values' text, which stays when a column is widened."""
    return f"cityHash64(toString(tuple({', '.join(map(session.dialect.quote_name, columns))})))"


async def lost_witness(session: Session, table: str, columns: set[str], notes: Notes) -> str | None:
    for note in ("newest", "oldest"):
        if note in notes:
            digest, *shown = notes[note]
            question = f"SELECT 1 FROM {table} WHERE {digest_of(session, shown)} = {int(digest)}"
            if not (set(shown) <= columns and await first_value(session, f"{question} LIMIT 1")):
                return note
    return None
