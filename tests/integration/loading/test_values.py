"""No value changes on the way."""

from datetime import UTC, datetime

import pytest

from tests.conformance.test_round_trip import printed
from tests.support.databases import on_both_mysqls, with_mysql


def test_the_oddest_values_of_postgres_arrive_by_both_formats(sync, database):
    source, target = database("postgres"), database("postgres")
    source(
        "create type mood as enum ('ok'); create domain price as numeric(5, 2)",
        """create table t as select 1 as id, 'infinity'::timestamptz as a, 'NaN'::numeric as b,
        '-Infinity'::float8 as c, '0044-03-15 BC'::date as d, '[0:1]={1,2}'::int[] as e,
        '[1,5)'::int4range as f, '1.50'::money as g, '1 year -2 days'::interval as h,
        '::1'::inet as i, '{{1,2},{3,4}}'::int[] as j, 1.5::price as k, '-0'::float8 as l""",
        "create table u as select *, 'ok'::mood as m, '{1.5}'::price[] as n from t",
    )
    for table in "tu":
        sync(source.at(table), target.at(table, create=True))
        assert printed(target, table) == printed(source, table)


def test_other_types_are_never_sent_in_binary(sync, database):
    db = database("postgres")
    db("create table t (n float8)")
    sync(db.at(sql="select 42::bigint as n"), db.at("t"))
    assert db("select n from t") == [(42.0,)]


@on_both_mysqls
def test_the_oddest_values_of_mariadb_arrive(sync, database, kind):
    source, target, postgres = database(kind), database(kind), database("postgres")
    source(
        """create table t (a bigint unsigned, b bit(10), c date, d datetime(3), e time(1), f year,
        g float, h int(5) zerofill, i text charset latin1, j set('x', 'y'), k binary(2),
        l timestamp(6) null, m double(8, 3), n enum('1', 'it''s'))""",
        r"""set sql_mode = ''; insert into t
        values (18446744073709551615, 513, '0000-00-00', '2027-00-00 01:02:03.4',
        '-838:59:59.5', 0, 16777215, 42, 'é\0', 'x,y', x'00ff', from_unixtime(1), 1.5, 'it''s')""",
    )
    shown = """select concat_ws('|', a, b + 0, c, d, e, f, g + 0e0, h,
        hex(convert(i using utf8mb4)), j, hex(k), l, m, n) from t"""
    sync(source.at("t"), target.at("t", create=True))
    assert target(shown) == source(shown)
    sync(source.at("t"), postgres.at("t", create=True), columns=list("abghl"))
    [found] = postgres("select a, b, g::float8, h, l from t")
    second = datetime.fromtimestamp(1, UTC)
    assert found == (2**64 - 1, "1000000001", 16777215, 42, second)
    for column, told in {"c": "`zero_dates_as_null: true`", "d": "2027-00-00", "i": "NUL"}.items():
        error = sync(source.at("t"), postgres.at("u", create=True), columns=[column], fails=True)
        assert told in error
        assert f'column "{column}"' in error


@on_both_mysqls
def test_the_zone_of_a_mariadb_server_moves_no_time(sync, database, kind):
    maria, postgres = database(kind), database("postgres")
    maria(
        "create table t (zoned timestamp null, naive datetime)", "set global time_zone = '+05:45'"
    )
    try:
        noon = "select timestamptz '2027-01-01 13:00+01' zoned, timestamp '2027-01-01 12:00' naive"
        sync(postgres.at(sql=noon), maria.at("t"))
        sync(maria.at("t"), postgres.at("t", create=True))
    finally:
        maria("set global time_zone = system")
    moment = datetime(2027, 1, 1, 12, tzinfo=UTC)
    assert maria("select unix_timestamp(zoned) from t") == [(moment.timestamp(),)]
    assert postgres("select * from t") == [(moment, moment.replace(tzinfo=None))]


