import json
from typing import ClassVar

from tests.support.clickhouse import ask
from tests.support.databases.engine import Engine, Value

INSTANT = "timestamp with time zone"
UUID = "01234567-89ab-cdef-0123-456789abcdef"
DIGITS = "1234567890" * 4


def number(declared, value, postgres_type):
    cell = value if -(2**63) <= value < 2**63 else str(value)
    return Value(declared, f"'{value}'", cell, postgres_type, str(value))


def text(declared, value, postgres_type="text"):
    return Value(declared, f"'{value}'", value, postgres_type, value)


def nested(declared, literal, printed, cell=None):
    return Value(declared, literal, cell or json.loads(printed), "json", printed)


class ClickHouse(Engine):
    product = "ClickHouse"
    has_transactions = False
    types: ClassVar = {
        "int": "Nullable(Int32)",
        "text": "Nullable(String)",
        "time": "Nullable(DateTime64(6, 'Asia/Tokyo'))",
    }
    table_options = "engine MergeTree order by ()"
    endless_rows = "select number + 1 from system.numbers"
    endless_work = "select sum(sleep(0.01)) from system.numbers settings max_block_size = 1"
    denial = "readonly mode"
    values = (
        Value("Bool", "true", True, "boolean", "true"),
        number("Int8", -128, "smallint"),
        number("UInt32", 2**32 - 1, "bigint"),
        number("Int64", -(2**63), "bigint"),
        number("UInt64", 2**64 - 1, "numeric"),
        number("Int128", -(2**127), "numeric"),
        number("Int256", -(2**255), "numeric(78,0)"),
        number("UInt256", 2**256 - 1, "numeric(78,0)"),
        text("Decimal(5, 2)", "-0.10", "numeric(5,2)"),
        text("Decimal(12, 0)", "100", "numeric(12,0)"),
        text("Decimal256(30)", f"{DIGITS}.{DIGITS[:30]}", "numeric(76,30)"),
        Value("Float32", "1.1", 1.1, "real", "1.1"),
        Value("Float32", "16777215", 16777215.0, "real", "1.6777215e+07"),
        Value("BFloat16", "1.5", 1.5, "real", "1.5"),
        Value("Float64", "0.1 + 0.2", 0.1 + 0.2, "double precision", "0.30000000000000004"),
        Value("Float64", "-inf", "-Infinity", "double precision", "-Infinity"),
        Value("Nullable(Float32)", "nan", "NaN", "real", "NaN"),
        Value("Nullable(String)", "null", None, "text", None),
        Value("String", r"'é\t\\N\n'", "é\t\\N\n", "text", "é\t\\N\n"),
        text("LowCardinality(Nullable(String))", "a"),
        text("FixedString(4)", "ab"),
        Value(r"Enum8('a, (b\'' = -3, 'c' = 1)", "-3", "a, (b'", "text", "a, (b'"),
        text("Enum16('x' = 1000)", "x"),
        text("Date", "2149-06-06", "date"),
        text("Date32", "1900-01-01", "date"),
        # The second time that Berlin's clocks show 02:30 on that day.
        Value(
            "DateTime('Europe/Berlin')",
            "1824946200",
            "2027-10-31T01:30:00+00:00",
            INSTANT,
            "2027-10-31 01:30:00+00",
        ),
        Value(
            "DateTime64(9, 'Asia/Tokyo')",
            "'1969-01-01 09:00:00.25'",
            "1969-01-01T00:00:00.250000000+00:00",
            INSTANT,
            "1969-01-01 00:00:00.25+00",
        ),
        text("Time", "-25:30:00", "interval"),
        text("Time64(3)", "01:02:03.456", "interval"),
        text("UUID", UUID, "uuid"),
        text("IPv4", "10.0.0.1"),
        text("IPv6", "::ffff:10.0.0.1"),
        Value("IntervalDay", "interval 3 day", "3 day", "text", "3 day"),
        number("SimpleAggregateFunction(max, Int16)", 7, "smallint"),
        Value("Array(Nullable(Int32))", "[1, null]", [1, None], "integer[]", "{1,NULL}"),
        Value("Array(Bool)", "[true, false]", [True, False], "boolean[]", "{t,f}"),
        Value("Array(String)", """['a"', '']""", ['a"', ""], "text[]", r'{"a\"",""}'),
        nested("Array(Array(Float64))", "[[1.5], [nan, 2]]", '[[1.5],["NaN",2.0]]'),
        nested("Map(UInt8, Decimal(3, 2))", "map(1, 1.5)", '{"1":"1.50"}'),
        nested("Map(String, DateTime)", "map('a', 0)", '{"a":"1970-01-01T00:00:00+00:00"}'),
        nested("Tuple(Int8, Decimal(3, 1))", "(1, 2)", '[1,"2.0"]'),
        nested(
            "Tuple(a Bool, `b, c` Date)", "(true, '2027-01-04')", '{"a":true,"b, c":"2027-01-04"}'
        ),
        nested("Polygon", "[[(1, 2)]]", "[[[1.0,2.0]]]"),
        nested("Variant(String, Array(UInt8))", "[1]", "[1]"),
        nested("Dynamic", "toDecimal32(1.5, 2)", '"1.50"'),
        nested(
            "JSON(a.b Int8, SKIP x)",
            """'{"a": {"b": 1, "c": [1, null]}, "d": [{"e": "f"}], "g": 1, "g.h": 2, "x": 0}'""",
            '{"a":{"b":1,"c":[1,null]},"d":[{"e":"f"}],"g":1,"g.h":2}',
        ),
    )

    def new_database(self, request, name):
        return request.getfixturevalue("clickhouse").new_database()

    def ask(self, url, *statements):
        return [ask(url, statement) for statement in statements][-1]

    def read_only(self, url):
        return {"url": url.replace("tester:", "reader:")}

    def is_working(self, url):
        return self.endless_work in self.running(url)

    def running(self, url):
        found = "select query from system.processes where current_database = currentDatabase() "
        queries = ask(url, found + "and query_id != queryID()")
        return [query.partition("*/ ")[2] for (query,) in queries]

    def time(self, text):
        return f"toDateTime64('{text}', 6, 'UTC')"
