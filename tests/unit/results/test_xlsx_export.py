import io
import random
from datetime import datetime, time

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from headrace.results.xlsx_export import TooLong, as_xlsx


def cells(kind, *values):
    table = {"columns": [{"name": "=c", "type": kind}], "rows": [[value] for value in values]}
    head, *rest = (row[0] for row in openpyxl.load_workbook(io.BytesIO(as_xlsx(table))).active)
    assert (head.value, head.data_type) == ("=c", "s")
    return rest


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        ("int8", 999_999_999_999_999, 999_999_999_999_999),
        ("int8", 9_007_199_254_740_993, "9007199254740993"),
        ("numeric", "-12.50", -12.5),
        ("DECIMAL(30,20)", "0.12345678901234567890", "0.12345678901234567890"),
        ("numeric", "NaN", "NaN"),
        ("float8", 0.1 + 0.2, 0.30000000000000004),
        ("bool", False, False),
        ("text", "007", "007"),
        ("text", "2027-01-04", "2027-01-04"),
        ("date", "2027-01-04", datetime.fromisoformat("2027-01-04")),
        ("date", "1899-12-31", "1899-12-31"),
        ("timestamp", "2027-01-04T02:30:00.25", datetime.fromisoformat("2027-01-04T02:30:00.25")),
        ("timestamp", "2027-01-04T02:30:00.000001", "2027-01-04T02:30:00.000001"),
        ("timestamptz", "2027-01-04T02:30:00+01:00", "2027-01-04T02:30:00+01:00"),
        ("time", "02:30:00", time(2, 30)),
        ("time", "24:00:00", "24:00:00"),
        ("jsonb", {"a": [1]}, '{"a":[1]}'),
    ],
)
def test_a_value_keeps_its_type_or_becomes_exact_text(kind, value, expected):
    (cell,) = cells(kind, value)
    assert (cell.value, type(cell.value)) == (expected, type(expected))


def test_any_text_stays_that_text():
    chance = random.Random(5)
    parts = ["=", "1+1", "#N/A", "\0", "\x1b", "\r", "\n", " ", "_x0041_", "_x0041", "<&", "😀"]
    texts = ["".join(chance.choices(parts, k=chance.randint(1, 5))) for _ in range(300)]
    found = cells("text", *texts)
    assert [(unescape(cell.value), cell.data_type) for cell in found] == [(t, "s") for t in texts]


def test_text_that_excel_would_cut_is_refused():
    assert len(cells("text", "x" * 32_767)[0].value) == 32_767
    with pytest.raises(TooLong, match='row 2 has more than 32,767 characters in "=c"'):
        cells("text", "short", "😀" * 16_384)
