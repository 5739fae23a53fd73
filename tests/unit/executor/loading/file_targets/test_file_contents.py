"""What a file target writes reads back equal through other libraries, or is refused."""

import asyncio
import gzip
import io
import itertools
import json
import math
import os
import random
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal
from types import SimpleNamespace

import duckdb
import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

from headrace.definitions.ends.file_target import FileTarget
from headrace.results.parquet_columns import SET_UP
from headrace_executor.databases.duckdb.types import type_of as duckdb_type
from headrace_executor.databases.postgres.types import type_of
from headrace_executor.errors import JobError
from headrace_executor.loading.file_targets import duckdb_files, splitting, workbooks
from headrace_executor.loading.file_targets.local_files import LocalFiles
from headrace_executor.loading.file_targets.value_limits import LONGEST_ROW
from headrace_executor.loading.value_checks import ValueChecker
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.lines import lines_of
from headrace_executor.rows.source import MisfitError, Pair
from headrace_executor.rows.target import Feed

pytestmark = pytest.mark.anyio

AWKWARD = '\ufeff=a\t"b",\\N\r\n\\t\0é😀 '
ID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
DOCUMENT = '{"n":\n 0.12345678901234567890123, "n": 1}'
AT = datetime.fromisoformat("2027-01-31 23:59:00.123456")


def postgres(declared):
    return type_of(declared.removesuffix("[]"), in_array=declared.endswith("[]"), standard=True)


TEXT, INTEGER = postgres("text"), postgres("integer")
ZONED, NAIVE = postgres("timestamp with time zone"), postgres("timestamp without time zone")
# A type, a value as it travels, and that value in Parquet and in a line of JSON.
VALUES = [
    (TEXT, AWKWARD, AWKWARD, json.dumps(AWKWARD, ensure_ascii=False)),
    (TEXT, "", "", '""'),
    (TEXT, "\\N", "\\N", r'"\\N"'),
    (postgres("boolean"), "f", False, "false"),
    (postgres("bigint"), str(-(2**63)), -(2**63), str(-(2**63))),
    (duckdb_type("UBIGINT"), str(2**64 - 1), 2**64 - 1, str(2**64 - 1)),
    (duckdb_type("HUGEINT"), str(10**37 + 1), 10**37 + 1, str(10**37 + 1)),
    (postgres("numeric"), f"{'9' * 20}.{'1' * 18}", Decimal(f"{'9' * 20}.{'1' * 18}"), None),
    (postgres("numeric(5,-2)"), "1234500", 1234500, None),
    (postgres("numeric(60,2)"), f"{'9' * 50}.10", f"{'9' * 50}.10", None),
    (Type(Kind.DECIMAL, 9, 2), "-.5", Decimal("-0.5"), "-0.5"),
    (Type(Kind.INTEGER, 32), "007", 7, "7"),
    (postgres("real"), "0.5", 0.5, None),
    (postgres("double precision"), "5e-324", 5e-324, None),
    (postgres("double precision"), "-0", -0.0, "-0.0"),
    (postgres("date"), "0001-01-01", date.min, '"0001-01-01"'),
    (postgres("time without time zone"), "23:59:59.999999", time.max, '"23:59:59.999999"'),
    (NAIVE, str(AT), AT, f'"{AT.isoformat()}"'),
    (ZONED, "2027-02-01 05:29:00.123456+05:30", AT.replace(tzinfo=UTC), f'"{AT:%FT%T.%f}+00:00"'),
    (
        ZONED,
        "1890-01-01 00:53:28+00:53:28",
        datetime(1890, 1, 1, tzinfo=UTC),
        '"1890-01-01T00:00:00+00:00"',
    ),
    (postgres("interval"), "-1 mons +00:00:00.000001", *["-1 mons +00:00:00.000001"] * 2),
    (postgres("bytea"), "\\x00ff", b"\0\xff", r'"\\x00ff"'),
    (postgres("uuid"), ID, uuid.UUID(ID), f'"{ID}"'),
    (postgres("json"), DOCUMENT, DOCUMENT, DOCUMENT.replace("\n", " ")),
    (postgres("text[]"), r'{"a\"",NULL,"NULL"}', ['a"', None, "NULL"], r'["a\"",null,"NULL"]'),
    (postgres("numeric(30,1)[]"), f"{{{10**25}.1}}", [Decimal(f"{10**25}.1")], f"[{10**25}.1]"),
    (postgres("bytea[]"), r'{"\\x00"}', [b"\0"], r'["\\x00"]'),
]
EVERY = {f"c{at}": each[0] for at, each in enumerate(VALUES)}
ROWS = [[each[1] for each in VALUES], [None] * len(VALUES)]


