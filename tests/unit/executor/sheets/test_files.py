"""Kinds of file, their sheets and their limits."""

import bz2
import gzip
import io
import lzma
import random
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing, suppress

import duckdb
import pytest
from openpyxl.chart import BarChart

from headrace_executor.sheets.cells import SheetError
from headrace_executor.sheets.files.xlsx_parts import MOST_READY
from tests.support.workbooks import NAMESPACE, SHEET, book_of, saved, words, written, xls, xlsx

ROWS = [["name", "n"], ["Zoë", 1]]


@pytest.mark.parametrize(
    "text",
    [
        "name,n\nZoë,1.5\nBo,2\n",
        "\ufeffname;n\r\nZoë;1,5\r\nBo;2",
        "name\tn\rZoë\t1.5\rBo\t2\r\r",
        "name|n\r\r\nZoë|1.5\r\r\nBo|2",
        '"name", "n"\n"Zoë", "1.5"\n"Bo", 2',
        "sep=:\nname:n\nZoë:1.5\nBo:2",
        "name,n,\nZoë,1.5,\nBo,2,\n,,\n",
        "name,n\nZoë,1.5,\nBo,2,\n",
        "Sales, by name\n\nname;n\nZoë;1,5\nBo;2\n",
    ],
)
def test_csv_is_read_however_it_was_saved(read, text):
    assert read(text)[:3:2] == (["name", "n"], [["Zoë", "1.5"], ["Bo", "2"]])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b,c\n1,2,3\n4,5\n6,7,8", "row 3: it has 2 fields, and the header has 3"),
        ('a,b\n"x\ny",2\n1,Smith, Ann\n3,4', "row 4: it has 3 fields, and the header has 2"),
        ("a,b,c\n1,x,y\n2,Smith, Ann,\n3,x,y", "row 3: it has 4 fields"),
        ("a,b\n1,2,3\n4,5,6", "row 2: it has 3 fields, and the header has 2"),
        ('a,b\n1,2\n3,"x\n4,y\n', "row 3: a quoted field does not end with its quote"),
        ("a,b;c\n1,2;3", "Say which with `delimiter`"),
        ("name\nSmith, Ann\nLee, Bo", "or the header of a single column"),
        ("amount\n1,5\n2,5", "Set `header_row`"),
        ("a;b;c\n1;2", "row 2: it has 2 fields, and the header has 3"),
        ("a b c\n1 2 3\n4 5 6", 'could be separated by " "'),
        ("a|b\n--|--\n1|x\n2|y", "row 2: it looks like a line under the header"),
        ("", "it is empty"),
        ("<html><table><tr><td>1", "it is a web page or XML"),
    ],
)
def test_doubtful_csv_is_refused(refusal, text, expected):
    assert expected in refusal(text)


@pytest.mark.parametrize("before", [0, 1500])
def test_quotes_that_enclose_no_field_of_a_tsv_file_are_text(read, before):
    rows = [["Up", "a"]] * before + [['"Jaws"', "b"], ['"Best" film', '"open'], ["So, so", '12"']]
    assert read("\n".join(map("\t".join, [["title", "note"], *rows]))).rows == rows


def test_quotes_enclose_the_fields_of_a_tsv_file_that_uses_them_so(read, refusal):
    text = 'a\tb\n"x\ny"\t"say ""hi"""\n'
    assert read(text).rows == [["x\ny", 'say "hi"']]
    assert "row 4: a quoted field does not end" in refusal(text + '"Best" film\tz')


@pytest.mark.parametrize("text", ['a\tb\nx\t"\ny\t"', 'a,b\nx,"Best" film\ny,z'])
def test_quotes_that_could_be_either_must_be_settled(read, refusal, text):
    assert "set `quotes: false`" in refusal(text)
    assert [row[0] for row in read(text, quotes=False).rows] == ["x", "y"]


def test_spaces_after_a_delimiter_stay_without_trim(read):
    assert read("a,b\nx,  y ", trim=False).rows == [["x", "  y "]]


