"""Proves a commit in MySQL and MariaDB, by a receipt or by the comment of a new table."""

from headrace.runs.states import Committed
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.databases.generic.proof import Creation, Proof
from headrace_executor.databases.generic.receipts import Receipts
from headrace_executor.errors import JobError

NO_SUCH_TABLE = 1146
NOT_ALLOWED = (1100, 1142, 1143, 1792)  # among locked tables, to this user, while read-only


class MysqlProver(Receipts):
    definition = f"{Receipts.definition} ENGINE=InnoDB"
    waiting_read = " LOCK IN SHARE MODE"

    def creating(self, creation: Creation) -> tuple[str, Proof]:
        """CREATE TABLE commits what came before it, so the new table's comment is its receipt."""
        comment = f"Created by {self.session.name}"
        table, definition, query = creation
        proof = {"created": table, "comment": comment, "place": self.session.address.place}
        return f"CREATE TABLE {table} {definition} COMMENT='{comment}' {query}", proof

    async def check(self, proof: Proof) -> Committed:
        if await self.session.rows_of("SELECT 1 FROM DUAL WHERE @@read_only"):
            raise JobError("the connection now leads to a replica, which may be behind")
        return await (self._check_creation if "created" in proof else super().check)(proof)

    def _leaves_transaction_whole(self, error: DatabaseError) -> bool:
        return error.code in NOT_ALLOWED or "command denied" in str(error)  # a jar gives no code

    async def _check_creation(self, proof: Proof) -> Committed:
        session, name = self.session, proof["comment"].rpartition(" ")[2]
        if session.address.place != proof["place"] or not await session.end_others([name]):
            raise JobError("the session that was creating the table cannot be found")
        try:
            [(_, definition)] = await session.rows_of(f"SHOW CREATE TABLE {proof['created']}")
        except DatabaseError as error:
            if error.code != NO_SUCH_TABLE:
                raise
            return Committed.NO
        return Committed.YES if f"'{proof['comment']}'" in str(definition) else Committed.NO

    async def _place(self, schema: list[str]) -> list[str]:
        return schema or [str(d) for (d,) in await self.session.rows_of("SELECT database()") if d]
