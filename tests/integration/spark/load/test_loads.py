"""Loads on Spark, in one long-lived session: the native path's cases, transforms and Hive."""

import uuid
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.conformance import test_round_trip as round_trip
from tests.conformance import test_targets as targets
from tests.integration.loading import test_increments as increments
from tests.integration.loading import test_partitions as parts
from tests.integration.loading import test_values as values
from tests.integration.places import test_once as once
from tests.support.api import error_of, ok, workflow
from tests.support.databases import sync_job
from tests.support.lake_files import of_every_common_type, parquet, parquet_of
from tests.support.places import UploadedFolder
from tests.support.waiting import eventually
from tests.support.warm_spark import POOL, warm_executor
from tests.support.workbooks import xlsx

rows = targets.rows


@pytest.fixture(scope="module")
def warm(stack, metastore):
    with warm_executor(stack, metastore.url) as ask_spark:
        ask_spark("select 1")
        yield ask_spark


@pytest.fixture
def path(warm):
    return {"cluster": "local", "pool": POOL}


@pytest.fixture
def target(database):
    return targets.filled(database("postgres"))


def test_create_adds_the_columns_that_spark_passes_on_or_computes(sync, database):
    db = database("postgres")
    db("create table t (id int)")
    columns = ["id", "b", {"to": "c", "transform": "b + 1"}]
    sync(db.at(sql="select 5000000000 id, 2 b"), db.at("t", create=True), columns=columns)
    assert db("select id, b, c from t") == [(5000000000, 2, 3)]


class Hive:
    """A database of the test's own in the metastore."""

    def __init__(self, ask_spark):
        self._ask, self.schema = ask_spark, f"d{uuid.uuid4().hex[:12]}"
        ask_spark(f"create database {self.schema}")

    def __call__(self, *statements):
        return self._ask(f"use {self.schema}", *statements)

    def at(self, table, **keys):
        return {"connection": "hive", "table": f"{self.schema}.{table}", **keys}


@pytest.fixture
def hive(api, warm, metastore):
    api.apply(metastore.connection())
    return Hive(warm)


def computed(**transforms):
    return [{"to": name, "transform": transform} for name, transform in transforms.items()]


@pytest.mark.parametrize(
    "case",
    [
        targets.test_append_adds_and_overwrite_replaces,
        targets.test_upsert_needs_no_index_and_keeps_other_columns,
        targets.test_rows_that_replace_where_would_not_replace_are_refused,
    ],
)
def test_each_mode_means_the_same(sync, rows, target, case):
    case(sync, rows, target)


@pytest.mark.parametrize(
    ("case", "arguments"),
    [
        (parts.test_rows_with_a_null_partition_key_and_empty_tables_are_read, ["postgres"]),
        (
            parts.test_rows_that_arrive_with_the_watermarks_value_are_loaded_once,
            ["mariadb", "timestamp(6) null"],
        ),
        (round_trip.test_seeded_rows_come_back_from_each_database_as_they_left, ["mariadb"]),
        pytest.param(
            round_trip.test_seeded_rows_come_back_from_each_database_as_they_left,
            ["mysql"],
            marks=pytest.mark.wide,
        ),
        (values.test_the_oddest_values_of_postgres_arrive_by_both_formats, []),
        (values.test_the_oddest_values_of_mariadb_arrive, ["mariadb"]),
        (values.test_the_nested_and_endless_values_of_duckdb_arrive, []),
        (
            values.test_a_value_that_would_be_cut_fails_the_load,
            ["postgres", "date", *values.CUTS["date"]],
        ),
    ],
)
def test_no_row_or_value_changes(sync, database, case, arguments):
    case(sync, database, *arguments)


def test_a_failed_read_changes_nothing(sync, database, target):
    targets.test_a_failed_load_changes_nothing_and_creates_nothing(sync, database, target)


def test_parts_of_a_text_key_hold_each_row_once(api, sync, database):
    parts.test_each_row_is_in_one_part(api, sync, database, "postgres", "text", "0a Ab b1 F3 f9 zz")


def test_parts_come_from_one_snapshot(api, database, path):
    parts.test_parts_come_from_one_snapshot(api, database, path, "postgres")


