import itertools
import re
import uuid
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, Optional

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from headrace_executor.scripts.launcher import frame_reader, frames
from headrace_executor.scripts.launcher.arguments import bound
from headrace_executor.scripts.launcher.frame_writer import write
from headrace_executor.scripts.launcher.start import CallError

if TYPE_CHECKING:
    import pyarrow  # noqa: F401
    from only_stubs import Frame  # noqa: F401

BIG = 2**62 + 1
SALES = pd.DataFrame({"region": ["eu", "us", "eu"], "year": [2026, 2026, 2027], "n": [1, 2, 3]})


@pytest.fixture
def passed(tmp_path, monkeypatch):
    """What a parameter with this annotation gets, from a job or from each of its items."""
    numbers = itertools.count()
    monkeypatch.setattr(frame_reader, "OWN_FILES", tmp_path)

    def through_parquet(annotation, *returned, secrets=()):
        def function(x): ...

        files = [tmp_path / f"{next(numbers)}.parquet" for _ in returned]
        for frame, file in zip(returned, files, strict=True):
            write(frame, file, list(secrets))
        function.__annotations__["x"] = annotation
        return bound("m:f", function, {"x": frames.Table(f"j{next(numbers)}", files)}, [])[1]["x"]

    return through_parquet


def objects(*values):
    return pd.DataFrame({"c": pd.Series(values, dtype=object)})


TYPED = pd.DataFrame(
    {
        "nullable": pd.array([BIG, None], "Int64"),
        "unsigned": np.array([2**64 - 1, 0], "uint64"),
        "flag": pd.array([True, None], "boolean"),
        "money": [Decimal("12345678901234567890.12"), None],
        "zoned": pd.to_datetime(["2027-03-28 03:30:00.000000001", None]).tz_localize("Europe/Rome"),
        "span": pd.to_timedelta([1, None], "ns"),
        "day": [date(1, 1, 1), None],
        "clock": [time(2, 30), None],
        "text": ["é", None],
        "bytes": [b"\0\xff", None],
        "size": pd.Categorical(["s", None], ["xl", "s", "unused"], ordered=True),
        "grade": pd.Categorical([3, None], [3, 1], ordered=True),
        "bin": pd.cut([1, 5], [0, 2, 9]),
        "month": pd.period_range("2027-01", periods=2, freq="M"),
        "ids": [[BIG, None], None],
        "record": [{"id": BIG}, {"id": None}],
        "arrow": pd.array([Decimal("1.5"), None], pd.ArrowDtype(pa.decimal128(5, 1))),
    }
)
SHAPES = {
    "types": TYPED,
    "filtered": SALES[SALES.n != 2],
    "repeated row numbers": pd.concat([TYPED, TYPED]),
    "named range": SALES.set_index("n"),
    "index beside its column": SALES.set_index("region", drop=False),
    "unnamed index": SALES.describe(),
    "times": pd.DataFrame({"n": [1]}, index=pd.to_datetime(["2027-01-04"], utc=True)),
    "two levels": SALES.groupby(["region", "year"]).sum(),
    "years as columns": SALES.pivot(index="region", columns="year", values="n"),
    "mixed names": SALES.pivot(index="region", columns="year", values="n").reset_index(),
    "two levels of names": SALES.groupby("region").agg({"n": ["sum", "max"]}),
    "bins": SALES.groupby(pd.cut(SALES.n, [0, 2, 9]), observed=False)[["year"]].max(),
    "weeks": pd.DataFrame({"n": [1]}, index=pd.period_range("2027-01-04", periods=1, freq="W")),
    "numbers with a null as index": pd.DataFrame({"n": [1, 2]}, index=TYPED["nullable"].array),
    "numbered columns": pd.DataFrame(np.eye(2)),
    "only special columns": TYPED[["ids"]].iloc[[1, 0]],
    "no rows": TYPED[["nullable", "zoned", "size", "grade"]].iloc[:0],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_pandas_frame_arrives_as_it_was(passed, shape):
    before = SHAPES[shape].copy()
    after = passed(pd.DataFrame, SHAPES[shape])
    pd.testing.assert_frame_equal(after, before, check_exact=True)
    pd.testing.assert_frame_equal(SHAPES[shape], before)
    after.iloc[:1, -1] = after.iloc[:1, -1]  # it is the job's own to change


def test_other_libraries_get_an_index_as_columns_but_no_row_numbers(passed):
    assert passed(pl.DataFrame, SHAPES["two levels of names"]).rows(named=True) == [
        {"region": "eu", "n_sum": 4, "n_max": 3},
        {"region": "us", "n_sum": 2, "n_max": 2},
    ]
    assert passed(pa.Table, SHAPES["unnamed index"]).column_names == ["index", "year", "n"]
    repeated = pd.concat([SALES, SALES])
    assert passed(pa.Table, repeated).column_names == ["region", "year", "n"]
    assert passed(pl.LazyFrame, repeated).collect().columns == ["region", "year", "n"]


def test_what_another_library_has_no_type_for_arrives_readable(passed):
    assert passed(list, TYPED[["bin", "month"]])[0] == {"bin": "(0, 2]", "month": "2027-01"}
    at, key = datetime.fromisoformat("2027-01-04T00:00+05:30"), uuid.UUID(int=1)
    frame = pd.DataFrame({"at": [at, None], "key": [key, None]})
    assert passed(pl.DataFrame, frame).rows() == [(at, str(key)), (None, None)]


def test_values_are_the_same_in_every_library(passed):
    table = pa.table(
        {
            "id": [BIG, None],
            "money": [Decimal("12345678901234567890.12"), None],
            "at": pa.array([1_800_000_000_000_000_001, None], pa.timestamp("ns", "Asia/Tokyo")),
            "ids": [[BIG, None], None],
            "kind": pa.array(["a", None]).dictionary_encode(),
        }
    )
    kinds = (pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.RecordBatchReader)
    for first, second in itertools.permutations(kinds, 2):
        back = passed(pa.Table, passed(second, passed(first, table)))
        assert back.to_pylist() == table.to_pylist(), (first, second)
        assert back["at"].type == table["at"].type


def test_a_polars_frame_arrives_as_it_was(passed):
    frame = pl.DataFrame(
        {"^e.*$": pl.Series(["b", None], dtype=pl.Enum(["b", "a"])), "f": [float("nan"), None]}
    )
    assert passed(Any, frame.lazy()).equals(frame)
    assert passed(Any, frame).schema == frame.schema
    wide = pl.DataFrame({"n": pl.Series([10**30], dtype=pl.Int128)})
    assert passed(list[dict], wide) == [{"n": 10**30}]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.Table, list])
