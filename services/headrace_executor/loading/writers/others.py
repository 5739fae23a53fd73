"""Loads SQL Server, Oracle and whatever a JDBC driver reaches, by their drivers' batches."""

from dataclasses import replace

from headrace_executor.errors import JobError
from headrace_executor.loading.cascades.cascades import refuse_foreign_keys
from headrace_executor.loading.columns import Column, Kind, Type
from headrace_executor.loading.types import others as types
from headrace_executor.loading.writers.writer import Writer

# For each column: its name, its greatest length, and its digits after the point.
LIMITS = {
    "sqlserver": """
        SELECT name, CAST(NULLIF(COLUMNPROPERTY(object_id, name, 'charmaxlen'), -1) AS varchar),
            CAST(CASE TYPE_NAME(system_type_id) WHEN 'datetime' THEN 2 ELSE scale END AS varchar)
        FROM sys.columns WHERE object_id = OBJECT_ID({table})
    """,
    "oracle": """
        SELECT column_name, TO_CHAR(NULLIF(char_length, 0)), TO_CHAR(NVL(data_scale, 0))
        FROM all_tab_columns WHERE table_name = {name} AND owner = {schema}
    """,
}
STAGES = {
    # The union keeps IDENTITY from being copied.
    "sqlserver": ("#headrace_stage", "SELECT * INTO {stage} FROM ({rows} UNION ALL {rows}) AS s"),
    "oracle": ("ORA$PTT_HEADRACE", "CREATE PRIVATE TEMPORARY TABLE {stage} AS {rows}"),
}
CASCADING = {
    "sqlserver": """
        SELECT DISTINCT OBJECT_NAME(parent_object_id) FROM sys.foreign_keys
        WHERE referenced_object_id = OBJECT_ID({table}) AND delete_referential_action <> 0
    """,
    "oracle": """
        SELECT DISTINCT c.table_name FROM all_constraints c JOIN all_constraints p
        ON (p.owner = c.r_owner AND p.constraint_name = c.r_constraint_name)
        WHERE p.table_name = {name} AND p.owner = {schema} AND c.delete_rule <> 'NO ACTION'
    """,
}
TURNS = {
    "sqlserver": """
        EXEC sp_getapplock @Resource = {name}, @LockMode = 'Exclusive', @LockTimeout = -1
    """,
    "oracle": "LOCK TABLE {bare} IN SHARE ROW EXCLUSIVE MODE",
}
SINGLE_FLOATS = ("real", "binary_float", "float4", "float32")
TIMED = (Kind.TIME, Kind.TIMESTAMP, Kind.INSTANT)


class OtherWriter(Writer):
    first_rows = "OFFSET 0 ROWS FETCH NEXT {} ROWS ONLY"
    exact_kinds = (Kind.INTEGER, Kind.TEXT)

    async def take_turn(self) -> None:
        if self._dialect in TURNS and not self.absence:
            await self.session.execute(self._about(TURNS[self._dialect]))

    async def create(self, columns: list[Column], keys: list[str]) -> None:
        if self._dialect != "sqlserver":
            raise JobError(
                "it does not exist, and this database could not undo `create` if the load failed. "
                "Create it in a sql job"
            )
        await super().create(columns, keys)

    async def clear(self, condition: str | None) -> int | None:
        refuse_foreign_keys(name for (name,) in await self._ask(CASCADING))
        return await super().clear(condition)

    async def stage(self, columns: list[Column], keys: list[str]) -> str:
        if self._dialect not in STAGES:
            raise JobError(
                "`mode: upsert` needs a temporary table, which Headrace cannot make in this "
                "database. Load another table, and merge it in a sql job"
            )
        self.stage_name, form = STAGES[self._dialect]
        await self.session.execute(form.format(stage=self.stage_name, rows=self._no_rows(columns)))
        return self.stage_name

    async def _merge(self, names: list[str], keys: list[str]) -> None:
        changes = self._each("t.{0} = s.{0}", [name for name in names if name not in keys])
        await self.session.execute(
            f"MERGE INTO {self.table} t USING {self.stage_name} s ON ({self._same(keys)}) "
            + (f"WHEN MATCHED THEN UPDATE SET {changes} " if changes else "")
            + f"WHEN NOT MATCHED THEN INSERT ({self._list(names)}) "
            + f"VALUES ({self._each('s.{0}', names)}){';' * (self._dialect == 'sqlserver')}"
        )

    async def _described(self) -> list[Column]:
        async with self.session.query(f"SELECT * FROM {self.table} WHERE 1 = 0") as rows:
            columns = [types.column_of(column) for column in rows.columns]
        known = await self._ask(LIMITS)
        limits = {name: (size, scale) for name, size, scale in known}
        return [
            Column(column.name, limited(column.type, *limits.get(column.name, (None, None))))
            for column in columns
        ]

    def _declaration(self, source: Type, *, is_key: bool) -> str:
        return types.declaration(source, is_key=is_key)

    @property
    def _dialect(self) -> str:
        return self.session.dialect.name

    async def _ask(self, questions: dict[str, str]) -> list[tuple[str | None, ...]]:
        if self._dialect not in questions:
            return []
        return list(map(tuple, await self.session.rows_of(self._about(questions[self._dialect]))))

    def _about(self, sql: str) -> str:
        text = self.session.dialect.quote_text
        usual = "SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')"
        schema = text(self.parts[-2]) if len(self.parts) > 1 else usual
        return sql.format(
            table=text(self.table), bare=self.table, name=text(self.parts[-1]), schema=schema
        )


def limited(column: Type, size: str | None, scale: str | None) -> Type:
    """A time whose precision is not known is taken to keep whole seconds."""
    column = replace(column, loose=False, finite=True)
    if column.kind in TIMED:
        return replace(column, scale=int(scale or 0))
    if column.kind is Kind.FLOAT:
        return replace(column, size=32 if column.declared.lower() in SINGLE_FLOATS else 64)
    if column.kind in (Kind.TEXT, Kind.BYTES) and size:
        return replace(column, size=int(size))
    return column


WRITER = OtherWriter
