"""ClickHouse, over HTTP through clickhouse-connect. The server writes the values, as JSON."""

import io
import json
import re
import ssl
import uuid
from collections.abc import Sequence
from itertools import islice
from typing import Any

import clickhouse_connect
from clickhouse_connect.driver.exceptions import ClickHouseError, OperationalError

from headrace.sqltext.cutting import opening
from headrace_executor.connectors.databases.columns import Column, Kind
from headrace_executor.connectors.databases.drivers.driver import Driver, Opened, text_of
from headrace_executor.connectors.databases.errors import LOST, DatabaseError
from headrace_executor.connectors.databases.modes import mode_of

KINDS = {
    r"Bool": Kind.BOOLEAN,
    r"U?Int\d+": Kind.INTEGER,
    r"Decimal\((\d+), (\d+)\)": Kind.DECIMAL,
    r"B?Float\d+": Kind.FLOAT,
    r"String|FixedString.*|Enum.*": Kind.TEXT,
    r"Date|Date32": Kind.DATE,
    r"DateTime.*": Kind.ZONED_TIMESTAMP,
    r"(?:Array|Map|Tuple|JSON).*": Kind.JSON,
    r"UUID": Kind.UUID,
}
FORMAT = "JSONCompactEachRowWithNamesAndTypes"
SETTINGS = {
    "default_format": FORMAT,
    "output_format_json_quote_64bit_integers": 0,
    "output_format_json_quote_decimals": 1,
    "output_format_json_quote_denormals": 1,
    "output_format_decimal_trailing_zeros": 1,
    "date_time_output_format": "iso",
}
FLOATS = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN", "-nan": "NaN"}
READS = ("SELECT ", "WITH ", "( ", "SHOW ", "DESC", "EXPLAIN ")


class ClickHouse(Driver):
    imports = ("dateutil.tz", "zoneinfo", "clickhouse_connect.driver.httpclient", "netrc")
    transactional = False

    def connect(self, *, probe: bool) -> None:
        self._running = ""
        self.link = self._dial()

    def _dial(self) -> Any:
        address, mode = self.address, mode_of(self.address.options)
        port = address.host_and_port(0)[1]
        secure = mode != "disable" and (mode != "prefer" or port in (443, 8443))
        return clickhouse_connect.get_client(
            host=address.host_and_port(0)[0],
            port=port or (8443 if secure else 8123),
            username=address.user or "default",
            password=address.password,
            database=address.database or "__default__",
            interface="https" if secure else "http",
            verify=mode != "require",
            ca_cert=self.tls_file("sslrootcert") or ssl.get_default_verify_paths().cafile,
            client_cert=self.tls_file("sslcert"),
            client_cert_key=self.tls_file("sslkey"),
            connect_timeout=int(address.timeout),
            send_receive_timeout=7 * 86_400,
            query_retries=0,  # a statement that is sent again could run twice
            compress=False,
        )

    def version(self) -> str:
        return f"ClickHouse {self.link.server_version}"

    def open(self, sql: str, most: int | None) -> Opened:
        self._running = f"{self.name}/{uuid.uuid4()}"
        self._reads = opening(sql, self.address.dialect, 0).startswith(READS)
        settings = SETTINGS | {"query_id": self._running}
        self.cursor = self.link.raw_stream(sql, settings=settings)
        self.cursor.auto_close = False
        self._lines = map(row_of, io.BufferedReader(self.cursor))
        names, types = next(self._lines, []), next(self._lines, [])
        self._columns = list(map(column_of, names, types))
        self._more = bool(names)
        return self._columns, None

    def fetch(self, count: int) -> Sequence[Sequence[Any]]:
        rows = [list(map(cell_of, self._columns, row)) for row in islice(self._lines, count)]
        self._more = len(rows) == count
        return rows

    def finish(self) -> None:
        if self._more and self._reads:
            self.cursor.close()
            self.cancel()
        elif self._more:
            for _ in self._lines:  # the last line may be its failure
                pass
        super().finish()

    def literal(self, kind: Kind, text: str) -> str:
        if kind is Kind.BYTES:
            return f"unhex('{bytes.fromhex(text[2:]).hex()}')"
        if kind is Kind.BOOLEAN:
            return str(int(text == "t"))
        quoted = super().literal(kind, text)
        return f"parseDateTime64BestEffort({quoted}, 9)" if kind is Kind.ZONED_TIMESTAMP else quoted

    def end_others(self, names: list[str]) -> bool:
        for name in names:
            self._kill(self.link, f"{name}/")
        return True

    def cancel(self) -> None:
        if self._running:
            self._kill(self._dial(), self._running)  # a session runs one statement at a time

    def _kill(self, link: Any, prefix: str) -> None:
        start = self.address.dialect.quote_text(prefix)
        try:
            link.command(f"KILL QUERY WHERE startsWith(query_id, {start}) SYNC")
        except ClickHouseError as error:
            if "NOTHING_TO_KILL" not in str(error):
                raise

    def close(self) -> None:
        if self.cursor is not None:  # between two fetches it is still running
            self.cancel()
        super().close()

    def translated(self, error: Exception) -> DatabaseError:
        if told := re.search(
            r"DB::Exception: (.*?)(?: \((?:version|for url) .*)?$", str(error), re.DOTALL
        ):
            return DatabaseError(told[1])
        if self.link is not None and isinstance(error, OperationalError | OSError):
            return DatabaseError(LOST, refused=False)
        return super().translated(error)


def row_of(line: bytes) -> list[Any]:
    """A statement that fails once it has begun to answer says so in the place of a row."""
    try:
        row = json.loads(line.decode())
    except UnicodeDecodeError:
        raise DatabaseError("a string is not UTF-8. Select it with hex()") from None
    except ValueError:
        row = None
    if not isinstance(row, list) or (len(row) == 1 and line.startswith(b'["Code: ')):
        said = line.decode().strip()
        raise DatabaseError(said if "Exception" in said else "it failed part-way, or has a FORMAT")
    return row


def column_of(name: str, type_name: str) -> Column:
    inner = re.sub(r"^(?:LowCardinality\((.*)\))$", r"\1", type_name)
    inner = re.sub(r"^Nullable\((.*)\)$", r"\1", inner)
    for pattern, kind in KINDS.items():
        if match := re.fullmatch(pattern, inner, re.DOTALL):
            return Column(name, type_name, kind, *map(int, match.groups()))
    return Column(name, type_name, Kind.OTHER)


def cell_of(column: Column, value: Any) -> str | None:
    if value is not None and column.kind is Kind.ZONED_TIMESTAMP:
        return str(value).replace("T", " ").replace("Z", "+00:00")
    return FLOATS[value] if column.kind is Kind.FLOAT and value in FLOATS else text_of(value)


DRIVER = ClickHouse
