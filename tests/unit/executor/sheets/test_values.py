"""What becomes of the cells of one column."""

import csv
import io
import random
import struct
from datetime import date, time, timedelta
from decimal import Decimal

import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from tests.support.workbooks import Formatted, book_of, saved, words, written, xls, xlsx

IN_BERLIN = {"into": {"x": "instant"}, "timezone": "Europe/Berlin"}


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def column(cells, make=xlsx):
    return make([["id", "x"], *([f"r{at}", cell] for at, cell in enumerate(cells))])


def values(found):
    return [row[1] for row in found.rows]


@pytest.mark.parametrize("make", [as_csv, xlsx, xls])
@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["1", " -20 "], "integer", ["1", "-20"]),
        (["12.0", "7"], "integer", ["12", "7"]),
        (["12.00", "7"], "decimal", ["12.00", "7"]),
        (["1.234", "2.5"], "decimal", ["1.234", "2.5"]),
        (["1.234", "0.125"], "decimal", ["1.234", "0.125"]),
        (["1.234", "2,5"], "decimal", ["1234", "2.5"]),
        (["1,234", "1,234,567"], "integer", ["1234", "1234567"]),
        (["1\u202f234,5", "1'234,5"], "decimal", ["1234.5", "1234.5"]),
        (["12,34,567.5"], "decimal", ["1234567.5"]),
        (["(5)", "5-", "−5", "１２"], "integer", ["-5", "-5", "-5", "12"]),
        (["$1,200.50", "-$3", "($4)"], "decimal", ["1200.50", "-3", "-4"]),
        (["15%", "2.5 %"], "decimal", ["0.15", "0.025"]),
        (["1.5E+03", "2e-2"], "decimal", ["1500", "0.02"]),
        (["$1", "€2"], "text", ["$1", "€2"]),
        (["007", "12"], "text", ["007", "12"]),
        (["+4930123456"], "text", ["+4930123456"]),
        (["12E3", "5"], "text", ["12E3", "5"]),
        (["12345678901234567890"], "text", ["12345678901234567890"]),
        (["20-45-67", "10-10-10"], "text", ["20-45-67", "10-10-10"]),
        (["1.2.10"], "text", ["1.2.10"]),
        (["255.255.255.128", "10.100.100.200"], "text", ["255.255.255.128", "10.100.100.200"]),
        (["255.255.255.128", "1.234"], "integer", ["255255255128", "1234"]),
        (["1,2", "3,4", "5"], "text", ["1,2", "3,4", "5"]),
        (["1,2", "3.4"], "text", ["1,2", "3.4"]),
        (["1,2", "3,05"], "decimal", ["1.2", "3.05"]),
        (["101,102,103", "104,105"], "text", ["101,102,103", "104,105"]),
        (["555 123 456"], "text", ["555 123 456"]),
        (["555 123 456", "1 200"], "integer", ["555123456", "1200"]),
        (["1.10.100"], "text", ["1.10.100"]),
        (["2027.1.2"], "text", ["2027.1.2"]),
        (["2027.1.2", "2027.01.13"], "date", ["2027-01-02", "2027-01-13"]),
        (["4711-56-78"], "text", ["4711-56-78"]),
        (["25:23", "3:45"], "text", ["25:23", "3:45"]),
        (["03.04.2027"], "date", ["2027-04-03"]),
        (["03.04.2027", "04.13.2027"], "date", ["2027-03-04", "2027-04-13"]),
        (["12²"], "text", ["12²"]),
        (["True", "FALSE"], "boolean", ["t", "f"]),
        (["03/04/2027", "13/04/2027"], "date", ["2027-04-03", "2027-04-13"]),
        (["03/04/2027", "4/13/2027"], "date", ["2027-03-04", "2027-04-13"]),
        (["05.05.2027"], "date", ["2027-05-05"]),
        (["4 Mar 2027", "March 4, 2027", "04-MAR-2027", "2027/3/4"], "date", ["2027-03-04"] * 4),
        (
            ["2027-03-04", "2027-03-04T1:02 pm"],
            "timestamp",
            ["2027-03-04 00:00:00", "2027-03-04 13:02:00"],
        ),
        (["2027-03-04 10:00:00.5+0530"], "instant", ["2027-03-04 10:00:00.500000+05:30"]),
        (["9:30", "12:05 AM"], "time", ["09:30:00", "00:05:00"]),
        (["9:30", "36:00:01"], "interval", ["09:30:00", "36:00:01"]),
        (["a\tb\nc\\N", None, " e\u0301 "], "text", ["a\tb\nc\\N", None, "é"]),
    ],
)
def test_text_is_read_as_what_its_whole_column_spells(read, make, cells, kind, expected):
    found = read(column(cells, make))
    assert (found.kinds[1], values(found)) == (kind, expected)


