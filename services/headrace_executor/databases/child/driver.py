"""What the drivers in a child process share. Most follow Python's database API."""

import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any, ClassVar

from headrace_executor.databases.child.file_locks import holders_of
from headrace_executor.databases.child.file_rights import check_readable, why_unchangeable
from headrace_executor.databases.generic.address import Address
from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.errors import JobError
from headrace_executor.output.result_columns import ResultColumn, ResultKind

BATCH = 2000
FILE_PATIENCE = 300.0

Opened = tuple[list[ResultColumn], int | None]
"""The columns of a statement's table or, if it gives none, how many rows it changed."""


class Driver(ABC):
    imports: ClassVar[tuple[str, ...]] = ()
    """What its library would import only once it is in use."""
    transactional = True
    in_transaction = False
    sql_mode: str | None = None

    def __init__(self, address: Address, name: str, send: Callable[[dict[str, Any]], None]) -> None:
        self.address = address
        self.name = name
        self._send = send
        self._holders: list[str] = []
        self.link: Any = None
        self.cursor: Any = None
        self.why_read_only = ""
        """Set if the jobs' user may read the database's file, but not change it."""

    def say(self, text: str) -> None:
        self._send({"notice": text})

    def note_lock(self, *, waits: bool) -> None:
        """Tell the executor who has locked the database's file, if that is news."""
        holders = holders_of(self.address.database) if waits else []
        if holders != self._holders:
            self._holders = holders
            self._send({"holders": holders})

    @classmethod  # noqa: B027
    def prepare(cls) -> None:
        """Runs with the executor's rights, so it sees nothing of the job."""

    @classmethod  # noqa: B027
    def warm_up(cls) -> None:
        """Runs in a process that waits for its job, and leaves nothing that the job can see."""

    @abstractmethod
    def connect(self, *, must_exist: bool) -> None:
        """With `must_exist`, a database that is missing is an error, and is not created."""

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def open(self, sql: str, most: int | None) -> Opened:
        """Start a statement, of which no more than `most` rows will be fetched."""

    @abstractmethod
    def cancel(self) -> None:
        """Called beside the thread that runs the statement."""

    def fetch(self, count: int) -> Sequence[Sequence[Any]]:
        return [[text_of(value) for value in row] for row in self.cursor.fetchmany(count)]

    def finish(self) -> None:
        if self.cursor is not None:
            self.cursor.close()
        self.cursor = None

    def execute(self, sql: str) -> int | None:
        columns, count = self.open(sql, None)
        if columns:
            count = 0
            while rows := self.fetch(BATCH):
                count += len(rows)
        self.finish()
        return count

    def rows_of(self, sql: str) -> Sequence[Sequence[Any]]:
        self.open(sql, BATCH)
        rows = self.fetch(BATCH)
        self.finish()
        return rows

    def begin(self) -> None:
        self.execute("BEGIN")

    def commit(self) -> None:
        self.execute("COMMIT")

    def rollback(self) -> None:
        self.execute("ROLLBACK")

    def end_others(self, names: list[str]) -> bool:
        return False

    def close(self) -> None:
        self.link.close()

    def translated(self, error: Exception) -> DatabaseError:
        return DatabaseError(self.explained(str(error).strip() or type(error).__name__))

    def explained(self, message: str) -> str:
        if self.why_read_only and re.search("read-?only|unable to open database file", message):
            return f"{message.rstrip('.!')}: {self.why_read_only}"
        return message

    def tls_file(self, option: str) -> str | None:
        """The path of a certificate or key, which the option may also hold itself."""
        value = self.address.options.get(option, "system")
        if "-----BEGIN" not in value:
            return None if value == "system" else value
        path = Path(f"{option}.pem").absolute()
        path.write_text(value)
        return str(path)

    def database_file(self, *, must_exist: bool) -> str:
        if not self.address.database:
            return ":memory:"
        path = Path(self.address.database)
        if not path.is_absolute():
            raise JobError("its path must start with /, or the file would be gone after the job")
        check_readable(path)
        self.why_read_only = why_unchangeable(path)
        if self.why_read_only and not path.exists():
            raise JobError(f"there is no such file, and {self.why_read_only}")
        if not path.exists() and must_exist:
            raise JobError("there is no such file. The first job to use it will create it")
        if not path.exists():
            self.say(f"There is no file {path}, so it is created, as an empty database.")
        return str(path)


def text_of(value: object) -> str | None:
    match value:
        case None | str():
            return value
        case bool():
            return "t" if value else "f"
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case Decimal():
            return format(value, "f")
        case bytes() | bytearray():
            return f"\\x{value.hex()}"
        case list() | dict():
            return json.dumps(value, default=text_of, ensure_ascii=False)
    return str(value)


def value_of(kind: str, text: str | None) -> object:
    """For drivers that take Python's own types."""
    readers: dict[str, Callable[[str], object]] = {
        ResultKind.BOOLEAN: "t".__eq__,
        ResultKind.INTEGER: int,
        ResultKind.DECIMAL: Decimal,
        ResultKind.FLOAT: float,
        ResultKind.BYTES: lambda text: bytes.fromhex(text[2:]),
        ResultKind.DATE: date.fromisoformat,
        ResultKind.TIME: time.fromisoformat,
        ResultKind.TIMESTAMP: datetime.fromisoformat,
        ResultKind.ZONED_TIMESTAMP: datetime.fromisoformat,
    }
    return readers[kind](text) if text is not None and kind in readers else text
