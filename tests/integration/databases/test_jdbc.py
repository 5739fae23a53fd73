"""A database that is reached through an uploaded driver."""

from urllib.parse import urlsplit

import pytest

from tests.support.api import error_of, workflow
from tests.support.databases import SLEEPERS
from tests.support.stack import ask
from tests.support.waiting import eventually


def jdbc_url(url):
    parts = urlsplit(url)
    login = f"user={parts.username}&password={parts.password}"
    return f"jdbc:postgresql://127.0.0.1:{parts.port}{parts.path}?{login}&tcpKeepAlive=true"


@pytest.fixture
def jdbc(with_jar, warehouse):
    ask(warehouse, "create table t (n int)")
    return with_jar(jdbc_url(warehouse))


def test_cells_keep_their_values_and_the_table_is_cut(jdbc):
    cells = {
        "9007199254740993": 9007199254740993,
        "1.10": "1.10",
        "false": False,
        "null::int": None,
        "'{d ?} 🙂'": "{d ?} 🙂",
        "timestamptz '2027-01-04 02:30:00.000001+00'": "2027-01-04T02:30:00.000001+00:00",
        "'\\x00ff'::bytea": "\\x00ff",
        """'{"a": 1}'::jsonb""": {"a": 1},
    }
    table = jdbc.table(f"select {', '.join(cells)}, generate_series(1, 2000000000)", limit=1)
    assert (table["rows"], table["truncated"]) == ([[*cells.values(), 1]], True)


def test_a_select_that_writes_runs_to_its_end_though_its_table_is_cut(jdbc, warehouse):
    ask(
        warehouse,
        "create function f(n int) returns int language sql "
        "as 'insert into t values (n) returning n'",
    )
    assert jdbc.rows("select f(n) from generate_series(1, 9) n", limit=1) == [[1]]
    assert ask(warehouse, "select count(*) from t") == [(9,)]


def test_a_failure_undoes_the_script(jdbc, warehouse):
    error = jdbc.error("insert into t values (1);\nselect nope")
    assert error.startswith('statement 2, line 2: column "nope" does not exist')
    assert ask(warehouse, "select n from t") == []


def test_cancel_stops_the_statement_on_the_server(api, jdbc, warehouse):
    api.apply(workflow(jdbc.job("sql", "insert into t select 1 from pg_sleep(60)")))
    run = api.start()
    eventually(lambda: ask(warehouse, SLEEPERS))
    api.command(run, "cancel")
    [job] = api.finish(run)["jobs"]
    assert (job["state"], ask(warehouse, SLEEPERS)) == ("cancelled", [])
    assert "confirm" not in str(job)


def test_a_wrong_password_or_jar_says_so(with_jar, warehouse):
    place = jdbc_url(warehouse).partition("?")[0]
    wrong = with_jar(place, user="headrace", password="not-this")
    assert "password authentication failed" in wrong.error("select 1")
    hive = with_jar("jdbc:hive2://127.0.0.1:1/default")
    assert "no driver for this URL" in hive.error("select 1")


def test_a_database_of_unknown_dialect_takes_only_input_that_all_read_alike(api, with_jar):
    db = with_jar("jdbc:hsqldb:mem:a", "hsqldb", "libhsqldb-java", user="SA")
    script = """create table t (a varchar(9), b decimal(3, 2));
        insert into t values ('${x}', 1.10); commit; insert into t values ('no', 0); rollback;
        select * from t"""
    api.apply(workflow(db.job("query", script), params={"x": {}}))
    assert api.result(api.run(params={"x": 'a;"b'}), "j")["rows"] == [['a;"b', "1.10"]]
    assert "dialect is not known" in str(api.run(params={"x": "it's"}))


def test_an_unknown_databases_functions_and_procedures_run_to_their_end(api, with_jar):
    db = with_jar("jdbc:hsqldb:mem:a", "hsqldb", "libhsqldb-java", user="SA")
    function = """create function f(n int) returns int begin atomic
        if n = 9 then signal sqlstate '45000' set message_text = 'the last row'; end if; return n;
        end; select f(n) from unnest(sequence_array(1, 9, 1)) as s (n)"""
    procedure = """create procedure p() reads sql data dynamic result sets 1 begin atomic
        declare c cursor with return for values (7); open c; end; call p()"""
    jobs = db.job("query", function, name="f", limit=1), db.job("query", procedure, name="p")
    run = api.run_jobs(*jobs)
    assert "the last row" in (error_of(run, "f") or "")
    assert api.result(run, "p")["rows"] == [[7]]


def test_without_a_jar_the_url_leads_to_the_native_driver(connect, warehouse):
    ask(warehouse, "create schema sales")
    native = connect(f"{jdbc_url(warehouse)}&currentSchema=sales")
    assert native.rows("select current_schema") == [["sales"]]


def test_tls_that_is_required_is_never_done_without(connect, warehouse):
    assert "SSL" in connect(f"{jdbc_url(warehouse)}&sslmode=require").error("select 1")
