"""`source: {file: …}` with CSV and workbooks. The reader's own cases are in its unit tests."""

import gzip
from datetime import date
from decimal import Decimal

from headrace_executor.rows.compression import zstd
from tests.support.api import error_of, job, ok
from tests.support.places import UploadedFolder
from tests.support.stack import ask
from tests.support.workbooks import xlsx

EVERY_KIND = r"""
    create table t (name text, n int, big int8, amount numeric, ratio float8, day date,
        at timestamp, zoned timestamptz, hour time, span interval, ok bool, data bytea, id uuid,
        document jsonb, list text[]);
    insert into t values
        (E' a,"b"\r\n\t\\N e\u0301 ', 10, -9223372036854775808, 0.12345678901234567890123456789,
            1 / 7e20::float8, 'infinity', '0001-01-01 00:00:00.000001', '2027-10-31 02:30+02',
            '24:00', '-1 mon +2 days 00:00:00.5', true, '\x00ff', gen_random_uuid(),
            '{"a": [1.10, null]}', '{"a,b",NULL,""}'),
        ('', 25, 1, 1.234, 'NaN', '2028-02-29', null, 'infinity', '00:00', '36:00', false, '',
            null, '"x"', '{}');
    insert into t (name, n) values (null, null), ('#N/A', 0), ('  ', 0), ('last', 7);
    create table back (like t)
"""


def sync(name, source, table=None, **keys):
    target = {"connection": "warehouse", "table": table or name, "create": not table}
    return {"name": name, "type": "sync", "source": source, "target": target} | keys


def test_many_files_load_as_one_in_which_a_column_is_read_one_way(api, warehouse):
    put = UploadedFolder(api).put
    put("in/a.csv", b"Sales\n\nzip;day;amount\n7;01/02/2027;1,234\n8;;10,000\nTotal;;11,234\n")
    put("in/b.CSV.GZ", gzip.compress(b'Day,ZIP,amount\r\n13/04/2027,007,"2,05"\r\n'))
    put("in/c.tsv.zst", zstd.compress(b"zip\tnote\n9\tNA\n"))
    put("in/d.xlsx", xlsx([["zip", "amount"], [10, 0.5]]))
    put("in/e.csv", b"")
    put("whole.csv", b"n;m\n1.0;x\n")
    source = {"file": "in/*", "empty": ["NA"]}
    run = api.run_jobs(sync("t", source))
    assert job(run, "t")["output"] == 5, error_of(run, "t")
    assert ask(warehouse, "select * from t") == [
        ("7", date(2027, 2, 1), Decimal("1.234"), None),
        ("8", None, 10, None),
        ("007", date(2027, 4, 13), Decimal("2.05"), None),
        ("9", None, None, None),
        ("10", None, Decimal("0.5"), None),
    ]
    assert 'in/a.csv: Left out row 6, a total: "Total".' in api.logs(run, "t", stream="run")
    sample = ok(api.post("sample", json={"source": source}))
    assert sample["rows"][0] == ["7", "2027-02-01", "1.234", None]
    assert ok(api.post("sample", json={"source": {"file": "whole.csv"}}))["rows"] == [[1, "x"]]


def test_an_error_names_the_file_row_and_column_and_nothing_is_loaded(api, warehouse):
    ask(warehouse, "create table t (id int not null, name varchar(9), day date)")
    rows = "".join(f'{n},"Ann,\n{n % 7}",2027-01-31\n' for n in range(20_000))
    good = f"id,name,day\n{rows}".encode()
    cases = {
        "long": (good + b"1,far too long,\n" + rows.encode(), ', row 40002, column B ("name"): '),
        "null": (good + b",Bo,2027-01-31\n" + rows.encode(), ", row 40002: cannot load"),
        "cut": (gzip.compress(good)[:-9], ": it is cut off or damaged"),
        "nothing": (b"", ": it is cut off"),
        "order": (b"id,day\n1,01/02/2027\n", ', row 2, column B ("day"): "01/02/2027" could be'),
    }
    for case, (data, _) in cases.items():
        UploadedFolder(api).put(f"{case}/a.csv", b"id,name\n1,Ann\n")
        UploadedFolder(api).put(f"{case}/b.csv.gz", data)
    run = api.run_jobs(*(sync(case, {"file": f"{case}/"}, "t") for case in cases))
    for case, (_, error) in cases.items():
        assert error_of(run, case).startswith(f"{case}/b.csv.gz{error}")
    assert ask(warehouse, "select count(*) from t") == [(0,)]


def test_csv_that_a_sync_has_written_reads_back_the_same(api, warehouse):
    ask(warehouse, EVERY_KIND)
    out = sync("out", {"connection": "warehouse", "table": "t"}, target={"file": "t.csv.zst"})
    back = sync("in", {"file": "t.csv.zst"}, "back", after=["out"])
    run = api.run_jobs(out, back, timezone="Europe/Berlin")
    assert run["state"] == "succeeded", run["reason"]
    assert ask(warehouse, "select b::text from back b") == ask(warehouse, "select t::text from t")
