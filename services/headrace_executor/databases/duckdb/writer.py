"""Loads DuckDB, which is given each batch as one string and takes it apart itself."""

from dataclasses import replace

from headrace.definitions.problems import quoted
from headrace_executor.databases.duckdb import types
from headrace_executor.databases.duckdb.alterations import DuckdbAlterations
from headrace_executor.databases.generic.writer import Writer
from headrace_executor.errors import JobError
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.lines import ESCAPED
from headrace_executor.rows.source import Pair, Plan
from headrace_executor.rows.values.arrays import leaf_of

GENERATED = """
    SELECT column_name FROM information_schema.columns
    WHERE is_generated = 'ALWAYS' AND lower(table_name) = lower({table})
    AND lower({place}) IN (
        lower(table_catalog || '.' || table_schema),
        CASE WHEN table_catalog = current_database() THEN lower(table_schema) END,
        CASE WHEN table_schema = 'main' THEN lower(table_catalog) END
    )
"""
ESCAPES = {**ESCAPED, b"0": b"\0"}
NEVER_ESCAPED = (Kind.BOOLEAN, Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT, Kind.DATE, Kind.TIMESTAMP)


class DuckdbWriter(Writer):
    hexadecimal = "unhex('{}')"
    alterations_class = DuckdbAlterations

    async def take_turn(self) -> None:
        """It has had it since it opened the file, which only one process can."""

    async def plan(self, pairs: list[Pair], *, binary: bool) -> Plan:
        for pair in pairs:
            ours, theirs = pair.source.type, pair.target.type
            inner = leaf_of(theirs) if theirs.kind is Kind.ARRAY else theirs
            if types.is_nested(inner) and not ours.is_same(theirs):
                raise JobError(
                    f"its column {quoted(pair.target.name)} is a {theirs}, which could drop parts "
                    "of a value of any other type. Load a JSON column"
                )
        return Plan(pairs)

    async def _insert(self, into: str, pairs: list[Pair], batch: bytes) -> None:
        text = self.session.dialect.quote_text(batch[:-1].replace(b"\0", b"\\0").decode())
        values = (
            value_of(unescaped(f"c[{number}]", pair.target.type), pair.target.type)
            for number, pair in enumerate(pairs, 1)
        )
        await self.session.execute(
            f"INSERT INTO {into} SELECT {', '.join(values)} FROM "
            f"(SELECT string_split(unnest(string_split({text}, chr(10))), chr(9)) AS c)"
        )

    async def _described(self) -> list[Column]:
        columns = await types.columns_of(self.session, f"SELECT * FROM {self.table}")
        text, (*above, table) = self.session.dialect.quote_text, self.parts
        place = text(".".join(above)) if above else "current_schema()"
        found = await self.session.rows_of(GENERATED.format(table=text(table), place=place))
        generated = {name for (name,) in found}
        return [replace(column, generated=column.name in generated) for column in columns]

    def _declaration(self, source: Type, *, is_key: bool) -> str:
        return types.declaration(source)


def unescaped(cell: str, column: Type) -> str:
    if column.kind in NEVER_ESCAPED:
        return rf"nullif({cell}, '\N')"
    piece = "p"
    for letter, character in ESCAPES.items():
        piece = rf"replace({piece}, '\{letter.decode()}', chr({ord(character)}))"
    pieces = rf"[{piece} FOR p IN string_split({cell}, '\\')]"
    return (
        rf"CASE WHEN {cell} = '\N' THEN NULL WHEN contains({cell}, '\') "
        rf"THEN array_to_string({pieces}, '\') ELSE {cell} END"
    )


def value_of(text: str, column: Type) -> str:
    if column.kind is Kind.ARRAY:
        depth = column.declared.count("[", len(leaf_of(column).declared))
        shape = "[" * depth + '"VARCHAR"' + "]" * depth
        return elements_of(f"from_json_strict({text}, '{shape}')", column)
    if column.kind is Kind.BYTES:
        return f"unhex(substr({text}, 3))"
    value = f"CAST({text} AS JSON)" if types.is_tagged(column) else text
    return f"CAST({value} AS {column.declared})"


def elements_of(texts: str, column: Type) -> str:
    if column.element is None:
        return value_of(texts, column)
    return f"[{elements_of('e', column.element)} FOR e IN {texts}]"