@pytest.mark.parametrize("make", [xlsx, xls])
@pytest.mark.parametrize(
    ("cell", "kind", "expected"),
    [
        (2147483648, "integer", "2147483648"),
        (0.1 + 0.2, "decimal", "0.3"),
        (1e-7, "decimal", "0.0000001"),
        (1 / 3, "float", "0.3333333333333333"),
        (True, "boolean", "t"),
        (Formatted(1234, "00000"), "text", "01234"),
        (Formatted(0.5, '#,##0.00 "days"'), "decimal", "0.5"),
        (Formatted(10000, "[$CHF-807] #,##0;[Red]-#,##0"), "integer", "10000"),
        (Formatted(0.15, "0%"), "decimal", "0.15"),
        (Formatted(59, "d-mmm-yy"), "date", "1900-02-28"),
        (Formatted(61, "mmm"), "date", "1900-03-01"),
        (Formatted(42488.479166666664, "m/d/yy h:mm"), "timestamp", "2016-04-28 11:30:00"),
        (Formatted(46000.5, "yyyy-mm-dd"), "timestamp", "2025-12-09 12:00:00"),
        (Formatted(0.75, "h:mm AM/PM"), "time", "18:00:00"),
        (Formatted(1.5, "[h]:mm"), "interval", "36:00:00"),
        (Formatted(1.5, "h:mm"), "interval", "36:00:00"),
    ],
)
def test_a_number_is_what_its_format_shows(read, make, cell, kind, expected):
    found = read(column([cell], make))
    assert (found.kinds[1], values(found)) == (kind, [expected])


def test_dates_count_from_1904_where_the_workbook_says_so(read):
    rows = [["x", "y"], [Formatted(35064, "yyyy-mm-dd"), Formatted(0.5, "h:mm")]]
    book = book_of(rows)
    book.epoch = CALENDAR_MAC_1904
    for data in (saved(book), xls(rows, from_1904=True)):
        assert read(data).rows == [["2000-01-01", "12:00:00"]]


