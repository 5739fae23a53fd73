"""A column is read in one way in all the files of a load."""

import io
import json

import pytest

from headrace_executor.sheets.child import Requests
from headrace_executor.sheets.frames import SIZES
from headrace_executor.sheets.options import SheetOptions


@pytest.fixture
def load(tmp_path, monkeypatch):
    """The kind of the last column, and each file's cells in it or its error."""
    monkeypatch.chdir(tmp_path)

    def load_files(*texts, into=None):
        requests = Requests(SheetOptions(), answers := io.BytesIO())
        for number, text in enumerate(texts):
            (tmp_path / "file").write_text(text)
            field = requests.answer("open", number, file="file", sample=0)["fields"][-1]
        found = []
        for number in range(len(texts)):
            start = answers.tell()
            facts = requests.answer("send", number, wanted=[[1, into or field["kind"], None]])
            frame = answers.getvalue()[start:]
            lines = frame and frame[SIZES.size + SIZES.unpack_from(frame)[0] :].decode()
            found.append(json.dumps(facts) if facts else lines.split())
        return field["kind"], found

    return load_files


def file(*cells, name="x"):
    return "\n".join([f"k|{name}", *(f"row|{cell}" for cell in cells)])


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["01/02/2027", "13/04/2027"], "DATE", ["2027-02-01", "2027-04-13"]),
        (["04/13/2027", "01/02/2027"], "DATE", ["2027-04-13", "2027-01-02"]),
        (["1,234", "2.5"], "DECIMAL", ["1234", "2.5"]),
        (["1,234", "2,05"], "DECIMAL", ["1.234", "2.05"]),
        (["007", "7"], "TEXT", ["007", "7"]),
        (["1.1", "1.10"], "TEXT", ["1.1", "1.10"]),
        (["$5", "€5"], "TEXT", ["$5", "€5"]),
        (["5", ""], "INTEGER", ["5", "\\N"]),
    ],
)
def test_one_file_settles_how_another_is_read(load, cells, kind, expected):
    assert load(file(cells[0]), file(cells[1], name=" X")) == (kind, [[e] for e in expected])


@pytest.mark.parametrize(
    ("doubtful", "one", "other", "into"),
    [("01/02/2027", "13/04/2027", "04/13/2027", "DATE"), ("1,234", "2.5", "2,05", "DECIMAL")],
)
def test_files_that_contradict_each_other_settle_nothing(load, doubtful, one, other, into):
    _, found = load(file(doubtful, one), file(doubtful, other), into=into)
    assert all("its column does not settle which" in error for error in found)
