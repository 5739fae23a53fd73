"""SQL Server: the real pymssql, against a mock of its protocol."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.support.api import error_of, workflow
from tests.support.certificates import write_signed_certificate
from tests.support.databases import sync_job
from tests.support.mocks import tds
from tests.support.mocks.drivers import Client
from tests.support.mocks.server import PASSWORD, USER, Server
from tests.support.ports import free_ports
from tests.support.waiting import eventually

UUID = "6f9619ff-8b86-d011-b42d-00c04fc964ff"
# Each type, a value, and its cell if that is another.
VALUES = [
    ("bit", 1, True),
    ("tinyint", 255),
    ("smallint", -32768),
    ("int", 0),
    ("bigint", 9007199254740993),
    ("decimal(38,10)", "-1234567890123456789012345678.0123456789"),
    ("decimal(3,2)", "1.10"),
    ("money", "-922337203685477.5808"),
    ("smallmoney", "0.1234"),
    ("real", 0.1),
    ("real", 3.4028235e38),
    ("float", 0.1 + 0.2),
    ("nvarchar(9)", "a\0\t🙂 "),
    ("nvarchar(9)", ""),
    ("nvarchar(max)", "ü" * 9000),
    ("nvarchar(max)", ""),
    ("varchar(9)", "€é"),
    ("xml", "<a>ü</a>"),
    ("varbinary(9)", b"\0\xff", "\\x00ff"),
    ("varbinary(max)", b"", "\\x"),
    ("hierarchyid", b"\x58", "\\x58"),
    ("uniqueidentifier", UUID),
    ("date", "0001-01-01"),
    ("time(7)", "23:59:59.9999999"),
    ("time(0)", "00:00:01"),
    ("smalldatetime", "2027-01-04 02:30:00", "2027-01-04T02:30:00"),
    ("datetime", "1753-01-01 02:30:00.007", "1753-01-01T02:30:00.007000"),
    ("datetime2(7)", "9999-12-31 23:59:59.9999999", "9999-12-31T23:59:59.9999999"),
    ("datetime2(7)", "2027-01-04 02:30:00.0000001", "2027-01-04T02:30:00.0000001"),
    ("datetime2(3)", "2027-01-04 02:30:00.5", "2027-01-04T02:30:00.500000"),
    ("datetimeoffset(7)", "2027-01-04 23:30:00.1234567-03:30", "2027-01-04T23:30:00.1234567-03:30"),
]


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FREETDSCONF", "")
    with Server(tds.SqlServer, tmp_path) as server:
        server.url = f"sqlserver://127.0.0.1:{server.port}/shop"
        state = {"snapshot_isolation_state": "tinyint", "is_read_committed_snapshot_on": "bit"}
        server.create("databases", {"name": "nvarchar(128)"} | state, ("shop", 0, 0))
        server.create("t", {"n": "int"})
        yield server


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def db(server, connect):
    return connect(server.url, user=USER, password=PASSWORD)


def test_every_type_keeps_its_value(server, client):
    columns = {f"c{n}": declared for n, (declared, *_) in enumerate(VALUES)}
    server.create("every", columns, [value for _, value, *_ in VALUES], [None] * len(VALUES))
    cells, nulls = client.cells("select * from every")
    assert cells == [cell for *_, cell in VALUES]
    assert nulls == [None] * len(VALUES)
    server.create("odd", {"v": "sql_variant", "half": "nvarchar(9)"}, (7, b"a\0\x3d\xd8b\0"))
    assert "no characters" in str(client.error("select half from odd"))
    assert '"v", is a sql_variant' in str(client.error("select v from odd"))


def test_a_batch_gives_its_last_table_and_fails_at_any_statement(server, client):
    server.insert("t", (1,), (2,), (3,))
    batch = "select n from t; print 'between'; select -n from t; delete from t where n = 3"
    assert client.cells(batch, most=2) == [[-1], [-2]]
    assert client.said == [{"notice": "between"}]
    assert client.cells("select n from t; select n from t where n > 5") == []
    assert client.driver.execute("select n from t; select 'other'") == 2
    assert client.driver.execute("update t set n = n") == 2
    for before in ("select n from t", "update t set n = n"):
        error = client.error(f"{before};\n\nselect * from nope")
        assert (str(error), error.lines, error.refused) == ("no such table: nope.", 2, True)
    assert not client.error("shutdown").refused


def test_raiserror_fails_only_above_severity_10(client):
    batch = "".join(f"raiserror('at {n}', {n}, 1);" for n in range(11))
    assert client.cells(f"{batch} select 1") == [[1]]
    assert client.said == [{"notice": f"at {n}"} for n in range(11)]
    assert str(client.error("raiserror('no rows', 16, 1)")) == "no rows"


def test_a_refused_sign_in_says_why(server):
    with Client(f"jdbc:sqlserver://127.0.0.1\\any:{server.port};databaseName=shop") as client:
        assert client.driver.version() == tds.VERSION
    assert Client(server.url, password="other").refusal().startswith("Login failed for user 'etl'.")
    assert "open that database" in Client(f"{server.url}ping").refusal()
    [closed] = free_ports(1)
    assert "refused" in Client(f"sqlserver://127.0.0.1:{closed}/shop").refusal()


def test_an_instance_is_looked_for_by_name_unless_a_port_is_given():
    for place, server in {"db\\erp": "db\\erp", "db\\erp:1500": "db:1500"}.items():
        assert Client(f"jdbc:sqlserver://{place};databaseName=shop").driver._server() == server


def test_tls_is_checked_as_asked_and_never_done_without(server, tmp_path):
    assert "TLS" in Client(server.url, options={"sslmode": "require"}).refusal()
    authority, *certificate = write_signed_certificate(tmp_path / "ours")
    other, *_ = write_signed_certificate(tmp_path / "other")
    with Server(tds.SqlServer, tmp_path, certificate) as secure:
        url = f"sqlserver://127.0.0.1:{secure.port}/shop"
        for options in ({}, {"sslrootcert": authority.read_text()}):
            with Client(url, options=options) as client:
                assert client.cells("select 1") == [[1]]
        assert "certificate" in Client(url, options={"sslrootcert": str(other)}).refusal()


def test_a_lost_attempts_session_is_ended_by_a_user_who_may(server, client):
    with Client(server.url, name="lost") as lost:
        server.may_kill = False
        assert not client.driver.end_others(["lost"])
        server.may_kill = True
        assert client.driver.end_others(["lost"])
        assert not lost.error("select 1").refused


def test_a_script_is_one_transaction_unless_it_has_its_own(api, server, db):
    scripts = {
        "undone": "insert into t values (1)\nGO\nprint 'a';\nselect * from nope",
        "left-open": "begin transaction; insert into t values (2)",
        "done": "insert into t values (3)\nGO 2\nselect count(*) from t where n = 3",
    }
    run = api.run_jobs(*(db.job("query", sql, name=name) for name, sql in scripts.items()))
    assert error_of(run, "undone") == "statement 2, line 4: no such table: nope."
    assert "has no COMMIT" in error_of(run, "left-open")
    assert api.result(run, "done")["rows"] == [[2]]
    assert server("select n from t") == [(3,), (3,)]


def test_cancel_reaches_the_server(api, server, db):
    api.apply(workflow(db.job("sql", "insert into t values (1); waitfor delay '01:00'")))
    run = api.start()
    eventually(lambda: server.sleepers)
    api.command(run, "cancel")
    [job] = api.finish(run)["jobs"]
    assert (job["state"], server.sleepers, server("select n from t")) == ("cancelled", set(), [])
    assert "confirm" not in str(job)


def test_a_source_is_read_with_its_types_in_one_snapshot_and_then_only_what_is_new(
    api, server, db, database
):
    columns = {"id": "int", "seen": "datetime", "price": "decimal(9,2)", "ratio": "real"}
    columns |= {"paid": "bit", "tag": "uniqueidentifier", "at": "datetimeoffset(7)"}
    rest = ("1.10", 0.1, 1, UUID, "2020-01-04 02:30:00.123456+01:00")
    server.create(
        "s", columns, (1, "2020-01-03 09:00:00", *rest), (2, "2020-01-04 10:00:00.007", *rest)
    )
    target = database("postgres")
    keys = {
        "mode": "upsert",
        "keys": "id",
        "incremental": {"column": "seen"},
        "partition_key": "id",
    }
    source = {"connection": "db", "table": "s"}
    run = api.run_jobs(sync_job(source, target.at("t", create=True), **keys))
    assert run["jobs"][0]["output"] == 2, error_of(run, "j")
    assert "its writers wait" in (log := api.logs(run, "j")) and "in one statement" in log
    assert "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE" in server.heard
    types = (
        "select format_type(atttypid, atttypmod) from pg_attribute where attrelid = 't'::regclass"
    )
    assert ", ".join(name for (name,) in target(f"{types} and attnum > 0 order by attnum")) == (
        "integer, timestamp without time zone, numeric(9,2), real, boolean, uuid, "
        "timestamp with time zone"
    )
    at = datetime(2020, 1, 4, 1, 30, 0, 123456, UTC)
    assert target("select price, ratio::text, at from t") == [(Decimal("1.10"), "0.1", at)] * 2

    server("update databases set snapshot_isolation_state = 1")
    server.insert("s", (3, "2020-01-05 10:00:00", *rest))
    assert (run := api.run())["jobs"][0]["output"] == 2
    assert "SET TRANSACTION ISOLATION LEVEL SNAPSHOT" in server.heard
    assert target("select id from t order by id") == [(1,), (2,), (3,)]

    server("update s set at = '2020-01-04 02:30:00.1234567+01:00'")
    assert "would be rounded to 6 decimals of a second" in error_of(api.run(), "j")
