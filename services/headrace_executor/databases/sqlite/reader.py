"""Reads SQLite, where only the values can tell what a column holds."""

from dataclasses import replace

from headrace_executor.databases.generic.reader import Reader
from headrace_executor.databases.sqlite import types
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.source import Pair

VIEW = "headrace_source"
AS_BYTES = r"CASE WHEN {0} IS NOT NULL THEN '\x' || lower(hex({0})) END"
AS_TEXT = "CASE typeof({0}) WHEN 'blob' THEN CAST({0} AS TEXT) ELSE {0} END"
# Text goes as bytes, since it need not be UTF-8.
HASHED = (
    "CASE typeof({0}) WHEN 'integer' THEN {0} % 1000003 WHEN 'real' THEN headrace_hash({0}) "
    "ELSE headrace_hash(CAST({0} AS BLOB)) END"
)


class SqliteReader(Reader):
    length = "length(CAST({} AS BLOB))"
    number_checksum = "CAST({} AS INTEGER) % 1000003"  # its sums overflow

    async def columns(self, rows: str, table: list[str] | None) -> list[Column]:
        await self.session.execute(f"CREATE TEMPORARY VIEW {VIEW} AS SELECT * FROM {rows}")
        await self.session.execute(f"SELECT 1 FROM {VIEW} LIMIT 0")
        columns = await types.columns_of(self.session, table or ["temp", VIEW])
        # A view calls an expression's type BLOB.
        vague = (Kind.OTHER,) if table else (Kind.OTHER, Kind.BYTES)
        found = await self._found([column for column in columns if column.type.kind in vague])
        kinds = {column.name: found.get(column.name, column.type) for column in columns}
        # What looks like a number in a column of floats has been made a float.
        return [Column(n, replace(t, loose=t.kind is not Kind.FLOAT)) for n, t in kinds.items()]

    def checksum_of(self, column: Column) -> str:
        """SQLite has no hash. Headrace's own driver adds one, which a JDBC driver lacks."""
        if self.session.address.driver:
            return super().checksum_of(column)
        return HASHED.format(self.name_of(column))

    def as_time_since(self, column: Column, moment: str) -> str | None:
        """As text they sort otherwise, if their separators or zones differ."""
        name, time = self.name_of(column), self.session.dialect.quote_text(moment)
        # The first half can use an index. No two zones are further apart than that.
        return (
            f"({name} >= coalesce(date({time}, '-2 days'), {time}) "
            f"AND coalesce(julianday({name}) >= julianday({time}), {name} >= {time}))"
        )

    async def _found(self, columns: list[Column]) -> dict[str, Type]:
        if not columns:
            return {}
        asked = (f"group_concat(DISTINCT typeof({self.name_of(column)}))" for column in columns)
        [answers] = await self.session.rows_of(f"SELECT {', '.join(asked)} FROM {VIEW}")
        return {
            column.name: types.holding(set((answer or "").split(",")) - {"null", ""})
            for column, answer in zip(columns, answers, strict=True)
        }

    def _selected(self, pairs: list[Pair]) -> str:
        forms = (AS_BYTES if pair.source.type.kind is Kind.BYTES else AS_TEXT for pair in pairs)
        return ", ".join(
            f.format(self.name_of(p.source)) for f, p in zip(forms, pairs, strict=True)
        )