@pytest.fixture(scope="module")
def link():
    with duckdb.connect() as opened:
        opened.execute(SET_UP)
        yield opened


@pytest.fixture
def write(link, tmp_path):
    """Gives the files. The rows come in batches of `batch`, through the loader's own checks."""
    numbers = itertools.count()

    async def execute(sql):
        counts = await asyncio.to_thread(lambda: link.execute(sql).fetchone())
        return SimpleNamespace(rows=counts and counts[0])

    async def run(name, types, rows, batch=1000, **keys):
        (folder := tmp_path / str(next(numbers))).mkdir()
        target = FileTarget(file=name, **keys)
        form, user = target.form_of(name), SimpleNamespace(make_owner=int)
        session = SimpleNamespace(folder=folder, execute=execute)
        local = LocalFiles(target, form, folder, None if "xlsx" in name else session, user)
        offered = [Column(*each) for each in types.items()]
        columns = zip(offered, local.columns_for(offered), strict=True)
        plan = local.plan([Pair(at, *pair) for at, pair in enumerate(columns)])
        checker = ValueChecker(plan.pairs, takes_nul=True)

        async def batches():
            for start in range(0, len(rows), batch):
                yield checker.batch(lines_of(rows[start : start + batch]))

        await local.write(Feed(plan, batches(), int), str)
        return local.files

    return run


async def test_parquet_keeps_every_value(write):
    [(_, path)] = await write("a.parquet", EVERY, ROWS)
    full, nulls = pq.read_table(path).to_pylist()
    assert list(full.values()) == [each[2] for each in VALUES]
    assert set(nulls.values()) == {None}


async def test_parquet_keeps_nanoseconds_and_floats_that_are_not_finite(write):
    types = {"at": duckdb_type("TIMESTAMPTZ_NS"), "x": postgres("double precision")}
    rows = [["1970-01-01 00:00:00.000000001+00", x] for x in ("NaN", "-Infinity")]
    [(_, path)] = await write("a.parquet", types, rows, compression="zstd")
    table = pq.read_table(path)
    assert table["at"].cast(pa.int64()).to_pylist() == [1, 1]
    assert list(map(str, table["x"].to_pylist())) == ["nan", str(-math.inf)]
    assert pq.read_metadata(path).row_group(0).column(0).compression == "ZSTD"


@pytest.mark.parametrize(
    ("kind", "values", "declared"),
    [
        (postgres("numeric"), ["1.5", "0.25" + "0" * 30], pa.decimal128(38, 18)),
        (postgres("numeric"), ["9" * 18, "-0." + "3" * 20], pa.decimal128(38, 20)),
        (postgres("numeric"), ["0", "0." + "3" * 38], pa.decimal128(38, 38)),
        (postgres("numeric"), ["1" * 30, "0.5"], pa.decimal128(38, 8)),
        (postgres("numeric"), ["9" * 19, "0." + "3" * 20], pa.string()),
        (postgres("numeric"), ["1" + "0" * 38], pa.string()),
        (Type(Kind.DECIMAL), [".5", "1E-25"], pa.decimal128(38, 25)),
    ],
)
async def test_a_decimal_without_limits_gets_one_type_that_holds_all_its_values(
    write, kind, values, declared
):
    rows = [[str(at), value] for at, value in enumerate([*values, None])]
    files = await write("a.parquet", {"k": INTEGER, "v": kind}, rows, 1, partition_by=["k"])
    columns = [pq.read_table(path)["v"] for _, path in files]
    assert {column.type for column in columns} == {declared}
    *written, null = (column[0].as_py() for column in columns)
    assert (list(map(Decimal, written)), null) == (list(map(Decimal, values)), None)


async def test_json_lines_keep_every_digit(write):
    [(_, path)] = await write("a.jsonl.gz", EVERY, ROWS)
    full, nulls, _ = gzip.decompress(path.read_bytes()).decode().split("\n")
    texts = [f'"{j}"' if t.kind is Kind.INTERVAL else j or sent for t, sent, _, j in VALUES]
    assert full == "{" + ",".join(f'"c{at}":{text}' for at, text in enumerate(texts)) + "}"
    assert (list(json.loads(full)), set(json.loads(nulls).values())) == (list(EVERY), {None})


