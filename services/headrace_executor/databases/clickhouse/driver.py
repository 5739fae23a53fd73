"""ClickHouse, over HTTP through clickhouse-connect."""

import io
import ssl
import uuid
from collections.abc import Sequence
from typing import Any

import clickhouse_connect
import urllib3
from clickhouse_connect.driver.exceptions import ClickHouseError, OperationalError
from clickhouse_connect.driver.httputil import get_pool_manager

from headrace.sqltext.separators import opening
from headrace_executor.databases.child.driver import Driver, Opened
from headrace_executor.databases.clickhouse.response_body import HELD_BACK, Body, cause_in
from headrace_executor.databases.clickhouse.type_names import read_count, read_text
from headrace_executor.databases.clickhouse.values import (
    UnreadableError,
    decoder_for,
    takes_no_bytes,
)
from headrace_executor.databases.generic.errors import LOST, DatabaseError
from headrace_executor.databases.generic.tls_modes import mode_of
from headrace_executor.output.result_columns import ResultColumn

FORMAT = "RowBinaryWithNamesAndTypes"
SETTINGS = {
    # Or the statement would succeed before its rows have changed.
    "mutations_sync": ("0", "1"),
    "insert_distributed_sync": ("0", "1"),
    "output_format_binary_write_json_as_string": ("1", "0"),
    "output_format_binary_encode_types_in_binary_format": ("1", "0"),
}
"""Where the user's profile has the first value, it gets the second."""
READS = ("SELECT ", "WITH ", "FROM ", "( ", "SHOW ", "DESC", "EXPLAIN ")
ACCESS_DENIED, NOTHING_TO_KILL = 497, 785
NOT_UTF8 = (
    "holds bytes that are not UTF-8 text. Select it with hex(), or load it into a column of bytes"
)