def test_a_frame_with_no_columns_is_passed(passed, kind):
    assert len(passed(kind, pd.DataFrame([]))) == len(passed(kind, pl.DataFrame())) == 0
    assert len(passed(kind)) == 0


def test_the_annotation_chooses_the_form(passed):
    assert isinstance(passed("pyarrow.Table | None", SALES), pa.Table)
    assert isinstance(passed(Optional["pl.LazyFrame"], SALES), pl.LazyFrame)
    assert pq.read_table(passed(Path, SALES)).num_rows == 3
    assert passed(list[dict[str, Any]], SALES)[0] == {"region": "eu", "year": 2026, "n": 1}
    for frame in (SALES, pl.DataFrame({"a": [1]}), pa.table({"a": [1]})):
        assert type(passed(Any, frame)) is type(frame)
    with pytest.raises(CallError, match='needs int as "x", not the table of the job'):
        passed(int, SALES)
    with pytest.raises(CallError, match="ModuleNotFoundError: No module named 'only_stubs'"):
        passed("Frame", SALES)


def test_the_frames_of_items_are_a_list_or_one_frame(passed):
    items = [pd.DataFrame({"a": [BIG], "b": [None]}), pd.DataFrame([])]
    items.append(pl.DataFrame({"b": ["x"], "a": pl.Series([None], dtype=pl.Int32)}))
    assert [len(each) for each in passed(list[pl.DataFrame], *items)] == [1, 0, 1]
    joined = passed(pd.DataFrame, *items)
    assert joined["a"].tolist() == [BIG, pd.NA]
    assert joined["b"].dropna().to_dict() == {1: "x"}
    grouped = [SALES.iloc[n : n + 1].set_index("region") for n in range(3)]
    pd.testing.assert_frame_equal(passed(pd.DataFrame, *grouped), SALES.set_index("region"))


