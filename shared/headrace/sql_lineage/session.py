"""Follows the tables of a script's session: made, filled, renamed and dropped."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from headrace.sql_lineage.batches import TEMPORARY
from headrace.sql_lineage.limits import MOST_STEPS
from headrace.sql_lineage.model import Dataset, Lineage, Origin, Origins, Unknown, Write
from headrace.sql_lineage.namespace import Namespace
from headrace.sql_lineage.rows import Rows, combined
from headrace.sql_lineage.words import Unreadable
from headrace.sqltext.table_names import Part

TEMPORARY_SCHEMA = "\0"
REMOTE = "a table behind a database link"


def is_remote(parts: Sequence[Part]) -> bool:
    return any("@" in part.name and not part.quoted for part in parts)


@dataclass(frozen=True, slots=True)
class Known:
    """What the caller knows of the database."""

    columns: Mapping[Dataset, Sequence[str]]
    views: Mapping[Dataset, str]
    writing_functions: Collection[str] | None


@dataclass(slots=True)
class Touched:
    """A table that the script has done something to."""

    number: int
    old: Dataset | None
    """The table whose rows it had before the script, while it still has them."""
    layout: list[str] | None
    is_created: bool = False
    is_written: bool = False
    sources: set[Dataset] = field(default_factory=set)
    columns: dict[str, Origins] = field(default_factory=dict)
    has_unknown_columns: bool = False
    copy_of: tuple[Dataset | None, ...] = ()
    """As `Rows.others`."""
    statements: list[int] = field(default_factory=list)
    view: tuple[str, Namespace] | None = None
    """Its definition, and where that was made."""


class Session:
    def __init__(
        self, namespace: Namespace, known: Known, passing: Collection[tuple[int, Dataset]]
    ) -> None:
        """`passing` is the `left` of an earlier reading: the tables to see through."""
        self.start = self.namespace = namespace
        self.dialect = namespace.dialect
        self.known, self._passing = known, passing
        self.left: set[tuple[int, Dataset]] = set()
        """Each table that lost a name, with that name."""
        self.tables: dict[Dataset, Touched] = {}
        self.attached: set[str] = set()
        self.functions: set[str] = set()
        """Those that the script has made."""
        self.variables: dict[str, frozenset[Dataset]] = {}
        self.in_variables: frozenset[Dataset] = frozenset()
        """The sources of the variables that the present statement names."""
        self.reads: set[Dataset] = set()
        self.dropped: set[Dataset] = set()
        self.wanted: set[Dataset] = set()
        self.result: Rows | None = None
        self.position = self.line = self._count = self._steps = 0
        self._made: set[Dataset] = set()
        self._unknown: dict[Unknown, None] = {}

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > MOST_STEPS:
            raise Unreadable("a script that is too complex to follow")

    def doubt(self, reason: str, *, may_write: bool) -> None:
        self._unknown[Unknown(reason, self.line, may_write)] = None

    def new_name(self, parts: Sequence[Part], *, is_temporary: bool = False) -> Dataset:
        """Where a table of this name would be made."""
        names = [self.namespace.folded(part) for part in parts]
        is_temporary |= names[-1].startswith(TEMPORARY)
        if is_temporary or (names[1:] and names[0] == self.dialect.temporary_schema):
            return Dataset("table", names[-1], TEMPORARY_SCHEMA)
        if len(parts) == 2 and names[0] in self.attached:
            parts = [parts[0], Part(self.dialect.default_schema, True), parts[1]]
        return self.namespace.table(parts)

    def find(
        self, parts: Sequence[Part], *, may_write: bool = False, may_lack: bool = False
    ) -> Dataset:
        """The table that a name means now."""
        if is_remote(parts):
            raise Unreadable(REMOTE)
        table, temporary = self.new_name(parts), self.new_name(parts, is_temporary=True)
        if len(parts) > 1:
            is_hidden = self.dialect.schema_is == "database" and temporary in self.tables
            return temporary if is_hidden and table.schema in self.namespace.schemas else table
        if temporary in self.tables or table == temporary:
            return temporary
        if len(self.namespace.schemas) < 2:
            return table
        options = [table._replace(schema=schema) for schema in self.namespace.schemas]
        self.wanted.update(options)
        if found := next(filter(self._exists, options), table if may_lack else None):
            return found
        self.doubt("a table that may be in any schema of the search path", may_write=may_write)
        return table._replace(schema="*", is_pattern=True)

    def _exists(self, table: Dataset) -> bool:
        was_there = table in self.known.columns or table in self.known.views
        return table in self.tables or (was_there and table not in self.dropped)

    def is_system(self, parts: Sequence[Part]) -> bool:
        name = ".".join(part.name for part in parts[-2:]).lower()
        return bool(re.fullmatch(rf"information_schema\..*|{self.dialect.system_tables}", name))

    def view_of(self, table: Dataset) -> tuple[str, Namespace] | None:
        if table in self.tables:
            return self.tables[table].view
        return (self.known.views[table], self.start) if table in self.known.views else None

    def layout(self, table: Dataset) -> list[str] | None:
        if table in self.tables and (layout := self.tables[table].layout) is not None:
            return layout
        self.wanted.add(table)
        return None if table in self.tables else self._given_layout(table)

    def _given_layout(self, table: Dataset) -> list[str] | None:
        names = self.known.columns.get(table)
        return [self.namespace.column(Part(name, True)) for name in names] if names else None

    def is_passing(self, table: Dataset) -> bool:
        held = self.tables.get(table)
        return table.schema == TEMPORARY_SCHEMA or bool(
            held and (held.number, table) in self._passing
        )

    def rows_of(self, table: Dataset) -> Rows:
        if self.is_passing(table):
            if table in self.tables:
                return self._contents(self.tables[table])
            self.doubt("a temporary table that the script does not make", may_write=False)
            return Rows(others=(None,))
        layout = self.layout(table)
        self.spend(len(layout or ()))
        columns = tuple((name, frozenset({Origin(table, name)})) for name in layout or ())
        return Rows(columns, (table,) * (layout is None), frozenset({table}))

    def _contents(self, held: Touched) -> Rows:
        def origins(name: str) -> Origins:
            old = frozenset({Origin(held.old, name)}) if held.old else frozenset()
            unlisted: Origins = None if held.has_unknown_columns else frozenset()
            return combined([old, held.columns.get(name, unlisted)])

        columns = tuple((name, origins(name)) for name in held.layout or held.columns)
        self.spend(len(columns))
        others = held.copy_of or (None if held.has_unknown_columns else held.old,)
        sources = frozenset(held.sources | ({held.old} if held.old else set()))
        return Rows(columns, others if held.layout is None else (), sources)

    def touch(self, table: Dataset) -> Touched:
        if table not in self.tables:
            self.wanted.add(table)
            self._count += 1
            old = None if table.schema == TEMPORARY_SCHEMA else table
            self.tables[table] = Touched(
                self._count, old, self._given_layout(table), view=self.view_of(table)
            )
        return self.tables[table]

    def create(
        self, table: Dataset, layout: list[str] | None, *, if_missing: bool = False
    ) -> Touched:
        if if_missing and self._exists(table):
            return self.touch(table)
        self.wanted.update([table] * if_missing)
        self._leave(table)
        self._count += 1
        self._made.add(table)
        held = Touched(self._count, None, layout, not if_missing, is_written=not if_missing)
        self.tables[table] = held
        return held

    def create_as(self, table: Dataset, rows: Rows, *, if_missing: bool = False) -> None:
        if if_missing and self._exists(table):
            return
        self.create(table, None if rows.others else rows.names, if_missing=if_missing)
        self.write(table, rows)
        self.tables[table].copy_of = rows.others

    def write(self, table: Dataset, rows: Rows, *, is_counted: bool = True) -> None:
        """`rows` has the names of the table's own columns."""
        held = self.touch(table)
        self.spend(len(rows.columns) + len(rows.sources))
        self.reads |= rows.sources
        held.sources |= rows.sources | self.in_variables
        if rows.others:
            held.columns = dict.fromkeys(held.columns)
        for name, origins in rows.columns:
            before = held.columns.get(name, None if held.has_unknown_columns else frozenset())
            held.columns |= {name: combined([before, origins])} if name else {}
        held.has_unknown_columns |= bool(rows.others) or "" in rows.names
        held.is_written, held.copy_of = True, ()
        if is_counted and held.statements[-1:] != [self.position]:
            held.statements.append(self.position)

    def empty(self, table: Dataset) -> None:
        held = self.touch(table)
        held.old, held.sources, held.columns, held.copy_of = None, set(), {}, ()
        held.is_written, held.has_unknown_columns = True, False

    def _leave(self, table: Dataset) -> None:
        if held := self.tables.pop(table, None):
            self.left.add((held.number, table))

    def drop(self, table: Dataset) -> None:
        self._leave(table)
        self.dropped.add(table)

    def rename(self, *moves: tuple[Dataset, Dataset]) -> None:
        """All at once."""
        moved = [(self.touch(old), new) for old, new in moves]
        for old, _ in moves:
            self.drop(old)
        for held, new in moved:
            held.is_written = True
            self.tables[new] = held
            self._made.add(new)

    def lineage(self) -> Lineage:
        writes = {}
        for table, held in self.tables.items():
            if held.is_written and table.schema != TEMPORARY_SCHEMA:
                writes[table] = self._written(table, held)
        reads = self.reads.union(*(write.sources for write in writes.values()))
        reads |= self.result.sources if self.result else set()
        dropped = {each for each in self.dropped - self._made if each.schema != TEMPORARY_SCHEMA}
        gone = self._made - self.tables.keys() - reads
        wanted = {
            each
            for each in self.wanted - gone
            if each.schema != TEMPORARY_SCHEMA and not each.is_pattern
        }
        result = self._as_write(None, self.result) if self.result else None
        return Lineage(
            frozenset(reads),
            writes,
            frozenset(dropped),
            result,
            tuple(self._unknown),
            frozenset(wanted),
        )

    def _written(self, table: Dataset, held: Touched) -> Write:
        is_moved = held.old not in (None, table)
        given = Rows(
            tuple(held.columns.items()), (None,) * held.has_unknown_columns, frozenset(held.sources)
        )
        return replace(
            self._as_write(table, self._contents(held) if is_moved else given),
            is_created=held.is_created or is_moved,
            statements=tuple(held.statements),
            view=held.view[0] if held.view and held.view[1] == self.start else None,
        )

    def _as_write(self, table: Dataset | None, rows: Rows) -> Write:
        """Columns are spelt as the database has them."""
        spellings: dict[Dataset | None, dict[str, str]] = {}

        def spelt(of: Dataset | None, name: str) -> str:
            if of not in spellings:
                names = self.known.columns.get(of, ()) if of else ()
                spellings[of] = {self.namespace.column(Part(each, True)): each for each in names}
            return spellings[of].get(name, name)

        columns = {
            spelt(table, name): origins
            and frozenset(Origin(of, spelt(of, each)) for of, each in origins)
            for name, origins in rows.columns
            if name
        }
        return Write(rows.sources, columns, bool(rows.others) or "" in rows.names)
