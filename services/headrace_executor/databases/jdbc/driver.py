"""Any database, through an uploaded JDBC driver in a Java of this process's own."""

import os
import re
import shutil
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jpype

from headrace.sqltext.separators import opening
from headrace_executor.databases.child.driver import Driver, Opened
from headrace_executor.databases.generic.errors import LOST, DatabaseError
from headrace_executor.databases.jdbc import catalog, values
from headrace_executor.errors import JobError
from headrace_executor.output.result_columns import ResultColumn, ResultKind, Row

JAVA_OPTIONS = (
    "-Xrs",  # signals are the executor's to send
    "-XX:-UsePerfData",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-Duser.timezone=UTC",
)
LISTED = "META-INF/services/java.sql.Driver"
FETCH_SIZE = 1000
SERIALIZABLE = 8


class JdbcDriver(Driver):
    imports = ("encodings.cp437",)
    _has_more_results = False

    @classmethod
    def prepare(cls) -> None:
        """Java starts without the jar, which is loaded only once the rights have been dropped."""
        home = os.environ.get("JAVA_HOME")
        java = shutil.which("java", path=f"{home}/bin" if home else None)
        library = java and Path(java).resolve().parent.parent / "lib/server/libjvm.so"
        if not library or not library.exists():
            advice = "Install it, as with: apt-get install default-jre-headless"
            raise JobError(
                f"a JDBC driver needs Java in the executor's PATH or JAVA_HOME. {advice}"
            )
        jpype.startJVM(*JAVA_OPTIONS, jvmpath=str(library), classpath=[], convertStrings=True)

    def connect(self, *, must_exist: bool) -> None:
        address, java = self.address, jpype.JPackage("java")
        for key in ("java.io.tmpdir", "user.home"):
            java.lang.System.setProperty(key, str(Path.cwd()))
        java.sql.DriverManager.setLoginTimeout(int(address.timeout))
        properties = java.util.Properties()
        login = {"user": address.user, "password": address.password}
        for key, value in (address.options | {k: v for k, v in login.items() if v}).items():
            properties.setProperty(key, value)
        self._statement: Any = None
        self.link = self._driver().connect(address.jdbc_url, properties)
        try:
            self.transactional = bool(self.link.getMetaData().supportsTransactions())
            self._has_more_results = bool(self.link.getMetaData().supportsMultipleResultSets())
        except java.sql.SQLException:  # Hive's answers little
            self.transactional = False
        self._learn_mode()

    def _driver(self) -> Any:
        java, jar = jpype.JPackage("java"), str(self.address.driver)
        if not zipfile.is_zipfile(jar):
            raise JobError("its `driver` is not a jar")
        loader = java.net.URLClassLoader([java.io.File(jar).toURI().toURL()])
        java.lang.Thread.currentThread().setContextClassLoader(loader)
        with zipfile.ZipFile(jar) as archive:
            listed = archive.read(LISTED).decode() if LISTED in archive.namelist() else ""
        given = self.address.options.get("driver_class")
        for name in [given] if given else re.sub("#.*", "", listed).split():
            driver = loader.loadClass(name).getDeclaredConstructor().newInstance()
            if driver.acceptsURL(self.address.jdbc_url):
                return driver
        advice = "If the jar does not list its class, give that as the option `driver_class`"
        raise JobError(f"its `driver` has no driver for this URL. {advice}")

    def _learn_mode(self) -> None:
        if self.address.dialect.has_sql_mode:
            with self.link.createStatement() as statement:
                result = statement.executeQuery("SELECT @@sql_mode")
                self.sql_mode = result.next() and result.getString(1)

    def version(self) -> str:
        about = self.link.getMetaData()
        return f"{about.getDatabaseProductName()} {about.getDatabaseProductVersion()}"

    def open(self, sql: str, most: int | None) -> Opened:
        self._sql = sql
        statement = self._statement = self.link.createStatement()
        statement.setFetchSize(min(most or FETCH_SIZE, FETCH_SIZE))
        if most:
            statement.setMaxRows(most)  # some drivers would take in the whole result
        if not self.address.dialect.is_guessed:  # Hive's refuses to be asked
            statement.setEscapeProcessing(False)
        if not statement.execute(sql):
            count = int(statement.getUpdateCount())
            if not self._next_table():
                return [], count if count > 0 else None
        self.cursor = statement.getResultSet()
        about = self.cursor.getMetaData()
        numbers = range(1, about.getColumnCount() + 1)
        self._columns: list[ResultColumn] = [values.column_of(about, n) for n in numbers]
        return self._columns, None

    def fetch(self, count: int) -> Sequence[Sequence[Any]]:
        rows: list[Row] = []
        numbered = list(enumerate(self._columns, 1))
        while len(rows) < count and self.cursor is not None:
            if self.cursor.next():
                rows.append([values.read(self.cursor, n, c) for n, c in numbered])
            else:
                super().finish()
        return rows

    def _next_table(self) -> bool:
        """A batch or a procedure gives several results, and its error may come with any."""
        while self._has_more_results and not self._statement.getMoreResults():
            if self._statement.getUpdateCount() == -1:
                return False
        return self._has_more_results

    def finish(self) -> None:
        super().finish()
        while self._next_table():
            pass
        warning = self._statement.getWarnings()
        while warning is not None:
            self.say(f"NOTICE: {warning.getMessage()}")
            warning = warning.getNextWarning()
        statement, self._statement = self._statement, None
        statement.close()
        # JDBC does not tell of a transaction that a script opens itself.
        first = opening(self._sql, self.address.dialect, 0)
        if self.link.getAutoCommit() and re.match(r"BEGIN (?:$|TRAN|WORK)|START TRAN", first):
            self.in_transaction = True
        elif self.link.getAutoCommit() and re.match(r"(?:COMMIT|END|ROLLBACK) (?!.*TO )", first):
            self.in_transaction = False
        if "sql_mode" in self._sql.lower():
            self._learn_mode()

    def insert(self, into: str, kinds: list[str], rows: list[Row]) -> None:
        sql = f"INSERT INTO {into} VALUES ({', '.join('?' * len(kinds))})"
        with self.link.prepareStatement(sql) as self._statement:
            for row in rows:
                for n, (kind, text) in enumerate(zip(kinds, row, strict=True), 1):
                    self._bind(n, ResultKind(kind), text)
                self._statement.addBatch()
            self._statement.executeBatch()

    def _bind(self, number: int, kind: ResultKind, text: str | None) -> None:
        values.bind(self._statement, number, kind, text)

    def generated_columns(self, parts: list[str]) -> list[str]:
        return catalog.generated_columns(self.link, parts)

    def cascading_tables(self, parts: list[str]) -> list[str]:
        return catalog.cascading_tables(self.link, parts)

    def stored_functions(self) -> list[str]:
        return catalog.stored_functions(self.link)

    def serialize(self) -> None:
        """From the next transaction on, if the database can."""
        if self.link.getMetaData().supportsTransactionIsolationLevel(SERIALIZABLE):
            self.link.setTransactionIsolation(SERIALIZABLE)

    def begin(self) -> None:
        self.link.setAutoCommit(False)
        self.in_transaction = True

    def commit(self) -> None:
        self.link.commit()
        self.link.setAutoCommit(True)
        self.in_transaction = False

    def rollback(self) -> None:
        self.link.setAutoCommit(False)
        self.link.rollback()
        self.link.setAutoCommit(True)
        self.in_transaction = False

    def cancel(self) -> None:
        if (statement := self._statement) is not None and not statement.isClosed():
            statement.cancel()

    def close(self) -> None:
        if self.in_transaction:  # some drivers commit when they close
            self.rollback()
        super().close()

    def translated(self, error: Exception) -> DatabaseError:
        if not isinstance(error, jpype.JException):
            return super().translated(error)
        cause: Any = error
        while cause is not None and self.link is None:
            if isinstance(cause, jpype.JClass("java.net.UnknownHostException")):
                return DatabaseError("there is no such host")
            cause = cause.getCause()
        java: Any = error
        if not isinstance(java, jpype.JClass("java.sql.SQLException")):
            return DatabaseError(f"the driver failed: {java.toString()}")
        if self.link is not None and (java.getSQLState() or "").startswith("08"):
            return DatabaseError(LOST, refused=False)
        return DatabaseError(str(java.getMessage()).removeprefix("ERROR: "))
