"""What is particular to Trino."""

import http.server
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from headrace_executor.databases.generic.errors import LOST
from headrace_executor.errors import JobError
from tests.support.databases import ENGINES
from tests.support.drivers import failure_of, signed_in
from tests.support.trino import ask
from tests.support.waiting import eventually

pytestmark = pytest.mark.wide
TWICE = "from_unixtime(1603587700, 'Europe/Berlin')"


class Gateway(http.server.BaseHTTPRequestHandler):
    """Passes each request on, and then loses the answer in the ways that `faults` lists."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {key: value for key, value in self.headers.items() if key != "Accept-Encoding"}
        url = f"http://127.0.0.1:{self.server.trino.port}{self.path}"
        answer = self.server.client.request(self.command, url, content=body, headers=headers)
        fault = next(self.server.faults, None)
        if fault != "drop":
            self.send_response(503 if fault == "busy" else answer.status_code)
            self.send_header("Content-Length", len(answer.content) + (fault == "cut"))
            self.end_headers()
            self.wfile.write(answer.content)

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def gateway(trino):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server:
        server.trino, server.faults = trino, iter(())
        with httpx.Client(trust_env=False) as server.client:
            threading.Thread(target=server.serve_forever, args=(0.02,)).start()
            yield server
            server.shutdown()


def test_lost_answers_are_asked_for_again_and_nothing_runs_twice(trino, gateway):
    url = trino.new_database()
    driver = signed_in(url.replace(str(trino.port), str(gateway.server_port)))
    driver.execute("create table t (n bigint)")
    gateway.faults = itertools.cycle(["drop", "busy", None, "cut", None])
    assert driver.execute("insert into t select orderkey from tpch.tiny.orders") == 15_000
    assert driver.execute("select * from tpch.tiny.lineitem") == 60_175
    assert ask(url, "select count(*) from t") == [(15_000,)]
    driver._request.max_attempts = 2
    for fault, cause in (("drop", LOST), ("busy", "503")):
        gateway.faults = itertools.repeat(fault)
        failure = failure_of(driver, "insert into t values (1)")
        assert (cause in str(failure), failure.refused) == (True, False)


def test_a_scripts_own_transaction_holds(trino, connect):
    db = connect(trino.new_database("hive"))
    ask(db.url, "create table t (n integer)")
    add = "start transaction; insert into t values (1);"
    assert "nope" in db.error(f"{add} select nope; commit")
    assert "has no COMMIT" in db.error(add)
    assert db.rows(f"{add} rollback; select count(*) from t") == [[0]]
    assert ask(db.url, "select count(*) from t") == [(0,)]
    cut = db.table(f"{add} select comment from tpch.tiny.lineitem; commit", limit=1)
    assert (cut["truncated"], ask(db.url, "select count(*) from t")) == (True, [(1,)])
    assert not ask(
        db.url, "select 1 from system.runtime.transactions where not auto_commit_context"
    )


def test_an_error_names_its_line(trino, connect):
    error = connect(trino.new_database()).error("use tpch.tiny;\nselect\nnope from nation")
    assert error == "statement 2, line 3: Column 'nope' cannot be resolved"


def test_a_time_that_occurs_twice_is_refused_in_a_query_and_right_in_a_sync(sync, database):
    source, target = database("trino"), database("postgres")
    assert "occurs twice" in str(failure_of(signed_in(source.url), f"select {TWICE}"))
    rows = source.at(sql=f"select {TWICE} as at, 'a' as name, uuid() as id")
    sync(rows, target.at("t", create=True), partition_key="id")
    found = target("select extract(epoch from at), pg_typeof(name)::text from t")
    assert found == [(1603587700, "text")]


def test_a_user_who_cannot_kill_does_not_wait_for_a_lost_attempt(trino):
    engine, url = ENGINES["trino"], trino.new_database()
    lost = signed_in(url, "lost")
    with ThreadPoolExecutor() as pool:
        pool.submit(lost.execute, engine.endless_work)
        eventually(lambda: engine.is_working(url))
        has_ended = signed_in(url.replace("tester@", "no_kill@")).end_others(["lost"])
        lost.cancel()
    assert not has_ended


def test_a_wrong_catalog_or_password_fails_a_connection_test(trino):
    with pytest.raises(Exception, match="Catalog 'nope'"):
        signed_in(f"{trino.url}/nope", must_exist=True)
    secure = f"trino://tester@127.0.0.1:{trino.tls_port}"
    with pytest.raises(Exception, match="Invalid credentials"):
        signed_in(secure, password="wrong", options={"sslrootcert": str(trino.authority)})
    with pytest.raises(JobError, match="only over TLS"):
        signed_in(trino.url, password="a", options={"sslmode": "disable"})
