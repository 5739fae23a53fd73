"""Which job replicates into a table, so that no other overwrites it.

A claim is a row of `headrace_replication` in the table's own schema. So every job finds it,
whatever its installation, and wherever it keeps its position.
"""

from collections.abc import Callable, Iterable

from pydantic import BaseModel

from headrace.sqltext.dialects import POSTGRES
from headrace.templates.scope import Scope
from headrace_executor.databases.generic.change_writer import ChangeWriter
from headrace_executor.databases.generic.session import Session
from headrace_executor.errors import JobError
from headrace_executor.replication.target.state import TABLE, TAKEN_OVER, State, item_of
from headrace_executor.replication.target.table import TargetTable

CLAIMS = "claims"
"""Stands in their rows for a slot's name."""
SCHEMA_OF = """SELECT coalesce((SELECT nspname FROM pg_namespace n JOIN pg_class c ON
    n.oid = relnamespace WHERE c.oid = to_regclass(quote_ident({}))), current_schema())"""


class Claim(BaseModel):
    slot: str
    home: list[str]
    """The schema that has the slot's position. Empty if that is the table's own."""
    workspace: str
    job: str
    """As messages name it."""


class Claims:
    def __init__(
        self, session: Session, writer_for: Callable[[list[str]], ChangeWriter], own: Claim
    ) -> None:
        self._session, self._writer_for, self._own = session, writer_for, own
        self._text = session.dialect.quote_text
        self._stored: dict[tuple[str, ...], dict[str, str]] = {}
        """By schema and item."""
        self._parts: dict[TargetTable, list[str]] = {}

    async def read(self, tables: Iterable[TargetTable], *, makes_schema: bool) -> None:
        """Outside a transaction, since a schema may have no table for them yet."""
        self._own.home = (await self._located([*self._own.home, TABLE]))[:-1]
        self._parts = {table: await self._located(table.state.target) for table in tables}
        for schema in dict.fromkeys((*parts[:-1],) for parts in self._parts.values()):
            changes = self._writer_for([*schema, TABLE])
            await State(changes, CLAIMS).create(makes_schema=makes_schema)
            question = f"SELECT item, state FROM {changes.table} WHERE slot = '{CLAIMS}'"
            found = await self._session.rows_of(question)
            self._stored[schema] = {str(item): str(text) for item, text in found}

    def is_held(self, table: TargetTable) -> bool:
        return self._found(self._parts[table]) == self._own_of(self._parts[table])

    async def take(self, table: TargetTable, *, has_new_slot: bool) -> bool:
        """Whether another slot had it. That must be the job's own former one, or have no rows."""
        parts = self._parts[table]
        found, own = self._found(parts), self._own_of(parts)
        is_taken = found is not None and found.slot != own.slot
        if found and is_taken:
            home = self._writer_for([*(found.home or parts[:-1]), TABLE])
            if not found.home or await home.writer.columns():
                await State(home, found.slot).disown()
            was_edited = has_new_slot and (found.workspace, found.job) == (own.workspace, own.job)
            if not was_edited and await table.writer.columns() and await table.changes.count(1):
                raise JobError(
                    f"{table.name} is the replica of {found.job}, through the slot {found.slot}. "
                    "Choose another target, or leave the table out. If that job is gone, empty "
                    "the table, and this one takes it over"
                )
        if found and not await self._delete(parts, found):
            raise JobError(TAKEN_OVER)
        await self._session.execute(
            f"INSERT INTO {self._table_for(parts)} (slot, item, counter, state) VALUES "
            f"('{CLAIMS}', '{self._item(parts)}', 0, {self._text(own.model_dump_json())})"
        )
        return is_taken

    async def release(self, parts: list[str]) -> None:
        """Of a table that is no longer replicated, and whose schema may be gone."""
        if not parts or (parts := await self._located(parts)) in self._parts.values():
            return  # a renamed table of the source may have the same target
        if await self._writer_for([*parts[:-1], TABLE]).writer.columns():
            await self._delete(parts, self._own_of(parts))

    async def _located(self, parts: list[str]) -> list[str]:
        """Postgres's search path may lead to a table in one schema, and to claims in another."""
        if len(parts) > 1 or self._session.dialect is not POSTGRES:
            return parts
        [(schema,)] = await self._session.rows_of(SCHEMA_OF.format(self._text(parts[0])))
        return [schema or "public", *parts]

    async def _delete(self, parts: list[str], claim: Claim) -> bool:
        deleted = await self._session.execute(
            f"DELETE FROM {self._table_for(parts)} WHERE slot = '{CLAIMS}' AND item = "
            f"'{self._item(parts)}' AND state = {self._text(claim.model_dump_json())}"
        )
        return bool(deleted.rows)

    def _found(self, parts: list[str]) -> Claim | None:
        text = self._stored[(*parts[:-1],)].get(self._item(parts))
        return Claim.model_validate_json(text) if text else None

    def _own_of(self, parts: list[str]) -> Claim:
        is_at_home = self._own.home == parts[:-1]
        return self._own.model_copy(update={"home": []}) if is_at_home else self._own

    def _table_for(self, parts: list[str]) -> str:
        return self._writer_for([*parts[:-1], TABLE]).table

    def _item(self, parts: list[str]) -> str:
        return item_of(
            parts[-1].lower() if self._session.dialect.name_case == "kept" else parts[-1]
        )


def claim_of(scope: Scope, job: str, slot: str, home: list[str]) -> Claim:
    item = f", item {scope.loop.item}" if scope.loop else ""
    name = f'job "{job}" of workflow "{scope.workflow}"{item}'
    return Claim(slot=slot, home=home, workspace=scope.workspace_id, job=name)
