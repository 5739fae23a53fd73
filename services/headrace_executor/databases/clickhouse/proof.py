"""Tells whether a load's commit happened, by the id of its table or of one of its parts."""

from headrace.runs.states import Committed
from headrace_executor.databases.clickhouse.staging import Staging
from headrace_executor.databases.generic.proof import Proof, Prover
from headrace_executor.databases.generic.session import Session
from headrace_executor.errors import JobError


async def first_value(session: Session, question: str) -> str:
    """Empty if there is no row."""
    return "".join(str(row[0]) for row in (await session.rows_of(question))[:1])


async def id_of(session: Session, database: str, table: str | None = None) -> str:
    quote = session.dialect.quote_text
    if table is None:
        rows = f"system.databases WHERE name = {quote(database)}"
    else:
        rows = f"system.tables WHERE database = {quote(database)} AND name = {quote(table)}"
    return await first_value(session, f"SELECT toString(uuid) FROM {rows}")


def parts_in(session: Session, database: str, table: str) -> str:
    """What follows FROM. More conditions can be added to it."""
    quote = session.dialect.quote_text
    return f"system.parts WHERE database = {quote(database)} AND table = {quote(table)}"


async def proof_of(
    session: Session, database: str, table: str, stage: str, *, swaps: bool
) -> Proof:
    proof = {"database": database, "table": table, "attempt": session.name}
    proof["database_id"] = await id_of(session, database)
    proof["old"] = await id_of(session, database, table)
    proof["new"] = await id_of(session, database, stage)
    staged = f"SELECT toString(uuid), partition_id FROM {parts_in(session, database, stage)}"
    for part, partition in [] if swaps else await session.rows_of(f"{staged} AND active LIMIT 1"):
        proof |= {"part": str(part), "partition": str(partition)}
        last = f"SELECT max(max_block_number) FROM {parts_in(session, database, table)}"
        proof["block"] = await first_value(session, last)
    return proof


class TableIds(Prover):
    why_maybe = "ClickHouse has merged or replaced the table's parts since"

    async def check(self, proof: Proof) -> Committed:
        session, database, table = self.session, proof["database"], proof["table"]
        if await id_of(session, database) != proof["database_id"]:
            raise JobError("its database is not there. Does the connection lead to another server?")
        await Staging(session, database, table, proof["attempt"]).remove()
        has_ended = await session.end_others([proof["attempt"]])
        answer = await self._by_ids(proof)
        if answer is Committed.NO and not has_ended:
            self.why_maybe = "its user may not use KILL QUERY, so the commit may be under way"
            return Committed.MAYBE
        return answer

    async def _by_ids(self, proof: Proof) -> Committed:
        session, quote = self.session, self.session.dialect.quote_text
        now = await id_of(session, proof["database"], proof["table"])
        if now != proof["old"]:
            return Committed.YES if now == proof["new"] else Committed.MAYBE
        if "part" not in proof:
            return Committed.NO
        # A merged or mutated part has lost the ids of those that it was made of.
        [(ours, hiding)] = await session.rows_of(
            f"SELECT countIf(toString(uuid) = {quote(proof['part'])}), "
            "countIf(min_block_number != max_block_number OR data_version != min_block_number "
            f"OR level > 0) FROM {parts_in(session, proof['database'], proof['table'])} "
            f"AND partition_id = {quote(proof['partition'])} "
            f"AND max_block_number > {int(proof['block'])}"
        )
        if ours != "0":
            return Committed.YES
        return Committed.NO if hiding == "0" else Committed.MAYBE