def test_transforms_cut_and_compute(sync, database):
    db = database("postgres")
    db("create table t (id int, price numeric(9, 2), day date, name varchar(3), twice numeric)")
    source = db.at(
        sql="""select 1 as id, 1.005 as "Unit Price", timestamp '2027-01-04 10:30' as at,
        'abcdef' as name, 'infinity'::date as unread where '{"a": 1}'::jsonb ? 'a'"""
    )
    cuts = computed(price="round(unit_price, 2)", day="to_date(AT)", twice="`Unit Price` * 2")
    columns = ["id", *cuts, {"from": "name", "transform": "left(name, 3) -- cut"}]
    assert sync(source, db.at("t"), columns=columns) == 1
    assert db("select * from t") == [(1, Decimal("1.01"), date(2027, 1, 4), "abc", Decimal("2.01"))]
    for transform, told in {
        "unit_price": '"1.005" does not fit the column "price" (numeric(9,2)) of t',
        "year(unread)": '"infinity" does not fit Spark\'s date, as which a transform reads',
        "cast(name as int)": "'abcdef' of the type \"STRING\" cannot be cast",
        "explode(array(1, 2))": 'the transform of "price": [UNSUPPORTED_GENERATOR',
        "hash(*)": "has a * for all columns",
        "nowhere + 1": "`nowhere` cannot be resolved",
    }.items():
        assert told in sync(source, db.at("t"), columns=computed(price=transform), fails=True)
    assert db("select count(*) from t") == [(1,)]


def test_seeded_values_come_back_from_transforms_and_from_hive(sync, database, hive):
    home = round_trip.seeded(database("postgres"))
    names = [column.split()[0] for column in round_trip.COLUMNS]
    sync(home.at("sent"), home.at("back"), columns=computed(**{n: f"`{n}`" for n in names}))
    assert round_trip.printed(home, "back") == round_trip.printed(home, "sent")
    assert sync(home.at("sent"), hive.at("t", create=True)) == 300
    sync(hive.at("t"), home.at("back"), mode="overwrite")
    assert round_trip.printed(home, "back") == round_trip.printed(home, "sent")


def test_a_task_that_is_run_again_doubles_no_row(sync, database):
    db = database("postgres")
    is_first = f"reflect('java.lang.System', 'setProperty', '{uuid.uuid4()}', 'x') = 'null'"
    columns = computed(n=f"if(n = 5000 and {is_first}, raise_error('once'), n)")
    source = db.at(sql="select n from generate_series(1, 6000) n")
    assert sync(source, db.at("t", create=True), columns=columns, partition_key="n") == 6000
    assert db("select count(*), count(distinct n) from t") == [(6000, 6000)]


def test_a_sheet_is_transformed_and_its_cells_are_still_named(api, database, path):
    db = database("sqlite")
    db("create table t (zip text, name text, price integer)")
    sheet = [["zip", "Full name", "price"], [90210, "ann", 1], [10001, "bo", 2.5]]
    ok(api.put("files/in.xlsx", content=xlsx(sheet)))
    job = {"name": "j", "type": "excel", "file": "in.xlsx", "target": db.at("t"), **path}
    columns = ["zip", *computed(name="upper(full_name)")]
    [failed] = api.run_jobs(job | {"columns": [*columns, "price"]})["jobs"][0]["attempts"]
    assert 'row 3, column C ("price"): "2.5" does not fit' in failed["error"]
    assert "`transform`" in failed["error"]
    api.run_jobs(job | {"columns": [*columns, *computed(price="floor(price)")]})
    assert db("select * from t") == [("90210", "ANN", 1), ("10001", "BO", 2)]


@pytest.mark.parametrize("stored", ["stored as parquet", "stored as textfile"])
def test_hive_replaces_whole_partitions_or_nothing(sync, rows, hive, stored):
    hive(f"create table t (name varchar(3), note string) partitioned by (id int) {stored}")
    assert sync(rows("(1, 'a'), (2, 'b')"), hive.at("t")) == 2
    assert sync(rows("(2, ''), (3, null)"), hive.at("t", replace_where="id >= 2")) == 2
    assert "has more than 3" in sync(
        rows("(1, 'long')"), hive.at("t"), mode="overwrite", fails=True
    )
    assert hive(targets.ROWS) == [[1, "a"], [2, ""], [3, None]]
    assert sync(hive.at("t", where="id = 1"), hive.at("t"), mode="overwrite") == 1
    assert hive(targets.ROWS) == [[1, "a"]]


