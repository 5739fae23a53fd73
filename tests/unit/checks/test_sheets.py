import pytest

from tests.unit.definitions.samples import job, only_problem, problems


def excel(keys):
    connection = "---\nkind: Connection\nname: dw\nurl: postgresql://db/dw\n"
    return job(f"file: a.csv\ntarget: {{connection: dw, table: t}}\n{keys}", "excel") + connection


@pytest.mark.parametrize(
    "keys",
    [
        "date_format: dd/MM/YYYY",
        "date_format: yyyy-MM-dd'T'hh:mm a XXX",
        "date_format: HH.mm",
        "encoding: windows-1252\ndelimiter: tab\ndecimal_mark: ','\nempty: NA",
    ],
)
def test_keys_that_say_how_to_read_are_accepted(keys):
    assert not problems(excel(keys))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("date_format: dd/mm/yyyy", "needs a year and a month"),
        ("date_format: '%d/%m/%Y'", "needs a year and a month"),
        ("date_format: DD/MM/YYYY", "whose D cannot be read"),
        ("date_format: yyyy-MM-ddTHH", "unknown letter"),
        ("date_format: yyyy-MM-dd HH:MM", "has a field twice"),
        ("date_format: yyyy-MM-dd hh:mm", "needs H for the hours"),
        ("encoding: ansi-x", "must be an encoding"),
        ("encoding: hex", "must be an encoding"),
        ("delimiter: ';;'", "must be one character"),
        ("header_row: 3\nfirst_row: 3", "is not below"),
    ],
)
def test_keys_that_no_file_could_follow_are_refused(keys, expected):
    assert expected in str(only_problem(excel(keys)))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("file: a.csv, date_format: dd/mm/yyyy", "needs a year and a month"),
        ("file: a.parquet, encoding: utf-16", "only CSV and workbooks"),
        ("file: in/, format: json, empty: NA", "only CSV and workbooks"),
        ("job: other, trim: false", 'cannot have "trim"'),
    ],
)
def test_a_source_takes_those_keys_only_for_sheets(source, expected):
    text = job(f"source: {{{source}}}\ntarget: {{file: out.csv}}", "sync")
    assert expected in str(problems(text))
