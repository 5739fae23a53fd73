"""MySQL's and MariaDB's own ways."""

import socket
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.api import workflow
from tests.support.certificates import write_certificate
from tests.support.mariadb import PASSWORD, ask
from tests.support.stack import Stack
from tests.support.waiting import eventually

BODY = "CREATE PROCEDURE p() BEGIN DECLARE n INT DEFAULT 1; IF n THEN SELECT 'a;b'; END IF; END"
# Unlike SLEEP, it does not notice that its client has gone.
SLOW = "insert into t select benchmark(99999999999, md5('a'))"
ENCRYPTED = "select variable_value <> '' from information_schema.session_status "
ENCRYPTED += "where variable_name = 'ssl_cipher'"


def at_work(url):
    found = "select id from information_schema.processlist where db = database() and info like %s"
    return ask(url, found, "insert into t%")


@pytest.mark.parametrize("script", [f"{BODY};", f"DELIMITER $$\n{BODY}$$\nDELIMITER ;"])
def test_a_procedure_is_one_statement_and_the_log_says_that_it_commits(mysql, script):
    table = mysql.table(f"{script}\nCALL p();")
    assert (table["rows"], table["log"].count("Statement")) == ([["a;b"]], 2)
    assert "no transaction around it, since statement 1" in table["log"]


def test_a_dump_runs_with_its_special_comments(mysql):
    script = "/*!40101 SET @a = 'x;' */;\n/*!99999 SET @a = 2 */;\nselect @a, 'it\\'s;', \"b\" # c;"
    assert mysql.rows(script) == [["x;", "it's;", "b"]]


def test_a_procedure_that_fails_after_its_first_table_fails_the_job(mysql):
    script = "create procedure p() begin select 1; select nope; end; call p()"
    assert "nope" in mysql.error(script, "query")


def test_the_log_admits_what_cannot_be_rolled_back(mysql):
    ask(mysql.url, "create table t (n int) engine = MyISAM")
    assert "cannot undo" in mysql.do("sql", "insert into t values (1); select nope")["log"]


def test_a_syntax_error_names_its_line(mysql):
    assert mysql.error("do 1;\nselect 1,\n from").startswith("statement 2, line 3: You have")


def test_a_limit_does_not_cut_short_a_function_that_writes(mysql):
    ask(mysql.url, "create table t (n int)")
    ask(
        mysql.url, "create function put(n int) returns int begin insert t values (n); return n; end"
    )
    assert mysql.rows("select put(seq) from seq_1_to_20000", limit=1) == [[1]]
    assert ask(mysql.url, "select count(*) from t") == [(20_000,)]


def test_cells_keep_their_values(mysql):
    cells = {
        "9007199254740993": 9007199254740993,
        "18446744073709551615": "18446744073709551615",
        "1.10": "1.10",
        "0.1e0": 0.1,
        "null": None,
        "''": "",
        "'🙂'": "🙂",
        "x'00ff'": "\\x00ff",
        "cast('0000-00-00' as date)": "0000-00-00",
        "time '-838:59:59'": "-838:59:59",
        "timestamp '2027-01-04 02:30:00.000001'": "2027-01-04T02:30:00.000001",
        "b": 5,
    }
    setup = "create table t (b bit(3)); insert t values (5);"
    table = mysql.table(f"{setup} select {', '.join(cells)} from t")
    assert table["rows"] == [list(cells.values())]
    assert table["columns"][2] == {"name": "1.10", "type": "decimal"}


def test_a_script_reads_no_file_of_the_executor(mysql, scratch):
    (scratch / "a.csv").write_text("1\n")
    script = f"create table t (n int); load data local infile '{scratch}/a.csv' into table t"
    assert "excel job" in mysql.error(script)


def test_cancel_stops_the_statement_on_the_server(api, mysql):
    ask(mysql.url, "create table t (n int)")
    api.apply(workflow(mysql.job("sql", SLOW)))
    run = api.start()
    eventually(lambda: at_work(mysql.url))
    api.command(run, "cancel")
    assert api.finish(run)["state"] == "cancelled"
    assert (at_work(mysql.url), ask(mysql.url, "select n from t")) == ([], [])


def test_a_lost_attempts_statement_is_ended_before_its_retry(mariadb):
    url = mariadb.new_database()
    ask(url, "create table t (n int)")
    with Stack(lease="2s") as stack:
        api = stack.api()
        slow = {"name": "j", "type": "sql", "connection": "db", "sql": SLOW, "retry": {"max": 1}}
        api.apply({"kind": "Connection", "name": "db", "url": url}, workflow(slow))
        run = api.start()
        first = eventually(lambda: at_work(url))
        for part, pid in stack.info["pids"].items():
            if part.startswith("executor"):
                psutil.Process(pid).kill()
        second = eventually(lambda: (found := at_work(url)) != first and found)
        assert first[0] not in second
        api.command(run, "cancel")
        api.finish(run)


def test_a_wrong_password_database_or_port_says_so(connect, mariadb):
    assert "Access denied" in connect(mariadb.url, password="not-this").error("do 1")
    assert "Unknown database 'nope'" in connect(f"{mariadb.url}/nope").error("do 1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"mysql://127.0.0.1:{closed.getsockname()[1]}/dw"
        assert "connection refused" in connect(url).error("do 1")


def test_a_jdbc_url_needs_no_jar(connect, mariadb):
    parts = urlsplit(mariadb.new_database())
    options = f"user=tester&password={PASSWORD}&useSSL=false&serverTimezone=UTC"
    db = connect(f"jdbc:mysql://127.0.0.1:{parts.port}{parts.path}?{options}")
    assert db.rows(ENCRYPTED) == [[0]]


def test_tls_is_used_and_checked_as_the_options_ask(connect, mariadb, scratch):
    def with_options(**options):
        return connect(mariadb.url, options=options)

    assert with_options().rows(ENCRYPTED) == [[1]]
    assert with_options(sslrootcert=str(mariadb.certificate)).rows(ENCRYPTED) == [[1]]
    other = write_certificate(scratch)[0].read_text()
    assert "not trusted" in with_options(sslmode="require", sslrootcert=other).error("do 1")
    assert "not trusted" in with_options(sslmode="verify-full").error("do 1")
    (scratch / "certificate.pem").chmod(0)
    assert "cannot read" in with_options(sslrootcert=f"{scratch}/certificate.pem").error("do 1")
