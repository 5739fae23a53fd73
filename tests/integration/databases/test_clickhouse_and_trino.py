"""What the two databases that are reached over HTTP, and are only sources, must both do."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from headrace.prql.compiler_client import compile_prql
from headrace_executor.databases.generic.errors import why_unreachable
from tests.support.api import error_of, job, ok, states
from tests.support.databases import ENGINES, case, sync_job
from tests.support.drivers import failure_of, signed_in
from tests.support.waiting import eventually
from tests.unit.templates.quoting.awkward import awkward_texts, outside, render

pytestmark = pytest.mark.parametrize("kind", [case("clickhouse"), case("trino")])

BIG = "1234567890123456789012345678901234567"
# A column's type, and the values of three rows.
MARKS = {
    "clickhouse": [
        ("UInt256", f"'{BIG}0{BIG}001'", f"'{BIG}0{BIG}002'", f"'{BIG}0{BIG}003'"),
        ("Decimal(38, 1)", f"'{BIG}.1'", f"'{BIG}.2'", f"'{BIG}.3'"),
        ("Float64", "0.1", "0.2", "nan"),
        ("Date", "'2020-01-01'", "'2020-01-02'", "'2020-01-03'"),
        # Berlin's clocks go back between the last two.
        ("DateTime('Europe/Berlin')", "1603580000", "1603587000", "1603587700"),
        ("DateTime64(9)", "'2020-01-01'", *(f"'2020-01-02 00:00:00.00000000{n}'" for n in (1, 2))),
        ("Enum8('a' = 3, 'b' = 2, 'c' = 1)", "'a'", "'b'", "'c'"),
        ("LowCardinality(String)", "'2020-01-01'", "'2020-01-02 10:00'", "'2020-01-02T11:00'"),
    ],
    "trino": [
        ("decimal(38, 0)", *(f"decimal '{BIG}{n}'" for n in (1, 2, 3))),
        ("double", "0.1", "0.2", "nan()"),
        ("date", *(f"date '2020-01-0{n}'" for n in (1, 2, 3))),
        (
            "timestamp(3) with time zone",
            *(f"from_unixtime({n}, 'Europe/Berlin')" for n in (1603580000, 1603587000, 1603587700)),
        ),
        (
            "timestamp(12)",
            "timestamp '2020-01-01 00:00'",
            *(f"timestamp '2020-01-02 00:00:00.00000000000{n}'" for n in (1, 2)),
        ),
        ("char(3)", "'a'", "'b'", "'c'"),
        ("varchar", "'2020-01-01'", "'2020-01-02 10:00'", "'2020-01-02T11:00'"),
    ],
}
PRQL = {
    "sort a | select {x = a / 2, y = m / 4}": [["0.5", "0.25"], ["3.5", "0.25"]],
    'sort a | take 2..2 | select {f"{s}{a}", text.length s}': [["Éb7", "2"]],
    "filter a > 1 | select {text.lower s, text.extract 1 1 s}": [["éb", "É"]],
    'filter s ~= "^c" | aggregate {a = sum a, z = concat_array s}': [["1", "c"]],
    "filter a > 7 | aggregate {min a, average a}": [[None, None]],
    "sort a | select {x = lag 1 a}": [[None], ["1"]],
    "join side:left u = t (t.a == u.a + 6) | sort t.a | select {x = u.a}": [[None], ["1"]],
    "filter @2027-01-04T10:00:00Z + 1weeks > @2027-01-11T10:00:00+01:00 + 5milliseconds"
    " | aggregate {count this}": [["2"]],
}


@pytest.fixture
def url(request, kind):
    return request.getfixturevalue(kind).new_database()


@pytest.mark.wide
def test_each_type_of_watermark_reads_on_from_its_value(api, database, kind):
    source, target, marks = database(kind), database("postgres"), MARKS[kind]
    source.create("t", id="int", **{f"c{n}": mark[0] for n, mark in enumerate(marks)})
    jobs = [
        sync_job(
            source.at("t"),
            target.at(f"t{n}", create=True),
            name=f"j{n}",
            mode="upsert",
            keys="id",
            columns=["id"],
            incremental={"column": f"c{n}"},
        )
        for n in range(len(marks))
    ]

    def add_and_run(*ids):
        rows = (f"({n}, {', '.join(mark[n] for mark in marks)})" for n in ids)
        source(f"insert into t values {', '.join(rows)}")
        run = api.run_jobs(*jobs)
        return [job(run, name)["output"] or error_of(run, name) for name in states(run)]

    assert add_and_run(1, 2) == [2] * len(marks)
    # The day before a date is read again, in case a row was late.
    assert add_and_run(3) == [3 if mark[0].lower() == "date" else 2 for mark in marks]


def test_a_source_with_no_rows_leaves_no_watermark(api, database, kind):
    source, target = database(kind), database("postgres")
    source.create("t", id="integer", name="varchar")
    keys = {"mode": "upsert", "keys": "id"}
    run = api.run_jobs(
        *(
            sync_job(
                source.at("t"), target.at(c, create=True), name=c, incremental={"column": c}, **keys
            )
            for c in ("id", "name")
        )
    )
    assert (run["state"], ok(api.get("workflows/w/watermarks"))["items"]) == ("succeeded", [])


def test_a_value_arrives_as_it_is_in_a_string_and_in_a_name(url):
    driver, texts = signed_in(url), awkward_texts(seed=14, count=40)
    dialect = driver.address.dialect
    strings = (render("sql", f"'${{x}}' as c{n}", outside(t), dialect) for n, t in enumerate(texts))
    assert driver.rows_of(f"select {', '.join(strings)}") == [texts]
    names = list(dict.fromkeys(f"a{text}" for text in texts))
    columns, _ = driver.open(f"select {', '.join(f'1 {dialect.quote_name(n)}' for n in names)}", 1)
    assert [column.name for column in columns] == names
    driver.close()


def test_prql_means_what_it_means_elsewhere(kind, url):
    driver = signed_in(url)
    options = ENGINES[kind].table_options
    driver.execute(f"create table t (a integer, m decimal(3, 1), s varchar) {options}")
    driver.execute("insert into t values (7, 1, 'Éb'), (1, 1, 'c')")
    compiled = {q: compile_prql(f"from t | {q}", driver.address.dialect) for q in PRQL}
    assert {query: driver.rows_of(sql) for query, sql in compiled.items()} == PRQL


def test_a_retry_ends_the_statement_of_a_lost_attempt(kind, url):
    engine, lost, retry = ENGINES[kind], signed_in(url, "lost"), signed_in(url, "retry")
    with ThreadPoolExecutor() as pool:
        failure = pool.submit(failure_of, lost, engine.endless_work)
        eventually(lambda: engine.is_working(url))
        assert retry.end_others(["another"])
        assert engine.is_working(url)
        assert retry.end_others(["another", "lost"])
        assert not engine.is_working(url)
        assert failure.result().refused


def test_closing_between_two_fetches_ends_the_query(kind, url):
    engine, driver = ENGINES[kind], signed_in(url)
    driver.open(engine.endless_rows, None)
    assert driver.fetch(1) == [["1"]]
    assert engine.running(url) == [engine.endless_rows]
    driver.close()
    assert engine.running(url) == []


@pytest.mark.filterwarnings("ignore:Unverified HTTPS request")
def test_a_certificate_is_checked_as_sslmode_says(request, kind):
    server = request.getfixturevalue(kind)
    trusted = {"sslrootcert": str(server.authority)}

    def sign_in(host, **options):
        url = f"{kind}://tester@{host}:{server.tls_port}"
        try:
            return signed_in(url, password=server.password, options=options).version()
        except Exception as error:
            return why_unreachable(error, 0)

    assert "is not trusted" in sign_in("127.0.0.1", sslmode="verify-full")
    assert "is not trusted (Hostname mismatch" in sign_in("localhost", **trusted)
    for signed in (
        sign_in("127.0.0.1", **trusted),
        sign_in("localhost", sslmode="verify-ca", **trusted),
        sign_in("localhost", sslmode="require"),
    ):
        assert signed.startswith(ENGINES[kind].product)
