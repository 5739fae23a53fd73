"""What a load must know of a ClickHouse table, and which tables it cannot load all or nothing."""

from dataclasses import dataclass

from headrace.definitions.problems import listed
from headrace_executor.databases.clickhouse import types
from headrace_executor.databases.clickhouse.conversions import Declared
from headrace_executor.databases.clickhouse.proof import first_value
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Session
from headrace_executor.rows.columns import Column

COMPUTED = ("MATERIALIZED", "ALIAS")
ON_MANY_SERVERS = ("Replicated", "Shared", "Distributed")
BY_WAY_OF_ANOTHER = "Load another table, and copy from that with INSERT … SELECT in a sql job"


@dataclass(frozen=True, slots=True)
class Table:
    engine: str
    settings: str
    """Its engine's whole clause."""
    partition_key: str
    sorting_key: str
    views: str
    """The materialized views that are fed from it."""

    @property
    def obstacle(self) -> str | None:
        if self.engine.startswith(ON_MANY_SERVERS):
            return (
                f"it is a {self.engine} table, whose servers cannot be changed as one. "
                f"{BY_WAY_OF_ANOTHER}"
            )
        if not self.engine.endswith("MergeTree"):
            return f"its engine is {self.engine}, not of the MergeTree family. {BY_WAY_OF_ANOTHER}"
        if self.views:
            return (
                f"it feeds the materialized view {listed(self.views.split(','), 'and')}, which "
                f"would not get the rows. {BY_WAY_OF_ANOTHER}"
            )
        return None


async def table_of(session: Session, database: str, name: str) -> Table | None:
    quote = session.dialect.quote_text
    found = await session.rows_of(
        "SELECT engine, engine_full, partition_key, sorting_key, "
        "arrayStringConcat(dependencies_table, ',') "
        f"FROM system.tables WHERE database = {quote(database)} AND name = {quote(name)}"
    )
    table = Table(*map(str, found[0])) if found else None
    if table and table.obstacle:
        raise DatabaseError(table.obstacle)
    return table


async def require_atomic(session: Session, database: str, *, create: bool) -> None:
    """Only such a database swaps two tables in one step, and gives each an id."""
    dialect = session.dialect
    question = f"SELECT engine FROM system.databases WHERE name = {dialect.quote_text(database)}"
    if not (engine := await first_value(session, question)):
        if not create:
            raise DatabaseError(f"there is no database {database}. To make it, add `create: true`")
        name = dialect.quote_name(database)
        await session.execute(f"CREATE DATABASE IF NOT EXISTS {name} ENGINE = Atomic")
    elif engine != "Atomic":
        raise DatabaseError(f"the engine of its database is {engine}, and a load needs Atomic")


async def depends_only_on(session: Session, table: str, expression: str, key: str) -> bool:
    """ClickHouse itself says so."""
    try:
        await session.execute(
            f"SELECT ({expression}\n) FROM {table} WHERE 0 GROUP BY {key} "
            "SETTINGS optimize_use_projections = 0"
        )
    except DatabaseError as error:
        if "NOT_AN_AGGREGATE" not in str(error):
            raise
        return False
    return True


async def require_whole_partitions(session: Session, table: str, condition: str, key: str) -> None:
    if key and await depends_only_on(session, table, condition, key):
        return
    advice = f"Write it in terms of {key} alone" if key else "Make the table with PARTITION BY"
    raise DatabaseError(f"`replace_where` can replace only a whole partition. {advice}")


async def count(session: Session, rows: str) -> int:
    """`rows` follows FROM."""
    return int(await first_value(session, f"SELECT count() FROM {rows}"))


async def filled_column(
    session: Session, table: str, condition: str | None, *, besides: set[str]
) -> str | None:
    """The first with no default expression that has a value in a row which meets the condition."""
    quote = session.dialect.quote_name
    for name, declared, filled_by, *_ in await session.rows_of(f"DESCRIBE {table}"):
        if name not in besides and not filled_by:
            blank = f"defaultValueOfTypeName({session.dialect.quote_text(str(declared))})"
            has_value = f"tuple({quote(str(name))}) != tuple({blank})"
            if Declared.of(str(declared)).is_nullable:
                has_value = f"isNotNull({quote(str(name))})"
            if await count(session, f"{table} WHERE ({condition or 1}\n) AND {has_value}"):
                return str(name)
    return None


async def columns_of(session: Session, table: str) -> list[Column]:
    return [
        Column(str(name), types.type_of(str(declared)), generated=source in COMPUTED)
        for name, declared, source, *_ in await session.rows_of(f"DESCRIBE {table}")
    ]