@pytest.mark.parametrize(
    ("cell", "keys", "expected"),
    [
        (2147483648.0, {"into": {"x": "text"}}, "2147483648"),
        (date(2027, 3, 4), {"into": {"x": "text"}}, "2027-03-04"),
        ("1,234", {"into": {"x": "text"}}, "1,234"),
        ("007", {"into": {"x": "integer"}}, "7"),
        (100.1 - 100, {"into": {"x": "decimal"}, "scale": 2}, "0.10"),
        ("0.30000000000000004", {"into": {"x": "decimal"}, "scale": 2}, "0.30"),
        (1.005, {"into": {"x": "decimal"}, "scale": 2}, "1.005"),
        (1.1 * 100, {"into": {"x": "integer"}}, "110"),
        ("Yes", {"into": {"x": "boolean"}}, "t"),
        (0, {"into": {"x": "boolean"}}, "f"),
        ("1,2", {"into": {"x": "decimal"}}, "1.2"),
        ("1,2", {"decimal_mark": ","}, "1.2"),
        ("255.255.255.128", {"decimal_mark": ","}, "255.255.255.128"),
        ("2027.1.2", {"date_format": "yyyy.M.d"}, "2027-01-02"),
        ("1.234", {"decimal_mark": ","}, "1234"),
        ("1.234", {"decimal_mark": "."}, "1.234"),
        ("03/04/2027", {"date_format": "MM/dd/YYYY"}, "2027-03-04"),
        ("03/04/27 10:30", {"date_format": "dd/MM/yy"}, "2027-04-03 10:30:00"),
        ("2027-03-04", {"date_format": "dd/MM/yyyy"}, "2027-03-04"),
        (20270304, {"date_format": "yyyyMMdd"}, "2027-03-04"),
        (
            "Thu 4 March 2027 at 1 PM",
            {"date_format": "EEE d MMMM yyyy 'at' h a"},
            "2027-03-04 13:00:00",
        ),
        ("2027-07-01 12:00", IN_BERLIN, "2027-07-01 12:00:00+02:00"),
        (time(9, 30), {"into": {"x": "interval"}}, "09:30:00"),
        (timedelta(hours=2), {"into": {"x": "time"}}, "02:00:00"),
        ("NA", {"empty": ["NA"]}, None),
        ("#N/A", {"empty": ["#N/A"]}, None),
        (" a ", {"trim": False}, " a "),
    ],
)
def test_the_target_and_the_keys_settle_how_a_cell_is_read(read, cell, keys, expected):
    assert values(read(column([cell]), **keys)) == [expected]


@pytest.mark.parametrize(
    ("cells", "keys", "expected"),
    [
        (["03/04/2027"], {}, '"03/04/2027" could be 2027-04-03 or 2027-03-04'),
        (["03/04/2027", "13/04/2027", "04/13/2027"], {}, "`date_format: dd/MM/yyyy`"),
        (["03/04/27"], {}, '"03/04/27" has no century'),
        (["03.04.27"], {}, "has no century"),
        (["31/02/2027"], {}, '"31/02/2027" is not a date'),
        (["04/13/2027"], {"date_format": "dd/MM/yyyy"}, "is not written as `date_format` says"),
        (["1.234", 5.5], {}, '"1.234" could be 1.234 or 1234'),
        (["1,234"], {"into": {"x": "integer"}}, 'Set `decimal_mark: "."`'),
        (["1.5"], {"into": {"x": "float"}, "decimal_mark": ","}, "with that `decimal_mark`"),
        (["n/a"], {"into": {"x": "integer"}}, '"n/a" is not a number'),
        (["$1", "€2"], {"into": {"x": "decimal"}}, "mixes $ and €"),
        (["#DIV/0!"], {}, '"#DIV/0!" is an error'),
        (["=A1*2"], {}, '"=A1*2" is a formula with no stored value'),
        ([45000], {"into": {"x": "date"}}, '"45000" is a number, and not a date'),
        ([date(2027, 3, 4)], {"into": {"x": "integer"}}, "is a date or a time, and not a number"),
        ([time(9, 30)], {"into": {"x": "timestamp"}}, "is a time with no date"),
        ([Formatted(60, "yyyy-mm-dd")], {}, '"60" is formatted as a date'),
        ([Formatted(1e9, "yyyy-mm-dd")], {}, "there is none such"),
        ([4111111111111110], {"into": {"x": "text"}}, "its last digits may be lost"),
        (["4.11111E+15"], {"into": {"x": "integer"}}, "its last digits may be lost"),
        (["maybe"], {"into": {"x": "boolean"}}, "is not true or false"),
        (["2027-03-28 02:30"], IN_BERLIN, "clock change"),
    ],
)
def test_a_doubtful_cell_is_named_with_its_place_and_its_value(refusal, cells, keys, expected):
    message = refusal(column(cells), **keys)
    assert message.startswith('f, sheet "Data", row 2, column B: ')
    assert expected in message


