"""SQL Server, through pymssql."""

import os
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from pymssql import _mssql

from headrace_executor.databases.child.driver import Driver, Opened
from headrace_executor.databases.generic.errors import LOST, DatabaseError
from headrace_executor.databases.generic.tls_modes import mode_of
from headrace_executor.databases.sqlserver.values import INFORMATIONAL, Results, pass_information
from headrace_executor.output.result_columns import Row

ENCRYPTION = {"disable": "off", "prefer": "request"}
SYSTEM_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
DRIVERS_OWN = range(20000, 21000)
OF_CONVERSION = 4
NO_TEXT = "a text holds bytes that are no characters. Cast its column to varbinary"
LOGIN_FAILED, HANDSHAKE_FAILED = 18456, 20002
WITHOUT_TLS = "Does it offer TLS, with a certificate that `sslmode` and `sslrootcert` accept?"
# Without the first right, other sessions are left out of the list with no error.
MAY_END_SESSIONS = """SELECT HAS_PERMS_BY_NAME(NULL, NULL, 'VIEW SERVER STATE')
    & HAS_PERMS_BY_NAME(NULL, NULL, 'ALTER ANY CONNECTION')"""
SESSIONS = "SELECT session_id FROM sys.dm_exec_sessions WHERE program_name IN ({})"


class SqlServerDriver(Driver):
    def connect(self, *, must_exist: bool) -> None:
        address, mode = self.address, mode_of(self.address.options)
        settings = "[global]\n"
        if mode.startswith("verify"):
            settings += f"ca file = {self.tls_file('sslrootcert') or SYSTEM_CERTIFICATES}\n"
            settings += f"check certificate hostname = {'yes' if mode == 'verify-full' else 'no'}\n"
        Path("freetds.conf").write_text(settings)
        os.environ["FREETDSCONF"] = str(Path("freetds.conf").absolute())
        _mssql.min_error_severity = OF_CONVERSION  # or FreeTDS would put ? for what it cannot read
        _mssql.login_timeout = int(address.timeout)
        self.link = _mssql.connect(
            server=self._server(),
            user=address.user,
            password=address.password,
            database=address.database,
            appname=self.name,
            tds_version="7.4",  # or a failure would be followed by a try in Sybase's protocol
            encryption=ENCRYPTION.get(mode, "require"),
        )
        self._results = Results(self.link)
        pass_information()
        self.link.set_msghandler(self._hear)
        # Without this, most errors would end only their own statement, and its batch would go on.
        self.execute("SET XACT_ABORT ON")

    def _server(self) -> str:
        options = self.address.options
        host, port = self.address.host_and_port(int(options.get("portnumber", 1433)))
        host, _, instance = host.partition("\\")
        instance = instance or options.get("instancename", "")
        # As in JDBC, a port that is given comes before an instance's name.
        if instance and "portnumber" not in options and not self.address.hosts.endswith(f":{port}"):
            return f"{host}\\{instance}"
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    def _hear(self, _: int, severity: int, *rest: Any) -> None:
        if severity <= INFORMATIONAL:  # such as PRINT
            self.say(rest[-1].decode(errors="replace"))

    def version(self) -> str:
        return str(self.link.execute_scalar("SELECT @@VERSION")).partition("\n")[0].strip()

    def open(self, sql: str, most: int | None) -> Opened:
        """A batch may give several tables. Where they are cut at `most`, the last is kept."""
        self.link.execute_query(sql)
        columns = self._results.columns()
        if not columns:
            return [], self.link.rows_affected if self.link.rows_affected >= 0 else None
        self._rows: Iterator[Row] = self._results.rows()
        while most is not None:
            self._rows = iter(list(islice(self._rows, most)))
            if not self.link.nextresult():
                break
            columns, self._rows = self._results.columns(), self._results.rows()
        return columns, None

    def fetch(self, count: int) -> Sequence[Row]:
        return list(islice(self._rows, count))

    def finish(self) -> None:
        while self.link.nextresult():  # a later statement of the batch may still fail
            pass
        self.in_transaction = bool(self.link.execute_scalar("SELECT @@TRANCOUNT"))

    def begin(self) -> None:
        self.execute("BEGIN TRANSACTION")

    def rollback(self) -> None:
        self.execute("IF @@TRANCOUNT > 0 ROLLBACK")

    def end_others(self, names: list[str]) -> bool:
        if not self.link.execute_scalar(MAY_END_SESSIONS):
            return False
        listed = ", ".join(map(self.address.dialect.quote_text, names))
        while sessions := self.rows_of(SESSIONS.format(listed)):
            for (session,) in sessions:  # which may have ended since
                self.execute(f"BEGIN TRY KILL {int(session)} END TRY BEGIN CATCH END CATCH")
            time.sleep(0.1)
        return True

    def cancel(self) -> None:
        self.link.cancel()

    def translated(self, error: Exception) -> DatabaseError:
        if self.link is not None and not self.link.connected:
            return DatabaseError(LOST, refused=False)
        if not isinstance(error, _mssql.MSSQLDatabaseException):
            return super().translated(error)
        number, told = error.args[0]
        text = told.decode(errors="replace")
        if error.severity == OF_CONVERSION and text.startswith("DB-Lib"):
            return DatabaseError(NO_TEXT)
        if number in DRIVERS_OWN and text.startswith("DB-Lib"):
            lines = [line for line in text.splitlines() if line and not line.startswith("DB-Lib")]
            if number == HANDSHAKE_FAILED and mode_of(self.address.options) not in ENCRYPTION:
                lines.append(WITHOUT_TLS)
            return DatabaseError(". ".join(dict.fromkeys(lines)), refused=False)
        text = text.partition("DB-Lib error message")[0].strip()
        if number == LOGIN_FAILED:  # which pymssql tells in place of its cause
            text += " Are the user and password right, and may it open that database?"
        # The line of an error in a procedure is the procedure's own.
        before = 0 if error.procname else max(error.line - 1, 0)
        return DatabaseError(text, lines=before)
