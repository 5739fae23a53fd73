"""Whole batches and columns pass only if each of their cells would."""

import random

import pytest

from headrace_executor.loading import value_checks
from headrace_executor.loading.value_checks import RULES, ValueChecker
from headrace_executor.rows import lines
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.source import MisfitError, Pair

LOOSE = Type(Kind.TEXT, loose=True)
USUAL = {
    Type(Kind.INTEGER, 16): ["1", "-300"],
    Type(Kind.DECIMAL, 5, 2): ["1.25", "-100"],
    Type(Kind.DECIMAL): ["1.25", "12345678901234567890"],
    Type(Kind.FLOAT, 64): ["0.14285714285714285", "3126.4285714285716", "7", "1.5"],
    Type(Kind.FLOAT, 32): ["1.5", "7"],
    Type(Kind.TEXT, 3): ["abc", "é", ""],
    Type(Kind.TEXT, 3, padded=True): ["ab"],
    Type(Kind.TEXT, 2000): ["a" * 150, "a b"],
    Type(Kind.JSON, unique_keys=True): ['{"a": 1}', "[]"],
    Type(Kind.DATE): ["2027-01-31"],
    Type(Kind.TIMESTAMP, scale=3): ["2027-01-31 23:59:00.125", "2027-01-31T23:59:00"],
    Type(Kind.INSTANT): ["2027-01-31T23:59:00Z", "2027-01-31 23:59:00+00:00"],
}
ODD = [
    *(None, "", "abcd", "ab ", "ééé", "a\tb", "40000", "1.255", "1,5", "null", "NaN", "1e-07", "-"),
    *("0.14285714285714286", "9007199254740993", "1e400", "1e-400", '{"a": 1, "a": 2}', "\\N", "T"),
    *("2028-02-29", "2027-02-29", "1900-02-29", "2000-02-29 00:00:00", "2100-02-29 00:00:00"),
    *("2027-02-30", "2027-01-31T23:59:00.1234", "2027-01-31T23:59:00+01:00", "a" * 2001),
]


def meaning(rows, types):
    """The rules give each value one spelling."""
    return [
        [cell and RULES[of.kind][0](cell, LOOSE, of) for cell, of in zip(row, types, strict=True)]
        for row in rows
    ]


def test_a_batch_passes_just_if_each_cell_fits_and_means_the_same_afterwards(monkeypatch):
    monkeypatch.setattr(value_checks, "SMALL_LOAD", 0)
    pick, refused = random.Random(1), 0
    for _ in range(150):
        types = pick.choices(list(USUAL), k=3)
        pairs = [Pair(0, Column("a", LOOSE), Column("a", of)) for of in types]
        checker = ValueChecker(pairs, takes_nul=True)
        for odd in [None, *pick.choices(ODD, k=8)]:
            rows = [[pick.choice(USUAL[of]) for of in types] for _ in range(3)]
            row, cell = pick.randrange(3), pick.randrange(3)
            rows[row][cell] = odd
            try:
                if odd is not None:
                    RULES[types[cell].kind][0](odd, LOOSE, types[cell])
            except MisfitError:
                with pytest.raises(MisfitError) as caught:
                    checker.batch(lines.lines_of(rows))
                assert (caught.value.row, caught.value.cell) == (row, cell)
                refused += 1
            else:
                checked = lines.rows_in(checker.batch(lines.lines_of(rows)))
                assert meaning(checked, types) == meaning(rows, types)
    assert 300 < refused < 1000