async def test_csv_tells_null_from_empty_text_and_changes_no_formula_unless_asked(write):
    types = {"=a,b": TEXT, "n": INTEGER, "at": ZONED, "on": postgres("boolean")}
    texts = ["=A1", "-2+3", "-2.5", "", None, AWKWARD]
    rows = [[text, "-1", "2027-01-01 01:00:00+01", "t"] for text in texts]
    options = pyarrow.csv.ConvertOptions(strings_can_be_null=True, quoted_strings_can_be_null=False)

    async def read(**keys):
        [(_, path)] = await write("a.csv.zst", types, rows, **keys)
        data = pa.CompressedInputStream(str(path), "zstd")
        return pyarrow.csv.read_csv(data, convert_options=options).to_pydict()

    rest = {"n": [-1] * 6, "at": [datetime(2027, 1, 1, tzinfo=UTC)] * 6, "on": [True] * 6}
    assert await read() == {"=a,b": texts} | rest
    assert await read(escape_formulas=True) == {"'=a,b": ["'=A1", "'-2+3", *texts[2:]]} | rest


async def test_a_workbook_has_text_where_excel_would_change_a_value(write, monkeypatch):
    types = {"=a": TEXT, "n": postgres("numeric"), "x": postgres("real"), "at": ZONED, "on": NAIVE}
    rows = [
        ["=A1", "1.50", "0.1", "2027-01-01 01:00:00+01", "2027-01-01 01:00:00"],
        [None, "1234567890123456", "NaN", "infinity", str(AT)],
    ]
    [(_, path)] = await write("a.xlsx", types, rows)
    sheet = openpyxl.load_workbook(io.BytesIO(path.read_bytes())).active
    assert list(sheet.values) == [
        tuple(types),
        ("=A1", 1.5, 0.1, "2027-01-01 00:00:00+00:00", datetime.fromisoformat(rows[0][4])),
        tuple(rows[1]),
    ]
    assert sheet["A1"].data_type == sheet["A2"].data_type == "s"
    monkeypatch.setattr(workbooks, "MOST_SHEET_ROWS", 1)
    assert len(await write("a.xlsx", types, rows, file_rows=1)) == 2
    with pytest.raises(JobError, match="a sheet holds at most 1 rows"):
        await write("a.xlsx", types, rows)


@pytest.mark.parametrize(
    ("name", "kind", "value", "why"),
    [
        ("a.parquet", postgres("numeric"), "Infinity", "not finite"),
        ("a.parquet", Type(Kind.DECIMAL), "NaN", "not finite"),
        ("a.parquet", postgres("numeric(9,2)"), "NaN", "not finite"),
        ("a.parquet", duckdb_type("HUGEINT"), str(10**38), "out of the column's range"),
        ("a.parquet", postgres("date"), "infinity", "not finite"),
        ("a.parquet", duckdb_type("DATE"), "-infinity", "not finite"),
        ("a.parquet", postgres("date[]"), "{infinity}", "not finite"),
        ("a.parquet", postgres("date"), "10000-01-01", "is not a date"),
        ("a.parquet", ZONED, "0044-03-15 12:00:00+00 BC", "is not a date"),
        ("a.parquet", Type(Kind.TIMESTAMP, scale=7), "9999-12-31 00:00:00", "1678 to 2261"),
        ("a.parquet", postgres("time without time zone"), "24:00:00", "not a time of day"),
        ("a.parquet", postgres("integer[]"), "{{1},{2}}", "dimensions"),
        ("a.jsonl", postgres("double precision"), "-Infinity", "not finite"),
        ("a.jsonl", Type(Kind.INTEGER, loose=True), "many", "not a whole number"),
        ("a.jsonl", duckdb_type("JSON"), "[NaN]", "is not JSON"),
        ("a.xlsx", TEXT, "😀" * 16_384, "the most that Excel holds"),
    ],
    ids=lambda given: str(given)[:24],
)
async def test_what_a_format_cannot_hold_is_refused_by_row_and_column(
    write, name, kind, value, why
):
    with pytest.raises(MisfitError, match=why) as refused:
        await write(name, {"n": INTEGER, "v": kind}, [["1", None], ["2", value]])
    assert (refused.value.row, refused.value.cell, refused.value.value) == (1, 1, value)


