"""Runs the checks of one table."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, field

from headrace.broker.checks import CheckResult, CheckState
from headrace.definitions.sections.check import Check
from headrace.sql_lineage.table_ids import id_of
from headrace.sqltext.statements import Statement, UnclosedError, split
from headrace.sqltext.table_names import Part
from headrace_executor.databases.data_checks import queries
from headrace_executor.databases.data_checks.indirect_writes import Key
from headrace_executor.databases.data_checks.queries import BadRows, Relation
from headrace_executor.databases.generic.check_support import CheckSupport, Name
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.table_names import sql_name
from headrace_executor.databases.sql_analysis.effects import Effects
from headrace_executor.databases.stored_names import stored_parts
from headrace_executor.errors import JobError
from headrace_executor.output.tables import TableWriter
from headrace_executor.runtime.context import Context

ALWAYS_COUNTED = 100_000
SAMPLE_ROWS = 20
SAMPLE_BYTES = 1024 * 1024
LONGEST_MESSAGE = 500


@dataclass(eq=False, slots=True)
class Subject:
    """A table, with the checks of one Table or of the job itself."""

    name: Name
    checks: list[Check]
    schemas: list[str] = field(default_factory=list)
    """Where its checks' short names are, if that may not be where the session looks."""
    version: int | None = None
    rows_before: int | None = None
    known_good: Collection[str] = ()
    stand_in: str | None = None
    """SQL for its rows as they will be, if they are not under its name yet."""
    screened: set[str] = field(default_factory=set)
    """The checks that the loaded rows have passed, and the others had before."""

    @property
    def key(self) -> Key:
        return key_of(self.name)

    @property
    def is_counted(self) -> bool:
        """A large table is not read just to be counted."""
        return len(self.screened) < len(self.checks) or (self.rows_before or 0) <= ALWAYS_COUNTED

    @property
    def limits_change(self) -> bool:
        return any(check.rows and check.rows.max_change for check in self.checks)


