"""The drivers that are extras. Trino's is tested against an imitation of its protocol."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from headrace_executor.connectors.databases.drivers.host import load
from headrace_executor.errors import JobError
from tests.support.api import workflow
from tests.support.waiting import eventually

CELLS = [
    ("decimal(3,2)", "1.10", "1.10"),
    ("bigint", 9007199254740993, 9007199254740993),
    ("double", "NaN", "NaN"),
    ("varbinary", "AP8=", "\\x00ff"),
    ("array(integer)", [1, None], [1, None]),
    (
        "timestamp(9) with time zone",
        "2027-01-04 02:30:00.123456789 Europe/Berlin",
        "2027-01-04T02:30:00.123456789+01:00",
    ),
]


class Coordinator(BaseHTTPRequestHandler):
    """A query's second word says what it gives."""

    def do_POST(self):
        sql = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.running.add(f"/{sql.split()[1]}")
        self.answer(nextUri=f"{self.server.url}/{sql.split()[1]}")

    def do_GET(self):
        if self.path == "/forever" and self.path in self.server.running:
            return self.answer(nextUri=self.server.url + self.path)
        self.server.running.discard(self.path)
        if self.path in ("/nope", "/forever"):
            return self.answer(error={"message": "line 2:1: no such", "errorType": "USER_ERROR"})
        signature = {"rawType": "", "arguments": []}
        columns = [{"name": "c", "type": name, "typeSignature": signature} for name, *_ in CELLS]
        return self.answer(columns=columns, data=[[sent for _, sent, _ in CELLS]])

    def do_DELETE(self):
        self.server.running.discard(self.path)
        self.send_response(204)
        self.end_headers()

    def answer(self, **keys):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"id": "q", "infoUri": "", "stats": {}, **keys}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def trino(connect):
    with ThreadingHTTPServer(("127.0.0.1", 0), Coordinator) as server:
        server.url, server.running = f"http://127.0.0.1:{server.server_port}", set()
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        db = connect(f"jdbc:trino://127.0.0.1:{server.server_port}/hive/sales?user=me")
        db.running = server.running
        yield db
        server.shutdown()


def test_trinos_cells_keep_their_values_and_the_log_says_it_has_no_transaction(trino):
    table = trino.table("select cells;")
    assert table["rows"] == [[cell for *_, cell in CELLS]]
    assert "no transaction around it, since this database has none" in table["log"]


def test_trinos_error_names_its_line(trino):
    assert trino.error("select cells;\nselect\nnope") == "statement 2, line 3: no such"


def test_cancel_reaches_trino(api, trino):
    api.apply(workflow(trino.job("query", "select forever")))
    run = api.start()
    eventually(lambda: "/forever" in trino.running)
    api.command(run, "cancel")
    assert (api.finish(run)["state"], trino.running) == ("cancelled", set())


@pytest.mark.parametrize(
    ("extra", "library"),
    [("sqlserver", "pymssql"), ("oracle", "oracledb"), ("clickhouse", "clickhouse_connect")],
)
def test_a_missing_extra_says_how_to_get_it(monkeypatch, extra, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(JobError, match=rf"pip install 'headrace\[{extra}\]'"):
        load(extra)
