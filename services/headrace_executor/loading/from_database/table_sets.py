"""Finds the tables that a source's `tables` stands for, with their keys and their targets."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from headrace.definitions.fields import Language
from headrace.definitions.jobs.sync import SyncJob
from headrace.definitions.problems import listed, quoted, some_of
from headrace.definitions.spelling import Speller
from headrace.sqltext.table_patterns import TableName, TablePattern, TablePatterns
from headrace_executor.databases.connect import address_for
from headrace_executor.databases.generic.catalog import Catalog
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.registry import engine_of
from headrace_executor.databases.stored_names import in_own_case
from headrace_executor.errors import JobError
from headrace_executor.loading.from_database.database_source import explaining_source_errors
from headrace_executor.loading.sql_fragments import rendered
from headrace_executor.loading.table_names import parts_in
from headrace_executor.runtime.context import Context

OWN_TABLES = "headrace_"
MOST_TABLES = 5000
MOST_NAMED = 20


def catalog_of(session: Session) -> Catalog:
    return engine_of(session.dialect).catalog()


async def ask(session: Session, question: str, table: TableName | None = None) -> list[list[str]]:
    """The answer to one of a catalog's queries."""
    if table:
        schema, name = map(session.dialect.quote_text, table)
        question = question.format(schema=schema, table=name)
    rows = await session.rows_of(question) if question else []
    return [[str(cell or "") for cell in row] for row in rows]


async def current_schema(session: Session) -> str:
    [[schema]] = await ask(session, catalog_of(session).current_schema)
    return schema


async def patterns_of(context: Context, job: SyncJob, session: Session) -> TablePatterns:
    texts = [rendered(context, "source.tables", text, Language.TABLE) for text in job.source.tables]
    needs_schema = False
    for text in texts:
        try:
            pattern = TablePattern.parse(text)
        except ValueError as error:
            raise JobError(f"source.tables: {quoted(text)} {error}") from None
        needs_schema |= not (pattern.schema or pattern.excludes)
    return TablePatterns(texts, await current_schema(session) if needs_schema else "")


async def find_tables(
    context: Context, job: SyncJob, session: Session, *, is_quiet: bool = False
) -> list[TableName]:
    """Sorted by name. The run log says what the patterns match but do not take."""
    catalog, say = catalog_of(session), context.run_log.say
    with explaining_source_errors():
        patterns = await patterns_of(context, job, session)
        nouns = {TableName(s, n): noun for s, n, noun in await ask(session, catalog.tables)}
        parts = await ask(session, catalog.parts)
    wholes = defaultdict(list)
    for top_schema, top, schema, name, relation in parts:
        if relation == "partition":
            wholes[TableName(schema, name)].append(TableName(top_schema, top))
    tables, left_out = chosen(patterns, nouns, wholes)
    if is_quiet:
        return tables
    say(f"Found {len(tables):,} table{'s' * (len(tables) != 1)}")
    if left_out:
        named = some(f"{table} ({nouns[table]})" for table in left_out)
        say(f"Left out, since a wildcard takes only ordinary tables: {named}")
    if catalog.hides_tables:
        say("This database lists only the tables on which the connection's user has a right")
    return tables


def chosen(
    patterns: TablePatterns,
    nouns: Mapping[TableName, str],
    wholes: Mapping[TableName, Collection[TableName]],
) -> tuple[list[TableName], list[TableName]]:
    """The tables to copy, and what else matches. `wholes` has the tables above each partition."""

    def is_special(table: TableName) -> bool:
        return nouns[table] != "table" or table.name.lower().startswith(OWN_TABLES)

    for pattern in patterns.including:
        able = (table for table in nouns if pattern.names_one or not is_special(table))
        if not any(pattern.matches(table, patterns.current_schema) for table in able):
            raise JobError(no_match(pattern, patterns.current_schema, nouns))
    taken = {table for table in nouns if patterns.take(table, by_name=is_special(table))}
    rest = [table for table in sorted(nouns) if taken.isdisjoint(wholes.get(table, ()))]
    tables = [table for table in rest if table in taken]
    if not tables:
        raise JobError("the patterns with ! leave out every table that the others match")
    if len(tables) > MOST_TABLES:
        raise JobError(
            f"`tables` matches {len(tables):,} tables, and one job copies at most {MOST_TABLES:,}"
        )
    return tables, [t for t in rest if t not in taken and nouns[t] != "table" and patterns.take(t)]