@pytest.mark.parametrize("make", [as_csv, xls])
def test_an_error_cell_fails_in_every_kind_of_file(refusal, make):
    assert 'row 3, column B: "#DIV/0!" is an error' in refusal(column([1, "#DIV/0!"], make))


def test_the_log_says_why_a_column_of_lookalikes_is_text(read):
    assert (
        '"1,2" may be a list. If it is a number, set `decimal_mark: ","`'
        in read(column(["1,2"])).log
    )


def test_other_columns_of_a_comma_separated_file_show_that_a_point_is_the_mark(read, refusal):
    assert read("a,b\n1.250,2.5").rows == [["1.250", "2.5"]]
    for text in ("a;b\n1.250;2.5", 'a,b\n"101,102",2.5', 'a,b,c\n1.250,2.5,"0,05"'):
        assert "does not settle which" in refusal(text)


def test_an_xls_formula_that_was_never_computed_is_not_taken_for_empty(read, refusal):
    data = column([1, "=1+1"], xls)
    assert 'row 3, column B: "=" is a formula with no stored value' in refusal(data)
    assert values(read(data, empty=["="])) == ["1", None]


def test_an_xls_formula_that_gave_empty_text_beside_computed_ones_is_null(read):
    data, empty = column(["=1+1", '=""'], xls), b"\x03\0\0\0\0\0\xff\xff"
    assert values(read(data.replace(empty, struct.pack("<d", 2), 1))) == ["2", None]


def test_a_formula_gives_its_stored_value(read):
    formulas = '<c><f>1+1</f><v>2</v></c><c t="str"><f>""</f><v/></c><c><f>1-1</f><v>0</v></c>'
    data = written([f"<row>{words('a', 'b', 'c')}</row><row>{formulas}</row>"])
    assert read(data).rows == [["2", None, "0"]]


def test_the_zero_of_a_program_that_cannot_compute_is_no_stored_value(refusal):
    data = written([f"<row>{words('a')}</row><row><c><f>1+1</f><v>0</v></c></row>"])
    assert '"=1+1" is a formula with no stored value' in refusal(data)


def test_a_value_in_the_last_row_settles_the_first(read):
    found = read(column([*["1.234"] * 2500, "2,5"], as_csv))
    assert (found.kinds[1], values(found)[0]) == ("decimal", "1234")
    found = read(column([*["12"] * 2500, "n/a"], as_csv))
    assert found.kinds[1] == "text"
    assert 'The column "x" is text, since row 2502 holds "n/a"' in found.log


@pytest.mark.parametrize(("group", "mark"), [(",", "."), (".", ","), (" ", ","), ("", ".")])
def test_random_amounts_come_back_in_any_spelling(read, group, mark):
    seeded = random.Random(5)
    amounts = [
        Decimal(seeded.randrange(-(10 ** seeded.randrange(1, 14)), 10**6)).scaleb(-places)
        for places in seeded.choices(range(5), k=3000)
    ]
    spelling = str.maketrans({",": group, ".": mark})
    found = read(column([f"{each:,f}".translate(spelling) for each in amounts], as_csv))
    assert list(map(Decimal, values(found))) == amounts


@pytest.mark.parametrize(
    ("texts", "loaded"),
    [
        (["1.1", "1.2", "1.10"], None),
        (["3.9", "3.10"], None),
        (["(1)", "(2)"], None),
        (["123 456", "234 567"], None),
        (["(1)", "2"], ["-1", "2"]),
        (["$1,200", "$950"], ["1200", "950"]),
    ],
)
def test_text_becomes_a_number_only_if_it_can_be_nothing_else(read, texts, loaded):
    found = read("k\tv\n" + "".join(f"x\t{text}\n" for text in texts))
    assert found.kinds[1] == ("integer" if loaded else "text")
    assert [row[1] for row in found.rows] == (loaded or texts)
