"""Checks the declared tables that a SQL script writes, before each of its commits."""

import asyncio
import contextlib
import re
from collections import defaultdict
from collections.abc import AsyncIterator

from headrace.job_lineage.declared import dataset_of
from headrace.runs.states import Committed
from headrace.sql_lineage.model import Dataset
from headrace.sql_lineage.namespace import Namespace
from headrace.sqltext.statements import Statement
from headrace_executor.databases.connect import connected
from headrace_executor.databases.data_checks.indirect_writes import DOTTED, Key, words_in
from headrace_executor.databases.data_checks.session import SessionChecks, all_checks
from headrace_executor.databases.data_checks.table import Subject
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.script_commits import UNDOING
from headrace_executor.databases.sql_analysis.effects import Effects, first_word, runs_a_procedure
from headrace_executor.errors import JobError
from headrace_executor.runtime.context import Context

NO_CHECK_RAN = "No check ran for what else it may have written ({}). Name such tables in `writes`."
FILLS_ONE_TABLE = re.compile(
    rf"(?:INSERT\s+INTO|CREATE\s+(?:\w+\s+){{0,3}}?TABLE(?:\s+IF\s+NOT\s+EXISTS)?)\s+({DOTTED})",
    re.IGNORECASE,
)
CHANGES_OLD_ROWS = frozenset({"delete", "update", "replace"})
MOVES_A_SCHEMA = re.compile(r"(?:ALTER|DROP|RENAME)\s+(?:SCHEMA|DATABASE)\b", re.IGNORECASE)
SETS_A_TRANSACTION = re.compile(r"(?:BEGIN|START|SET)\b.*(?:ISOLATION|DEFERRABLE)", re.I | re.S)