def test_an_items_column_with_no_values_takes_the_type_of_the_others(passed):
    full = pd.DataFrame({"a.b": ["x"], "n": [BIG], "day": [date(2027, 1, 4)], "none": [None]})
    empty = pd.DataFrame({name: [np.nan] for name in full})
    assert passed(list, empty, full) == [dict.fromkeys(full), *full.to_dict("records")]


def test_a_row_becomes_a_dataclass_with_its_cells(passed):
    @dataclass
    class Sale:
        day: date
        at: datetime
        clock: time
        took: timedelta
        money: Decimal
        count: int
        share: float
        raw: bytes

    at = datetime(2027, 1, 4, 2, 30, tzinfo=UTC)
    sale = Sale(at.date(), at, at.time(), timedelta(1), Decimal("1.10"), 3, 0.5, b"\xff")
    row = vars(sale) | {"count": Decimal(3), "share": Decimal("0.5")}
    assert passed(list[Sale], pa.Table.from_pylist([row])) == [sale]


@pytest.mark.parametrize(
    "columns",
    [(["x"], [b"y"]), [pd.Categorical(each, each, True) for each in (["s", "l"], ["s", "m"])]],
)
def test_items_are_not_joined_where_text_or_an_order_would_change(passed, columns):
    with pytest.raises(CallError, match="cannot be joined"):
        passed(pd.DataFrame, *(pd.DataFrame({"a": each}) for each in columns))


@pytest.mark.parametrize(
    "other",
    [{"b": [1]}, {"a": ["x"]}, {"a": [0.5]}, {"a": [datetime(2027, 1, 4, tzinfo=UTC)]}],
)
def test_items_are_not_joined_where_a_value_would_change(passed, other):
    with pytest.raises(CallError, match="cannot be joined"):
        passed(pd.DataFrame, pa.table({"a": [BIG]}), pa.table(other))


@pytest.mark.parametrize(
    ("frame", "error"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), '2 columns named "a"'),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), '2 columns named "1"'),
        (pa.table([[1], [2]], ["a", "a"]), '2 columns named "a"'),
        (SALES.groupby("year").agg({"year": "count"}), 'both named "year"'),
        (objects(1, "a"), 'column "c" Parquet cannot hold'),
        (objects(object()), 'column "c" Parquet cannot hold'),
        (objects(2**70), 'column "c" Parquet cannot hold'),
        (objects(date(2027, 1, 4), datetime(2027, 1, 4, 9, tzinfo=UTC)), "in row 2"),
        (objects(pd.Timestamp(1)), "would change"),
        (objects(time(1, tzinfo=UTC)), "would change"),
        (objects({"a": 1}, {"b": 2}), "would change"),
        (objects("a", b"b"), "would change"),
        (pl.DataFrame({"c": [object()]}), "holds Python objects"),
    ],
)
def test_a_frame_that_parquet_would_change_is_refused(passed, frame, error):
    with pytest.raises(CallError, match=re.escape(error)):
        passed(Path, frame)


@pytest.mark.parametrize("value", ["a hunter2!", b"hunter2", ["hunter2"], {"k": ["hunter2"]}])
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_a_frame_with_a_secret_is_refused(passed, make, value):
    assert len(passed(list, make({"n": [1], "c": [value]}), secrets=["other"])) == 1
    with pytest.raises(CallError, match='a secret in its column "c"'):
        passed(Path, make({"n": [1], "c": [value]}), secrets=["other", "hunter2"])


def test_polars_needs_no_pyarrow_and_pandas_says_that_it_does(passed, monkeypatch):
    monkeypatch.setattr(frames, "find_spec", lambda name: None if name == "pyarrow" else name)
    items = pl.DataFrame({"a": [None]}), pl.DataFrame(), pl.DataFrame({"a": [BIG]})
    assert passed(Any, *items).to_dicts() == [*passed(list, items[0]), {"a": BIG}]
    with pytest.raises(CallError, match="cannot be joined"):
        passed(Any, items[2], pl.DataFrame({"a": ["x"]}))
    with pytest.raises(CallError, match=r"needs pyarrow\. Add it to the project's dependencies"):
        passed(Path, SALES)
