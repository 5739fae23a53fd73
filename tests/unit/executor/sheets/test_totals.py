"""Rows that add up other rows, and rows that only happen to."""

import random
import re

import pytest
from openpyxl.worksheet.table import Table

from headrace_executor.sheets.cells import SheetError
from tests.support.random_tables import NUMBERS, ordinary, with_totals
from tests.support.workbooks import book_of, saved, words, written, xls, xlsx

HEADER = ["region", "sales"]
PARTS = [["Nord", 10], ["Ost", 20], ["West", 40]]
LOADED = [["Nord", "10"], ["Ost", "20"], ["West", "40"]]


def as_csv(rows):
    return "\n".join(";".join("" if cell is None else str(cell) for cell in row) for row in rows)


def table(text):
    return text.replace(" / ", "\n")


def outcome(read, rows):
    try:
        return len(read(as_csv(rows)).rows)
    except SheetError as error:
        return str(error)


@pytest.mark.parametrize(
    "label", ["Gesamtergebnis", "TOTAL GÉNÉRAL :", "Yhteensä", "Итого", "総計"]
)
@pytest.mark.parametrize("total", [70, 71])
def test_a_labelled_total_is_left_out_first_or_last(read, label, total):
    for rows in ([*PARTS, [label, total]], [[label, total], *PARTS]):
        found = read(as_csv([HEADER, *rows]))
        assert found.rows == LOADED
        assert f'a total: "{label}"' in found.log


@pytest.mark.parametrize("make", [as_csv, xlsx])
@pytest.mark.parametrize("total", [["Xyzzy", 70], ["Xyzzy", 69], [None, 70], ["Total", 99]])
def test_any_other_total_must_be_settled(read, refusal, make, total):
    last, first = make([HEADER, *PARTS, total]), make([HEADER, total, *PARTS])
    assert "Set `footer_rows: 1` to leave out" in refusal(last)
    assert "Set `first_row: 3` to leave it out, or `first_row: 2`" in refusal(first)
    assert read(last, footer_rows=1).rows == read(first, first_row=3).rows == LOADED
    assert len(read(last, footer_rows=0).rows) == len(read(first, first_row=2).rows) == 4
    assert len(read(last, keep_totals=True).rows) == len(read(first, keep_totals=True).rows) == 4


@pytest.mark.parametrize(
    "text",
    [
        "n;r / 10;a / 20;b / 40;c / 70;Xyzzy",
        "id;r;n / 1;a;10 / 2;b;20 / 3;c;40 / ;Xyzzy;70",
        "id;r;n / 1;a;10 / 2;b;20 / 3;c;40 / 4;Total;70",
        "year;r;n / 2027;a;10 / 2027;b;20 / 2027;c;40 / 2027;Xyzzy;70",
        "r;n;price / a;10;3 / b;20;5 / c;40;4 / Xyzzy;70;4",
        "r;n / a;1.010,40 € / b;20,40 € / c;40,40 € / Xyzzy;1.071 €",
        "r;n / a;33% / b;33% / c;33% / Xyzzy;100%",
        "r;n / a;7:30 / b;8:15 / c;9:50 / Xyzzy;25:35",
        "r;n / a;10 / b;20 / Total Energies;30",
        "r;n / a;10 / b;20 / Average;15",
        "r;n / Total;0",
        "r;n / a;100 / b;200 / All regions;300",
        "r;rate / Total;4.1 / a;3.5 / b;5.2",
        "id;company;rate / 1;Shell;4.1 / 2;BP;3.3 / 3;Total;3.7",
        "r;n / a;10.50 kr / b;25.10 kr / c;31.75 kr / Xyzzy;67.35 kr",
        "r;n / a;10 / b;20 / c;40 / Total for March;999",
        "r;s / a;x / b;y / Total;2 items",
        "r;n / a;10 / b;25 / Total rows: 2;",
        "r;n / a;10 / b;25 / TRAILER;2",
        "r;n / a;10 / b;25 / c;41 / Min;10 / Max;41",
    ],
)
def test_a_total_is_noticed_however_it_is_written(refusal, text):
    assert re.search("could (start|be) a total", refusal(table(text)))


