"""Trino, through its own client."""

import os
import re
import ssl
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import requests
import trino
from trino.client import ClientSession, TrinoQuery, TrinoRequest
from trino.exceptions import HttpError, TrinoConnectionError, TrinoQueryError

from headrace_executor.databases.child.driver import Driver, Opened
from headrace_executor.databases.generic.errors import LOST, DatabaseError
from headrace_executor.databases.generic.tls_modes import mode_of
from headrace_executor.databases.trino.values import cell_of
from headrace_executor.errors import JobError
from headrace_executor.output.result_columns import ResultKind, column_by_pattern

KINDS = {
    r"boolean": ResultKind.BOOLEAN,
    r"tinyint|smallint|integer|bigint": ResultKind.INTEGER,
    r"decimal\((\d+), ?(\d+)\)": ResultKind.DECIMAL,
    r"real|double": ResultKind.FLOAT,
    r"(?:var)?char.*": ResultKind.TEXT,
    r"varbinary": ResultKind.BYTES,
    r"date": ResultKind.DATE,
    r"time(?:\(\d+\))?": ResultKind.TIME,
    r"timestamp(?:\(\d+\))?": ResultKind.TIMESTAMP,
    r"timestamp.* with time zone": ResultKind.ZONED_TIMESTAMP,
    r"json|(?:array|map|row)\(.*": ResultKind.JSON,
    r"uuid": ResultKind.UUID,
}
UNFINISHED = "SELECT query_id FROM system.runtime.queries WHERE state NOT IN ('FINISHED', 'FAILED')"
NO_TRANSACTION = "NONE"
ATTEMPTS = 8
"""Of each request, over some 10 seconds. None runs a statement twice: Trino starts one only when
its client asks for the address in the first answer, and gives the same page for the same address.
"""


class Request(TrinoRequest):  # type: ignore[misc]
    """The client itself follows only the transactions that its own methods begin."""

    HTTP_EXCEPTIONS = (*TrinoRequest.HTTP_EXCEPTIONS, requests.exceptions.ChunkedEncodingError)

    def process(self, http_response: Any) -> Any:
        if started := http_response.headers.get("X-Trino-Started-Transaction-Id"):
            self.transaction_id = started
        if "X-Trino-Clear-Transaction-Id" in http_response.headers:
            self.transaction_id = NO_TRANSACTION
        return super().process(http_response)


class TrinoDriver(Driver):
    imports = ("idna", "idna.uts46data", "zoneinfo._tzpath", "tzdata", "pytz")
    transactional = False  # few of its connectors can write in one

    @property
    def in_transaction(self) -> bool:  # type: ignore[override]
        return bool(self._request.transaction_id != NO_TRANSACTION)

    def connect(self, *, must_exist: bool) -> None:
        address, mode = self.address, mode_of(self.address.options)
        host, port = address.host_and_port(0)
        secure = mode != "disable" and (mode != "prefer" or bool(address.password) or port == 443)
        if address.password and not secure:
            raise JobError("Trino takes a password only over TLS")
        catalog, _, schema = address.database.partition("/")
        web = requests.Session()
        web.trust_env = False  # or the machine's authorities would replace the connection's
        bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
        trusted = self.tls_file("sslrootcert") or bundle or ssl.get_default_verify_paths().cafile
        web.verify = mode != "require" and (trusted or True)
        if mode == "verify-ca":
            web.get_adapter("https://").init_poolmanager(1, 2, assert_hostname=False)
        if certificate := self.tls_file("sslcert"):
            web.cert = (certificate, self.tls_file("sslkey") or certificate)
        login = trino.auth.BasicAuthentication(address.user, address.password)
        session = ClientSession(
            user=address.user or "headrace",
            source=self.name,
            catalog=catalog or None,
            schema=schema or None,
            timezone=address.options.get("timezone", "UTC"),
            transaction_id=NO_TRANSACTION,
        )
        self._request = Request(
            f"[{host}]" if ":" in host else host,
            port or (443 if secure else 8080),
            session,
            web,
            "https" if secure else "http",
            login if address.password else None,
            max_attempts=1,  # so that a wrong address is told at once
            request_timeout=address.timeout,
        )
        self._version = str(self.rows_of("SELECT version()")[0][0])
        if must_exist and catalog:
            self.execute("SHOW SCHEMAS LIKE ''")
        self.link, self._request.max_attempts = web, ATTEMPTS

    def version(self) -> str:
        return f"Trino {self._version}"

    def open(self, sql: str, most: int | None) -> Opened:
        query = self.cursor = TrinoQuery(self._request, sql, legacy_primitive_types=True)
        self._rows: Iterator[list[Any]] = iter(query.execute())
        if query.update_type:
            return [], query.update_count
        described = query.columns or ()
        self._types = [each["typeSignature"] for each in described]
        return [column_by_pattern(each["name"], each["type"], KINDS) for each in described], None

    def fetch(self, count: int) -> Sequence[Sequence[Any]]:
        return [list(map(cell_of, self._types, row)) for row in islice(self._rows, count)]

    def finish(self) -> None:
        if self.in_transaction:  # which a cancelled query would abort
            for _ in self._rows:
                pass
        self.cancel()
        self.cursor = None

    def end_others(self, names: list[str]) -> bool:
        quote = self.address.dialect.quote_text
        while found := self.rows_of(f"{UNFINISHED} AND source IN ({', '.join(map(quote, names))})"):
            for (query,) in found:
                try:
                    self.execute(f"CALL system.runtime.kill_query({quote(query)}, 'lost')")
                except TrinoQueryError as error:  # else it has just ended
                    if error.error_name == "PERMISSION_DENIED":
                        return False
            time.sleep(0.1)
        return True

    def cancel(self) -> None:
        if (query := self.cursor) is not None:
            query.cancel()

    def close(self) -> None:
        self.cancel()  # between two fetches it is still running
        if self.in_transaction:
            self.rollback()
        super().close()

    def translated(self, error: Exception) -> DatabaseError:
        if isinstance(error, TrinoQueryError):
            line = re.match(r"line (\d+):\d+: ", error.message)
            told = error.message[line.end() :] if line else error.message
            return DatabaseError(told, lines=int(line[1]) - 1 if line else 0)
        if self.link is not None and isinstance(error, TrinoConnectionError | HttpError):
            # Neither tells what has become of the statement.
            return DatabaseError(
                str(error) if isinstance(error, HttpError) else LOST, refused=False
            )
        return super().translated(error)
