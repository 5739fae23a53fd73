"""How can another session tell, later, whether a transaction was committed?"""

from headrace_executor.databases.generic.proof import Prover
from headrace_executor.databases.generic.receipts import (
    DuckdbReceipts,
    MysqlReceipts,
    SqliteReceipts,
)
from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.postgres.proof import PostgresProver

PROVERS: dict[str, type[Prover]] = {
    "postgres": PostgresProver,
    "mysql": MysqlReceipts,
    "duckdb": DuckdbReceipts,
    "sqlite": SqliteReceipts,
}


def prover_for(session: Session) -> Prover:
    return PROVERS.get(session.dialect.name, Prover)(session)
