"""`target: {file: …}`. The unit tests in of `file_targets` have the values and the races."""

import gzip
import io
import re

import pyarrow.parquet as pq

from tests.support.api import error_of, job, query, workflow
from tests.support.stack import ask

ROWS = "select n, 'a/' || n % 2 as k from generate_series(1, 5) n"


def export(path, sql=ROWS, name="j", mode="append", keys=None, **target):
    source = {"connection": "warehouse", "sql": sql}
    ends = {"source": source, "target": {"file": path, **target}}
    return {"name": name, "type": "sync", "mode": mode} | ends | (keys or {})


def numbers_in(files):
    """Of CSV files whose first column is a number."""
    return [
        [int(line.split(b",")[0]) for line in data.splitlines()[1:]]
        for _, data in sorted(files.items())
    ]


def test_one_file_is_replaced_only_by_a_rerun_or_an_overwrite(api, warehouse, place):
    ask(warehouse, f"create table t as {ROWS}")
    path = place.path("out/a.parquet")

    def numbers():
        assert place.names() == ["out/a.parquet"]
        return pq.read_table(io.BytesIO(place.get("out/a.parquet")))["n"].to_pylist()

    first = api.run_jobs(export(path, "table t"))
    assert (job(first, "j")["output"], numbers()) == (5, [1, 2, 3, 4, 5]), error_of(first, "j")
    assert f"Wrote {path} (" in api.logs(first, "j")
    ask(warehouse, "delete from t where n > 2")
    assert "exists already" in error_of(api.run(), "j")
    api.command(first, "rerun", jobs=["j"])
    assert (job(api.finish(first), "j")["output"], numbers()) == (2, [1, 2])
    if place.kind == "uploaded":
        empty = {"sql": "table t limit 0", "mode": "overwrite"}
        assert "allow_empty" in error_of(api.run_jobs(export(path, **empty)), "j")
        assert numbers() == [1, 2]
        api.run_jobs(export(path, **empty, keys={"allow_empty": True}))
        assert numbers() == []


def test_a_set_is_added_to_or_replaced_and_other_files_stay(api, warehouse, place):
    place.put("out/part-1.csv", b"n\n0\n")
    parts = {"path": place.path("out/"), "format": "csv", "file_rows": 2}
    run = api.run_jobs(
        export(**parts, name="first"),
        export(**parts, sql="select 6 as n", keys={"after": "first"}),
    )
    assert numbers_in(place.read_all()) == [[0], [1, 2], [3, 4], [5], [6]], run["reason"]
    api.command(run, "rerun", jobs=["j"])
    api.finish(run)
    assert numbers_in(place.read_all()) == [[0], [1, 2], [3, 4], [5], [6]]
    api.run_jobs(export(**parts, sql="select 7 as n", mode="overwrite"))
    assert numbers_in(place.read_all()) == [[0], [7]]


def test_a_column_becomes_folders(api, warehouse, folder_in):
    folders = {kind: folder_in(kind) for kind in ("s3", "sftp")}
    keys = {"partition_by": ["k"], "mode": "overwrite"}
    sql = f"{ROWS} union all select 6, null"
    run = api.run_jobs(*(export(f.path("o.csv.gz"), sql, k, **keys) for k, f in folders.items()))
    for folder in folders.values():
        files = {name: gzip.decompress(data) for name, data in folder.read_all().items()}
        assert numbers_in(files) == [[6], [2, 4], [1, 3, 5]], run["reason"]
        assert [re.sub(r"\d{8}T\d{9}-all-\w{12}", "ID", name) for name in sorted(files)] == [
            "k=__HIVE_DEFAULT_PARTITION__/o-ID-00001.csv.gz",
            "k=a%2F0/o-ID-00002.csv.gz",
            "k=a%2F1/o-ID-00003.csv.gz",
        ]
    path = folders["s3"].path("o.csv.gz")
    run = api.run_jobs(
        export(path, "select 7 as n, 'b' as k", "fewer", **keys),
        export(path, keys={"after": "fewer"}, partition_by=["n"]),
    )
    assert [name[:4] for name in folders["s3"].names()] == ["k=b/"]
    assert "written with another `partition_by`" in error_of(run, "j")


def test_a_value_that_does_not_fit_is_named_and_nothing_is_written(api, warehouse, folder_in):
    sql = "select 1 as n, (case n when 3 then 'infinity' end)::date as day from ({}) t"
    api.apply(
        workflow(
            export("a.parquet", sql.format(ROWS)),
            query("q", ROWS),
            export("b.xlsx", name="book", keys={"after": "q", "source": {"job": "q"}}),
        )
    )
    error = error_of(api.run(), "j")
    assert error.startswith('row 3: "infinity" does not fit the column "day" (date) of a.parquet')
    assert folder_in("uploaded").names() == ["b.xlsx"]