def zipped(name):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, "a,b")
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (gzip.compress(gzip.compress(b"a,b")), "compressed twice, with gzip"),
        (bz2.compress(b"a,b"), "compressed with bzip2"),
        (lzma.compress(b"a,b"), "compressed with xz"),
        (b"\x09\x04\x06\x00\x00\x00\x10\x00\x00\x00", "from Excel 4 or older"),
        (b"%PDF-1.7\n", "a PDF document"),
        (b'{"id":0}\n{"id":1}', "JSON or JSON lines"),
        (b'[\n  {\n    "id": 0\n  }\n]', "JSON or JSON lines"),
        (b'["a","b"]\n[1,2]', "JSON or JSON lines"),
        (zipped("a.csv"), "a zip archive but no xlsx workbook"),
        (zipped("content.xml"), "an OpenDocument file"),
        (zipped("xl/workbook.bin"), "an xlsb workbook"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_another_kind_of_file_is_called_what_it_is(refusal, data, expected):
    assert f"it is {expected}" in refusal(data)


def test_parquet_and_database_files_are_called_what_they_are(refusal, tmp_path):
    with duckdb.connect(tmp_path / "duck") as database:
        database.execute(f"copy (select 1 as a) to '{tmp_path}/parquet' (format parquet)")
    with closing(sqlite3.connect(tmp_path / "lite")) as database:
        database.execute("create table t (a)")
    for name, what in {"parquet": "Parquet", "duck": "DuckDB", "lite": "SQLite"}.items():
        assert f"it is a {what}" in refusal((tmp_path / name).read_bytes())


@pytest.mark.parametrize("name", ["PAR1", "ORC", "[id]", "{id}", "BZh"])
def test_a_header_may_begin_like_another_kind_of_file(read, name):
    assert read(f"{name},b\nx,1").names == [name, "b"]


def test_a_delimiter_can_be_named(read):
    assert read("name\nSmith, Ann\nLee, Bo", delimiter=";").rows == [["Smith, Ann"], ["Lee, Bo"]]


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_text_is_utf_8_unless_the_job_says_otherwise(read, refusal, encoding):
    data = "name,n\nZoë,1".encode(encoding)
    assert "it is not utf-8 text. Save it as CSV UTF-8, or set `encoding`" in refusal(data)
    assert read(data, encoding=encoding).rows == [["Zoë", "1"]]


def test_charts_and_hidden_and_empty_sheets_are_passed_over(read, refusal):
    book = book_of(ROWS)
    book.create_sheet("Blank", 0)
    hidden = book.create_sheet("Lists", 0)
    hidden.append(["secret", "list"])
    hidden.sheet_state = "hidden"
    book.create_chartsheet("Chart", 0).add_chart(BarChart())
    book.active = book["Data"]
    data = saved(book)
    assert read(data).rows == [["Zoë", "1"]]
    assert read(data, sheet=" lists").names == ["secret", "list"]
    assert 'named "Dat". It has "Lists", "Blank" and "Data"' in refusal(data, sheet="Dat")


def test_a_cover_sheet_is_not_loaded_unasked(refusal):
    book = book_of(ROWS)
    book.create_sheet("Read me", 0).append(["Notes"])
    assert 'may be a cover for "Data". Say which to load with `sheet`' in refusal(saved(book))


def test_shared_and_styled_text_is_read_without_its_phonetic_guide(read):
    items = "<si><t>a</t></si><si><r><t>東</t></r><r><t>京_x000D_x</t></r><rPh><t>ト</t></rPh></si>"
    rows = ['<row><c t="s"><v>0</v></c></row><row><c t="s"><v>1</v></c></row>']
    data = written(rows, sharedStrings=f'<sst xmlns="{NAMESPACE}">{items}</sst>')
    assert read(data).rows == [["東京\rx"]]


def test_late_texts_of_a_long_list_are_read_like_early_ones(read):
    items = "".join(f"<si><t> é{number}</t></si>" for number in range(MOST_READY + 2))
    numbers = [0, MOST_READY - 1, MOST_READY, MOST_READY + 1]
    rows = [f'<row><c t="s"><v>{number}</v></c></row>' for number in numbers]
    data = written(rows, sharedStrings=f'<sst xmlns="{NAMESPACE}">{items}</sst>')
    assert read(data, header_row=0).rows == [[f"é{number}"] for number in numbers]


def test_plain_rows_are_read_just_as_the_xml_parser_reads_them(read):
    seeded = random.Random(2)
    usual = [
        "><v>-1.5</v></c>",
        ' t="n"><v>12</v></c>',
        ' s="1"><v>46000</v></c>',
        ' s="1"/>',
        ' t="b"><v>1</v></c>',
        ' t="s"><v>{}</v></c>',
        ' t="inlineStr"><is><t xml:space="preserve"> </t></is></c>',
        ' t="inlineStr"><is><t>é &lt;c&gt; &#233;\r\n_x0009_/> x</t></is></c>',
    ]
    rare = ["><f>1+1</f><v>2</v></c>", ' t="n" s="1"><v>46001</v></c>', "><v/></c>"]

    def row(number):
        ends = seeded.choices(usual + rare, [1000] * len(usual) + [1] * len(rare), k=4)
        cells = (f'<c r="{name}{number}"{end}' for name, end in zip("ABDE", ends, strict=True))
        return f'<row r="{number}">{"".join(cells).format(*seeded.sample(range(9000), 4))}</row>'

    rows = [row(number) for number in range(1, 4001)]
    items = "".join(f"<si><t>a &amp; _x0041_{number}</t></si>" for number in range(9000))
    plain, parsed = (
        written([note, *rows], sharedStrings=f'<sst xmlns="{NAMESPACE}">{note}{items}</sst>')
        for note in ("", "<!-- leaves all to the parser -->")
    )
    found = read(plain, header_row=0, footer_rows=0)
    assert len(found.rows) > 3900
    assert found == read(parsed, header_row=0, footer_rows=0)


def test_a_formula_with_no_value_is_seen_among_plain_rows(refusal):
    assert "row 3002, column B" in refusal(xlsx([ROWS[0], *[ROWS[1]] * 3000, ["x", "=1"], ROWS[1]]))


def test_the_digits_of_a_long_number_are_kept_where_the_file_has_them(read):
    data = written([f"<row>{words('a')}</row><row><c><v>12345678901234567891</v></c></row>"])
    assert read(data)[1:3] == (["decimal"], [["12345678901234567891"]])


def test_a_workbook_that_unpacks_past_the_limit_is_refused_unread(refusal):
    file = io.BytesIO(xlsx(ROWS))
    with zipfile.ZipFile(file, "a") as archive:
        archive.getinfo(SHEET).file_size = 3 * 1024**3
        archive.writestr("more", "")
    assert "it unpacks to 3.0 GiB, and the limit is 2 GiB" in refusal(file.getvalue())


@pytest.mark.parametrize(("column", "row"), [("XFD", 1048576), ("ZZ", 1048576), ("XFD", 3)])
def test_a_cell_far_away_is_named(refusal, column, row):
    book = book_of(ROWS)
    book.active[f"{column}{row}"] = "x"
    assert f"row {row}, column {column}: with this cell the sheet spans" in refusal(saved(book))


def test_a_style_far_away_is_no_obstacle(read):
    book = book_of(ROWS)
    book.active["XFD1048576"].number_format = "0.00"
    assert read(saved(book)).rows == [["Zoë", "1"]]


@pytest.mark.parametrize("make", [xlsx, xls])
def test_half_a_workbook_is_called_damaged(refusal, make):
    data = make(ROWS)
    assert "it is damaged or incomplete" in refusal(data[: len(data) // 2])


def test_the_reader_starts_without_the_models():
    script = "import sys, headrace_executor.sheets.child; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_garbled_cells_are_read_or_refused(read):
    seeded, loaded = random.Random(1), 0
    stored = ["1", "-1", "1e999", "nan", "x", "", "1.5", "99999999999", "2027-03-04", "_xD800_"]
    for _ in range(100):
        kind, style = seeded.choice(["n", "n", "s", "b", "d", "e", "str"]), seeded.randrange(3)
        cell = f'<c t="{kind}" s="{style}"><v>{seeded.choice(stored)}</v></c>'
        with suppress(SheetError):
            loaded += len(read(written([f"<row>{words('a')}</row><row>{cell}</row>"])).rows)
    assert loaded > 10
