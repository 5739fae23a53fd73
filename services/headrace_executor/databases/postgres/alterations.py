"""Changes a Postgres table, whose readers then wait until the commit."""

from collections.abc import Sequence

from headrace_executor.databases.generic.alterations import Alterations, Change
from headrace_executor.databases.postgres import types
from headrace_executor.rows.columns import Column, Type
from headrace_executor.rows.widening import widened

SCHEMAS = 0x48524C53
"""Tells the advisory locks on schemas that are being made from those of others."""
PREVIEW = "pg_temp.headrace_changes"
COLUMNS = "FROM pg_attribute WHERE attrelid = to_regclass({table}) AND NOT attisdropped"
OBSTACLES = """
    SELECT attname, CASE
        WHEN relkind NOT IN ('r', 'p') THEN 'it is not in an ordinary table'
        WHEN NOT pg_has_role(relowner, 'USAGE') THEN 'the user does not own the table'
        WHEN typtype = 'd' OR typname IN ('money', 'oid', 'name', 'char')
            THEN 'its type, ' || typname || ', would be lost'
        WHEN attinhcount > 0 THEN 'it is inherited'
        WHEN attnum IN (SELECT unnest(partattrs) FROM pg_partitioned_table WHERE partrelid = c.oid)
            THEN 'the table is partitioned by it'
        ELSE (
            SELECT string_agg(DISTINCT coalesce(
                'the view ' || ev_class::regclass, pg_describe_object(classid, objid, 0)
            ), ' and ') || ' would have to be dropped first'
            FROM pg_depend
            LEFT JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid
            LEFT JOIN pg_attrdef d ON classid = 'pg_attrdef'::regclass AND d.oid = objid
            WHERE refclassid = 'pg_class'::regclass AND (refobjid, refobjsubid) = (c.oid, attnum)
            AND (adnum <> attnum OR classid::regclass::text
                IN ('pg_rewrite', 'pg_trigger', 'pg_policy', 'pg_proc', 'pg_publication_rel'))
        ) END
    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = to_regclass({table}) AND attname IN ({names})
"""
COLLATIONS = """
    SELECT attname, format(' COLLATE %s.%I', collnamespace::regnamespace, collname)
    FROM pg_attribute JOIN pg_collation c ON c.oid = attcollation
    WHERE attrelid = to_regclass({table}) AND collname <> 'default'
"""
# New readers queue behind a lock that waits, so it steps aside for them while a long one reads.
# Each try is long enough for the server to cancel an autovacuum in its way.
LOCK = """
    DECLARE usual text := current_setting('lock_timeout');
    BEGIN LOOP BEGIN
        SET LOCAL lock_timeout = '1200ms';
        LOCK TABLE {table} IN ACCESS EXCLUSIVE MODE;
        PERFORM set_config('lock_timeout', usual, true);
        RETURN;
    EXCEPTION WHEN lock_not_available THEN
        IF usual <> '0' THEN RAISE; END IF;
        PERFORM pg_sleep(2);
    END; END LOOP; END
"""


class PostgresAlterations(Alterations):
    come_last = True

    async def make_schema(self) -> None:
        """IF NOT EXISTS alone needs the right to make one, and fails beside a second maker."""
        if len(self.parts) < 2:
            return
        name = self.session.dialect.quote_text(self.parts[-2])
        exists = f"SELECT nspname FROM pg_namespace WHERE nspname = {name}"
        if await self._names(exists):
            return
        await self.session.execute(f"SELECT pg_advisory_xact_lock({SCHEMAS}, hashtext({name}))")
        # Opening another catalog makes the session forget that it found no such schema.
        if not await self._names(f"{exists} AND EXISTS (SELECT FROM pg_tablespace)"):
            await self.session.execute(f"CREATE SCHEMA {self.quote(self.parts[-2])}")

    def wider(self, column: Type, source: Type) -> Type | None:
        return widened(column, source, types.made_of)

    async def obstacles(self, widened: Sequence[Column]) -> dict[str, str]:
        names = ", ".join(self.session.dialect.quote_text(column.name) for column in widened)
        found = await self.session.rows_of(OBSTACLES.format(table=self._name, names=names))
        return {str(name): str(why) for name, why in found if why}

    async def filled_by_default(self) -> set[str]:
        columns = COLUMNS.format(table=self._name)
        return await self._names(f"SELECT attname {columns} AND (atthasdef OR attidentity <> '')")

    async def preview(self, change: Change) -> str:
        columns = ", ".join(map(self.definition, change.columns))
        await self.session.execute(f"CREATE TEMPORARY TABLE {PREVIEW} ({columns}) ON COMMIT DROP")
        return PREVIEW

    async def apply(self, change: Change) -> None:
        """In one statement, which rewrites the table at most once."""
        session = self.session
        found = await session.rows_of(COLLATIONS.format(table=self._name))
        collations = {name: str(clause) for name, clause in found}
        clauses = [f"ADD COLUMN {self.definition(column)}" for column in change.added]
        clauses += (
            f"ALTER {self.quote(c.name)} TYPE {c.type.declared}{collations.get(c.name, '')}"
            for c in change.widened
        )
        await session.execute(f"DO {session.dialect.quote_text(LOCK.format(table=self.table))}")
        await session.execute(f"ALTER TABLE {self.table} {', '.join(clauses)}")

    @property
    def _name(self) -> str:
        return self.session.dialect.quote_text(self.table)
