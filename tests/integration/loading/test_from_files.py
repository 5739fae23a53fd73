"""`source: {file: …}` with Parquet and JSON."""

import gzip
import io
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.support.api import error_of, job, ok
from tests.support.lake_files import NANOS, of_every_common_type, parquet, parquet_of, printed
from tests.support.places import UploadedFolder
from tests.support.stack import ask


@pytest.fixture
def put(api):
    return UploadedFolder(api).put


def load(file, table="t", name=None, source=None, **keys):
    target = {"connection": "warehouse", "table": table, "create": True}
    ends = {"source": {"file": file, **(source or {})}, "target": target}
    return {"name": name or table, "type": "sync"} | ends | keys


def succeed(api, *jobs):
    run = api.run_jobs(*jobs)
    assert run["state"] == "succeeded", [error_of(run, each["name"]) for each in jobs]
    return run


def rows_printed(url, cases):
    setting, _, query = (found := printed(cases))[0].partition("; ")
    ask(url, f"alter database {ask(url, 'select current_database()')[0][0]} {setting}")
    return ask(url, query), found[1]


def test_parquet_values_arrive_exactly(api, warehouse, put, scratch):
    within = pa.struct([("at", pa.timestamp("ns", "UTC")), ("b", pa.binary()), ("f", pa.float32())])
    cases = of_every_common_type() | {
        "micros": (NANOS - 789, pa.timestamp("ns"), "2023-11-14 22:13:20.123456"),
        "hour": (1000, pa.time64("ns"), "00:00:00.000001"),
        "span": (90, pa.duration("s"), "00:01:30"),
        "within": (
            {"at": NANOS, "b": b"\xff", "f": 0.1},
            within,
            '{"at":"2023-11-14 22:13:20.123456789+00","b":"\\\\xff","f":0.1}',
        ),
    }
    put("all.PARQUET", parquet_of(cases))
    api.apply({"kind": "Connection", "name": "duck", "url": f"duckdb://{scratch}/d.duckdb"})
    into_duckdb = {"connection": "duck", "table": "t", "create": True}
    succeed(api, load("all.PARQUET"), load("all.PARQUET", name="duck", target=into_duckdb))
    found, expected = rows_printed(warehouse, cases)
    assert found == expected
    (scratch / "all.parquet").write_bytes(parquet_of(cases))
    with duckdb.connect(scratch / "d.duckdb", read_only=True) as duck:
        same = "select * exclude (span, nothing) from"
        assert not duck.sql(f"{same} t except {same} '{scratch}/all.parquet'").to_arrow_table()


def test_nanoseconds_and_int96_are_kept_or_refused(api, warehouse, put):
    old = {"use_deprecated_int96_timestamps": True}
    ends = pa.array([datetime.min, datetime.max])  # noqa: DTZ901
    fine = pa.array([0, NANOS], pa.timestamp("ns"))
    put("ends.parquet", parquet({"v": ends}, **old))
    put("fine.parquet", parquet({"v": fine}, **old))
    put("both.parquet", parquet({"v": fine, "w": ends}, **old))
    put("ns.parquet", parquet({"v": fine}))
    put("julian.parquet", parquet({"v": [date.min]}, {"org.apache.spark.version": "2.4.8"}))
    ask(warehouse, "create table fine (v text)")
    names = ("ends", "fine", "both", "ns", "julian")
    run = api.run_jobs(*(load(f"{name}.parquet", name) for name in names))
    assert ask(warehouse, "select (v at time zone 'UTC')::text from ends") == [
        ("0001-01-01 00:00:00",),
        ("9999-12-31 23:59:59.999999",),
    ]
    assert ask(warehouse, "select max(v) from fine") == [("2023-11-14 22:13:20.123456789+00:00",)]
    assert 'ns.parquet, row 2, column "v": "2023-11-14 22:13:20.123456789"' in error_of(run, "ns")
    assert "cannot be read exactly" in error_of(run, "both")
    assert "Julian" in error_of(run, "julian")


def test_files_of_any_writer_and_format_are_matched_by_name(api, warehouse, folder_in):
    lake, by_pandas, by_polars = folder_in("s3"), io.BytesIO(), io.BytesIO()
    pd.DataFrame({"id": [0, 1], "n": [None, 2.5], "note": None}).iloc[[1]].to_parquet(by_pandas)
    pl.DataFrame({"NOTE": [True], "ID": [2], "zip": ["own"]}).write_parquet(by_polars)
    lake.put("in/day=2027-01-01/zip=01234/a.parquet", by_pandas.getvalue())
    lake.put("in/day=2027-01-02/zip=9/b.parquet.gz", gzip.compress(by_polars.getvalue()))
    last = b'{"n": 9007199254740993.10, "id": 3, "note": "x"}'
    lake.put("in/day=__HIVE_DEFAULT_PARTITION__/zip=a%2Fb/c.NDJSON.gz", gzip.compress(last))
    lake.put("in/d.json", b'[{"id": 4}]')
    lake.put("in/empty.jsonl", b"")
    lake.put("in/_SUCCESS", b"")
    succeed(api, load(lake.path("in/"), source={"file_column": "file"}))
    assert ask(warehouse, "select id, n, note, day, zip from t order by 1") == [
        (1, Decimal("2.5"), None, date(2027, 1, 1), "01234"),
        (2, None, "true", date(2027, 1, 2), "own"),
        (3, Decimal("9007199254740993.10"), "x", None, "a/b"),
        (4, None, None, None, None),
    ]
    assert ask(warehouse, "select file from t where id = 4") == [(lake.path("in/d.json"),)]


