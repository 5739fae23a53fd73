import random

import pytest

from headrace_executor.databases.duckdb import types as duckdb
from headrace_executor.databases.mysql import types as mysql
from headrace_executor.databases.postgres import types as postgres
from headrace_executor.loading.value_checks import RULES, ColumnCheck, ValueChecker
from headrace_executor.rows import lines
from headrace_executor.rows.columns import Column, Kind, Type
from headrace_executor.rows.source import MisfitError, Pair


def pg(declared):
    element = declared.removesuffix("[]")
    return postgres.type_of(element, in_array=element != declared, standard=True)


TEXT, INSTANT = pg("text"), pg("timestamp with time zone")
NAIVE = pg("timestamp without time zone")
UUID = "0192f3a4-5b6c-7d8e-9f00-112233445566"
PACKED_UUID = "\\x" + UUID.replace("-", "")
my, duck = mysql.type_of, duckdb.type_of


def fitted(value, source, target):
    fitter = ValueChecker([Pair(0, Column("a", source), Column("b", target))], takes_nul=True)
    return lines.rows_in(fitter.batch(lines.lines_of([[value]])))[0][0]


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        ("1.5000", pg("numeric"), pg("numeric(3,1)"), "1.5000"),
        ("1200", pg("numeric"), pg("numeric(2,-2)"), "1200"),
        ("1e+20", pg("double precision"), my("decimal(30,0)"), "100000000000000000000"),
        ("7.0", pg("numeric"), pg("smallint"), "7"),
        ("-32768", pg("bigint"), pg("smallint"), "-32768"),
        ("9007199254740992", pg("bigint"), pg("double precision"), "9007199254740992.0"),
        ("t", pg("boolean"), my("tinyint(1)"), "1"),
        ("t", pg("boolean"), TEXT, "true"),
        ("0101", my("bit(4)"), pg("integer"), "5"),
        ("1", my("bit(1)"), pg("boolean"), "t"),
        ("5", pg("integer"), my("bit(4)"), "0101"),
        ("ab  ", pg("character(4)"), my("char(2)"), "ab"),
        ("ab  ", TEXT, pg("character(4)"), "ab"),
        ("éé", TEXT, my("varchar(2)"), "éé"),
        ("2027-01-04 00:00:00", NAIVE, pg("date"), "2027-01-04"),
        ("2027-01-04 00:30:00.5+05:45", INSTANT, NAIVE, "2027-01-03 18:45:00.5"),
        ("2027-01-04 00:30:00", NAIVE, INSTANT, "2027-01-04 00:30:00+00"),
        ("2027-01-04 01:30:00+01", INSTANT, TEXT, "2027-01-04 00:30:00+00:00"),
        ("0000-00-00 00:00:00.000", my("datetime(3)"), my("datetime"), "0000-00-00 00:00:00"),
        ("{1.50,NULL,NaN}", pg("numeric[]"), my("json"), '[1.50,null,"NaN"]'),
        ("[0.10, null]", my("json"), pg("numeric[]"), '{"0.10",NULL}'),
        ("\\x6869", pg("bytea"), TEXT, "hi"),
        (r'["\\x00ff"]', TEXT, pg("bytea[]"), r'{"\\x00ff"}'),
        ('[{"a": 1}, {"a": {"a": ":"}}]', TEXT, pg("jsonb"), '[{"a": 1}, {"a": {"a": ":"}}]'),
        ('{"a": 1, "a": 2}', TEXT, pg("json"), '{"a": 1, "a": 2}'),
        ("{a: 1, a: 2}", TEXT, pg("jsonb"), "{a: 1, a: 2}"),  # which the database refuses
        ("y,x", TEXT, my("set('x','y')"), "y,x"),
        ("", TEXT, my("set('x','y')"), ""),
        ("😀", TEXT, my("enum('?','a')"), "😀"),
        ("\\x6869", TEXT, pg("bytea"), "\\x5c7836383639"),
        (UUID.upper(), TEXT, pg("uuid"), UUID),
        (UUID.replace("-", ""), TEXT, pg("uuid"), UUID),
        (PACKED_UUID, my("binary(16)"), pg("uuid"), UUID),
        (UUID, pg("uuid"), my("binary(16)"), PACKED_UUID),
        ("9:05", TEXT, pg("time without time zone"), "09:05:00"),
        ("100:00:00", TEXT, my("time"), "100:00:00"),
    ],
)
def test_a_value_arrives_in_the_form_of_its_column(value, source, target, expected):
    assert fitted(value, source, target) == expected