def no_match(pattern: TablePattern, current: str, tables: Collection[TableName]) -> str:
    start = f"no table matches {quoted(pattern.text)}"
    if any(pattern.matches(table, current) for table in tables):
        return f"{start}. A wildcard takes no views or partitions: name each of those"
    if pattern.schema is None:
        start += f" in the connection's schema, {current}" if current else ". Give it a schema"
    names = [str(table) if pattern.schema else table.name for table in tables]
    if pattern.names_one and (hint := Speller(names).hint(pattern.text)):
        return f"{start}.{hint}"
    schemas = sorted({table.schema for table in tables})
    return f"{start}. The schemas with tables: {some(schemas) or 'none'}"


def some(names: Iterable[str]) -> str:
    return some_of(list(names), MOST_NAMED)


async def primary_key(session: Session, table: TableName) -> list[str]:
    with explaining_source_errors():
        return [name for (name,) in await ask(session, catalog_of(session).primary_key, table)]


async def is_read_alone(context: Context, job: SyncJob, session: Session, table: TableName) -> bool:
    """Whether tables that inherit from it are copied too, so that it must leave out their rows."""
    with explaining_source_errors():
        if not (heirs := await ask(session, catalog_of(session).heirs, table)):
            return False
        patterns = await patterns_of(context, job, session)
        nouns = {(s, n): noun for s, n, noun in await ask(session, catalog_of(session).tables)}
    return any(patterns.take(TableName(s, n), by_name=nouns[s, n] != "table") for s, n in heirs)


def target_schema(context: Context, job: SyncJob, source: str) -> list[str]:
    """The schema for the tables of the schema `source`. Empty for the connection's own."""
    if job.target.schema_ is None:
        return []
    written = rendered(context, "target.schema", job.target.schema_, Language.TABLE)
    dialect = address_for(context, job.target.database).dialect
    return [
        part.name if part.quoted else in_own_case(dialect, part.name).replace("*", source)
        for part in parts_in(written)
    ]


async def targets_for(
    context: Context, job: SyncJob, tables: Sequence[TableName], source: Session, target: Session
) -> dict[TableName, list[str]]:
    """The parts of each one's name in the target. No two share one, and none is in the source."""
    schemas = {
        schema: target_schema(context, job, schema)
        for schema in dict.fromkeys(table.schema for table in tables)
    }
    targets = {table: [*schemas[table.schema], table.name] for table in tables}
    refuse_clashes(targets, ignores_case=target.dialect.name_case == "kept")
    if await place_of(source) == await place_of(target):
        patterns, own = await patterns_of(context, job, source), await current_schema(target)
        for table, parts in targets.items():
            if patterns.take(copy := TableName(*[own, *parts][-2:])):
                raise JobError(
                    f"{table} would be copied to {copy} in the same database, which `tables` "
                    "matches too. Choose another `schema` for the target, or leave that one out "
                    "with a pattern that starts with !"
                )
    return targets


def refuse_clashes(targets: Mapping[TableName, list[str]], *, ignores_case: bool) -> None:
    sources = defaultdict(list)
    for table, parts in targets.items():
        sources[tuple(part.lower() if ignores_case else part for part in parts)].append(table)
    for rivals in sources.values():
        if len(rivals) > 1:
            advice = ', or keep their schemas apart with `schema: "*"` or `schema: "raw_*"`'
            raise JobError(
                f"{listed(map(str, rivals), 'and')} would be copied into one table. Leave all but "
                f"one out with ! in `tables`{advice * (rivals[0].schema != rivals[1].schema)}"
            )


async def place_of(session: Session) -> object:
    address = session.address
    if address.dialect.in_file:
        return os.path.realpath(address.database)
    return address.dialect.name, await ask(session, catalog_of(session).place) or address.place