def test_an_empty_source_empties_a_hive_table_only_if_that_is_allowed(sync, hive):
    hive("create table t (id int, name string) using parquet", "insert into t values (1, 'a')")
    ends = hive.at("t", where="id < 0"), hive.at("t")
    assert "`allow_empty: true`" in sync(*ends, mode="overwrite", fails=True)
    assert hive(targets.ROWS) == [[1, "a"]]
    assert (sync(*ends, mode="overwrite", allow_empty=True), hive(targets.ROWS)) == (0, [])


def test_hive_refuses_what_it_would_change(sync, database, hive):
    db = database("postgres")
    hive(
        "create table t (n int, price decimal(9, 2), day date, note string) "
        "partitioned by (p string) stored as textfile"
    )
    for selected, keys, told in [
        ("1.005 as price", {}, '"1.005" does not fit the column "price" (decimal(9,2))'),
        ("timestamp '2027-01-04 10:30' as day", {}, "has a time of day"),
        (r"E'a\nb' as note", {}, "holds a line break"),
        ("'' as p", {}, "would become NULL"),
        ("1 as n", {"replace_where": "n = 1"}, "only the table's partition columns (p)"),
        ("'b' as p", {"replace_where": "p = 'a'"}, "does not cover 1 of the 1"),
    ]:
        assert told in sync(db.at(sql=f"select {selected}"), hive.at("t", **keys), fails=True)
    assert hive("select * from t") == []


def test_a_hive_source_is_tested_sampled_and_read_incrementally(api, sync, database, hive, path):
    db = database("postgres")
    hive(
        "create table s (id int, seen timestamp, tags array<int>) using parquet",
        "insert into s values (1, timestamp'2020-01-01 10:00:00Z', array(1)), "
        "(2, timestamp'2020-01-01 11:00:00Z', null)",
    )
    tested = ok(api.post("connections/hive/test", params={"pool": POOL}))
    assert tested["server"].startswith("a Hive metastore with ")
    body = {"source": hive.at("s", where="id = 1")}
    sample = ok(api.post("sample", json=body, params={"pool": POOL}))
    assert sample["rows"] == [[1, "2020-01-01T10:00:00+00:00", [1]]]
    keys = {"mode": "upsert", "keys": "id", "incremental": {"column": "seen"}, "cluster": None}
    assert sync(hive.at("s"), db.at("t", create=True), **keys) == 2
    hive("insert into s values (3, timestamp'2020-01-01 11:00:00Z', array())")
    assert sync(hive.at("s"), db.at("t"), **keys) == 2
    keys["incremental"]["lookback"] = "1h"
    assert sync(hive.at("s"), db.at("t"), **keys) == 3
    eleven = datetime(2020, 1, 1, 11, tzinfo=UTC)
    assert db("select * from t where id > 1 order by id") == [(2, eleven, None), (3, eleven, [])]


def test_a_hive_source_loses_no_row_to_late_ids_text_ids_or_the_future(api, sync, database, hive):
    db = database("postgres")
    hive(
        "create table s (id int, code string, seen date) using parquet",
        "insert into s values (1, '1', date'2020-01-01'), (9, '9', date'9999-12-31')",
    )
    jobs = [
        increments.copy(hive.at("s"), db.at(by, create=True), by, name=by, pool=POOL)
        for by in ("id", "code", "seen")
    ]
    api.apply(workflow(*jobs, max_active_jobs=1))
    assert api.run()["state"] == "succeeded"
    hive("insert into s values (5, '10', date'2020-01-05')")
    run = api.run()
    for table in db.tables():
        assert db(f"select id from {table} order by id") == [(1,), (5,), (9,)], table
    assert "Reading the rows with code from 9 on" in api.logs(run, "code")