@pytest.mark.parametrize(
    "text",
    [
        "r;n / a;10 / b;20 / Xyzzy A;30 / c;5 / d;7 / Xyzzy B;12 / All of it;42",
        "r;n / a;10 / b;20 / Xyzzy;30 / c;40 / d;50 / Xyzzy;90",
        "r;n / a;10 / b;20 / Summe Nord;30 / c;5 / d;7",
        "r;n / a;812.40 / b;77.15 / Xyzzy;889.55 / c;5.10 / d;7.00",
        "g;r;n / N;a;10 / N;b;20 / N;;30 / S;c;5 / S;d;7 / S;;12",
        "id;r;n / 1;a;1 / 2;b;2 / ;Subtotal;9 / 3;c;5",
    ],
)
def test_subtotals_fail_unless_they_are_wanted(read, refusal, text):
    data = table(text)
    for message in (refusal(data), refusal(data + "\nSource: us", footer_rows=1)):
        assert "row 4" in message
        assert "set `keep_totals: true`" in message
    assert len(read(data, keep_totals=True).rows) == data.count("\n")


@pytest.mark.parametrize(
    "numbers",
    [
        [1, 2, 3],
        [1, 2, 3, 6],
        [9.99, 19.99, 29.99],
        [1000, 2000, 3000],
        [10, 20, 30] * 5,
        [2**power for power in range(12)],
        [1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144],
        [*[3, 1, 4, 1, 5] * 300, 999],
        [812.4, 77.15, -77.15, 812.4, 19.99, -19.99, 5.5],
        [0, 0, 0, 0],
    ],
    ids=lambda numbers: str(numbers[:4]),
)
def test_a_row_that_is_a_sum_by_chance_is_data(read, numbers):
    rows = [[f"r{at}", number] for at, number in enumerate(numbers)]
    assert outcome(read, [HEADER, *rows]) == outcome(read, [HEADER, *rows[::-1]]) == len(rows)


def test_a_company_called_total_is_data(read):
    seeded = random.Random(1)
    rows = [[seeded.choice(["Shell", "Total", "BP"]), seeded.randint(1, 9)] for _ in range(60)]
    assert outcome(read, [HEADER, *rows, ["Total", 4]]) == 61


@pytest.mark.parametrize("kind", ["money", "signed"])
def test_totals_are_found_over_thousands_of_rows(read, kind):
    seeded = random.Random(2)
    rows = [[f"r{at}", NUMBERS[kind](seeded)] for at in range(2500)]
    total = round(sum(number for _, number in rows), 2)
    assert outcome(read, [HEADER, *rows]) == 2500
    assert outcome(read, [HEADER, ["Total", total], *rows]) == 2500
    assert "`footer_rows: 1`" in outcome(read, [HEADER, *rows, ["Xyzzy", total]])
    assert "`keep_totals: true`" in outcome(read, [HEADER, *rows, ["Total", total], *rows])


def test_subtotals_of_long_groups_are_found(read):
    seeded, rows = random.Random(3), [HEADER]
    for _ in range(2):
        group = [[f"r{at}", NUMBERS["money"](seeded)] for at in range(1200)]
        rows += [*group, ["Xyzzy", round(sum(number for _, number in group), 2)]]
    assert "is the sum of the 1,200 rows next to it" in outcome(read, rows)


@pytest.mark.parametrize("kinds", [tuple(NUMBERS), ("digit", "count")], ids=["any", "small"])
def test_ordinary_tables_lose_no_row_and_are_hardly_ever_refused(read, kinds):
    seeded, refused = random.Random(4), 0
    for _ in range(400):
        rows = ordinary(seeded, kinds)
        found = outcome(read, rows)
        refused += isinstance(found, str)
        assert isinstance(found, str) or found == len(rows) - 1
    assert refused <= 2


