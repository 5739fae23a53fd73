"""How can another session tell, later, whether a transaction was committed?"""

from headrace_executor.connectors.databases.proofs.prover import Prover
from headrace_executor.connectors.databases.proofs.receipts import (
    DuckdbReceipts,
    MysqlReceipts,
    SqliteReceipts,
)
from headrace_executor.connectors.databases.proofs.transaction_ids import TransactionIds
from headrace_executor.connectors.databases.session import Session

PROVERS: dict[str, type[Prover]] = {
    "postgres": TransactionIds,
    "mysql": MysqlReceipts,
    "duckdb": DuckdbReceipts,
    "sqlite": SqliteReceipts,
}


def prover_for(session: Session) -> Prover:
    return PROVERS.get(session.dialect.name, Prover)(session)
