"""Oracle, through python-oracledb, which needs none of Oracle's own libraries."""

import re
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import oracledb

from headrace.sqltext.separators import opening
from headrace_executor.databases.child.driver import Driver, Opened
from headrace_executor.databases.generic.errors import LOST, DatabaseError
from headrace_executor.databases.generic.tls_modes import FILE_OPTIONS, mode_of, tls_for
from headrace_executor.databases.oracle import values
from headrace_executor.output.result_columns import Row

WITH_SID = re.compile(r"([^:/()]+):(\d+):(\w+)")
QUERY = re.compile(r"[( ]*(?:SELECT|WITH) ")
SETTINGS = (
    "ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' "
    "NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF' "
    "NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM'"
)
SESSIONS = """SELECT sid || ',' || serial# FROM v$session
    WHERE client_identifier IN ({}) AND status <> 'KILLED'"""
# It has gone already, or is marked for kill, which the driver would take for said of its own.
KILL = """BEGIN EXECUTE IMMEDIATE 'ALTER SYSTEM KILL SESSION ''{}'' IMMEDIATE';
    EXCEPTION WHEN OTHERS THEN IF SQLCODE NOT IN (-30, -31) THEN RAISE; END IF; END;"""
OF_PARSING = range(900, 1000)
DOES_NOT_COMPILE = "DPY-7000"


class OracleDriver(Driver):
    imports = ("cryptography.hazmat.backends.openssl", "ipaddress", "getpass")
    _sql = ""

    def connect(self, *, must_exist: bool) -> None:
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
            dsn = with_tls(dsn)
        params = oracledb.ConnectParams()
        params.parse_connect_string(dsn)
        hosts = len(params.host) if isinstance(params.host, list) else 1
        connecting = ThreadPoolExecutor(1).submit(
            oracledb.connect,
            dsn=dsn,
            user=address.user,
            password=address.password,
            tcp_connect_timeout=address.timeout,
            stmtcachesize=0,  # a statement runs once, and its table may have changed since
            **settings,
        )
        # The driver's own timeout ends once a port has answered, whatever is behind it.
        self.link = connecting.result(address.timeout * hosts)
        self.link.autocommit = True
        self.link.client_identifier = self.name[-64:]
        self.execute(SETTINGS)  # so that a date in quotes is read as ISO writes it

    def version(self) -> str:
        return f"Oracle {self.link.version}"

    def open(self, sql: str, most: int | None) -> Opened:
        self._sql, described = sql, []
        if QUERY.match(opening(sql, self.address.dialect, 0)):
            with self.link.cursor() as cursor:
                cursor.parse(sql)
                described = list(cursor.description)
        columns = list(map(values.column_of, described))
        self._readers = list(map(values.reader_of, described))
        self.cursor = self.link.cursor()
        # Its columns can be told all the same, so that a `sync` may leave that one out.
        self._refusal = values.refusal_of(described)
        if self._refusal:
            return columns, None
        self.cursor.arraysize = min(most or 1000, 1000)
        self.cursor.outputtypehandler = values.fetch_as
        exact = values.exact_query(sql, described)
        self.cursor.execute(exact, fetch_lobs=False, fetch_decimals=True)
        if (warning := self.cursor.warning) and warning.full_code == DOES_NOT_COMPILE:
            raise DatabaseError("it was created, but does not compile. USER_ERRORS says why")
        if warning:
            self.say(f"WARNING: {without_help(warning.message)}")
        return columns, None if columns else self.cursor.rowcount or None

    def fetch(self, count: int) -> Sequence[Row]:
        if self._refusal:
            raise DatabaseError(self._refusal)
        pairs = (zip(self._readers, row, strict=True) for row in self.cursor.fetchmany(count))
        return [[None if value is None else read(value) for read, value in row] for row in pairs]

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
        try:
            while sessions := self.rows_of(SESSIONS.format(listed)):
                for (session,) in sessions:
                    self.execute(KILL.format(session))
                time.sleep(0.1)
        except oracledb.DatabaseError:  # few users may see or end sessions
            return False
        return True

    def cancel(self) -> None:
        self.link.cancel()

    def translated(self, error: Exception) -> DatabaseError:
        if self.link is not None and not self.link.is_healthy():
            return DatabaseError(LOST, refused=False)
        before = 0
        if isinstance(error, oracledb.Error) and error.args[0].code in OF_PARSING:
            before = self._sql.encode()[: error.args[0].offset].count(b"\n")
        return DatabaseError(without_help(str(error)), lines=before)


def with_tls(dsn: str) -> str:
    """For each of its addresses, however their protocol is written."""
    if not dsn.lstrip().startswith("("):
        return "tcps://" + re.sub("(?i)^tcps?://", "", dsn)
    bare = re.sub(r"(?i)\(\s*PROTOCOL\s*=[^()]*\)", "", dsn)
    return re.sub(r"(?i)\(\s*ADDRESS\s*=", "(ADDRESS=(PROTOCOL=TCPS)", bare)


def without_help(message: str) -> str:
    return message.partition("\nHelp: ")[0]
