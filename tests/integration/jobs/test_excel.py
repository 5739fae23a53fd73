"""`excel` jobs, from the upload to the table."""

import contextlib
import time
from datetime import UTC, date, datetime, timedelta
from datetime import time as time_of_day
from decimal import Decimal

import psutil
import pytest

from tests.support.api import ENDED, job, ok, workflow
from tests.support.stack import ask
from tests.support.waiting import eventually
from tests.support.workbooks import Formatted, words, written, xls, xlsx

TARGET = {"connection": "warehouse", "table": "t"}
MEGABYTE = 1_000_000


@pytest.fixture
def load(api, do, warehouse):
    def load_file(data, create=False, **keys):
        ok(api.put("files/in.xlsx", content=data))
        return do("excel", file="in.xlsx", target=TARGET | {"create": create}, **keys)

    return load_file


def family(stack):
    """Each process that reads a file, after its executor."""
    found = []
    for process in psutil.Process(stack.process.pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "headrace_executor.sheets.child" in process.cmdline():
                found.append((process.parent(), process))
    return found


@pytest.mark.parametrize("make", [xlsx, xls])
def test_a_created_table_has_the_types_of_the_whole_columns(load, warehouse, make):
    header = ["n", "price", "zip", "day", "at", "starts", "took", "ok", "note"]
    at = Formatted(46450.5, "yyyy-mm-dd hh:mm")
    spans = [Formatted(0.25, "h:mm"), Formatted(1.5, "[h]:mm")]
    first = [1, 2, "01234", date(2027, 3, 4), at, *spans, True, "a\tb\\N"]
    done = load(make([["Title"], header, first, ["2", 0.1 + 0.2, 90210, "13/04/2027"]]), True)
    assert (done["error"], done["output"]) == (None, 2)
    noon, six = datetime.fromisoformat("2027-03-04 12:00"), time_of_day(6)
    assert ask(warehouse, "select * from t order by n") == [
        (1, 2, "01234", date(2027, 3, 4), noon, six, timedelta(hours=36), True, "a\tb\\N"),
        (2, Decimal("0.3"), "90210", date(2027, 4, 13), *[None] * 5),
    ]


def test_a_dated_file_is_merged_into_a_table_under_other_names(api, do, warehouse):
    ask(warehouse, "create table t (id int primary key, name text, seen timestamptz)")
    ask(warehouse, "insert into t values (1, 'old'), (2, 'kept')")
    rows = [[" ID ", "Full name", "SEEN", "unused"], [1, 2147483648, "2027-07-01 12:00", "#REF!"]]
    ok(api.put("files/Zoë's 50%25 %231 (2027-03-04).xlsx", content=xlsx(rows)))
    keys = {
        "file": "Zoë's 50% #1 (#{DateUtil.format(Job.planTime,'yyyy-MM-dd')}).xlsx",
        "columns": ["id", {"from": "full name", "to": "name"}, "seen"],
        "target": TARGET,
        "mode": "upsert",
        "keys": ["id"],
    }
    api.apply(workflow({"name": "j", "type": "excel", **keys}, timezone="Europe/Berlin"))
    run = api.run(plan_time="2027-03-04T10:00:00Z")
    assert job(run, "j")["output"] == 1, run
    assert ask(warehouse, "select * from t order by id") == [
        (1, "2147483648", datetime(2027, 7, 1, 10, tzinfo=UTC)),
        (2, "kept", None),
    ]
    assert "Loaded 1 row" in api.logs(run, "j", stream="run")


@pytest.mark.parametrize(
    ("sql_type", "good", "bad", "shown"),
    [
        ("numeric(9,2)", 100.1 - 100, 1.005, '"1.005"'),
        ("date", "2027-03-04", Formatted(46450.5, "yyyy-mm-dd"), '"2027-03-04 12:00:00"'),
        ("varchar(3)", "abc", "abcd", '"abcd"'),
        ("smallint", 1, 40000, '"40000"'),
        ("date", "2027-03-04", "03/04/2027", '"03/04/2027"'),
        ("text", "a", "#N/A", '"#N/A"'),
    ],
)
def test_a_value_that_would_change_is_placed_and_nothing_is_loaded(
    load, warehouse, sql_type, good, bad, shown
):
    ask(warehouse, f"create table t (id int, x {sql_type}); insert into t values (0)")
    rows = [["id", "X"], [], *([n, good] for n in range(1200)), [1, bad], [2, good]]
    error = load(xlsx(rows), mode="overwrite")["error"]
    assert error.startswith(f'in.xlsx, sheet "Data", row 1203, column B ("X"): {shown} '), error
    assert ask(warehouse, "select id from t") == [(0,)]


def test_a_row_that_the_database_refuses_is_placed(load, warehouse):
    ask(warehouse, "create table t (a int not null, b text)")
    assert "in.xlsx, row 4" in load("a;b\n1;x\n\n;y\n2;z")["error"]


def test_subtotals_and_plain_quotes_load_once_the_job_says_so(load, warehouse):
    data = b'name,n\n"A" team,812.40\nB,77.15\nBoth,889.55\nC,5.10\n'
    assert "set `keep_totals: true`" in load(data, create=True, quotes=False)["error"]
    assert load(data, create=True, quotes=False, keep_totals=True)["output"] == 4
    assert ask(warehouse, "select name from t where n = 812.4") == [('"A" team',)]


def test_a_refused_file_creates_no_table(load, warehouse):
    assert 'the header "a" is also' in load(xlsx([["a", "a"], [1, 2]]), create=True)["error"]
    assert ask(warehouse, "select to_regclass('t')") == [(None,)]


def test_the_reader_finds_an_encoding_whoever_it_runs_as(load, warehouse):
    load("name,n\nЖук,1".encode("koi8-r"), create=True, encoding="koi8-r")
    assert ask(warehouse, "select * from t") == [("Жук", 1)]


def test_a_sample_shows_the_first_rows_and_doubtful_cells_as_they_stand(api):
    rows = [["n", "price", "day", "ok"], *([n, 1.5, "03/04/2027", True] for n in range(30))]
    ok(api.put("files/in.xlsx", content=xlsx(rows)))
    table = ok(api.post("sample", json={"file": "in.xlsx"}))
    assert [column["type"] for column in table["columns"]] == ["int8", "numeric", "text", "bool"]
    assert table["rows"][0] == [0, "1.5", "03/04/2027", True]
    assert (len(table["rows"]), table["truncated"]) == (20, True)
    table = ok(api.post("sample", json={"file": "in.xlsx", "date_format": "dd/MM/yyyy"}))
    assert table["rows"][0][2] == "2027-04-03"


def test_a_sample_shows_whole_numbers_that_are_typed_with_a_mark(api):
    ok(api.put("files/in.csv", content=b"a;b\n1.0;10,0\n-20.0;\n"))
    assert ok(api.post("sample", json={"file": "in.csv"}))["rows"] == [[1, 10], [-20, None]]


def test_a_cancel_ends_the_reader_which_has_a_jobs_rights(stack, api, do, warehouse):
    user = int(do("bash", script="id -u")["output"])
    ok(api.put("files/long.xlsx", content=written(["<row/>" * 100_000] * 1000)))
    api.apply(workflow({"name": "j", "type": "excel", "file": "long.xlsx", "target": TARGET}))
    run = api.start()
    [(_, reader)] = eventually(lambda: family(stack))
    eventually(lambda: set(reader.uids()) == {user})
    api.command(run, "cancel")
    assert job(api.finish(run), "j")["state"] == "cancelled"
    assert not reader.is_running()


@pytest.mark.timeout(400)
@pytest.mark.wide
def test_600_000_rows_of_ten_columns_load_within_512_mb(stack, api, warehouse):
    shape = "".join(
        [
            *(f'<c r="{name}#"><v>#</v></c>' for name in "ABCD"),
            *(f'<c r="{name}#"><v>#.25</v></c>' for name in "EFG"),
            '<c r="H#" s="1"><v>46000</v></c>',
            *(f'<c r="{name}#" t="inlineStr"><is><t>user #</t></is></c>' for name in "IJ"),
        ]
    )

    def row(number):
        return f'<row r="#">{shape}</row>'.replace("#", str(number))

    data = written([f"<row>{words(*'abcdefghij')}</row>", *map(row, range(2, 600_002))])
    ok(api.put("files/big.xlsx", content=data))
    target = TARGET | {"create": True}
    api.apply(workflow({"name": "j", "type": "excel", "file": "big.xlsx", "target": target}))
    run = api.start()
    [(executor, _)] = eventually(lambda: family(stack))
    peak = 0
    while api.read(run)["state"] not in ENDED:
        with contextlib.suppress(psutil.NoSuchProcess):
            readers = [reader for _, reader in family(stack)]
            peak = max(peak, sum(each.memory_info().rss for each in (executor, *readers)))
        time.sleep(0.2)
    assert job(api.read(run), "j")["output"] == 600_000
    assert 0 < peak < 512 * MEGABYTE
    assert ask(warehouse, "select sum(a), count(distinct i) from t") == [(180_000_900_000, 600_000)]
    assert "Read 500,000 rows" in api.logs(run, "j", stream="run")