@pytest.mark.parametrize("place", ["first", "last", "above", "below"])
def test_random_totals_with_any_label_or_none_are_never_loaded(read, place):
    seeded = random.Random(5)
    for _ in range(40):
        rows = with_totals(seeded, place, seeded.choice(["Xyzzy", None]), off=seeded.randrange(2))
        assert "total" in str(outcome(read, rows)), rows


@pytest.mark.parametrize(
    "text",
    [
        "r;cur;n / a;EUR;12 / b;USD;7 / c;EUR;30 / d;USD;9 / Total;EUR;42 / Total;USD;16",
        "r;cur;n / a;EUR;12 / b;USD;7 / c;EUR;30 / d;USD;9 / Total EUR;EUR;42 / Total USD;USD;16",
        "r;y;n / Total;2026;42 / Total;2027;99 / a;2026;11 / a;2027;46 / b;2026;29 / b;2027;53",
        "y;sex;n / 2026;F;12 / 2026;All;42 / 2026;M;30 / 2027;F;7 / 2027;All;16 / 2027;M;9",
    ],
)
def test_totals_by_currency_or_year_fail_however_the_rows_are_sorted(read, refusal, text):
    assert "add up the others" in refusal(table(text))
    assert len(read(table(text), keep_totals=True).rows) == 6


@pytest.mark.parametrize("label", [["East Total", "x"], [None, "x"], ["Xyzzy", None]])
def test_a_lone_subtotal_is_found_far_from_both_ends(read, label):
    seeded = random.Random(6)
    rows = [[f"r{at}", "x", NUMBERS["money"](seeded)] for at in range(600)]
    total = [*label, round(sum(row[2] for row in rows[295:300]), 2)]
    assert "sum of the 5 rows" in outcome(read, [["r", "s", "n"], *rows[:300], total, *rows[300:]])


def computed(*rows):
    """A number may come with its formula, as (300, "SUM(B2:B3)")."""

    def cell(value, formula=None):
        return f"<c>{f'<f>{formula}</f>' if formula else ''}<v>{value}</v></c>"

    cells = (
        words(label) + "".join(cell(*n) if type(n) is tuple else cell(n) for n in numbers)
        for label, *numbers in rows
    )
    return written(f"<row>{each}</row>" for each in (words("r", "n", "m"), *cells))


@pytest.mark.parametrize("formula", ["SUM(B2:B3)", "SUBTOTAL(9,B$1:B3)", "ROUND(SUM(B2:B3),2)"])
def test_a_formula_proves_a_total_that_chance_would_explain(read, refusal, formula):
    rows = [["a", 100], ["b", 200], ["Xyzzy", (300, formula)]]
    assert len(read(computed(*rows)).rows) == 2
    assert len(read(computed(*rows), keep_totals=True).rows) == 3
    assert "row 4, column B: its formula adds up" in refusal(computed(*rows, ["c", 7]))


@pytest.mark.parametrize(
    "last", [[(300, "B2+B3")], [(300, "SUM(B3:B3)")], [(300, "SUM(B2:B3)"), 9]]
)
def test_a_formula_that_adds_some_rows_or_stands_beside_data_is_a_doubt(refusal, last):
    assert "`footer_rows: 1`" in refusal(computed(["a", 100], ["b", 200], ["c", *last]))


@pytest.mark.parametrize("formula", ["SUM(B$2:B3)", "C2+B3", "C2+1", "SUM(Other!C1:C2)", "B3*2"])
def test_other_formulas_are_data(read, formula):
    assert len(read(computed(["a", 4, 4], ["b", 5, (9, formula)])).rows) == 2


def test_an_old_workbooks_formula_and_a_tables_total_row_are_proof_too(read):
    assert read(xls([HEADER, *PARTS, ["Xyzzy", "=SUM(B2:B4)"]])).rows == LOADED
    assert read(xls([HEADER, ["Xyzzy", "=SUBTOTAL(9,B3:B5)"], *PARTS])).rows == LOADED
    book = book_of([HEADER, *PARTS, ["Xyzzy", 3]])
    book.active.add_table(Table(displayName="Sales", ref="A1:B5", totalsRowCount=1))
    assert read(saved(book)).rows == LOADED
