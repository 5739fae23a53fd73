"""Which tables the job replicates, and what each is called in the target."""

from headrace.definitions.fields import Language
from headrace.definitions.jobs.sync import SyncJob
from headrace.sqltext.table_patterns import TableName
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.table_names import sql_name
from headrace_executor.databases.postgres.session import PostgresSession
from headrace_executor.errors import JobError
from headrace_executor.loading.from_database.table_sets import (
    find_tables,
    place_of,
    target_schema,
    targets_for,
)
from headrace_executor.loading.sql_fragments import rendered
from headrace_executor.loading.table_names import parts_for
from headrace_executor.runtime.context import Context

OWN_SCHEMA = "headrace"
"""What `*` in the target's `schema` stands for, for the position."""
RELATIONS = "pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
NAMED = f"""SELECT c.oid, nspname, relname, relkind IN ('r', 'p') FROM {RELATIONS}
    WHERE c.oid = to_regclass($1)"""
LISTED = f"""SELECT c.oid, nspname, relname, relkind IN ('r', 'p') FROM {RELATIONS}
    JOIN unnest($1::text[], $2::text[]) t (s, n) ON (nspname, relname) = (t.s::name, t.n::name)"""
ALL_NAMES = f"""
    SELECT sum(hashtextextended(concat_ws(' ', c.oid, nspname, relname, relispartition), 0))
    FROM {RELATIONS} WHERE relkind IN ('r', 'p') AND relpersistence <> 't'
"""


class Selection:
    def __init__(self, context: Context, job: SyncJob, session: PostgresSession) -> None:
        self.tables: dict[int, TableName] = {}
        """By oid."""
        self._context, self._job, self._session = context, job, session
        self._all_names: object = None

    async def look(self) -> bool:
        """Whether they are other tables than before."""
        with self._session.translating():
            all_names = await self._session.link.fetchval(ALL_NAMES)
        if self.tables and all_names == self._all_names:
            return False
        before, self.tables, self._all_names = self.tables, await self._find(), all_names
        return before != self.tables

    async def targets(self, target: Session) -> dict[int, list[str]]:
        context, job, source = self._context, self._job, self._session
        if job.source.kind == "tables":
            found = await targets_for(context, job, [*self.tables.values()], source, target)
            return {oid: found[table] for oid, table in self.tables.items()}
        [oid] = self.tables
        written = rendered(context, "target.table", job.target.table_name, Language.TABLE)
        parts = await parts_for(target, written)
        if await place_of(source) == await place_of(target):
            name = target.dialect.quote_text(sql_name(target, parts))
            if await target.rows_of(f"SELECT 1 WHERE to_regclass({name})::oid = {oid}"):
                raise JobError(f"{written} is both the source and the target")
        return {oid: parts}

    async def home(self, target: Session) -> list[str]:
        """The target's schema in which the position is kept. It does not depend on the tables."""
        if self._job.source.kind == "tables":
            return target_schema(self._context, self._job, OWN_SCHEMA)
        [parts] = (await self.targets(target)).values()
        return parts[:-1]

    async def _find(self) -> dict[int, TableName]:
        context, job, session = self._context, self._job, self._session
        if job.source.kind == "tables":
            names = await find_tables(context, job, session, is_quiet=bool(self.tables))
            with session.translating():
                found = await session.link.fetch(LISTED, *zip(*names, strict=True))
        else:
            written = rendered(context, "source.table", job.source.table or "", Language.TABLE)
            name = sql_name(session, await parts_for(session, written))
            with session.translating():
                found = await session.link.fetch(NAMED, name)
            if not found:
                raise JobError(f"the source has no table {written}")
        for _, schema, name, is_table in found:
            if not is_table:
                raise JobError(f"{TableName(schema, name)} is no table, so it is not in the log")
        return {oid: TableName(schema, name) for oid, schema, name, _ in found}
