import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace.results.csv_export import as_csv


def table(kind, *rows):
    return {"columns": [{"name": "a", "type": kind}] * len(rows[0]), "rows": rows}


@pytest.mark.parametrize(
    ("kind", "value", "field"),
    [
        ("interval", "-1 day", "-1 day"),
        ("float8", "-Infinity", "-Infinity"),
        ("", "-Infinity", "-Infinity"),
        ("timestamptz", "-infinity", "-infinity"),
        ("TIME", "-838:59:59", "-838:59:59"),
        ("money", "-$1,000.00", '"-$1,000.00"'),
        ("text", "-1 day", "'-1 day"),
        ("text", "-1.5", "-1.5"),
        ("INTEGER", "-1+cmd|' /c x'!A0", "'-1+cmd|' /c x'!A0"),
        ("date_kind", "=A1", "'=A1"),
        ("text", "", '""'),
        ("text", None, ""),
    ],
)
def test_only_text_that_a_spreadsheet_would_run_is_marked(kind, value, field):
    assert as_csv(table(kind, [1, value])) == (f"a,a\r\n1,{field}\r\n", field.startswith("'"))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.text("=-'\",\r\n a"), min_size=2, max_size=2), min_size=1))
def test_exact_csv_reads_back_as_it_was(rows):
    text, marked = as_csv(table("text", *rows), exact=True)
    assert (list(csv.reader(io.StringIO(text, newline="")))[1:], marked) == (rows, 0)
