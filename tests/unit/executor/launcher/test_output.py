import collections
import dataclasses
import enum
import json
import re
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from headrace_executor.scripts.launcher.output import to_json
from headrace_executor.scripts.launcher.start import CallError

Pair = collections.namedtuple("Pair", "a b")
Level = enum.IntEnum("Level", "LOW")


@dataclasses.dataclass
class Load:
    day: date
    rows: int


def holding_itself():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"a": [1, 2.5, None, True, "é"]}, {"a": [1, 2.5, None, True, "é"]}),
        ([2**63 - 1, 2**63, -(10**30)], [2**63 - 1, str(2**63), str(-(10**30))]),
        ([Decimal("0.10"), Decimal("1E+3")], ["0.10", "1000"]),
        ([float("nan"), float("-inf")], ["NaN", "-Infinity"]),
        (datetime(2027, 1, 4, tzinfo=UTC), "2027-01-04T00:00:00+00:00"),
        (timedelta(minutes=1.5), 90.0),
        ([np.int64(3), np.float32(0.5), np.bool_(True), np.str_("a")], [3, 0.5, True, "a"]),
        (np.array([[1.0, np.nan]]), [[1.0, "NaN"]]),
        (np.array(["2027-01-04", "NaT"], "M8[ns]"), ["2027-01-04T00:00:00.000000000", None]),
        (np.timedelta64(1500, "ms"), 1.5),
        (pd.Timestamp("2027-01-04 00:00:00.000000001"), "2027-01-04T00:00:00.000000001"),
        ([pd.NA, pd.NaT], [None, None]),
        ([{10, 9}, frozenset("ba"), (1,), {"k": 1}.keys()], [[9, 10], ["a", "b"], [1], ["k"]]),
        (Load(date(2027, 1, 4), 3), {"day": "2027-01-04", "rows": 3}),
        (Pair(Level.LOW, Path("a/b")), {"a": 1, "b": "a/b"}),
        ({1: 0, date(2027, 1, 4): 0, None: 0}, {"1": 0, "2027-01-04": 0, "null": 0}),
        (uuid.UUID(int=0), "00000000-0000-0000-0000-000000000000"),
    ],
)
def test_a_result_keeps_its_exact_value_as_json(value, expected):
    assert repr(json.loads(to_json(value))) == repr(expected)


@pytest.mark.parametrize(
    ("value", "error"),
    [
        ((n for n in [1]), "a generator, whose code has not run"),
        (map(print, [1]), "the type map, which JSON cannot hold. Return a list"),
        ({"a": [object()]}, "the type object at ['a'][0]"),
        (b"x", '"artifacts"'),
        ({"a": pd.DataFrame()}, "a frame at ['a']"),
        (pd.Series([1]), "Return a frame, or a list"),
        ({1: 0, "1": 0}, 'two keys that are both "1"'),
        ({(1, 2): 0}, "the key (1, 2)"),
        ("a\0", "NUL"),
        ("\ud800", "surrogate"),
        (holding_itself(), "holds itself"),
    ],
)
def test_what_json_cannot_hold_is_refused(value, error):
    with pytest.raises(CallError, match=re.escape(error)):
        to_json(value)
