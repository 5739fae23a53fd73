import pytest

from headrace.definitions.ends.file_target import FileTarget
from tests.unit.checks.test_sync import problems

FOLDER = {"file": "s3://lake/out/"}


@pytest.mark.parametrize(
    ("name", "keys", "form"),
    [
        ("a.b.CSV.GZ", {}, ("a.b", ".CSV.GZ", "csv", "gzip")),
        ("a.ndjson.zst", {}, ("a", ".ndjson.zst", "jsonl", "zstd")),
        ("a.parquet", {"compression": "zstd"}, ("a", ".parquet", "parquet", "zstd")),
        ("2027.01.gz", {"format": "CSV"}, ("2027.01", ".gz", "csv", "gzip")),
        ("", {}, ("part", ".parquet", "parquet", None)),
        ("", {"format": "jsonl", "compression": "gzip"}, ("part", ".jsonl.gz", "jsonl", "gzip")),
    ],
)
def test_a_name_says_how_its_file_is_written(name, keys, form):
    assert FileTarget(**keys).form_of(name) == form


def test_valid_file_targets():
    assert not problems(target=FOLDER | {"partition_by": "day", "file_size": "1GiB"})
    assert not problems(target=FOLDER, for_each=["a", "b"], allow_empty=True)
    assert not problems(target={"file": "${item}"}, for_each=["a.csv", "b.csv"])


@pytest.mark.parametrize(
    ("target", "keys", "told"),
    [
        ({"file": "a.txt"}, {}, 'needs "format"'),
        ({"file": "a.parquet.gz"}, {}, "compressed within the file"),
        ({"file": "${yyyy}.csv", "format": "jsonl"}, {}, "but its name ends in .csv"),
        ({"file": "a.csv", "compression": "zstd"}, {}, "end its name in .zst"),
        ({"file": "a.xlsx", "file_size": "1MB"}, {}, "is a workbook"),
        ({"file": "a.jsonl", "escape_formulas": True}, {}, "only CSV"),
        ({"file": "s3://lake/*.csv"}, {}, 'has "*"'),
        ({"file": "out/", "partition_by": "day"}, {}, "holds no folders"),
        (FOLDER | {"file_size": "big"}, {}, "such as 128MB"),
        (FOLDER | {"create": True}, {}, 'cannot have "create"'),
        (FOLDER, {"mode": "upsert", "keys": "id"}, "cannot update rows"),
        (FOLDER, {"source": {"connection": "db", "tables": "public.*"}}, "for all of them"),
        (FOLDER, {"incremental": {"column": "id"}}, "files would keep twice"),
        (FOLDER, {"mode": "overwrite", "for_each": [1, 2]}, 'the same "file" for each item'),
        ({"file": "a.csv"}, {"for_each": [1, 2]}, 'the same "file" for each item'),
    ],
)
def test_what_files_cannot_do_is_refused(target, keys, told):
    [problem] = problems(target=target, **keys)
    assert told in problem
