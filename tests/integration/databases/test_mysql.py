"""MySQL's and MariaDB's own ways."""

import socket
from urllib.parse import urlsplit

import pytest

from tests.support.certificates import write_certificate
from tests.support.mariadb import PASSWORD, ask

BODY = "CREATE PROCEDURE p() BEGIN DECLARE n INT DEFAULT 1; IF n THEN SELECT 'a;b'; END IF; END"
CIPHER = "show session status like 'ssl_cipher'"


@pytest.fixture(params=["mariadb", pytest.param("mysql_server", marks=pytest.mark.wide)])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def mysql(connect, server):
    return connect(server.new_database())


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
    body = "deterministic begin insert t values (n); return n; end"
    ask(mysql.url, f"create function put(n int) returns int {body}")
    ask(mysql.url, "create table s (n int); insert s values " + ",".join(["(1)"] * 20_000))
    assert mysql.rows("select put(n) from s", limit=1) == [[1]]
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
        "time '-838:59:59'": "-838:59:59",
        "timestamp '2027-01-04 02:30:00.000001'": "2027-01-04T02:30:00.000001",
        "b": 5,
        "coalesce(b, b)": 5,
        "(select max(b) from t)": 5,
        "d": "0000-00-00",
    }
    ask(mysql.url, "create table t (b bit(3), d date, f float)")
    ask(mysql.url, "insert ignore t values (5, 0, 1234567)")
    table = mysql.table(f"select {', '.join(cells)} from t")
    assert table["rows"] == [list(cells.values())]
    assert table["columns"][2] == {"name": "1.10", "type": "decimal"}
    # A FLOAT among them makes them all come by the other protocol.
    query = f"select {', '.join(cells)}, f from t"
    for script in (query, f"create procedure p() {query}; call p()"):
        assert mysql.rows(script) == [[*cells.values(), 1234567]]


def test_a_computed_bit_is_right_or_refused(mysql):
    ask(mysql.url, "create table t (b bit(8)); insert t values (5), (53)")  # 53 is the digit 5
    assert mysql.rows("select b, coalesce(b) + 0 from t") == [[5, 5], [53, 53]]
    for sql in ("select coalesce(b) as b from t", "select b from t union all select b from t"):
        assert '"b" is a computed BIT, whose 5 and 53' in mysql.error(sql, "query")


def test_a_table_of_floats_is_cut_at_its_limit_and_can_fail_late(mysql):
    ask(mysql.url, "create table t (f float); insert t values " + ",".join(["(0.1)"] * 999))
    ask(mysql.url, "create function f() returns int deterministic return 1")  # not called
    endless = "select /*+ no_bnl() */ a.f from t a, t b, t c, t d"
    assert mysql.rows(endless, limit=2) == [[0.1], [0.1]]
    assert "more than 1 row" in mysql.error("select f, (select f from t) from t", "query")


def test_a_script_reads_no_file_of_the_executor(mysql, scratch):
    (scratch / "a.csv").write_text("1\n")
    script = f"create table t (n int key); load data local infile '{scratch}/a.csv' into table t"
    assert "excel job" in mysql.error(script)


def test_a_wrong_password_database_or_port_says_so(connect, server):
    assert "Access denied" in connect(server.url, password="not-this").error("do 1")
    assert "Unknown database 'nope'" in connect(f"{server.url}/nope").error("do 1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"mysql://127.0.0.1:{closed.getsockname()[1]}/dw"
        assert "connection refused" in connect(url).error("do 1")


def test_a_jdbc_url_needs_no_jar(connect, server):
    parts = urlsplit(server.new_database())
    options = f"user=tester&password={PASSWORD}&useSSL=false&serverTimezone=UTC"
    db = connect(f"jdbc:mysql://127.0.0.1:{parts.port}{parts.path}?{options}")
    assert db.rows(CIPHER) == [["Ssl_cipher", ""]]


def test_tls_is_used_and_checked_as_the_options_ask(connect, server, scratch):
    def with_options(**options):
        return connect(server.url, options=options)

    assert with_options().rows(CIPHER)[0][1]
    assert with_options(sslrootcert=str(server.certificate)).rows(CIPHER)[0][1]
    other = write_certificate(scratch)[0].read_text()
    assert "not trusted" in with_options(sslmode="require", sslrootcert=other).error("do 1")
    assert "not trusted" in with_options(sslmode="verify-full").error("do 1")
    (scratch / "certificate.pem").chmod(0)
    assert "cannot read" in with_options(sslrootcert=f"{scratch}/certificate.pem").error("do 1")


@pytest.mark.wide
def test_a_first_sign_in_without_tls_needs_the_option_that_its_error_names(connect, mysql_server):
    for option in ("allow_public_key_retrieval", "allowPublicKeyRetrieval"):
        ask(mysql_server.url, "flush privileges")  # so that it has seen no password
        url = f"{mysql_server.url}?sslmode=disable"
        assert "`allow_public_key_retrieval: true`" in connect(url).error("do 1")
        assert connect(url, options={option: True}).rows("select 1") == [[1]]
