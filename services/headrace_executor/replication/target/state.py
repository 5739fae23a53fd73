"""How far the replica has come. That is stored in the target, and commits with its rows."""

import hashlib

from pydantic import BaseModel

from headrace_executor.databases.generic.change_writer import ChangeWriter
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.writer import Writer
from headrace_executor.errors import JobError
from headrace_executor.replication.log.decoder import Position
from headrace_executor.replication.log.shapes import Shape

TABLE = "headrace_replication"
DEFINITION = (
    "CREATE TABLE IF NOT EXISTS {} (slot varchar(63) NOT NULL, item varchar(32) NOT NULL, "
    "counter bigint NOT NULL, state {} NOT NULL, PRIMARY KEY (slot, item)) {}"
)
HEAD = "position"
TAKEN_OVER = (
    f"its row in {TABLE} is not as this attempt left it. Another attempt has taken over, another "
    "job replicates into one of its tables, or the target was restored"
)


class Head(BaseModel):
    owner: str = ""
    """The one attempt that may write."""
    position: Position | None = None
    publication: int = 0
    why_lost: str | None = None
    """Why it has no position, if it had one."""


class TableState(BaseModel):
    name: str
    """In the source."""
    target: list[str] = []
    """The parts of its name there."""
    settings: str = ""
    """What the job says of its target and its columns."""
    shape: Shape | None = None
    """As of the position. None while the table waits for a copy."""
    why_copy: str | None = None
    columns: dict[str, str] = {}
    """The target's columns that hold the source's values, with their types."""
    rows: int = 0


class State:
    """A row for the position, and one for each table. `counter` has the count of a table's rows."""

    def __init__(self, changes: ChangeWriter, slot: str) -> None:
        self.head = Head()
        self.tables: dict[str, TableState] = {}
        self._changes, self._session, self._table = changes, changes.session, changes.table
        self._text = changes.session.dialect.quote_text
        self._slot = self._text(slot)
        self._stored_head = ""

    async def open(self, owner: str, *, takes_over: bool, makes_schema: bool) -> None:
        """From now on, no earlier owner can commit."""
        await self.create(makes_schema=makes_schema)
        await self._changes.writer.begin()
        await self._update(HEAD, "counter = counter + 1")
        question = f"SELECT item, counter, state FROM {self._table} WHERE slot = {self._slot}"
        for item, counter, text in await self._session.rows_of(question):
            if item == HEAD:
                self.head = Head.model_validate_json(str(text))
            else:
                table = TableState.model_validate_json(str(text))
                table.rows, self.tables[table.name] = int(counter or 0), table
        if not (takes_over or self.head.owner == owner):
            raise JobError(TAKEN_OVER)
        self.head.owner = owner
        await self.commit()

    async def begin(self, writer: Writer | None = None) -> None:
        """The lock on the position's row keeps any other attempt out until the commit."""
        await (writer or self._changes.writer).begin()
        unchanged = f" AND state = {self._text(self._stored_head)}"
        if not await self._update(HEAD, "counter = counter + 1", unchanged):
            raise JobError(TAKEN_OVER)

    async def save(self, table: TableState) -> None:
        self.tables[table.name] = table
        await self._put(item_of(table.name), table.model_dump_json(exclude={"rows"}), table.rows)

    async def save_rows(self, table: TableState) -> None:
        await self._update(item_of(table.name), f"counter = {table.rows}")

    async def forget(self, name: str) -> None:
        del self.tables[name]
        await self._session.execute(f"DELETE FROM {self._table} {self._where(item_of(name))}")

    async def commit(self) -> None:
        if (head := self.head.model_dump_json()) != self._stored_head:
            await self._put(HEAD, head, None)
        await self._session.commit()
        self._stored_head = head

    async def disown(self) -> None:
        """Waits for its owner's transaction, which is then the last that it can commit."""
        await self._update(HEAD, "counter = counter + 1")
        question = f"SELECT state FROM {self._table} {self._where(HEAD)}"
        for (text,) in await self._session.rows_of(question):
            head = Head.model_validate_json(str(text)).model_copy(update={"owner": ""})
            await self._put(HEAD, head.model_dump_json(), None)

    async def create(self, *, makes_schema: bool) -> None:
        changes, writer = self._changes, self._changes.writer
        if await writer.columns():
            return
        statement = DEFINITION.format(self._table, changes.long_text, changes.table_options).strip()
        try:
            await writer.begin()
            await writer.take_turn()
            if makes_schema:
                await writer.alterations.make_schema()
            await self._session.execute(statement)
            await self._session.commit()
        except DatabaseError as error:
            raise JobError(
                f"cannot create the table that keeps the position in the target: {error}\n"
                f"Create it, and let the user read and change its rows:\n{statement};"
            ) from None

    async def _put(self, item: str, text: str, counter: int | None) -> None:
        """MySQL counts no row that stays as it was, so it cannot say whether there is one."""
        state = self._text(text)
        if counter is None and await self._update(item, f"counter = counter + 1, state = {state}"):
            return
        await self._session.execute(f"DELETE FROM {self._table} {self._where(item)}")
        await self._session.execute(
            f"INSERT INTO {self._table} (slot, item, counter, state) "
            f"VALUES ({self._slot}, '{item}', {counter or 0}, {state})"
        )

    async def _update(self, item: str, change: str, condition: str = "") -> bool:
        statement = f"UPDATE {self._table} SET {change} {self._where(item)}{condition}"
        return bool((await self._session.execute(statement)).rows)

    def _where(self, item: str) -> str:
        return f"WHERE slot = {self._slot} AND item = '{item}'"


def item_of(name: str) -> str:
    """A database may not tell names apart by their case."""
    return hashlib.sha256(name.encode()).hexdigest()[:32]
