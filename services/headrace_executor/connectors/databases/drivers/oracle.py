"""Oracle, through python-oracledb, which needs none of Oracle's own libraries."""

import re
import time
from pathlib import Path
from typing import Any

import oracledb

from headrace_executor.connectors.databases.columns import Column, Kind, Row
from headrace_executor.connectors.databases.drivers.driver import Driver, Opened, value_of
from headrace_executor.connectors.databases.errors import LOST, DatabaseError
from headrace_executor.connectors.databases.modes import FILE_OPTIONS, mode_of, tls_for

KINDS = {
    "BOOLEAN": Kind.BOOLEAN,
    "NUMBER": Kind.DECIMAL,
    **dict.fromkeys(("BINARY_FLOAT", "BINARY_DOUBLE"), Kind.FLOAT),
    **dict.fromkeys(("CHAR", "NCHAR", "VARCHAR", "NVARCHAR", "CLOB", "NCLOB", "LONG"), Kind.TEXT),
    **dict.fromkeys(("RAW", "LONG_RAW", "BLOB"), Kind.BYTES),
    **dict.fromkeys(("DATE", "TIMESTAMP", "TIMESTAMP_LTZ"), Kind.TIMESTAMP),
    "JSON": Kind.JSON,
}
BINDS = {Kind.TIMESTAMP: oracledb.DB_TYPE_TIMESTAMP, Kind.FLOAT: oracledb.DB_TYPE_BINARY_DOUBLE}
WITH_SID = re.compile(r"([^:/()]+):(\d+):(\w+)")
SETTINGS = (
    "ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' "
    "NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF' "
    "NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM'"
)
MARKED_FOR_KILL, ALREADY_GONE = 31, 30


class Oracle(Driver):
    imports = ("cryptography.hazmat.backends.openssl", "ipaddress", "getpass")

    def connect(self, *, probe: bool) -> None:
        address, mode = self.address, mode_of(self.address.options)
        dsn = f"{address.hosts}/{address.database}" if address.database else address.hosts
        settings: dict[str, Any] = {}
        if sid := WITH_SID.fullmatch(dsn):
            dsn = oracledb.makedsn(sid[1], int(sid[2]), sid=sid[3])
        if mode not in ("disable", "prefer"):  # TLS has a port of its own, so it is never tried
            paths = {key: path for key in FILE_OPTIONS if (path := self.tls_file(key))}
            pems = {key: Path(path).read_bytes() for key, path in paths.items()}
            settings["ssl_context"] = tls_for(mode, pems, address.options.get("sslpassword", ""))
            settings["ssl_server_dn_match"] = mode == "verify-full"
            plain = "://" in dsn or "(" in dsn
            dsn = dsn.replace("PROTOCOL=TCP)", "PROTOCOL=TCPS)") if plain else f"tcps://{dsn}"
        oracledb.defaults.fetch_lobs = False
        oracledb.defaults.fetch_decimals = True
        self.link = oracledb.connect(
            dsn=dsn,
            user=address.user,
            password=address.password,
            tcp_connect_timeout=address.timeout,
            **settings,
        )
        self.link.autocommit = True
        self.link.client_identifier = self.name[-64:]
        self.execute(SETTINGS)  # so that a date in quotes is read as ISO writes it

    def version(self) -> str:
        return f"Oracle {self.link.version}"

    def open(self, sql: str, most: int | None) -> Opened:
        self.cursor = self.link.cursor()
        self.cursor.arraysize = min(most or 1000, 1000)
        self.cursor.execute(sql)
        if self.cursor.warning:  # a routine that does not compile is created all the same
            raise DatabaseError(f"{self.cursor.warning}. USER_ERRORS has the details")
        if self.cursor.description is None:
            return [], self.cursor.rowcount or None
        return [column_of(column) for column in self.cursor.description], None

    def insert(self, into: str, kinds: list[str], rows: list[Row]) -> None:
        # The driver would drop a zone, so such a time goes as text.
        plain = [Kind.TEXT if k in (Kind.ZONED_TIMESTAMP, Kind.TIME) else k for k in kinds]
        binds = ", ".join(f":{n}" for n in range(1, len(kinds) + 1))
        with self.link.cursor() as cursor:
            cursor.setinputsizes(*(BINDS.get(Kind(kind)) for kind in plain))
            values = [list(map(value_of, plain, row)) for row in rows]
            cursor.executemany(f"INSERT INTO {into} VALUES ({binds})", values)

    def begin(self) -> None:
        self.link.autocommit, self.in_transaction = False, True

    def commit(self) -> None:
        self.link.commit()
        self.link.autocommit, self.in_transaction = True, False

    def rollback(self) -> None:
        self.link.rollback()
        self.link.autocommit, self.in_transaction = True, False

    def end_others(self, names: list[str]) -> bool:
        listed = ", ".join(self.address.dialect.quote_text(name[-64:]) for name in names)
        found = f"""SELECT sid || ',' || serial# FROM v$session
            WHERE client_identifier IN ({listed}) AND status = 'ACTIVE'"""
        try:
            while sessions := self.rows_of(found):
                for (session,) in sessions:
                    self._kill(session)
                time.sleep(0.1)
        except oracledb.DatabaseError:  # few users may see or end sessions
            return False
        return True

    def _kill(self, session: str) -> None:
        try:
            self.execute(f"ALTER SYSTEM KILL SESSION '{session}' IMMEDIATE")
        except oracledb.DatabaseError as error:
            if error.args[0].code not in (MARKED_FOR_KILL, ALREADY_GONE):
                raise

    def cancel(self) -> None:
        self.link.cancel()

    def translated(self, error: Exception) -> DatabaseError:
        if self.link is not None and not self.link.is_healthy():
            return DatabaseError(LOST, refused=False)
        return DatabaseError(str(error).partition("\nHelp: ")[0])


def column_of(column: Any) -> Column:
    name = column.type_code.name.removeprefix("DB_TYPE_")
    if name == "TIMESTAMP_TZ":
        raise DatabaseError(
            f'the driver would drop the zone of the column "{column.name}". '
            "Select it with TO_CHAR or SYS_EXTRACT_UTC"
        )
    if name == "NUMBER" and column.precision and column.scale >= 0:
        kind = Kind.INTEGER if column.scale == 0 else Kind.DECIMAL
        return Column(column.name, name, kind, column.precision, column.scale)
    return Column(column.name, name, KINDS.get(name, Kind.OTHER))


DRIVER = Oracle