def test_a_late_commit_arrives_and_an_emptied_target_is_filled(sync, database):
    increments.test_an_emptied_or_dropped_target_is_loaded_afresh(sync, database, "duckdb")
    increments.test_a_row_that_commits_late_arrives(sync, database, "postgres", "id")


def test_the_later_of_two_runs_reads_only_when_it_has_its_turn(api, database, path):
    increments.test_the_later_of_two_runs_reads_only_when_it_has_its_turn(
        api, database, path, "sqlite", "postgres"
    )


def test_the_files_of_a_killed_load_never_join_a_hive_table(sync, rows, hive):
    sync(rows("(1, 'a')"), hive.at("t", create=True))
    [[uri]] = hive("select input_file_name() from t")
    file = Path(urlsplit(uri).path)
    left = file.parent / "_temporary/0/task_202001010000_0001_m_000000"
    left.mkdir(parents=True)
    (left / "left.parquet").write_bytes(file.read_bytes())
    sync(rows("(2, 'b')"), hive.at("t"))
    assert hive(targets.ROWS) == [[1, "a"], [2, "b"]]


def test_an_append_to_hive_that_is_stopped_before_its_move_has_not_committed(api, database, hive):
    source = database("postgres").at(sql="select 1 as id from pg_sleep(600)")
    api.apply(workflow(sync_job(source, hive.at("t", create=True))))
    run = api.start()
    api.job_when(run, "j", "running")
    eventually(lambda: "Submitting" in api.logs(run, "j"))
    api.command(run, "cancel")
    assert api.finish(run)["jobs"][0]["attempts"][0]["committed"] == "no"


def test_spark_reads_parquet_as_the_executor_does(api, database, path):
    db, put = database("postgres"), UploadedFolder(api).put
    cases = of_every_common_type()
    put("k=a'b/1.parquet", parquet_of(cases))
    put("k=__HIVE_DEFAULT_PARTITION__/2.parquet", parquet({"Unsigned": [-1], "more": ["x"]}))
    old = parquet(
        {"naive": [datetime(1500, 1, 1, tzinfo=UTC)]}, use_deprecated_int96_timestamps=True
    )
    put("k=c/3.parquet", old)
    source = {"file": "*/*.parquet", "file_column": "file"}
    jobs = [
        sync_job(source, db.at("native", create=True), name="native"),
        sync_job(source, db.at("spark", create=True), name="spark", **path),
    ]
    run = api.run_jobs(*jobs)
    assert run["state"] == "succeeded", run["reason"]
    assert "Spark reads the files." in api.logs(run, "spark", stream="submit")
    found = [db(f"select t::text from {table} t order by 1") for table in ("native", "spark")]
    assert len(found[0]) == 4
    assert found[0] == found[1]


def test_files_are_transformed_and_a_misfit_names_its_file(api, database, path):
    db, put = database("postgres"), UploadedFolder(api).put
    db("create table t (id int, v varchar(2))")
    put("a/1.parquet", parquet({"id": [1, 2, 3], "v": ["a", "b", "c"]}))
    put("a/2.parquet", parquet({"v": ["d", "long"], "id": [4, 5]}))
    put("b.jsonl", '{"id": 6, "v": "e"}')
    columns = ["v", *computed(id="id * 10")]
    run = api.run_jobs(
        sync_job({"file": "a/"}, db.at("t"), name="a", columns=columns, **path),
        sync_job({"file": "b.jsonl"}, db.at("t"), name="b", columns=columns, **path),
    )
    assert error_of(run, "a").startswith('a/2.parquet, row 2, column "v": "long" does not fit')
    assert db("select * from t") == [(60, "e")]


@pytest.mark.wide
def test_an_overwrite_lists_its_files_only_in_its_turn(api, folder_in, database, path):
    once.test_without_once_an_overwrite_lists_its_files_only_in_its_turn(
        api, folder_in, database, path
    )


@pytest.mark.wide
def test_a_files_code_does_not_become_a_number(api, database, sync):
    db, put = database("postgres"), UploadedFolder(api).put
    db("create table t (zip int)")
    for name, data in {"a.csv": "zip\n01234\n", "a.parquet": parquet({"zip": ["01234"]})}.items():
        put(name, data)
        assert "lose its spelling" in sync({"file": name}, db.at("t", create=True), fails=True)
