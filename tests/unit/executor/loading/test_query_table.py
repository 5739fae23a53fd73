import orjson
import pytest

from headrace_executor.errors import JobError
from headrace_executor.frames.query_table import QueryTable, type_of
from headrace_executor.output.cells import read_json
from headrace_executor.output.masking import Masker
from headrace_executor.output.tables import TableWriter
from headrace_executor.rows.columns import Kind


@pytest.mark.parametrize(
    ("declared", "cells", "kind"),
    [
        ("int8", [1, None], Kind.INTEGER),
        ("interval", ["1 day"], Kind.INTERVAL),
        ("bigint unsigned", [1, "18446744073709551615"], Kind.DECIMAL),
        ("Nullable(Decimal(9, 2))", ["1.50"], Kind.DECIMAL),
        ("varchar", ["007", "2027-01-04"], Kind.TEXT),
        ("text", [], Kind.TEXT),
        ("date", [], Kind.DATE),
        ("DATE", ["2027-01-04T02:30:00"], Kind.TIMESTAMP),  # Oracle's
        ("timestamp", ["2027-01-04T02:30:00+01:00"], Kind.INSTANT),  # Spark's
        ("timestamp(3) with time zone", [], Kind.INSTANT),
        ("timestamp_ntz", [], Kind.TIMESTAMP),
        ("time", ["838:59:59"], Kind.TEXT),  # MySQL's is a span
        ("bit", [True], Kind.BOOLEAN),  # SQL Server's
        ("integer", [1, 2.5], Kind.FLOAT),  # in SQLite, any column holds anything
        ("integer", [2**53 + 1, 2.5], Kind.TEXT),
        ("int4[]", [[1, None], None], Kind.ARRAY),
        ("STRUCT(a INTEGER)[]", [[{"a": 1}]], Kind.JSON),
    ],
)
def test_a_column_gets_the_type_that_its_name_means_and_its_values_fit(declared, cells, kind):
    assert type_of(declared, cells).kind is kind


def table_of(document):
    table = TableWriter(10, Masker())
    table.begin([("doc", "jsonb")])
    table.add([[table.watching(read_json)(document)]])
    return QueryTable(table.finish(), "the table")


@pytest.mark.parametrize(
    "document", ['"a"', '{"a": null, "id": "12345678901234567890123"}', "[0.1]"]
)
def test_json_is_passed_on_as_the_same_document(document):
    [[text]] = table_of(document).texts([0])
    assert orjson.loads(text) == orjson.loads(document)


@pytest.mark.parametrize("document", ["null", "[0.12345678901234567890]", '{"a": 1, "a": 2}'])
def test_json_that_a_table_has_changed_is_not_passed_on(document):
    with pytest.raises(JobError, match="Cast such columns to text"):
        table_of(document)
