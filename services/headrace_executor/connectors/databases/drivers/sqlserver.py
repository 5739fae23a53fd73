"""SQL Server, through pymssql."""

import os
from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any
from uuid import UUID

import pymssql

from headrace_executor.connectors.databases.columns import Column, Kind
from headrace_executor.connectors.databases.drivers.driver import BATCH, Driver, Opened, text_of
from headrace_executor.connectors.databases.errors import LOST, DatabaseError
from headrace_executor.connectors.databases.modes import mode_of
from headrace_executor.errors import JobError

# The driver tells only five sorts of column apart, and its values tell the rest.
KINDS = {
    bool: Kind.BOOLEAN,
    int: Kind.INTEGER,
    Decimal: Kind.DECIMAL,
    float: Kind.FLOAT,
    str: Kind.TEXT,
    bytes: Kind.BYTES,
    date: Kind.DATE,
    time: Kind.TIME,
    datetime: Kind.TIMESTAMP,
    UUID: Kind.UUID,
}
ENCRYPTION = {"disable": "off", "prefer": "request"}
SYSTEM_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
DRIVERS_OWN = range(20000, 21000)


class SqlServer(Driver):
    def connect(self, *, probe: bool) -> None:
        mode = mode_of(self.address.options)
        settings = "[global]\n"
        if mode.startswith("verify"):
            settings += f"ca file = {self.tls_file('sslrootcert') or SYSTEM_CERTIFICATES}\n"
            settings += f"check certificate hostname = {'yes' if mode == 'verify-full' else 'no'}\n"
        Path("freetds.conf").write_text(settings)
        os.environ["FREETDSCONF"] = str(Path("freetds.conf").absolute())
        self.link = self._dial(self.name)
        self.link._conn.set_msghandler(self._hear)
        # Without this, most errors would end only their own statement, and its batch would go on.
        self.execute("SET XACT_ABORT ON")

    def _dial(self, name: str) -> Any:
        address = self.address
        host, port = address.host_and_port(int(address.options.get("portnumber", 1433)))
        if instance := address.options.get("instancename"):
            host += f"\\{instance}"
        return pymssql.connect(
            server=host,
            port="" if "\\" in host else str(port),
            user=address.user,
            password=address.password,
            database=address.database,
            login_timeout=int(address.timeout),
            appname=name,
            autocommit=True,
            encryption=ENCRYPTION.get(mode_of(address.options), "require"),
        )

    def _hear(self, _: int, severity: int, *rest: Any) -> None:
        if severity <= 10:  # such as PRINT
            self.say(rest[-1].decode(errors="replace"))

    def version(self) -> str:
        return str(self.rows_of("SELECT @@VERSION")[0][0]).partition("\n")[0].strip()

    def open(self, sql: str, most: int | None) -> Opened:
        """A batch may give several tables. Where they are cut at `most`, the last is kept."""
        self.cursor = self.link.cursor()
        self.cursor.execute(sql)
        described, first = self.cursor.description, []
        if described is None:
            return [], self.cursor.rowcount if self.cursor.rowcount >= 0 else None
        first = self.cursor.fetchmany(most or BATCH)
        self._rows = chain(first, iter(self.cursor.fetchone, None)) if most is None else iter(first)
        while most is not None and self.cursor.nextset():
            if self.cursor.description:
                described, first = self.cursor.description, self.cursor.fetchmany(most)
                self._rows = iter(first)
        return [column_of(c[0], [row[n] for row in first]) for n, c in enumerate(described)], None

    def fetch(self, count: int) -> Sequence[Sequence[Any]]:
        return [[text_of(value) for value in row] for row in islice(self._rows, count)]

    def finish(self) -> None:
        while self.cursor.nextset():  # a later statement of the batch may still fail
            pass
        self.cursor.execute("SELECT @@TRANCOUNT")
        self.in_transaction = self.cursor.fetchone()[0] > 0
        super().finish()

    def literal(self, kind: Kind, text: str) -> str:
        if kind is Kind.BYTES:
            return f"0x{bytes.fromhex(text[2:]).hex()}"
        if kind is Kind.BOOLEAN:
            return str(int(text == "t"))
        if kind is Kind.TIMESTAMP:  # as DATETIME, text depends on the session's language
            return f"CAST({super().literal(kind, text)} AS DATETIME2)"
        if kind is Kind.ZONED_TIMESTAMP:
            text = str(datetime.fromisoformat(text))
        return super().literal(kind, text)

    def begin(self) -> None:
        self.execute("BEGIN TRANSACTION")

    def rollback(self) -> None:
        self.execute("IF @@TRANCOUNT > 0 ROLLBACK")

    def end_others(self, names: list[str]) -> bool:
        listed = ", ".join(map(self.address.dialect.quote_text, names))
        found = f"SELECT session_id FROM sys.dm_exec_sessions WHERE program_name IN ({listed})"
        rights = "SELECT HAS_PERMS_BY_NAME(NULL, NULL, 'ALTER ANY CONNECTION')"
        if self.rows_of(rights)[0][0] != "1":
            return False
        while sessions := self.rows_of(found):
            kills = (f"BEGIN TRY KILL {int(n)} END TRY BEGIN CATCH END CATCH" for (n,) in sessions)
            self.execute(f"{' '.join(kills)} WAITFOR DELAY '00:00:00.1'")
        return True

    def cancel(self) -> None:
        self.link._conn.cancel()

    def translated(self, error: Exception) -> DatabaseError:
        told = error.args[0] if error.args and isinstance(error.args[0], tuple) else error.args
        if isinstance(error, JobError) or len(told) != 2 or not isinstance(told[1], bytes):
            return super().translated(error)
        text = told[1].decode(errors="replace")
        if told[0] not in DRIVERS_OWN:
            return DatabaseError(text.partition("DB-Lib error message")[0].strip())
        lines = [line for line in text.splitlines() if line and not line.startswith("DB-Lib")]
        return DatabaseError(". ".join(dict.fromkeys(lines)) or LOST, refused=False)


def column_of(name: str, values: list[Any]) -> Column:
    value = next((value for value in values if value is not None), None)
    kind = Kind.ZONED_TIMESTAMP if getattr(value, "tzinfo", None) else KINDS.get(type(value))
    return Column(name, str(kind or "unknown"), kind or Kind.OTHER)


DRIVER = SqlServer
