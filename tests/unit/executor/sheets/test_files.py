"""Kinds of file, their sheets and their limits."""

import io
import random
import zipfile
from contextlib import suppress

import pytest
from openpyxl.chart import BarChart

from headrace_executor.sheets.cells import SheetError
from headrace_executor.sheets.shared_texts import MOST_READY
from tests.support.workbooks import NAMESPACE, SHEET, book_of, saved, words, written, xls, xlsx

ROWS = [["name", "n"], ["Zoë", 1]]


@pytest.mark.parametrize(
    "text",
    [
        "name,n\nZoë,1.5\nBo,2\n",
        "\ufeffname;n\r\nZoë;1,5\r\nBo;2",
        "name\tn\rZoë\t1.5\rBo\t2\r\r",
        "name|n\r\r\nZoë|1.5\r\r\nBo|2",
        '"name", "n"\n"Zoë", "1,5"\n"Bo", 2',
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
        ("", "it is empty"),
        ("<html><table><tr><td>1", "it is a web page or XML"),
    ],
)
def test_doubtful_csv_is_refused(refusal, text, expected):
    assert expected in refusal(text)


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


def test_another_kind_of_archive_is_refused(refusal):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a.csv", "a,b")
    assert "it is a zip archive but no xlsx workbook" in refusal(file.getvalue())


def test_garbled_cells_are_read_or_refused(read):
    seeded, loaded = random.Random(1), 0
    stored = ["1", "-1", "1e999", "nan", "x", "", "1.5", "99999999999", "2027-03-04", "_xD800_"]
    for _ in range(100):
        kind, style = seeded.choice(["n", "n", "s", "b", "d", "e", "str"]), seeded.randrange(3)
        cell = f'<c t="{kind}" s="{style}"><v>{seeded.choice(stored)}</v></c>'
        with suppress(SheetError):
            loaded += len(read(written([f"<row>{words('a')}</row><row>{cell}</row>"])).rows)
    assert loaded > 10
