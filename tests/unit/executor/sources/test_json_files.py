import gzip
import json
import random

import pytest

from headrace_executor.rows.columns import Kind
from headrace_executor.rows.lines import rows_in
from headrace_executor.sources.files.json import records
from headrace_executor.sources.files.json.reader import type_of
from headrace_executor.sources.files.json.records import JsonError
from headrace_executor.sources.files.json.table import kinds_by_key, lines_in


@pytest.fixture
def read(tmp_path):
    def read(data, **targets):
        """The kinds by key, the rows, and their lines."""
        (path := tmp_path / "file").write_bytes(data.encode() if isinstance(data, str) else data)
        found = kinds_by_key(path).items()
        kinds = {key: type_of(sorted(kind.name for kind in each)).kind for key, each in found}
        wanted = [(key, kind, targets.get(key, kind)) for key, kind in kinds.items()]
        batches = list(lines_in(path, wanted))
        rows = [row for _, batch in batches for row in rows_in(batch)]
        return kinds, rows, [line for lines, _ in batches for line in lines]

    return read


def test_numbers_stay_as_written_at_any_depth(read):
    nested = '{"a":[1.10,123456789012345678901234567890,1e400],"a":{"b":-0.0}}'
    kinds, rows, _ = read(
        f'{{"id": 9223372036854775807, "big": 9223372036854775808, "x": 0.10, "doc": {nested}}}'
    )
    assert list(kinds.values()) == [Kind.INTEGER, Kind.DECIMAL, Kind.DECIMAL, Kind.JSON]
    assert rows == [["9223372036854775807", "9223372036854775808", "0.10", nested]]


def test_the_last_line_can_add_a_key_and_widen_a_column(read):
    kinds, rows, _ = read('{"a": 1}\n' * 2500 + '{"a": 1.5, "late": "2027-01-31"}')
    assert kinds == {"a": Kind.DECIMAL, "late": Kind.TEXT}
    assert (rows[0], rows[-1]) == (["1", None], ["1.5", "2027-01-31"])


def test_mixed_values_are_text_or_json(read):
    _, rows, _ = read(
        '{"t": true, "j": "a", "b": true, "s": "1"}\n{"t": "a\\tb\\\\N", "j": [1], "b": null}',
        s=Kind.JSON,
    )
    assert rows == [["true", '"a"', "t", '"1"'], ["a\tb\\N", "[1]", None, None]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_are_read_as_people_save_them(read, encoding):
    _, rows, lines = read('\r\n{"a": "é\u2028"}\r\n  \r\n{"a": ""}'.encode(encoding))
    assert (rows, lines) == ([["é\u2028"], [""]], [2, 4])


@pytest.mark.parametrize(
    ("data", "line", "why"),
    [
        ('{"a": 1}\n{"a": 1, "a": 2}\n', 2, 'has the key "a" twice'),
        ('{"a": 1}\n\n{"a": "b', 3, "cut off"),
        ('{"a": 1}\n{"a": 1\n{"a": 1}\n', 2, "is not JSON"),
        ('{"a": 1} {"a": 2}\n', 1, "more follows"),
        ('{"a": 1}\n[1]\n', 2, "is not an object"),
        ('[{"a": 1},\n{"a": 2}\n', 3, "cut off"),
        ('[{"a": 1},\n{"a": 2},]', 2, "is not JSON"),
        ('[{"a": 1}]\n[{"a": 2}]', 2, "more follows"),
        (b'{"a": "b"}\n{"a": "\xe9"}\n', 2, "is not UTF-8"),
        ('{"a": 1}\n{"a": ["\\ud800"]}\n', 2, "surrogate"),
        ('{"a": 1}\n{"a": ' + "[" * 5000 + "]" * 5000 + "}", 2, "nested too deeply"),
        (gzip.compress(b'{"a": 1}\n' * 50)[:-6], 51, "cut off"),
    ],
    ids=range(12),
)
def test_a_fault_names_its_line(read, data, line, why):
    with pytest.raises(JsonError, match=why) as fault:
        read(data)
    assert fault.value.line == line


def test_every_layout_gives_the_same_rows_wherever_a_read_ends(read, monkeypatch):
    draw = random.Random(18)
    values = [None, True, -12, 1.5e-7, 'a"\\\n', "😀 " * 9, [1, {"k": None}], {}]
    for _ in range(40):
        monkeypatch.setattr(records, "PIECE", draw.randint(1, 40))
        rows = [{key: draw.choice(values) for key in draw.sample("abc", 2)} for _ in range(6)]
        expected = read("\n".join(map(json.dumps, rows)))[:2]
        array = json.dumps(rows, indent=draw.choice([None, 0, 2]))
        assert read(array)[:2] == expected
        assert read("\n".join(json.dumps(row, indent=1) for row in rows))[:2] == expected
        with pytest.raises(JsonError):
            read(array[: draw.randrange(1, len(array))])
