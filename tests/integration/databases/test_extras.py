"""The drivers that are extras."""

import sys

import pytest

from headrace_executor.databases.child_main import load_driver
from headrace_executor.errors import JobError


@pytest.mark.parametrize(
    ("extra", "library"),
    [("sqlserver", "pymssql"), ("oracle", "oracledb"), ("clickhouse", "clickhouse_connect")],
)
def test_a_missing_extra_says_how_to_get_it(monkeypatch, extra, library):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"headrace_executor.databases.{extra}.driver", raising=False)
    with pytest.raises(JobError, match=rf"pip install 'headrace\[{extra}\]'"):
        load_driver(extra)
