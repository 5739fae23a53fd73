import pytest

from headrace_executor.databases.duckdb.types import type_of
from headrace_executor.databases.postgres.types import declaration
from headrace_executor.errors import JobError
from headrace_executor.rows.columns import Column
from headrace_executor.rows.file_reader import UNTYPED
from headrace_executor.rows.source import Pair, Plan
from headrace_executor.sources.files.file_rows import FileRows
from headrace_executor.sources.files.formats import READERS, reader_for
from headrace_executor.sources.files.source import in_order
from headrace_executor.sources.files.union import Union
from headrace_executor.sources.files.widening import widened


def columns(**types):
    return [Column(name, type_of(of) if of else UNTYPED) for name, of in types.items()]


def declared(union):
    return {column.name: declaration(column.type) for column in union.columns}


@pytest.mark.parametrize(
    ("one", "other", "both"),
    [
        ("INTEGER", "BIGINT", "bigint"),
        ("UINTEGER", "SMALLINT", "bigint"),
        ("UBIGINT", "BIGINT", "numeric(20,0)"),
        ("INTEGER", "DECIMAL(5,2)", "numeric(12,2)"),
        ("DECIMAL(38,0)", "DECIMAL(10,9)", "numeric(47,9)"),
        ("BIGINT", "DOUBLE", "numeric"),
        ("FLOAT", "DOUBLE", "double precision"),
        ("BIGINT", "VARCHAR", "text"),
        ("DATE", "TIMESTAMP_NS", "timestamp without time zone"),
        ("INTEGER[]", "BIGINT[]", "bigint[]"),
        ("STRUCT(a INTEGER)", "STRUCT(b DATE)", "json"),
        ("BOOLEAN", "INTEGER", None),
        ("DATE", "INTEGER", None),
        ("STRUCT(a INTEGER)", "VARCHAR", None),
    ],
)
def test_two_types_widen_to_one_that_holds_both(one, other, both):
    for pair in ((one, other), (other, one)):
        found = widened(*map(type_of, pair))
        assert (found and declaration(found)) == both


def test_columns_match_by_name_whatever_their_order_and_case():
    first, second = (
        columns(id="INTEGER", Unit_Price=None),
        columns(unit_price="DOUBLE", ID="BIGINT"),
    )
    union = Union([("a", first), ("b", [*second, *columns(new="DATE")])], None)
    assert declared(union) == {"id": "bigint", "Unit_Price": "double precision", "new": "date"}
    assert [layout.own for layout in union.layouts] == [{0: 0, 1: 1}, {1: 0, 0: 1, 2: 2}]


def test_names_that_one_file_tells_apart_by_case_match_exactly():
    union = Union([("a", columns(A="DATE")), ("b", columns(a="DOUBLE", A="DATE"))], None)
    assert declared(union) == {"A": "date", "a": "double precision"}


def test_a_conflict_names_both_files():
    files = [("a", columns(x=None)), ("b", columns(x="DATE")), ("c", columns(x="INTEGER"))]
    assert "is DATE in b, but INTEGER in c" in Union(files, None).conflicts[0]


def test_folders_become_columns_unless_the_file_has_its_own():
    paths = [
        "s3://b/year=2027/day=2027-01-31/zip=12345/city=S%C3%A3o%2FP+a/id=9/x=1.json",
        "s3://b/year=2026/day=__HIVE_DEFAULT_PARTITION__/zip=01234/city=/f.json",
    ]
    union = Union([(path, columns(id="INTEGER")) for path in paths], "file")
    types = ["integer", "integer", "date", "text", "text", "text"]
    assert declared(union) == dict(
        zip(["id", "year", "day", "zip", "city", "file"], types, strict=True)
    )
    assert [list(layout.constants.values()) for layout in union.layouts] == [
        ["2027", "2027-01-31", "12345", "São/P+a", paths[0]],
        ["2026", None, "01234", "", paths[1]],
    ]
    with pytest.raises(JobError, match="another name"):
        Union([("a", columns(id="INTEGER"))], "ID")


def test_a_files_lines_get_the_cells_that_it_lacks():
    own = columns(b="BOOLEAN", n="INTEGER")
    union = Union([("k=a%09b/f", own), ("g", columns(b="VARCHAR", more="DATE"))], None)

    def completed(indexes, batch):
        plan = Plan([Pair(at, union.columns[at], union.columns[at]) for at in indexes])
        return FileRows(plan, union.layouts[0], own).completed(batch)

    assert completed([1, 2, 3], b"1\n2\n") == b"1\t\\N\ta\\tb\n2\t\\N\ta\\tb\n"
    assert completed([3, 1, 0], b"1\tt\n") == b"a\\tb\t1\ttrue\n"
    assert completed([2], b"t\nf\n") == b"\\N\n\\N\n"


def test_the_format_comes_from_the_name_unless_it_is_stated():
    assert (
        reader_for("in/A.NDJSON.Zst", None) == reader_for("a.parquet", "jsonl") == READERS["json"]
    )
    assert reader_for("a.json/part-0.snappy.parquet", None) == READERS["parquet"]
    for name in ("json", "a.gz", "a.json/b"):
        with pytest.raises(JobError, match="Add `format`"):
            reader_for(name, None)


def test_numbers_in_names_sort_as_numbers():
    assert sorted(["p-10", "p-9", "o-11"], key=in_order) == ["o-11", "p-9", "p-10"]