@pytest.mark.parametrize("kind", ["postgres", "mariadb", "sqlite", "duckdb"])
def test_an_upsert_keeps_what_a_file_has_no_column_for(api, put, database, kind):
    target = database(kind)
    target(
        "create table t (id int, a text, b text)",
        "insert into t values (1, 'old', 'old'), (2, 'old', 'old'), (3, 'old', 'old')",
    )
    put("in/1.jsonl", '{"id": 1, "a": "new"}\n{"id": 4, "a": "new"}')
    put("in/2.jsonl", '{"id": 2, "a": null, "b": "new"}')
    put("in/3.jsonl", '{"id": 3, "b": "new"}')
    upsert = load("in/", mode="upsert", keys=["id"], target=target.at("t"))
    assert job(succeed(api, upsert), "t")["output"] == 4
    expected = [(1, "new", "old"), (2, None, "new"), (3, "old", "new"), (4, "new", None)]
    assert target("select * from t order by 1") == expected
    put("in/4.jsonl", '{"id": 1}')
    assert "have the same key (id = 1)" in error_of(api.run(), "t")


def test_a_failure_names_the_file_the_row_and_the_column(api, warehouse, put):
    ask(warehouse, "create table t (id int not null, v varchar(2))")
    good = parquet({"id": range(3000), "v": ["ok"] * 3000})
    cases = {
        "long": ("b.parquet", parquet({"V": ["", "long"], "id": [1, 2]}), ', row 2, column "V": '),
        "null": ("b.jsonl", '{"id": 1}\n\n{"v": "a"}', ", line 3: cannot load t: null value"),
        "word": ("b.json", '[{"id": 1},\n{"id": "x"}]', ', line 2, key "id": "x" does not fit'),
        "torn": ("b.jsonl", '{"id": 1}\n{"id"', ", line 2: the file ends in the middle"),
        "cut": ("b.parquet", good[:-9], " is cut off"),
        "broken": ("b.parquet", good[:9] + bytes(999) + good[1008:], ": "),
        "page": ("b.parquet", "<html>", " is not a Parquet file"),
        "clash": ("b.parquet", parquet({"id": [date.max]}), ", and no type holds both"),
        "unknown": ("b.dat", "", " does not say what format"),
    }
    for case, (name, data, _) in cases.items():
        put(f"{case}/a.parquet", good)
        put(f"{case}/{name}", data)
    target = {"connection": "warehouse", "table": "t"}
    run = api.run_jobs(*(load(f"{case}/*", case, target=target) for case in [*cases, "none"]))
    for case, (name, _, error) in cases.items():
        assert f"{case}/{name}{error}" in error_of(run, case)
    assert "no file matches none/*" in error_of(run, "none")
    assert ask(warehouse, "select count(*) from t") == [(0,)]


def test_a_database_that_names_no_row_still_gets_a_place(api, put, database):
    target = database("sqlite")
    target("create table t (id int check (id < 3))")
    put("in/1.jsonl", '{"id": 1}')
    put("in/2.jsonl", '{"id": 2}\n{"id": 3}')
    run = api.run_jobs(load("in/", target=target.at("t")))
    assert error_of(run, "t").endswith("between in/2.jsonl, line 1 and in/2.jsonl, line 2")


def test_an_empty_file_empties_a_table_only_if_that_is_allowed(api, warehouse, put):
    ask(warehouse, "create table t as select 1 as id")
    put("a.json", "[]")
    assert "add `allow_empty: true`" in error_of(
        api.run_jobs(load("a.json", mode="overwrite")), "t"
    )
    succeed(api, load("a.json", mode="overwrite", allow_empty=True))
    assert ask(warehouse, "select * from t") == []


def test_with_once_a_later_file_wins_an_upsert(api, warehouse, put):
    put("in/9.jsonl", '{"id": 1, "a": "old", "b": "old"}')
    put("in/10.parquet", parquet({"id": [1, 2], "a": ["new", "new"]}))
    succeed(api, load("in/", source={"once": True}, mode="upsert", keys=["id"]))
    assert ask(warehouse, "select * from t order by 1") == [(1, "new", "old"), (2, "new", None)]


def test_a_sample_shows_the_first_rows_with_their_types(api, put):
    put("year=2027/a.dat", parquet({"id": range(300_000), "tags": [["a"]] * 300_000}))
    table = ok(api.post("sample", json={"source": {"file": "*/*.dat", "format": "Parquet"}}))
    types = [(column["name"], column["type"]) for column in table["columns"]]
    assert types == [("id", "bigint"), ("tags", "text[]"), ("year", "integer")]
    assert table["rows"][1] == [1, ["a"], 2027]
    assert table["truncated"]
