"""What is particular to ClickHouse."""

import json

import pytest
from clickhouse_connect.driver.exceptions import ClickHouseError

from headrace_executor.databases.generic.errors import LOST, DatabaseError
from tests.support.clickhouse import PASSWORD, ask
from tests.support.databases import ENGINES, sync_job
from tests.support.drivers import failure_of, signed_in
from tests.support.site import serving

LATE = "select repeat('x', 1000), throwIf(number = 3000, 'Too big') from numbers(4000) "
LATE += "settings max_block_size = 100"


site = pytest.fixture(serving)


@pytest.fixture
def url(clickhouse):
    return clickhouse.new_database()


def test_a_read_only_user_gets_each_value_exactly_also_within_a_dynamic(url):
    plain = [v for v in ENGINES["clickhouse"].values if not v.declared.startswith("Simple")]
    plain = [value for value in plain if value.cell is not None]
    casts = [f"cast({value.literal} as {value.declared})" for value in plain]
    driver = signed_in(url.replace("tester:", "reader:"))
    [row] = driver.rows_of(f"select {', '.join(f'[{cast}::Dynamic]' for cast in casts)}")
    # JSON has the integers that a cell has as strings.
    cells = [
        int(v.cell) if "Int" in v.declared[:4] and v.declared[-1].isdigit() else v.cell
        for v in plain
    ]
    assert [json.loads(cell)[0] for cell in row] == cells


def test_an_error_keeps_its_cause_also_after_the_first_rows(url):
    driver = signed_in(url)
    late = failure_of(driver, LATE)
    assert str(late).startswith("Too big: ")
    assert str(late).endswith("(FUNCTION_THROW_IF_VALUE_IS_NON_ZERO)")
    with pytest.raises(DatabaseError, match=r"^Too big"):
        driver.execute(LATE)
    assert str(failure_of(driver, "select throwIf(1, 'Too big')")).endswith("IS_NON_ZERO)")


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("select 1 format CSV", "Remove the FORMAT clause"),
        ("select 1, [unhex('ff')] as b", 'the column "b" holds bytes that are not UTF-8'),
        ("select sumState(1) as s", '"s" holds AggregateFunction, which cannot be read'),
        ("select tuple() as t, tuple(tuple())", '"t" is an empty tuple'),
    ],
)
def test_what_gives_no_cell_is_refused_with_advice_but_runs_in_a_script(url, sql, cause):
    driver = signed_in(url)
    assert cause in str(failure_of(driver, sql))
    driver.execute(sql)


def test_a_scripts_use_and_set_hold_for_its_later_statements(url):
    driver = signed_in(url)
    state = "select currentDatabase(), getSetting('mutations_sync'), getSetting('max_threads')"
    driver.execute("set max_threads = 3")
    assert driver.rows_of(state) == [[url.rpartition("/")[2], "1", "3"]]
    driver.execute("use system")
    driver.execute("set mutations_sync = 0")
    assert driver.rows_of(state) == [["system", "0", "3"]]
    driver.link.params["session_id"] = "one that another server has"
    assert "SESSION_NOT_FOUND" in str(failure_of(driver, state))


def test_a_mutation_has_ended_when_its_statement_has(url):
    driver = signed_in(url)
    driver.execute("create table t engine MergeTree order by () as select 1 as n")
    driver.execute("alter table t update n = 2 + sleepEachRow(0.2) where 1")
    assert ask(url, "select n from t") == [(2,)]


def test_a_user_who_cannot_kill_still_gets_a_cut_table_but_confirms_no_stop(url):
    driver, endless = signed_in(url.replace("tester:", "no_kill:")), "select * from system.numbers"
    assert len(driver.rows_of(endless)) == 2000
    assert "may still be running" in driver.notices[0]["notice"]
    driver = signed_in(url.replace("tester:", "no_kill:"))
    assert not driver.end_others(["lost"])
    driver.open(endless, None)
    for stop in (driver.cancel, driver.close):
        with pytest.raises(DatabaseError, match="may not use KILL QUERY"):
            stop()