async def test_the_longest_row_is_written_and_a_longer_one_refused(write):
    [(_, path)] = await write("a.parquet", {"v": TEXT}, [["a"], ["b" * LONGEST_ROW]], batch=1)
    assert [len(text) for text in pq.read_table(path)["v"].to_pylist()] == [1, LONGEST_ROW]
    with pytest.raises(MisfitError, match="a row may have at most") as refused:
        await write("a.parquet", {"v": TEXT}, [["a"], ["b" * (LONGEST_ROW + 1)]], batch=1)
    assert refused.value.row == 1


async def test_a_file_of_one_column_loses_no_empty_row(write):
    [(_, path)] = await write("a.parquet", {"v": TEXT}, [[""], [None], [""]])
    assert pq.read_table(path)["v"].to_pylist() == ["", None, ""]
    with pytest.raises(MisfitError, match="NULL is an empty line"):
        await write("a.csv", {"v": TEXT}, [[""], [None]])


async def test_columns_that_differ_only_in_case_are_refused(write):
    with pytest.raises(JobError, match='unlike "A"'):
        await write("a.parquet", {"a": TEXT, "A": TEXT}, [])


@pytest.mark.parametrize(("count", "batch", "most"), [(0, 1, 3), (6, 2, 3), (7, 9, 3), (5, 1, 1)])
async def test_parts_have_the_rows_in_order_and_none_is_empty(write, count, batch, most):
    rows = [[str(n)] for n in range(count)]
    files = await write("a.csv", {"n": INTEGER}, rows, batch, file_rows=most)
    parts = [list(map(str, range(count)[at : at + most])) for at in range(0, count or 1, most)]
    assert [path.read_text().split() for _, path in files] == [['"n"', *part] for part in parts]


async def test_a_file_ends_soon_after_its_size(write):
    draw = random.Random(1)
    rows = [[draw.randbytes(8).hex()] for _ in range(70_000)]
    files = await write("a.parquet", {"v": TEXT}, rows, file_size="100KB")
    assert len(files) > 10
    assert all(100_000 <= path.stat().st_size < 160_000 for _, path in files[:-1])
    assert [[v] for _, path in files for v in pq.read_table(path)["v"].to_pylist()] == rows


async def test_any_value_makes_one_folder_and_reads_back(write, tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "HELD_BYTES", 50)
    values = [None, "", "..", "a/../b", "%2F", "a=b c+", "NULL", "null", "Köln", "\\\n*", "x" * 250]
    rows = [[str(n), values[n % len(values)]] for n in range(40)]
    files = await write("a.parquet", {"n": INTEGER, "_k": TEXT}, rows, 3, partition_by=["_K"])
    assert len(files) == len(values)
    for folder, path in files:
        (tmp_path / "lake" / folder).mkdir(parents=True)
        path.rename(tmp_path / "lake" / folder / "a.parquet")
    table = pyarrow.dataset.dataset(tmp_path / "lake", partitioning="hive").to_table()
    assert [[str(n), k] for n, k in sorted(zip(*table.to_pydict().values(), strict=True))] == rows
    for value, why in (("/" * 90, "255 bytes"), (splitting.NULL_FOLDER, "NULL is called")):
        with pytest.raises(MisfitError, match=why) as refused:
            types = {"n": INTEGER, "k": TEXT}
            await write("a.csv", types, [*rows[:4], ["4", value]], 3, partition_by=["k"])
        assert (refused.value.row, refused.value.cell) == (4, 1)


async def test_the_source_runs_one_buffer_ahead_of_duckdb_and_no_further(monkeypatch):
    monkeypatch.setattr(duckdb_files, "BUFFER_BYTES", 3 * 2**21)
    batches, taken = [bytes([number]) * 2**21 for number in range(9)], []
    reading, writing = os.pipe()
    os.set_blocking(writing, False)

    async def source():
        for batch in batches:
            taken.append(batch)
            yield batch

    sending = asyncio.create_task(duckdb_files.send_all(writing, source()))
    sending.add_done_callback(lambda _: os.close(writing))
    for _ in range(20):
        await asyncio.sleep(0)
    assert len(taken) == 4
    with os.fdopen(reading, "rb") as pipe:
        assert await asyncio.to_thread(pipe.read) == b"".join(batches)
    await sending