class TableChecks:
    def __init__(
        self, context: Context, support: CheckSupport, subject: Subject, shown: str
    ) -> None:
        self._context, self._support, self._subject = context, support, subject
        self._session = support.session
        self._sql = subject.stand_in or sql_name(self._session, list(subject.name))
        self._table: Relation | None = None
        self._rows: int | None = None
        self.shown = shown
        self.sample: bytes | None = None
        """Of the bad rows of the first check that has failed."""

    async def run(self, checks: list[Check], *, afterwards: bool) -> list[CheckResult]:
        """It stops at a check that cannot run, which may have ended the transaction."""
        results: list[CheckResult] = []
        for check in checks:
            state, message, bad_rows = await self._verdict(check)
            results.append(
                CheckResult(
                    connection=self._session.address.connection,
                    table=self.shown,
                    version=self._subject.version,
                    check=check.title,
                    state=state,
                    message=message and self._context.masker.text(message)[:LONGEST_MESSAGE],
                    bad_rows=bad_rows,
                    only_loaded=check.title in self._subject.screened,
                    afterwards=afterwards,
                )
            )
            if state == "error":
                break
        if all(each.state == "accepted" for each in results):
            with contextlib.suppress(DatabaseError):  # that it is gone may be what was accepted
                await self.count()
        return [each.model_copy(update={"table_rows": self._rows}) for each in results]

    async def count(self) -> int:
        async with self._support.reading(self._subject.schemas):
            self._rows = await self._number(f"SELECT count(*) FROM {self._sql} t")
        return self._rows

    async def exists(self) -> bool:
        try:
            async with self._support.reading([]):
                await self._relation(self._sql)
        except DatabaseError as error:
            if not error.refused:
                raise
            return False
        return True

    async def is_empty(self) -> bool:
        try:
            return not await self._session.rows_of(f"SELECT 1 FROM {self._sql} t LIMIT 1")
        except DatabaseError as error:
            if not error.refused:
                raise
            return False  # its checks will say why

    async def screen(self, checks: list[Check], stage: str) -> set[str]:
        """The checks of single rows that all rows in this table pass."""
        rows = await self._relation(stage)
        return {c.title for c in checks if not await self._number(self._of_rows(c, rows).counting)}

    async def _verdict(self, check: Check) -> tuple[CheckState, str | None, int | None]:
        table = id_of(self._session.address.connection, self.shown)
        if (table, check.title) in self._context.work.accepted_checks:
            return "accepted", None, None
        try:
            if self._rows is None and self._subject.is_counted:
                await self.count()
            message, bad_rows = await self._breach(check)
        except JobError as error:
            if isinstance(error, DatabaseError) and not error.refused:
                raise
            return "error", str(error), None
        return ("warned" if check.warn else "failed") if message else "passed", message, bad_rows

    async def _breach(self, check: Check) -> tuple[str | None, int | None]:
        if check.rows:
            return check.rows.breach(self._rows or 0, self._subject.rows_before), None
        if check.title in self._subject.screened:
            return None, 0
        async with self._support.reading(self._subject.schemas):
            bad = await self._bad_rows(check)
            count = await self._number(bad.counting)
            if count and not (check.warn or self.sample):
                self.sample = await self._sample_of(bad)
        if count and check.warn:
            self._context.run_log.say(f"This finds the bad rows: {bad.rows}")
        have = "row has" if count == 1 else "rows have"
        return f"{count:,} {have} {bad.fault}" if count else None, count

    async def _bad_rows(self, check: Check) -> BadRows:
        if check.sql:
            return queries.found_by(await self._query_in(check.sql))
        table = self._table = self._table or await self._relation(self._sql)
        if check.unique:
            return queries.with_repeats(table, check.unique)
        if check.references and check.column:
            parts, key = check.referenced
            correlated = self._support.has_correlated_queries
            parent = await self._parent(parts, table)
            return queries.orphans(
                table, check.column, parent, key, check.references, correlated=correlated
            )
        return self._of_rows(check, table)

    def _of_rows(self, check: Check, rows: Relation) -> BadRows:
        if check.column:
            return queries.with_other_values(rows, check.column, check.one_of)
        return queries.with_nulls(rows, check.not_null)

    async def _parent(self, parts: list[Part], table: Relation) -> Relation:
        name, own = await stored_parts(self._session, parts), self._subject.name
        name = self._subject.schemas[:1] * (len(name) == 1) + name
        is_itself = tuple(name) == own or (len(name) == 1 and name[0] == own[-1])
        if is_itself and self._subject.stand_in:
            return table
        return await self._relation(sql_name(self._session, name))

    async def _query_in(self, sql: str) -> str:
        session = self._session
        try:
            statements = split(sql, session.dialect)
        except UnclosedError as error:
            raise JobError(str(error)) from None
        if len(statements) != 1:
            raise JobError("it must be one query")
        if Effects().may_write(statements[0], session.dialect):
            raise JobError("it may write, and a check only reads")
        return statements[0].text

    async def _relation(self, sql: str) -> Relation:
        async with self._session.query(f"SELECT * FROM {sql} t WHERE 1 = 0") as rows:
            await rows.fetch(1)
            return Relation(sql, rows.columns, self._session.dialect)

    async def _number(self, query: str) -> int:
        [(found,)] = await self._session.rows_of(query)
        return int(found or 0)

    async def _sample_of(self, bad: BadRows) -> bytes | None:
        table = TableWriter(SAMPLE_ROWS, self._context.masker, SAMPLE_BYTES)
        query = bad.rows + f" LIMIT {SAMPLE_ROWS + 1}" * self._support.has_limit
        try:
            await self._session.fill(table, Statement(query, 1))
        except DatabaseError as error:
            self._context.run_log.say(f"The bad rows cannot be shown: {error}")
            return None
        return table.finish()


def key_of(name: Name) -> Key:
    return "".join(name[-2:-1]).lower(), name[-1].lower()