def test_the_nested_and_endless_values_of_duckdb_arrive(sync, database):
    source, target, postgres = database("duckdb"), database("duckdb"), database("postgres")
    source(
        r"""create table t as select {'x': 1.50, 'y': 'a, ''b'''} as a, [[1, null], [3, 4]] as b,
        'nan'::double as c, 'infinity'::timestamptz as d, 'a' || chr(0) || '\0' as e,
        (2 ** 100)::hugeint as f, ['\xff'::blob] as g,
        timestamp_ns '2027-01-01 0:0:0.123456789' h,
        [2::union(s varchar, n int)] as i, {'n': [1, 2]}::variant as j, row(1, 'a') as k"""
    )
    sync(source.at("t"), target.at("t", create=True))
    assert target("select t::varchar from t") == source("select t::varchar from t")
    assert target("select union_tag(i[1]), j.n[2]::int from t") == [("n", 2)]
    sync(source.at("t"), postgres.at("t", create=True), columns=list("abcdfgjk"))
    assert postgres("select j, k from t") == [({"n": [1, 2]}, [1, "a"])]
    [found] = postgres("select a, b, c::text, d::text, f, g from t")
    nested = {"x": 1.5, "y": "a, 'b'"}
    assert found == (nested, [[1, None], [3, 4]], "NaN", "infinity", 2**100, [b"\xff"])


CUTS = {
    "date": ("timestamp '2027-01-04 10:30'", '"2027-01-04 10:30:00"'),
    "decimal(9, 2)": ("1.005", '"1.005"'),
    "varchar(3)": ("'abc  '", '"abc  "'),
    "smallint": ("1.5", '"1.5"'),
}


@pytest.mark.parametrize(
    ("kind", "declared", "value", "shown"),
    with_mysql(
        [
            *((kind, name, *CUTS[name]) for kind in ("postgres", "mariadb") for name in CUTS),
            ("duckdb", "decimal(9, 2)", *CUTS["decimal(9, 2)"]),
            ("duckdb", "date", *CUTS["date"]),
            ("sqlite", "numeric", "0.12345678901234567891", '"0.12345678901234567891"'),
            ("sqlite", "real", "'NaN'::float8", '"NaN"'),
            ("postgres", "json", "'{x'", '"{x"'),
            ("postgres", "numeric(3, 1)[]", "array[1.25]", '"{1.25}"'),
            ("mariadb", "datetime", "timestamp '2027-01-04 1:2:3.5'", '"2027-01-04 01:02:03.5"'),
            ("mariadb", "timestamp null", "timestamptz '2999-01-01Z'", '"2999-01-01 00:00:00+00"'),
            ("mariadb", "text charset latin1", "'😀'", '"😀"'),
            ("mariadb", "tinytext", "'a' || repeat(' ', 300)", '"a   '),
        ]
    ),
)
def test_a_value_that_would_be_cut_fails_the_load(sync, database, kind, declared, value, shown):
    source, target = database("postgres"), database(kind)
    target(f"create table t (n integer, c {declared})", "insert into t values (1, null)")
    rows = source.at(sql=f"select 2 as n, null as c union all select 3, {value}")
    error = sync(rows, target.at("t"), mode="overwrite", fails=True)
    assert shown in error
    assert 'does not fit the column "c"' in error
    assert "cut the value with a `transform`" in error
    assert target("select * from t") == [(1, None)]


@on_both_mysqls
def test_null_never_becomes_the_present_time(sync, database, kind):
    db = database(kind)
    db("create table t (c timestamp not null)")
    assert "cannot be NULL" in sync(db.at(sql="select null as c"), db.at("t"), fails=True)


@pytest.mark.parametrize("declared", ["varchar(3)", "json"])
def test_no_part_of_a_secret_is_shown_in_a_long_value(api, sync, database, declared):
    db = database("postgres")
    db(f"create table t (c {declared})")
    api.secret("s", "hunter2-Zq9")
    rows = db.at(sql="select repeat('x', 95) || '${secret.s}' || 'yyyyyy' as c")
    error = sync(rows, db.at("t"), fails=True)
    assert "xxxxx" in error
    assert "hunt" not in error
