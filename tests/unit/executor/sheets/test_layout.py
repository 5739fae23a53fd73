"""Where the table is in its sheet."""

import random
from contextlib import suppress
from datetime import date

import pytest

from headrace_executor.sheets.cells import SheetError
from tests.support.workbooks import xls, xlsx

HEADER = ["name", "city", "amount"]
DATA = [["Ann", "Rome", 10], ["Bo", "Oslo", 20.5], ["Cy", None, 4]]
LOADED = [["Ann", "Rome", "10"], ["Bo", "Oslo", "20.5"], ["Cy", None, "4"]]


def as_csv(rows):
    return "\n".join(",".join("" if cell is None else str(cell) for cell in row) for row in rows)


@pytest.mark.parametrize("make", [as_csv, xlsx, xls])
@pytest.mark.parametrize(
    "rows",
    [
        [["Sales in March"], [], HEADER, *DATA],
        [["Sales"], HEADER, *DATA],
        [["Exported:", "2027-03-04"], ["By", "Ann"], [], HEADER, *DATA],
        [["Customer", None, "Money"], HEADER, *DATA],
        [[], [], *([None, row[0], None, *row[1:]] for row in [HEADER, *DATA])],
        [[" name ", "city\u200b", "amount\u00a0"], [], DATA[0], [None] * 3, *DATA[1:], [" "]],
        [HEADER, *DATA, ["Total", None, 34.5]],
        [HEADER, *DATA, [], [None, "Total for March", 34.5], [], ["* before tax"]],
        [HEADER, *DATA, ["Source: the ledger"], ["Prepared by", "Ann"]],
    ],
)
def test_an_untidy_sheet_loads_like_a_clean_one(read, make, rows):
    found = read(make(rows))
    assert (found.names, found.rows) == (HEADER, LOADED)


def test_the_log_says_what_was_left_out(read):
    log = read(xlsx([["Sales"], HEADER, *DATA, ["Total", None, "=SUM(C3:C5)"]])).log
    assert log == 'The header is row 2.\nLeft out row 6, a total: "Total".'


@pytest.mark.parametrize(
    "note", ["Figures are provisional", "(2 rows)", "\nNote: net,", "\nExported on 2027-01-04,"]
)
def test_a_note_is_left_out_if_its_wording_and_its_place_agree(read, note):
    assert read(f"id,n\n1,5\n2,6\n{note}").rows == [["1", "5"], ["2", "6"]]


@pytest.mark.parametrize(
    "text",
    [
        "event,user,amount\nlogin,ann,3\nlogout,bo,1\nCreated by import,cy,",
        "task,owner,n\nCall,Ann,1\nPay,Bo,5\nNote: call back,Cy,",
        "id,comment\n1,good\n2,bad\n3,",
        "id,comment\n10,good\n20,bad\n30,",
        "code,qty\n100,\n200,6\nnot assigned,",
        "name,n\nAnn,1\nBo,\nCy,",
    ],
)
def test_a_last_row_with_empty_cells_is_data(read, text):
    assert len(read(text).rows) == 3


@pytest.mark.parametrize("last", ["not assigned,", "not assigned", "\nnot assigned,"])
def test_one_sign_of_a_note_does_not_drop_a_row(refusal, last):
    assert "could start a note or a row of data" in refusal(f"code,qty\n100,5\n200,6\n{last}")


def test_the_advice_on_a_doubt_keeps_a_proven_note_out(refusal):
    message = refusal(xlsx([HEADER, *DATA, ["Total", None, 99], [], ["Source: the ledger"]]))
    assert "`footer_rows: 2` to leave out the rows from here on, or `footer_rows: 1` to" in message


@pytest.mark.parametrize(
    "last", [["Di"], ["Total Energies", "Paris", 7], ["Di", "Bern", 34.5], ["*NSYNC", None, 1]]
)
def test_a_last_row_of_data_is_kept(read, last):
    assert read(xlsx([HEADER, *DATA, last])).rows[3][0] == last[0]


@pytest.mark.parametrize(
    "footer",
    [
        [["Total", "Paris", 7]],
        [[None, None, 34.5]],
        [["Xyzzy", None, 34.5]],
        [[], ["Di"]],
        [["All figures are provisional"]],
        [["Total", None, 34.5], ["Checked", "Ann"]],
    ],
)
def test_a_row_that_may_be_a_footer_must_be_settled(read, refusal, footer):
    data, count = xlsx([HEADER, *DATA, *footer]), sum(map(bool, footer))
    assert f"Set `footer_rows: {count}` to leave out" in refusal(data)
    assert read(data, footer_rows=count).rows == LOADED
    assert len(read(data, footer_rows=0).rows) == 3 + count


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (DATA, "row 1: it looks like data, not like a header. Set `header_row`"),
        ([["By", "Ann"], [], ["id", "n"], [1, 2]], "the header could be row 1 or row 3"),
        ([[None, "a", "b"], ["x", "y", "z"]], "the header could be row 1 or row 2"),
        ([[None, "city"], ["Ann", "Rome"], ["Bo", "Oslo"]], "the header could be row 1 or row 2"),
        ([[None, "a", "b"], [1, 2], ["x", "y", "z"], [1, 2, 3]], "could be row 1 or row 3"),
        ([["id", "n"], [1, 2], ["Confidential"]], '"Confidential" could start a note'),
        ([["name"], ["Ann", "Oslo", "red"], ["Bo", "Rome", "blue"]], "could be row 1 or row 2"),
        ([["name"], ["Ann", "Oslo", "n/a"], ["Bo", "Rome", 3]], "could be row 1 or row 2"),
        ([["name", "n"], ["Ann", "absent", "x"], ["Bo", 3, "y"]], "could be row 1 or row 2"),
        ([["Ann", 2001, 2005], ["Bo", 1999, 2003]], "row 1: it looks like data"),
        ([["Ann", "2027-01-01"], ["Bo", "2027-02-01"]], "row 1: it looks like data"),
        ([["Ann", "ann@example.com"], ["Bo", "bo@example.com"]], "row 1: it looks like data"),
        (
            [HEADER, *DATA, [], ["x", "y", "z"], *DATA],
            "row 6: it looks like the header of a second",
        ),
        ([HEADER, [None, "-", "net"], *DATA], "Set `first_row: 3`"),
        ([["Staff"], [], ["name"], ["Ann"]], "the header could be row 1 or row 3"),
        ([HEADER, [None, None, "(EUR)"], *DATA], "Set `first_row: 3`"),
        ([HEADER, *DATA, HEADER, *DATA], "row 5: it repeats the header"),
        ([HEADER, *DATA, ["Subtotal", None, 1], *DATA], 'row 5, column A: "Subtotal" looks like'),
        ([["a", "B", "b "], [1, 2, 3]], 'row 1, column C: the header "b" is also that of column B'),
    ],
)
def test_a_doubtful_layout_is_refused(refusal, rows, expected):
    assert expected in refusal(xlsx(rows))


