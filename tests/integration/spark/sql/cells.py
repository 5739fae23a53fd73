"""A value of each type: as it is written, the type that its column has, and its cell."""

CELLS = [
    ("9223372036854775807", "bigint", 2**63 - 1),
    (
        "12345678901234567890.123456789012345678",
        "decimal(38,18)",
        "12345678901234567890.123456789012345678",
    ),
    ("0.0000000100", "decimal(10,10)", "0.0000000100"),
    ("0.1F", "float", 0.1),
    ("1e300 / 3", "double", 1e300 / 3),
    ("double('NaN')", "double", "NaN"),
    ("float('-inf')", "float", "-Infinity"),
    ("true", "boolean", True),
    ("null", "void", None),
    ("'订单\\n🙂\\u2028'", "string", "订单\n🙂\u2028"),
    ("x'00ff'", "binary", "\\x00ff"),
    ("date'0001-01-01'", "date", "0001-01-01"),
    ("timestamp'2027-07-01 10:00:00.000123Z'", "timestamp", "2027-07-01T12:00:00.000123+02:00"),
    ("timestamp_ntz'2027-03-28 02:30:00'", "timestamp_ntz", "2027-03-28T02:30:00"),
    ("time'10:00:00.5'", "time(6)", "10:00:00.5"),
    ("interval '1-2' year to month", "interval year to month", "INTERVAL '1-2' YEAR TO MONTH"),
    ("parse_json('{\"a\":1.10}')", "variant", '{"a":1.1}'),
    ("array(array(1.50), null)", "array<array<decimal(3,2)>>", [["1.50"], None]),
    ("map(date'2027-01-04', x'01')", "map<date,binary>", {"2027-01-04": "\\x01"}),
    ("map(array(1), null)", "map<array<int>,void>", {"[1]": None}),
    (
        "named_struct('a`\\'.b', 1.0, 'c', null)",
        "struct<a`'.b:decimal(2,1),c:void>",
        {"a`'.b": "1.0", "c": None},
    ),
    ("cast(null as struct<a:int>)", "struct<a:int>", None),
]
ZONE = "Europe/Berlin"
SELECT = "select " + ", ".join(f"{written} as `same.name`" for written, _, _ in CELLS)


def assert_cells(table):
    assert table["columns"] == [{"name": "same.name", "type": kind} for _, kind, _ in CELLS]
    assert table["rows"] == [[cell for _, _, cell in CELLS]]
