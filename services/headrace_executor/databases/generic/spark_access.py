"""How Spark reaches a database by JDBC, so that its SQL means what it means to the executor."""

from abc import ABC, abstractmethod

from headrace_executor.databases.generic.session import Session
from headrace_executor.databases.generic.tls_modes import FILE_OPTIONS


def spark_session_name(attempt: str) -> str:
    """Spark's sessions are found and ended by it."""
    return f"spark-{attempt}"


class SparkAccess(ABC):
    relay_columns: str
    """Of the table through which a Spark driver in a cluster hands its rows over."""
    relay_note: str
    """Inserts an empty piece into that table, unless it is there already."""
    current_schema: str

    def __init__(self, session: Session) -> None:
        self.session = session

    def is_possible(self) -> bool:
        """Not with an uploaded jar or with certificates, which are files on this machine."""
        address = self.session.address
        return not (address.driver or any(key in address.options for key in FILE_OPTIONS))

    @abstractmethod
    async def login(self) -> tuple[str, dict[str, str | None]]:
        """The JDBC URL, and its properties but for the password."""

    @abstractmethod
    async def task_start(self) -> tuple[str, str | None]:
        """SQL that opens each task's session, and SQL that exports a snapshot for them to share."""

    def escaped(self, query: str) -> str:
        """As it must be written for the JDBC driver."""
        return query
