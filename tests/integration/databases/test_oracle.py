"""Oracle: the real python-oracledb, against a mock of its protocol."""

import socket
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.support.api import error_of, workflow
from tests.support.certificates import write_signed_certificate
from tests.support.databases import sync_job
from tests.support.mocks import tns
from tests.support.mocks.drivers import Client
from tests.support.mocks.server import PASSWORD, USER, Server
from tests.support.ports import free_ports
from tests.support.waiting import eventually

DOCUMENT = '{"a": 1.5, "b": 0.12345678901234567890123}'
# Each type, a value, and its cell if that is another.
VALUES = [
    ("BOOLEAN", 0, False),
    ("NUMBER(19,0)", 9007199254740993),
    ("NUMBER(5,2)", "-0.05"),
    ("NUMBER(5,-2)", "1200"),
    ("NUMBER", "1234567890123456789012345678.0123456789"),
    ("NUMBER(126,-127)", "0.0000000001"),
    ("BINARY_FLOAT", 0.1),
    ("BINARY_DOUBLE", -0.1 - 0.2),
    ("BINARY_DOUBLE", "-Infinity"),
    ("VARCHAR2", "a\t🙂 "),
    ("NVARCHAR2", "ü🙂"),
    ("CLOB", "ü" * 9000),
    ("RAW", b"\0\xff", "\\x00ff"),
    ("BLOB", b"\0\xff", "\\x00ff"),
    ("DATE", "0001-01-01 02:30:00", "0001-01-01T02:30:00"),
    ("TIMESTAMP(6)", "2027-01-04 02:30:00.000001", "2027-01-04T02:30:00.000001"),
    ("TIMESTAMP(9)", "2027-01-04 02:30:00.123456789", "2027-01-04T02:30:00.123456789"),
    ("TIMESTAMP(9)", "2027-01-04 02:30:10", "2027-01-04T02:30:10"),
    ("TIMESTAMP_TZ(6)", "2027-01-04 02:30:00.05-03:30", "2027-01-04T02:30:00.05-03:30"),
    ("TIMESTAMP_LTZ(6)", "2027-01-04 02:30:00+00:00", "2027-01-04T02:30:00+00:00"),
    ("INTERVAL_DS(2,9)", "-01 02:03:04.000000001", "-1 days -02:03:04.000000001"),
    ("INTERVAL_YM(2,0)", "+10-02", "10 years 2 mons"),
    ("JSON", DOCUMENT, {"a": 1.5, "b": "0.12345678901234567890123"}),
    ("JSON", '"text"', "text"),
    ("JSON_TEXT", DOCUMENT),
    ("JSON_CLOB", DOCUMENT),
    ("VECTOR", "[1.5E+000,-2.0E-001]", [1.5, -0.2]),
]


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Server(tns.Oracle, tmp_path) as server:
        server.url = f"oracle://127.0.0.1:{server.port}/shop"
        server.create("t", {"N": "NUMBER(9,0)"})
        yield server


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def db(server, connect):
    return connect(server.url, user=USER, password=PASSWORD)


def test_every_type_keeps_its_value(server, client):
    columns = {f"C{n}": declared for n, (declared, *_) in enumerate(VALUES)}
    server.create("every", columns, [value for _, value, *_ in VALUES], [None] * len(VALUES))
    cells, nulls = client.cells("/* all */ select * from every -- of them")
    assert cells == [cell for *_, cell in VALUES]
    assert nulls == [None] * len(VALUES)
    for name, cell in zip(columns, cells, strict=True):
        assert client.cells(f"select {name} from every", most=1) == [[cell]]


def test_what_cannot_be_read_exactly_is_refused(server, client):
    server.create("odd", {"SPOT": "OBJECT", "AT": "TIMESTAMP_TZ(6)"}, (None, None))
    assert 'the column "SPOT" holds an object' in str(client.error("select * from odd"))
    assert '2 columns are named "AT"' in str(client.error("select at, at from odd"))


def test_an_error_fails_a_statement_and_a_warning_does_not(server, client):
    server.insert("t", *[(n,) for n in range(5)])
    assert client.cells("select n from t", most=4) == [[0], [1], [2], [3]]
    assert client.driver.execute("update t set n = n") == 5
    error = client.error("select 'üüüüüüüü'\nfrom\nnope\nwhere\n1 = 1")
    assert (str(error), error.lines) == ("ORA-00942: table or view does not exist", 2)
    assert "does not compile" in str(client.error("create procedure p is nope"))
    assert client.cells("select cast(avg(n) as int) from t") == [["2"]]
    assert "ORA-24347" in client.said[0]["notice"]
    assert not client.error("shutdown").refused


