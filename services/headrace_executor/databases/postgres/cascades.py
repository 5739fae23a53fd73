"""What a change reaches in Postgres: by views, partitions, inheritance, keys, rules, triggers."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from headrace_executor.databases.generic import cascades
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.table_names import sql_name

# The tables that hold the target's rows, and those that a change of them goes on to.
REACHED = """
    WITH RECURSIVE reached (relation, is_heir) AS (
        SELECT to_regclass({table})::oid, false
        UNION
        SELECT next.relation, is_heir OR next.inherits FROM reached, LATERAL (
            SELECT inhrelid, NOT relispartition FROM pg_inherits JOIN pg_class ON oid = inhrelid
            WHERE inhparent = relation
            UNION ALL
            SELECT refobjid, false FROM pg_rewrite JOIN pg_depend ON objid = pg_rewrite.oid
            WHERE ev_class = relation AND ev_type = '1' AND refobjid <> relation
            AND classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass
        ) next (relation, inherits)
    ), changed AS (
        SELECT relation, is_heir FROM reached JOIN pg_class ON oid = relation WHERE {planned}
    )
    SELECT CASE WHEN is_heir THEN 'heir' ELSE 'own' END, {root}
    FROM changed
    UNION
    SELECT 'foreign', relation::regclass::text
    FROM changed JOIN pg_foreign_table ON ftrelid = relation
    UNION
    SELECT CASE WHEN relation IN (SELECT relation FROM changed) THEN 'itself' ELSE 'key' END, {root}
    FROM (
        SELECT conrelid FROM pg_constraint JOIN changed ON confrelid = relation
        WHERE {action} IN ('c', 'n', 'd')
    ) keys (relation)
"""
ROOT = "coalesce(pg_partition_root(relation), relation::regclass)::text"
# TRUNCATE counts no rows, but gives the table a new file under its lock.
COUNTS = f"""
    SELECT {ROOT}, deleted, updated, inserted FROM (
        SELECT oid, pg_stat_get_xact_tuples_deleted(oid) + (relfilenode <> oid AND oid IN (
            SELECT relation FROM pg_locks
            WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock' AND relation IS NOT NULL
        ))::int, pg_stat_get_xact_tuples_updated(oid), pg_stat_get_xact_tuples_inserted(oid)
        FROM pg_class WHERE relkind = 'r' AND relpersistence <> 't'
        AND relnamespace <> 'pg_catalog'::regnamespace
    ) counts (relation, deleted, updated, inserted) WHERE deleted + updated + inserted > 0
"""
FOLLOWED = """
    SELECT attname, attgenerated <> '' FROM pg_constraint
    JOIN pg_attribute ON attrelid = confrelid AND attnum = ANY(confkey)
    WHERE confupdtype IN ('c', 'n', 'd') AND coalesce(pg_partition_root(confrelid), confrelid)
        = coalesce(pg_partition_root(to_regclass({0})), to_regclass({0}))
"""
REFERRED = "SELECT 1 FROM pg_constraint WHERE confrelid = to_regclass({}) AND conrelid <> confrelid"
TRAITS = """
    SELECT relhastriggers, relhasrules OR relhassubclass OR relkind = 'f', relkind = 'v'
    FROM pg_class WHERE oid = to_regclass({})
