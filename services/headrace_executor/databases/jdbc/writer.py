"""Loads whatever a JDBC driver reaches, by what JDBC itself can ask and by standard SQL."""

from headrace.definitions.ends.table_target import NO_STAGE
from headrace.definitions.problems import quoted
from headrace_executor.databases.child.session import ChildSession
from headrace_executor.databases.generic.cascades import refuse_foreign_keys
from headrace_executor.databases.generic.writer import Writer
from headrace_executor.databases.jdbc import types
from headrace_executor.errors import JobError
from headrace_executor.rows import lines
from headrace_executor.rows.columns import Column, Type
from headrace_executor.rows.source import MisfitError, Pair


class JdbcWriter(Writer):
    session: ChildSession

    async def take_turn(self) -> None:
        if not self.absence:
            await self.session.ask("serialize")

    @staticmethod
    def change_in(column: Type) -> types.Change | None:
        """What the database would do to some values of this column, without an error."""
        return None

    async def clear(self, condition: str | None) -> int | None:
        refuse_foreign_keys(await self.session.ask("cascading_tables", self.parts))
        return await super().clear(condition)

    async def declared(self, columns: list[Column]) -> list[Column]:
        raise JobError(
            f"the table {self.table} has no column {quoted(columns[0].name)}, and Headrace cannot "
            "add one in this database. Add it in a sql job, or list the others in `columns`"
        )

    async def stage(self, columns: list[Column], keys: list[str]) -> str:
        raise JobError(f"cannot upsert: {NO_STAGE}")

    async def _described(self) -> list[Column]:
        async with self.session.query(f"SELECT * FROM {self.table} WHERE 1 = 0") as rows:
            columns = rows.columns
        generated = await self.session.ask("generated_columns", self.parts)
        return [Column(c.name, types.type_of(c), c.name in generated) for c in columns]

    def _declaration(self, source: Type, *, is_key: bool) -> str:
        raise JobError(
            f"the table {self.table} was not found ({self.absence}), and Headrace cannot `create` "
            "one in this database. Create it in a sql job"
        )

    async def _insert(self, into: str, pairs: list[Pair], batch: bytes) -> None:
        changes = [self.change_in(pair.target.type) for pair in pairs]
        doubtful = [(cell, change) for cell, change in enumerate(changes) if change]
        for row, values in enumerate(lines.rows_in(batch) if doubtful else ()):
            for cell, change in doubtful:
                if (value := values[cell]) is not None and not change.kept.fullmatch(value):
                    raise MisfitError(change.why, value, cell, row)
        await super()._insert(into, pairs, batch)
