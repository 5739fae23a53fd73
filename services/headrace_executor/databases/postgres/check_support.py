"""Postgres shows a transaction's writes in its locks, whichever function or trigger made them."""

import contextlib
from collections.abc import AsyncIterator, Collection

from headrace_executor.databases.generic.check_support import CheckSupport, Name

CHECK_TURNS = 0x48524C43
"""Not the key of a load's own turn, which tells readers that it writes no other table."""
# Names are compared, since to_regclass fails in a schema that the user may not use.
RELATIONS = "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
# Each table or view, and all whose rows it shows: partitions, heirs and the tables of views.
FAMILIES = f"""
    WITH RECURSIVE family (nspname, relname, oid) AS (
        SELECT nspname, relname, c.oid FROM {RELATIONS} WHERE {{roots}}
        UNION SELECT nspname, relname, member FROM family, LATERAL (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = family.oid
            UNION ALL SELECT refobjid FROM pg_class v JOIN pg_rewrite r ON ev_class = v.oid
            JOIN pg_depend ON (classid, objid) = ('pg_rewrite'::regclass, r.oid)
            WHERE v.oid = family.oid AND relkind = 'v' AND refclassid = 'pg_class'::regclass
        ) members (member)
    )
"""
LINKS = f"""{FAMILIES.format(roots="lower(relname) IN ({names})")},
    routines AS (
        SELECT oid, pronamespace, proname,
            lower(CASE prosrc WHEN '' THEN pg_get_functiondef(oid) ELSE prosrc END) AS prosrc
        FROM pg_proc WHERE oid >= 16384 AND provolatile = 'v'
    ),
    writers AS (
        SELECT * FROM routines
        WHERE EXISTS (SELECT FROM unnest(ARRAY[{{names}}]) name WHERE strpos(prosrc, name) > 0)
        UNION SELECT r.* FROM routines r JOIN writers w ON strpos(r.prosrc, lower(w.proname)) > 0
    )
    SELECT 'view', f.nspname, f.relname, format('%I.%I', n.nspname, c.relname)
    FROM family f JOIN ({RELATIONS}) ON c.oid = f.oid
    UNION ALL SELECT 'routine', nspname, proname, prosrc
    FROM writers JOIN pg_namespace n ON n.oid = pronamespace
    UNION ALL SELECT 'cascade', nspname, relname, (
        SELECT format('%I.%I', nspname, relname) FROM {RELATIONS} WHERE c.oid = conrelid
    ) FROM {RELATIONS} JOIN pg_constraint ON confrelid = c.oid
    WHERE confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd')
    UNION ALL SELECT 'trigger', nspname, relname, coalesce(prosrc, '')
    FROM {RELATIONS} JOIN pg_trigger ON tgrelid = c.oid LEFT JOIN writers w ON w.oid = tgfoid
    WHERE NOT tgisinternal AND (w.oid IS NOT NULL OR c.oid IN (SELECT oid FROM family))
"""
WRITTEN = f"""{FAMILIES.format(roots="(nspname, relname) IN (VALUES {})")}
    SELECT DISTINCT nspname, relname FROM family JOIN pg_locks ON relation = family.oid
    WHERE pid = pg_backend_pid()
    AND mode IN ('RowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
"""


class PostgresCheckSupport(CheckSupport):
    links = LINKS
    sees_writes = turn_ends_with_transaction = has_limit = True

    async def search_path(self) -> list[str]:
        found = await self.session.rows_of("SELECT unnest(current_schemas(false))")
        return [str(schema) for (schema,) in found]

    async def existing(self, names: Collection[str]) -> set[Name]:
        listed = ", ".join(map(self.session.dialect.quote_text, names))
        question = f"SELECT nspname, relname FROM {RELATIONS} WHERE relname IN ({listed})"
        return {(str(schema), str(name)) for schema, name in await self.session.rows_of(question)}

    async def take_turn(self, table: Name) -> None:
        key = self.session.dialect.quote_text(".".join(table[-2:]))
        await self.session.execute(f"SELECT pg_advisory_xact_lock({CHECK_TURNS}, hashtext({key}))")

    async def keeps_its_snapshot(self) -> bool:
        [(level,)] = await self.session.rows_of("SELECT current_setting('transaction_isolation')")
        return not str(level).startswith("read")

    async def written(self, tables: list[Name]) -> set[Name]:
        """Deferred triggers run first, or they would write after the checks."""
        text = self.session.dialect.quote_text
        await self.session.execute("SET CONSTRAINTS ALL IMMEDIATE")
        pairs = ", ".join(f"({text(''.join(name[-2:-1]))}, {text(name[-1])})" for name in tables)
        found = set(map(tuple, await self.session.rows_of(WRITTEN.format(pairs))))
        return {name for name in tables if name[-2:] in found}

    @contextlib.asynccontextmanager
    async def reading(self, schemas: list[str]) -> AsyncIterator[None]:
        """A temporary table comes last, so that none can stand in for a real one."""
        session, is_within = self.session, self.session.in_transaction
        path = session.dialect.quote_text(", ".join(map(session.dialect.quote_name, schemas)))
        await (session.execute("SAVEPOINT headrace_check") if is_within else session.begin())
        await session.execute(
            "SELECT set_config('transaction_read_only', 'on', true), set_config('search_path', "
            f"concat_ws(', ', nullif({path}, ''), nullif(current_setting('search_path'), ''), "
            "'pg_temp'), true)"
        )
        try:
            yield
        except Exception:
            with contextlib.suppress(Exception):
                await self._end_reading(is_within)
            raise
        await self._end_reading(is_within)

    async def may_stage(self, table: str, columns: Collection[str]) -> bool:
        question = "SELECT 1 WHERE has_database_privilege(current_database(), 'TEMPORARY')"
        return bool(await self.session.rows_of(question))

    async def _end_reading(self, is_within: bool) -> None:
        if is_within:
            await self.session.execute("ROLLBACK TO headrace_check; RELEASE headrace_check")
        else:
            await self.session.rollback()