def test_the_keys_say_where_the_table_is(read, refusal):
    data = xlsx([DATA[0], [], HEADER, ["(text)", None, "EUR"], *DATA])
    assert read(data, header_row=3, first_row=5).rows == LOADED
    assert "row 2: it is empty, but `header_row` names it" in refusal(data, header_row=2)
    found = read(xlsx(DATA), header_row=0)
    assert (found.names, found.rows) == (["A", "B", "C"], LOADED)


@pytest.mark.parametrize("make", [as_csv, xlsx])
@pytest.mark.parametrize("title", [[], [["Sales"]]])
@pytest.mark.parametrize(
    "periods", [[2026, 2027], [2024, 2023], [date(2027, 1, 1), date(2027, 2, 1)]]
)
def test_years_and_days_name_columns(read, make, title, periods):
    found = read(make([*title, ["city", *periods], ["Rome", 1, 2]]))
    assert (found.names, found.rows) == (["city", *map(str, periods)], [["Rome", "1", "2"]])


def test_a_single_year_names_a_column_of_numbers_unlike_it(read, refusal):
    assert read("country,2024\nNorway,5.5\nSweden,10.6").names == ["country", "2024"]
    for data in ("Ann,2024\nBo,1730\nCy,5", "Ann,2000\nBo,12\nCy,5"):
        assert "it looks like data" in refusal(data)


def test_letters_name_columns_that_have_no_name(read):
    assert read(",x\n0,5\n1,7").names == ["column_A", "x"]
    assert read(",a,b\n0,x,1\n1,y,2").names == ["column_A", "a", "b"]


@pytest.mark.parametrize("names", [["# of seats", "city"], ["Name:", "City:"]])
def test_a_header_may_look_like_a_remark(read, names):
    assert read(xlsx([names, ["two", "Rome"]])).names == names


def test_a_single_column_under_a_title_is_found(read):
    assert read(xlsx([["Our ids"], [], ["id"], [1], [2]]))[:3:2] == (["id"], [["1"], ["2"]])


def test_a_doubled_header_that_is_not_loaded_is_no_obstacle(read):
    assert read("a,b,b\n1,2,3", wanted=["A"]).rows == [["1", "2", "3"]]


def test_a_header_alone_is_a_table_of_no_rows(read):
    assert read("a,b\n")[:3:2] == (["a", "b"], [])


@pytest.mark.parametrize("make", [xlsx, xls])
def test_merged_names_belong_to_each_of_their_rows(read, make):
    rows = [["Sales"], ["city", "sold"], [None, "Q1", "Q2"], ["Rome", 1, 2], [None, 5, 6]]
    found = read(make(rows, ["A1:C1", "A2:A3", "B2:C2", "A4:A5"]))
    assert found.names == ["city", "Q1", "Q2"]
    assert found.rows == [["Rome", "1", "2"], ["Rome", "5", "6"]]


@pytest.mark.parametrize(
    ("merge", "expected"),
    [
        ("C2:C3", 'row 3, column C: "10" is merged over several rows'),
        ("A3:B3", 'row 3, column A: "Bo" is merged across the columns A to B'),
    ],
)
def test_a_merged_cell_that_could_count_twice_is_refused(refusal, merge, expected):
    assert expected in refusal(xlsx([HEADER, *DATA], [merge]))


def test_any_jumble_of_cells_is_read_or_refused(read):
    seeded, loaded = random.Random(3), 0
    cells = ["", "", "a", "b c d e", "Total", "1", "2", "1.234", "3/4/2027", "* x", "#N/A", "k:"]
    cells += ["3", "0", "-1", "2024", "2025", "1e999", "1e-300", "9:30", "Source: x", "n/a", '"']
    for _ in range(1500):
        width, height = seeded.randint(1, 4), seeded.randint(1, 7)
        rows = [seeded.choices(cells, k=seeded.choice([width] * 5 + [1])) for _ in range(height)]
        with suppress(SheetError):
            found = read(as_csv(rows), header_row=seeded.choice([None, None, 0, 2]))
            assert all(len(row) == len(found.names) for row in found.rows)
            loaded += 1
    assert loaded > 100
