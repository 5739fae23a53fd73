import itertools
from dataclasses import replace

import pytest

from headrace_executor.databases.duckdb import types as duckdb
from headrace_executor.databases.mysql import types as mysql
from headrace_executor.databases.postgres import types as postgres
from headrace_executor.rows.columns import Kind, Type
from headrace_executor.rows.widening import covers, widened


def pg(declared):
    return postgres.type_of(declared.removesuffix("[]"), in_array="[" in declared, standard=True)


@pytest.mark.parametrize(
    ("column", "source", "new"),
    [
        ("integer", "bigint", "bigint"),
        ("bigint", "integer", None),
        ("integer", "numeric(5,2)", "numeric(12,2)"),
        ("numeric(10,2)", "numeric(6,4)", "numeric(12,4)"),
        ("numeric(10,2)", "numeric", "numeric"),
        ("numeric(10,2)", "money", "numeric(19,2)"),
        ("real", "double precision", "double precision"),
        ("integer", "real", "double precision"),
        ("bigint", "double precision", "numeric"),
        ("real", "bigint", None),
        ("numeric(10,2)", "double precision", None),
        ("character varying(5)", "text", "text"),
        ("character(2)", "character(3)", "character(3)"),
        ("date", "timestamp(0) without time zone", "timestamp(0) without time zone"),
        ("timestamp without time zone", "timestamp with time zone", None),
        ("integer[]", "bigint[]", "bigint[]"),
        ("integer", "text", None),
        ("bit(2)", "bit(3)", None),
    ],
)
def test_a_column_gets_the_least_type_that_holds_both(column, source, new):
    found = widened(pg(column), pg(source), postgres.made_of)
    assert (found and found.declared) == new


@pytest.mark.parametrize(
    ("column", "kind", "new"),
    [
        ("bigint", Kind.TEXT, None),
        ("smallint", Kind.INTEGER, None),
        ("character varying(5)", Kind.TEXT, None),
        ("bigint", Kind.DECIMAL, "numeric"),
    ],
)
def test_a_guessed_type_widens_only_to_another_kind_of_its_family(column, kind, new):
    found = widened(pg(column), Type(kind, loose=True), postgres.made_of)
    assert (found and found.declared) == new


@pytest.mark.parametrize("types", [postgres, mysql, duckdb])
def test_widening_keeps_every_old_value_and_happens_once(types):
    sources = [
        *(Type(Kind.INTEGER, bits, unsigned=u) for bits in (8, 32, 64, 128) for u in (False, True)),
        *(Type(Kind.DECIMAL, *limits) for limits in ((), (5, 2), (38, 0), (65, 2), (40, 35))),
        *(Type(Kind.FLOAT, bits) for bits in (32, 64)),
        *(Type(Kind.TEXT, size) for size in (None, 5, 300, 5000)),
        *(Type(kind, scale=9) for kind in (Kind.TIMESTAMP, Kind.INSTANT, Kind.TIME)),
        replace(Type(Kind.ARRAY), element=Type(Kind.INTEGER, 16)),
        Type(Kind.DATE),
    ]
    for first, second in itertools.product(sources, repeat=2):
        column = types.made_of(first)
        if new := widened(column, second, types.made_of):
            assert covers(new, column), (first, second)
            assert not any(widened(new, each, types.made_of) for each in (first, second))