def test_a_wrong_password_or_database_is_told_at_once(url):
    with pytest.raises(ClickHouseError, match="Authentication failed"):
        signed_in(url, password="wrong")
    with pytest.raises(ClickHouseError, match="UNKNOWN_DATABASE"):
        signed_in(url + "_missing")


def test_a_certificate_signs_in_unless_there_is_a_password(clickhouse):
    url = f"clickhouse://tester@127.0.0.1:{clickhouse.tls_port}"
    files = clickhouse.authority, clickhouse.certificate, clickhouse.key
    options = dict(zip(("sslrootcert", "sslcert", "sslkey"), map(str, files), strict=True))
    for password in (None, PASSWORD):
        assert signed_in(url, options=options, password=password).rows_of("select 1") == [["1"]]
    with pytest.raises(ClickHouseError, match="Authentication failed"):
        signed_in(url, options=options, password="wrong")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [("drop", LOST), ((502, "Bad gateway"), "Bad gateway"), ((200, b"\1\1a\5Int32\0"), "middle")],
)
def test_a_statement_whose_answer_is_lost_is_not_sent_again_nor_known_to_have_failed(
    url, site, answer, cause
):
    driver = signed_in(url)
    driver.link._backend._base_url = site.on("/", answer)
    failure = failure_of(driver, "insert into t values (1)")
    assert (cause in str(failure), failure.refused, len(site.seen)) == (True, False, 1)


def test_strings_load_as_bytes_and_stored_columns_are_all_read(sync, database):
    source, target = database("clickhouse"), database("postgres")
    computed = {"m": "Int8 materialized 1", "a": "Int8 alias 2"}
    source.create(
        "t", s="String", f="FixedString(3)", e="Enum8('x' = 1)", b="Array(Bool)", **computed
    )
    source(r"insert into t values ('\xff\0', 'a', 'x', [true, false])")
    target.create("t", s="bytea", f="bytea", e="bytea", b="text", m="int")
    sync(source.at("t"), target.at("t"), mode="upsert", keys="m", incremental={"column": "m"})
    assert target("select * from t") == [(b"\xff\0", b"a\0\0", b"x", "[true,false]", 1)]
    assert '"s" holds bytes' in sync(source.at("t"), target.at("u", create=True), fails=True)


def test_a_watermark_keeps_every_digit(api, database):
    source, target = database("clickhouse"), database("postgres")
    columns = {
        "day": ("Date", "'2020-01-01' :: Date + number"),
        "ratio": ("Float64", "number / 3"),
        "price": ("Decimal(38, 20)", "concat('1.0000000000000000000', toString(number))"),
        "huge": ("UInt256", f"toUInt256('{2**255}') + number"),
    }
    source.create("t", id="Int8", **{name: declared for name, (declared, _) in columns.items()})
    cells = ", ".join(cell for _, cell in columns.values())
    source(f"insert into t select number, {cells} from numbers(3)")
    jobs = []
    for name in columns:
        keys = {"mode": "upsert", "keys": "id", "incremental": {"column": name, "lookback": 0}}
        jobs.append(sync_job(source.at("t"), target.at(name, create=True), name=name, **keys))
    assert [job["output"] for job in api.run_jobs(*jobs)["jobs"]] == [3] * 4
    assert [job["output"] for job in api.run()["jobs"]] == [1] * 4


def test_a_source_whose_settings_would_leave_out_rows_is_refused(api, sync, database):
    source = database("clickhouse")
    url = source.url.replace("tester:", "capped:")
    api.apply({"kind": "Connection", "name": source.name, "url": url})
    error = sync(source.at(sql="select 1"), database("sqlite").at("t", create=True), fails=True)
    assert "result_overflow_mode = break" in error
