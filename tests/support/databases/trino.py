import json
from typing import ClassVar

from tests.support.databases.engine import Engine, Value
from tests.support.trino import ask

INSTANT = "timestamp with time zone"
UUID = "01234567-89ab-cdef-0123-456789abcdef"
DIGITS = "12345678901234567890.123456789012345678"


def nested(declared, literal, printed):
    return Value(declared, literal, json.loads(printed), "json", printed)


class Trino(Engine):
    product = "Trino"
    is_wide = True
    has_transactions = False
    refusal = "It can be a source, but not a target"
    types: ClassVar = Engine.types | {"time": "timestamp(6)"}
    endless_rows = (
        "select a * 100000000 + b * 10000 + c from unnest(sequence(bigint '0', 9999)) x(a), "
        "unnest(sequence(a * 0, 9999)) y(b), unnest(sequence(1 + b * 0, 10000)) z(c)"
    )
    endless_work = f"select max(n) from ({endless_rows}) t(n)"
    denial = "Access Denied"
    values = (
        Value("boolean", "true", True, "boolean", "true"),
        Value("tinyint", "-128", -128, "smallint", "-128"),
        Value("bigint", "9007199254740993", 2**53 + 1, "bigint", "9007199254740993"),
        Value("decimal(5, 2)", "1.1", "1.10", "numeric(5,2)", "1.10"),
        Value("decimal(38, 18)", DIGITS, DIGITS, "numeric(38,18)", DIGITS),
        Value("decimal(10, 9)", "0", "0.000000000", "numeric(10,9)", "0.000000000"),
        Value("real", "real '1.1'", 1.1, "real", "1.1"),
        Value("double", "1e-1 + 2e-1", 0.1 + 0.2, "double precision", "0.30000000000000004"),
        Value("double", "-infinity()", "-Infinity", "double precision", "-Infinity"),
        Value("varchar", "'é\t\\N\n'", "é\t\\N\n", "text", "é\t\\N\n"),
        Value("varchar(3)", "null", None, "character varying(3)", None),
        Value("char(3)", "'a'", "a  ", "character varying(3)", "a  "),
        Value("varbinary", "x'00ff'", r"\x00ff", "bytea", r"\x00ff"),
        Value("date", "date '0001-01-01'", "0001-01-01", "date", "0001-01-01"),
        Value(
            "time(9)",
            "time '01:02:03.5'",
            "01:02:03.500000000",
            "time without time zone",
            "01:02:03.5",
        ),
        Value(
            "time(0) with time zone",
            "time '01:02:03+05:30'",
            "01:02:03+05:30",
            "text",
            "01:02:03+05:30",
        ),
        Value(
            "timestamp(12)",
            "timestamp '2027-01-04 02:30:00.123456'",
            "2027-01-04T02:30:00.123456000000",
            "timestamp without time zone",
            "2027-01-04 02:30:00.123456",
        ),
        Value(
            "timestamp(9) with time zone",
            "timestamp '2027-01-04 02:30:00.5 Europe/Berlin'",
            "2027-01-04T02:30:00.500000000+01:00",
            INSTANT,
            "2027-01-04 01:30:00.5+00",
        ),
        Value(
            "interval day to second",
            "interval -'2 03:04:05.678' day to second",
            "-2 03:04:05.678",
            "interval",
            "-2 days -03:04:05.678",
        ),
        Value(
            "interval year to month",
            "interval -'1-2' year to month",
            "-1-2",
            "interval",
            "-1 years -2 mons",
        ),
        Value("uuid", f"uuid '{UUID}'", UUID, "uuid", UUID),
        Value("ipaddress", "ipaddress '10.0.0.1'", "10.0.0.1", "text", "10.0.0.1"),
        nested("json", """json '{"a": [1, null]}'""", '{"a":[1,null]}'),
        Value("array(integer)", "array[1, null]", [1, None], "integer[]", "{1,NULL}"),
        Value("array(boolean)", "array[true, false]", [True, False], "boolean[]", "{t,f}"),
        Value("array(varbinary)", "array[x'00ff']", [r"\x00ff"], "bytea[]", r'{"\\x00ff"}'),
        Value(
            "array(timestamp(0) with time zone)",
            "array[timestamp '2027-01-04 02:30:00 +01:00']",
            ["2027-01-04T02:30:00+01:00"],
            f"{INSTANT}[]",
            '{"2027-01-04 01:30:00+00"}',
        ),
        nested("array(array(double))", "array[array[1.5], array[nan(), 2]]", '[[1.5],["NaN",2.0]]'),
        nested("map(integer, json)", "map(array[1], array[json '[2]'])", '{"1":[2]}'),
        nested(
            "map(varbinary, decimal(3, 2))", "map(array[x'00'], array[1.5])", r'{"\\x00":"1.50"}'
        ),
        nested('row(a boolean, "b c" date)', "row(true, null)", '{"a":true,"b c":null}'),
        nested("row(integer, varchar)", "row(1, 'a')", '[1,"a"]'),
    )

    def new_database(self, request, name):
        return request.getfixturevalue("trino").new_database()

    def ask(self, url, *statements):
        return [ask(url, statement) for statement in statements][-1]

    def read_only(self, url):
        return {"url": url.replace("tester@", "reader@")}

    def is_working(self, url):
        return self.endless_work in self.running(url)

    def running(self, url):
        found = "select query from system.runtime.queries where state not in ('FINISHED', 'FAILED')"
        return [query for (query,) in ask(url, found) if query != found]

    def time(self, text):
        return f"timestamp '{text}'"