@pytest.mark.parametrize(
    ("value", "source", "target", "why"),
    [
        (UUID[:-1], TEXT, pg("uuid"), "is not"),
        ("noon", TEXT, pg("time without time zone"), "is not"),
        ("012", TEXT, my("bit(4)"), "is not"),
        ("01010", TEXT, my("bit(4)"), "has 5 bits"),
        ("1250", pg("numeric"), pg("numeric(2,-2)"), "would be rounded"),
        ("100", pg("integer"), my("decimal(3,1)"), "out of the column's range"),
        ("-1", pg("integer"), my("bigint unsigned"), "out of the column's range"),
        ("27", pg("smallint"), my("year(4)"), "out of the column's range"),
        ("9007199254740993", pg("bigint"), pg("double precision"), "more digits"),
        ("0.123456789", pg("double precision"), pg("real"), "more digits"),
        ("1e300", pg("double precision"), pg("real"), "out of the column's range"),
        ("1.005", pg("double precision"), my("double(8,2)"), "would be rounded"),
        ("NaN", pg("numeric(5,2)"), duck("DECIMAL(9,2)"), "not finite"),
        ("infinity", pg("date"), my("date"), "not finite"),
        ("0044-03-15 BC", pg("date"), duck("DATE"), "is not a date"),
        ("03/04/2027", TEXT, pg("date"), "is not a date"),
        ("2027-02-29", TEXT, pg("date"), "is not a date"),
        ("2027-01-04 00:00:00.1234567", duck("TIMESTAMP_NS"), NAIVE, "would be rounded"),
        ("01:02:03.5", pg("time without time zone"), my("time"), "whole seconds"),
        ("1 day 02:00:00", pg("interval"), pg("interval day"), "would drop"),
        ("01:02:03.5+01", TEXT, pg("time(0) with time zone"), "whole seconds"),
        ("{{a},{b}}", pg("text[]"), duck("VARCHAR[]"), "dimensions"),
        ("2", pg("integer"), pg("boolean"), "true or false"),
        ("a ", TEXT, my("char(5)"), "ends in a space"),
        ("a ", TEXT, my("char(2)"), "ends in a space"),
        ("a ", TEXT, pg("character(4)"), "ends in a space"),
        ("A", TEXT, my("enum('a','b')"), "not one of"),
        ("3", TEXT, my("set('x','y')"), "not one of"),
        ("x,Y", TEXT, my("set('x','y')"), "not one of"),
        ("\\x01", pg("bytea"), my("binary(2)"), "has 1 bytes"),
        ("\\xff", pg("bytea"), TEXT, "not UTF-8"),
        ("[0:1]={1,2}", pg("integer[]"), my("json"), "index 1"),
        ('{"a": 1}', my("json"), pg("text[]"), "is not an array"),
        ('{"a": 1, "a": 2}', pg("json"), pg("jsonb"), "repeats a key"),
        (r'[{"a": 1, "\u0061": 2}]', TEXT, my("json"), "repeats a key"),
        (r'{"{\"a\":1,\"a\":2}"}', pg("json[]"), pg("jsonb[]"), "repeats a key"),
    ],
)
def test_a_value_that_would_change_is_refused(value, source, target, why):
    with pytest.raises(MisfitError, match=why) as raised:
        fitted(value, source, target)
    assert (raised.value.value, raised.value.row, raised.value.cell) == (value, 0, 0)


def test_columns_that_hold_their_source_are_never_looked_at():
    same = {"bigint": "bigint", "varchar(9)": "text", "datetime(3)": NAIVE.declared}
    same |= {"decimal(9,2)": "numeric(12,4)", "double": "double precision", "date": "date"}
    same |= {"json": "jsonb"}
    pairs = [Pair(0, Column("a", my(a)), Column("b", pg(b))) for a, b in same.items()]
    assert not ValueChecker(pairs, takes_nul=False).checks


@pytest.mark.parametrize(
    "target",
    [*map(my, ("tinyint unsigned", "decimal(4,2)", "float", "double", "char(3)")), pg("smallint")],
)
def test_what_the_pattern_passes_the_rule_would_pass(target):
    r, source, passed = random.Random(3), Type(Kind.TEXT, loose=True), 0
    fit, rule = ColumnCheck(source, target), RULES[target.kind][0]
    for _ in range(3000):
        text = "".join(r.choices("0123456789999.- e", k=r.randrange(1, 18) // r.randrange(1, 4)))
        try:
            cells = [text.encode()]
            is_plain = fit.cells(cells) is cells
        except MisfitError:
            continue
        passed += is_plain
        rule(text, source, target)
    assert passed > 50


def test_rows_come_back_from_their_lines():
    r = random.Random(1)
    pieces = ["\\", "N", "\t", "\n", "\r", "t", "\0", "é"]
    rows = [["".join(r.choices(pieces, k=r.randrange(5))), None] for _ in range(500)]
    batch = lines.lines_of(rows)
    assert lines.rows_in(batch) == rows
    assert lines.joined(lines.split(batch, 2)) == batch


@pytest.mark.parametrize("width", [1, 2, 5])
def test_one_column_alone_has_the_cells_that_a_split_gives(width):
    r = random.Random(width)
    values = [None, "", "\t", "\n", "\r", "\0", "é", "a\\"]
    batch = lines.lines_of([r.choices(values, k=width) for _ in range(200)])
    assert [lines.column(batch, at) for at in range(width)] == lines.split(batch, width)


def test_a_decimal_that_must_be_narrowed_keeps_room_before_its_point():
    assert duckdb.declaration(my("decimal(65,30)")) == "decimal(38,18)"
    assert duckdb.declaration(my("decimal(38,30)")) == "decimal(38,30)"
