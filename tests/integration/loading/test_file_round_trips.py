"""What a file target writes, a file source reads back equal."""

import io

import pyarrow.parquet as pq
import pytest

from tests.integration.loading.test_file_targets import export
from tests.support.databases import KINDS, sync_job
from tests.support.stack import ask

TABLE = r"""
    create table t as select 1 as id, '9223372036854775807'::int8 as big, 0.1::float4 as single,
    12345678901234567890.123456789012345678 as exact, 1.50::numeric(9, 2) as price,
    '-0'::float8 as zero, true as flag, E' =a\t"b",\\N\r\n' as words, '' as empty, '007' as code,
    '0001-01-01'::date as day, '2027-01-04 02:30:00.123456'::timestamp as at, '02:30'::time as hour,
    '2027-01-04 02:30+05:30'::timestamptz as instant, '-1 mon 2 days 0.000001s'::interval as span,
    '\x00ff'::bytea as bytes, '{"a": [0.12345678901234567890123, null]}'::jsonb as doc,
    array['a"', null] as list, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid as uid, 'a/ 5%' as k;
    insert into t (id) values (2), (null);
    insert into t (id, words, empty, code) values (3, 'Total', ' ', '#N/A')
"""


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("a.parquet", {"partition_by": "k"}),
        pytest.param("a.jsonl.zst", {}, marks=pytest.mark.wide),
        pytest.param("a.csv.gz", {}, marks=pytest.mark.wide),
        pytest.param("a.xlsx", {}, marks=pytest.mark.wide),
    ],
)
def test_every_value_comes_back(api, warehouse, folder_in, name, keys):
    for statement in (*TABLE.split(";"), "create table back (like t)"):
        ask(warehouse, statement.replace("%", "%%"))
    folder, back = folder_in("s3"), {"connection": "warehouse", "table": "back"}
    run = api.run_jobs(
        export(folder.path(f"out/{name}"), "table t", "out", **keys),
        sync_job({"file": folder.path("out/")}, back, after="out"),
    )
    assert run["state"] == "succeeded", run["reason"]
    as_text = "select jsonb_each_text(to_jsonb(r) || jsonb_build_object('price', price::float8))"
    ours, theirs = (ask(warehouse, f"{as_text} from {t} r order by id") for t in ("t", "back"))
    assert theirs == ours


def test_a_report_becomes_a_workbook_and_an_average_keeps_its_digits(api, warehouse, folder_in):
    folder_in("uploaded").put("in.csv", b'"ID",Net amount\r\n a ,10\r\nb,0.5\r\nTotal,10.5\r\n')
    thirds = 'select "ID", avg("Net amount") / 3 as third from book group by 1'
    book, back = ({"connection": "warehouse", "table": t, "create": True} for t in ("book", "back"))
    run = api.run_jobs(
        {"name": "report", "type": "excel", "file": "in.csv", "target": {"file": "a.xlsx"}},
        sync_job({"file": "a.xlsx"}, book, name="book", after="report"),
        export("a.parquet", thirds, "out", keys={"after": "book"}),
        sync_job({"file": "a.parquet"}, back, after="out"),
    )
    assert run["state"] == "succeeded", run["reason"]
    assert ask(warehouse, "table book") == [("a", 10), ("b", 0.5)]
    assert sorted(ask(warehouse, "table back")) == sorted(ask(warehouse, thirds))
    assert 'The column "third" is decimal(38,20)' in api.logs(run, "out")


@pytest.mark.wide
@pytest.mark.parametrize("kind", KINDS)
def test_each_database_is_written_with_its_values(api, sync, database, folder_in, kind):
    source = database(kind)
    values = source.engine.values
    source.create("t", **{f"c{at}": each.declared for at, each in enumerate(values)})
    source(f"insert into t values ({', '.join(each.literal for each in values)})")
    direct = database("postgres")
    sync(source.at("t"), direct.at("direct", create=True))
    direct("create table back (like direct)")
    sync(source.at("t"), {"file": "a.parquet"})
    sync({"file": "a.parquet"}, direct.at("back"))
    assert direct("table back") == direct("table direct")
    for name in ("a.jsonl", "a.csv", "a.xlsx"):
        assert sync(source.at("t"), {"file": name}) == 1


@pytest.mark.wide
def test_a_transform_is_written(api, warehouse, folder_in):
    columns = ["k", {"to": "twice", "transform": "n * 2"}]
    run = api.run_jobs(export("a.parquet", keys={"columns": columns}))
    assert run["state"] == "succeeded", run["reason"]
    table = pq.read_table(io.BytesIO(folder_in("uploaded").get("a.parquet")))
    assert sorted(table["twice"].to_pylist()) == [2, 4, 6, 8, 10]