class ScriptChecks:
    def __init__(self, context: Context, session: Session, connection: str) -> None:
        self._checks, self._session = SessionChecks(context, session, connection), session
        self._statements: list[Statement] = []
        self._by_statement: dict[str, set[Subject]] = defaultdict(set)
        self._expected: set[Subject] = set()
        self._irreversible: set[Statement] = set()
        self._uncommitted: set[Subject] = set()
        self._committed: set[Subject] = set()
        """Written in a way that no check could come before."""
        self._unknown: str | None = None
        self._is_dirty = self._is_atomic = False

    async def plan(
        self, sql: str, statements: list[Statement], stated: list[str], *, atomic: bool
    ) -> None:
        """Works out which statement may write which checked table. `stated` are its `writes`."""
        checks, self._statements, self._is_atomic = self._checks, statements, atomic
        await checks.find_declared()
        found = await checks.lineage_of(sql)
        written = {key for each in (*found.writes, *found.dropped) for key in self._keys(each)}
        told = filter(None, (dataset_of(each, self._namespace_for) for each in stated))
        told_keys = {key for each in told for key in self._keys(each)}
        await checks.find_links(written | told_keys)
        is_seen = atomic and checks.support.sees_writes
        cascades = {key: await checks.cascaded_from(key) for key in written if not is_seen}
        if not (stated or is_seen):
            self._unknown = next((str(each) for each in found.unknown if each.may_write), None)
        writers = await asyncio.to_thread(self._attribute, written, told_keys, cascades)
        self._expected = set[Subject]().union(*self._by_statement.values())
        self._irreversible = await self._session.irreversible(writers) if writers else set()
        await checks.note_existing(self._expected)

    def _namespace_for(self, connection: str) -> Namespace | None:
        """The job's own connection, or that of a Table in its database."""
        sent = self._checks.context.work.checked_tables
        declared = (each.definition["connection"] for each in sent if not each.afterwards)
        is_here = connection in (self._session.address.connection, *declared)
        return self._checks.namespace if is_here else None

    def _keys(self, table: Dataset) -> set[Key]:
        """A short name may be in any schema of the search path."""
        schemas = self._checks.namespace.schemas
        places = schemas if table.schema in schemas[:1] else [table.schema]
        return {(schema.lower(), table.name.lower()) for schema in places}

    def _attribute(
        self, written: set[Key], told: set[Key], cascades: dict[Key, list[Subject]]
    ) -> list[Statement]:
        """Gives the statements that may write a checked table."""
        checks, dialect, effects = self._checks, self._session.dialect, Effects()
        by_word: dict[str, set[Subject]] = defaultdict(set)
        for key in written:
            by_word[key[1]].update(checks.changed_by(key))
        stated = {each for key in told for each in checks.changed_by(key)}
        sure = stated.union(*by_word.values())
        for each in checks.subjects if self._unknown else ():  # to be named is then enough
            by_word[each.key[1]].add(each)
        for statement in self._statements:
            text = statement.text
            words, found = words_in(text), self._by_statement[text]
            if calls := runs_a_procedure(statement, dialect):
                found |= stated
            if calls or first_word(statement) not in ("CREATE", "DROP", "ALTER"):
                found.update(*map(checks.changed_by, filter(checks.links.knows, words)))
            if words & CHANGES_OLD_ROWS:
                found.update(*(each for key, each in cascades.items() if key[1] in words))
            if (one := FILLS_ONE_TABLE.match(text)) and not dialect.has_batches:
                words = words_in(one[1])
            if effects.may_write(statement, dialect):
                found.update(*(by_word.get(word, ()) for word in words))
            if MOVES_A_SCHEMA.match(text):
                found.update(each for each in checks.subjects if each.key[0] in words)
        unplaced = sure.difference(*self._by_statement.values())
        for statement in self._statements if unplaced else ():
            self._by_statement[statement.text] |= (
                set() if statement.controls_transaction else unplaced
            )
        return [each for each in self._statements if self._by_statement[each.text]]

    @contextlib.asynccontextmanager
    async def turns(self, *, can_undo: bool) -> AsyncIterator[None]:
        """Around the script. Where a turn ends with its transaction, a second session holds it for
        a script that has several, or whose snapshot would be taken before the wait."""
        checks, support, wanted = self._checks, self._checks.support, self._expected
        async with contextlib.AsyncExitStack() as held:
            if not support.turn_ends_with_transaction:
                await checks.take_turns(wanted)
            elif (is_early := await self._has_early_snapshot()) or (wanted and not self._is_atomic):
                opening = connected(checks.context, self._session.address)
                holder = await held.enter_async_context(opening)
                await holder.begin()
                await holder.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
                await checks.take_turns(
                    checks.subjects if is_early else wanted, type(support)(holder)
                )
            if not self._is_atomic or self._sets_its_transaction:
                # What an earlier failure has left in a table is no count to compare with.
                await checks.count_before(s for s in wanted if can_undo or s.rows_before is None)
                checks.forget_existing()
            yield

    @property
    def _sets_its_transaction(self) -> bool:
        """That must come before any query."""
        return any(SETS_A_TRANSACTION.match(each.text) for each in self._statements)

    async def _has_early_snapshot(self) -> bool:
        """Such a script could not take a turn later, so if it writes it takes them all."""
        effects, dialect = Effects(), self._session.dialect
        writes = self._expected or any(effects.may_write(s, dialect) for s in self._statements)
        support = self._checks.support
        return bool(writes) and (self._sets_its_transaction or await support.keeps_its_snapshot())

    async def begin(self) -> None:
        await (self._checks.support.begin() if self._expected else self._session.begin())
        await self._checks.take_turns(self._expected)
        await self._checks.count_before(self._expected)

    def could_wait(self, statement: Statement) -> bool:
        """Whether it writes a checked table, and could wait in a transaction for the checks."""
        is_plain = not (statement.outside_transaction or statement.controls_transaction)
        is_plain = is_plain and not runs_a_procedure(statement, self._session.dialect)
        return is_plain and self._session.transactional and bool(self._by_statement[statement.text])

    async def before(self, statement: Statement) -> None:
        dialect, word = self._session.dialect, first_word(statement)
        commits_first = statement.outside_transaction and bool(dialect.commits_first)
        begins = word in ("BEGIN", "START") and not dialect.commits_first  # MySQL's commits
        ends = statement.controls_transaction and not begins and word not in UNDOING
        releases = word == "RELEASE" and dialect.in_file  # a savepoint may be its transaction
        if self._session.in_transaction and self._is_dirty and (commits_first or ends or releases):
            await self.check(at_end=False)

    def after(self, statement: Statement) -> None:
        session, written = self._session, self._by_statement[statement.text]
        has_committed = self._checks.context.commits.committed not in (None, Committed.NO)
        may_have = has_committed and runs_a_procedure(statement, session.dialect)
        self._uncommitted |= written
        self._is_dirty = bool(self._uncommitted) or not statement.controls_transaction
        if first_word(statement) in UNDOING and statement.controls_transaction:
            self._uncommitted.clear()
        if not session.in_transaction or statement in self._irreversible or may_have:
            self._committed |= self._uncommitted
            self._uncommitted.clear()

    async def check(self, *, at_end: bool) -> None:
        """Before a commit, or when the script has ended."""
        checks = self._checks
        try:
            due = self._uncommitted.union(await checks.written())
            due |= self._committed if at_end else set()
            await checks.run(all_checks(s for s in checks.subjects if s in due), self._committed)
        except DatabaseError as error:
            raise JobError(f"before its checks: {error}") from None
        self._uncommitted.clear()
        self._committed -= due
        if at_end and self._unknown:
            checks.context.run_log.say(NO_CHECK_RAN.format(self._unknown))