def test_a_refused_sign_in_says_why(server):
    with Client(f"jdbc:oracle:thin:@127.0.0.1:{server.port}:shop") as client:
        assert client.driver.version() == f"Oracle {tns.VERSION}"
    refusal = Client(server.url, password="other").refusal()
    assert refusal == "ORA-01017: invalid username/password; logon denied"
    assert '"shopping" is not registered' in Client(f"{server.url}ping").refusal()
    [closed] = free_ports(1)
    assert "connection refused" in Client(f"oracle://127.0.0.1:{closed}/shop").refusal()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"oracle://127.0.0.1:{silent.getsockname()[1]}/shop?connect_timeout=1"
        assert "no answer" in Client(url).refusal()


def test_tls_is_checked_as_asked_however_the_address_is_written(tmp_path):
    authority, *certificate = write_signed_certificate(tmp_path / "ours")
    other, *_ = write_signed_certificate(tmp_path / "other")
    with Server(tns.Oracle, tmp_path, certificate) as secure:
        place, data = f"127.0.0.1:{secure.port}/shop", "(connect_data=(service_name=shop))"
        address = f"(address = (protocol = tcp)(host=127.0.0.1)(port={secure.port}))"
        for written in (place, f"tcp://{place}", f"(description={address}{data})"):
            url = f"jdbc:oracle:thin:@{written}"
            with Client(
                url, options={"sslrootcert": str(authority), "sslmode": "verify-ca"}
            ) as client:
                assert client.cells("select 'a' from dual") == [["a"]]
        assert "not trusted" in Client(url, options={"sslrootcert": str(other)}).refusal()


def test_a_lost_attempts_session_is_ended_by_a_user_who_may(server, client):
    with Client(server.url, name="lost") as lost:
        server.may_kill = False
        assert not client.driver.end_others(["lost"])
        server.may_kill = True
        assert client.driver.end_others(["lost"])
        assert not lost.error("select 1 from dual").refused


def test_a_script_is_one_transaction_unless_it_ends_its_own(api, server, db):
    add = "insert into t values ({});\n".format
    scripts = {
        "undone": add(1) + "select *\nfrom nope",
        "own": f"{add(2)}rollback;\n{add(3)}",
        "done": f"{add(4)}begin null; end;\n/\nselect n from t where n = 4",
    }
    run = api.run_jobs(*(db.job("query", sql, name=name) for name, sql in scripts.items()))
    assert error_of(run, "undone") == "statement 2, line 3: ORA-00942: table or view does not exist"
    assert api.result(run, "done")["rows"] == [[4]]
    assert server("select n from t order by n") == [(3,), (4,)]


def test_cancel_reaches_the_server(api, server, db):
    script = "insert into t values (1);\nbegin dbms_session.sleep(3600); end;\n/"
    api.apply(workflow(db.job("sql", script)))
    run = api.start()
    eventually(lambda: server.sleepers)
    api.command(run, "cancel")
    [job] = api.finish(run)["jobs"]
    assert (job["state"], server.sleepers, server("select n from t")) == ("cancelled", set(), [])
    assert "confirm" not in str(job)


def test_a_source_is_read_with_its_types_and_then_only_what_is_new(api, server, db, database):
    columns = {"ID": "NUMBER(38,0)", "SEEN": "TIMESTAMP_TZ(9)", "WAIT": "INTERVAL_DS(2,6)"}
    columns |= {"DOC": "JSON", "RATIO": "BINARY_FLOAT", "SPOT": "OBJECT"}
    rest, great = ("-01 02:00:00.000000", DOCUMENT, 0.1, None), str(10**30)
    rows = (1, "2020-01-03 09:00:00+00:00", *rest), (great, "2020-01-04 11:00:00.5+01:00", *rest)
    server.create("s", columns, *rows)
    target = database("postgres")
    keys = {"mode": "upsert", "keys": "id", "incremental": {"column": "seen"}}
    keys["columns"] = [{"from": name, "to": name.lower()} for name in list(columns)[:-1]]
    source = {"connection": "db", "table": "s"}
    run = api.run_jobs(sync_job(source, target.at("t", create=True), **keys))
    assert run["jobs"][0]["output"] == 2, error_of(run, "j")
    seen = datetime(2020, 1, 4, 10, 0, 0, 500000, UTC)
    assert target("select id, seen, wait::text, doc::text, ratio::text from t where id > 1") == [
        (Decimal(great), seen, "-1 days -02:00:00", DOCUMENT, "0.1")
    ]

    server.insert("s", (3, "2020-01-05 10:00:00-05:00", *rest))
    assert api.run()["jobs"][0]["output"] == 2
    assert target("select count(*) from t") == [(3,)]

    server.insert("s", (4, "2020-01-06 10:00:00.000000001+00:00", *rest))
    assert "would be rounded to 6 decimals of a second" in error_of(api.run(), "j")