"""


class Counts(NamedTuple):
    """Of the rows that this session has changed, by table."""

    deleted: Counter[str]
    updated: Counter[str]
    inserted: Counter[str]


class PostgresCascades(cascades.Cascades):
    def __init__(self, session: Session, parts: list[str], name: str) -> None:
        super().__init__(session, parts)
        self.has_triggers = False
        """Those of foreign keys count too."""
        self._name = name
        self._is_plain = True
        self._is_view = False
        self._own: set[str] | None = None
        """Once rows are deleted: the only tables that may lose any."""
        self._updating: dict[str, set[str]] = defaultdict(set)
        self._before: Counts | None = None
        self._is_whole = False

    async def look(self) -> None:
        [traits] = await self.session.rows_of(TRAITS.format(self._name))
        self.has_triggers, has_more, self._is_view = (trait == "t" for trait in traits)
        self._is_plain = not (self.has_triggers or has_more)

    async def is_referred_to(self) -> bool:
        return self.has_triggers and bool(await self.session.rows_of(REFERRED.format(self._name)))

    async def before_delete(self, statement: str, *, whole: bool) -> None:
        if self._is_plain:
            return
        reached = await self._reached("confdeltype", await self._planned(statement))
        cascades.refuse_heirs(reached["heir"])
        cascades.refuse_foreign_tables(reached["foreign"])
        is_all = whole and not self._is_view
        cascades.refuse_foreign_keys(reached["key"] | (set() if is_all else reached["itself"]))
        self._own, self._before = reached["own"], await self._counts()
        self._is_whole = whole

    async def after_delete(self, rows: int | None) -> int | None:
        """The trigger of a view need not count what it deletes."""
        if self._before is None or self._own is None or (self._is_whole and not self._is_view):
            return rows
        deleted = (await self._changes(self._before)).deleted
        own = sum(deleted[table] for table in self._own)
        if own > (rows or 0) and not self._is_view:
            cascades.refuse_triggers([cascades.OUTSIDE])
        return rows or own

    async def before_merge(self, joined: str, changing: list[str]) -> None:
        """Only the counts can tell whether an update has reached them."""
        if self._is_plain:
            return
        self._updating = await self._reached("confupdtype", "true")
        if not self._is_view:  # which may only read it
            cascades.refuse_foreign_tables(self._updating["foreign"])
        elif self._updating["foreign"]:
            column = self.session.dialect.quote_name(changing[0])
            table = sql_name(self.session, self.parts)
            planned = await self._planned(f"UPDATE {table} SET {column} = {column}")
            cascades.refuse_foreign_tables((await self._reached("confupdtype", planned))["foreign"])
        if self._updating["key"] and not self._is_view:
            followed = await self.session.rows_of(FOLLOWED.format(self._name))
            if not any(name in changing or is_computed == "t" for name, is_computed in followed):
                self._updating["key"].clear()
        if not self._before and (self._updating["heir"] or self._updating["key"]):
            self._before = await self._counts()

    async def before_commit(self) -> None:
        if self._before is None:
            return
        await self.session.execute("SET CONSTRAINTS ALL IMMEDIATE")  # runs deferred triggers
        deleted, updated, inserted = map(set, await self._changes(self._before))
        cascades.refuse_heirs(updated & self._updating["heir"])
        cascades.refuse_updates(updated & self._updating["key"])
        if self._own is not None:
            # Of a view's tables, the target is those that the load puts rows back into.
            refilled = self._own & inserted if self._is_view else None
            cascades.refuse_triggers(deleted - (refilled or self._own))

    async def _planned(self, statement: str) -> str:
        """A condition that leaves out the tables that a view only reads, or the planner prunes."""
        [(plans,)] = await self.session.rows_of(f"EXPLAIN (VERBOSE, FORMAT JSON) {statement}")
        dialect = self.session.dialect
        names = (".".join(map(dialect.quote_name, n)) for n in changed_in(json.loads(str(plans))))
        tables = f"ARRAY[{', '.join(map(dialect.quote_text, names))}]::regclass[]"
        # A view that is left in the plan has a trigger, which may delete from any of its tables.
        return (
            f"relation = ANY({tables}) OR relation = to_regclass({self._name}) "
            f"OR EXISTS (SELECT FROM pg_class WHERE oid = ANY({tables}) AND relkind = 'v')"
        )

    async def _reached(self, action: str, planned: str) -> dict[str, set[str]]:
        question = REACHED.format(table=self._name, planned=planned, action=action, root=ROOT)
        found = defaultdict(set)
        for way, table in await self.session.rows_of(question):
            found[str(way)].add(str(table))
        return found

    async def _counts(self) -> Counts:
        counts = Counts(Counter(), Counter(), Counter())
        for table, *numbers in await self.session.rows_of(COUNTS):
            for counter, number in zip(counts, numbers, strict=True):
                counter[str(table)] += int(number or 0)
        return counts

    async def _changes(self, before: Counts) -> Counts:
        return Counts(*(a - b for a, b in zip(await self._counts(), before, strict=True)))


def changed_in(plans: list[Any]) -> Iterator[tuple[str, str]]:
    """The schema and name of each table. A rule gives further plans, or a word in place of one."""
    for plan in (each["Plan"] for each in plans if isinstance(each, dict)):
        if plan.get("Operation") in ("Delete", "Update"):
            for table in (plan, *plan.get("Target Tables", ())):
                yield table["Schema"], table["Relation Name"]