class ClickhouseDriver(Driver):
    imports = ("dateutil.tz", "zoneinfo", "clickhouse_connect.driver.httpclient", "netrc")
    transactional = False

    def connect(self, *, must_exist: bool) -> None:
        self._running = ""
        """The id of a statement that may not have ended."""
        self._check: dict[str, int] = {}
        self.link = self._dial(self.address.database)
        self.link.timeout = urllib3.Timeout(connect=self.address.timeout, read=None)
        for name, (unwanted, wanted) in SETTINGS.items():
            known = self.link.server_settings.get(name)
            if known and known.value == unwanted and not known.readonly:
                self.link.set_client_setting(name, wanted)

    def _dial(self, database: str = "") -> Any:
        address, mode = self.address, mode_of(self.address.options)
        host, port = address.host_and_port(0)
        secure = mode != "disable" and (mode != "prefer" or port in (443, 8443))
        pool = get_pool_manager(
            verify=mode != "require",
            ca_cert=self.tls_file("sslrootcert") or ssl.get_default_verify_paths().cafile,
            client_cert=self.tls_file("sslcert"),
            client_cert_key=self.tls_file("sslkey"),
            assert_hostname=False if mode == "verify-ca" else None,
        )
        return clickhouse_connect.get_client(
            host=host,
            port=port or (8443 if secure else 8123),
            username=address.user or "default",
            password=address.password,
            database=database or "__default__",
            interface="https" if secure else "http",
            pool_mgr=pool,
            # Given here, it signs in with the certificate in place of a password.
            client_cert=self.tls_file("sslcert") if secure and not address.password else None,
            connect_timeout=int(address.timeout),
            send_receive_timeout=int(address.timeout),
            query_retries=0,  # a statement that is sent again could run twice
            compress=False,
        )

    def version(self) -> str:
        return f"ClickHouse {self.link.server_version}"

    def execute(self, sql: str) -> None:
        self._start(sql)
        self._only_reads = False
        self.finish()

    def open(self, sql: str, most: int | None) -> Opened:
        self._start(sql)
        self._columns: list[ResultColumn] = []
        if (sent := self.cursor.headers.get("X-ClickHouse-Format", FORMAT)) != FORMAT:
            raise DatabaseError(f"a table cannot be read from {sent}. Remove the FORMAT clause")
        if self._stream.peek(1):
            read = self._stream.read
            count = read_count(read)
            names, types = ([read_text(read) for _ in range(count)] for _ in range(2))
            for name, type_name in zip(names, types, strict=True):
                self._columns.append(ResultColumn(name, type_name, decoder_for(type_name).kind))
            if all(map(takes_no_bytes, types)):
                raise DatabaseError(
                    f'the column "{names[0]}" is an empty tuple, of which ClickHouse sends '
                    "nothing to count the rows by. Select another column beside it"
                )
        return self._columns, None

    def _start(self, sql: str) -> None:
        words = opening(sql, self.address.dialect, 0)
        if words.startswith(("SET ", "USE ")) and not self._check:
            self._rely_on_session()
        self._only_reads = words.startswith(READS)
        self._running = f"{self.name}/{uuid.uuid4()}"
        try:
            self.cursor = self.link.raw_stream(
                sql,
                settings={"query_id": self._running, **self._check},
                transport_settings={"X-ClickHouse-Format": FORMAT},
            )
        except ClickHouseError as error:
            self._running = "" if getattr(error, "code", None) else self._running
            raise
        tag = self.cursor.headers.get("X-ClickHouse-Exception-Tag")
        self._body = Body(self.cursor.stream(HELD_BACK), tag)
        self._stream = io.BufferedReader(self._body, HELD_BACK)

    def _rely_on_session(self) -> None:
        """What is sent with each request would override the script's own SET or USE.

        From here on, a request that reaches a server without the session fails.
        """
        link, dialect = self.link, self.address.dialect
        names = [name for name in link.params if name in link.server_settings]
        given = [f"{name} = {dialect.quote_text(link.params.pop(name))}" for name in names]
        database, link.database = link.database, None
        if given:
            link.command(f"SET {', '.join(given)}")
        if database:
            link.command(f"USE {dialect.quote_name(database)}")
        self._check = {"session_check": 1}

    def fetch(self, count: int) -> Sequence[Sequence[Any]]:
        decoders = [decoder_for(column.type).decode for column in self._columns]
        read, rows = self._stream.read, list[list[str | None]]()
        try:
            while len(rows) < count and self._stream.peek(1):
                rows.append(row := [])
                for decode in decoders:
                    row.append(decode(read))
        except (UnicodeDecodeError, UnreadableError) as error:
            why = error if isinstance(error, UnreadableError) else NOT_UTF8
            raise DatabaseError(f'the column "{self._columns[len(row)].name}" {why}') from None
        except (EOFError, IndexError):
            raise DatabaseError("the answer ends in the middle of a row", refused=False) from None
        return rows

    def finish(self) -> None:
        while not self._only_reads and self._stream.read(HELD_BACK):
            pass  # its end may be its failure
        if not self._stop():
            self.say("The query may still be running, since its user may not use KILL QUERY.")

    def _stop(self) -> bool:
        # First, or a server that waits to send more could not be stopped.
        if self.cursor is not None:
            self._running = "" if self._body.has_ended else self._running
            super().finish()
        running, self._running = self._running, ""
        return not running or self._kill(running, "SYNC")

    def end_others(self, names: list[str]) -> bool:
        return all(self._kill(f"{name}/", "SYNC") for name in names)

    def cancel(self) -> None:
        if (running := self._running) and not self._kill(running, "ASYNC"):
            raise DatabaseError("its user may not use KILL QUERY")

    def _kill(self, prefix: str, waiting: str) -> bool:
        """In a session of its own, since one runs a single statement at a time."""
        start = self.address.dialect.quote_text(prefix)
        try:
            self._dial().command(f"KILL QUERY WHERE startsWith(query_id, {start}) {waiting}")
        except ClickHouseError as error:
            if (code := getattr(error, "code", None)) not in (ACCESS_DENIED, NOTHING_TO_KILL):
                raise
            return bool(code == NOTHING_TO_KILL)
        return True

    def close(self) -> None:
        if not self._stop():
            raise DatabaseError("its user may not use KILL QUERY")
        super().close()

    def translated(self, error: Exception) -> DatabaseError:
        if getattr(error, "code", None):
            return DatabaseError(cause_in(str(error)))
        if self.link is not None and isinstance(error, ClickHouseError):
            # A proxy's answer does not tell what has become of the statement.
            is_cut = isinstance(error, OperationalError) and error.__cause__
            return DatabaseError(LOST if is_cut else cause_in(str(error)), refused=False)
        return super().translated(error)
