"""Parquet files as pyarrow and Spark write them."""

import io
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

NANOS = 1_700_000_000_123_456_789


def parquet(columns, metadata=None, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns, metadata=metadata), file, **options)
    return file.getvalue()


def of_every_common_type():
    """Each column's value, its type, and how Postgres prints it. A second row is all NULL."""
    member = pa.struct([("Unit, price", pa.decimal128(5, 2)), ("tags", pa.list_(pa.string()))])
    return {
        "unsigned": (2**64 - 1, pa.uint64(), "18446744073709551615"),
        "wide": (Decimal("1" * 29 + ".000000010"), pa.decimal128(38, 9), "1" * 29 + ".000000010"),
        "share": (Decimal("-0.500"), pa.decimal128(3, 3), "-0.500"),
        "single": (0.1, pa.float32(), "0.1"),
        "double": (float("-inf"), pa.float64(), "-Infinity"),
        "flag": (False, pa.bool_(), "false"),
        "words": ('a\t"b"\\N\r\n😀', pa.string(), 'a\t"b"\\N\r\n😀'),
        "empty": ("", pa.string(), ""),
        "bytes": (b"\x00\xff", pa.binary(), "\\x00ff"),
        "day": (date(1, 1, 1), pa.date32(), "0001-01-01"),
        "naive": (datetime.max, pa.timestamp("us"), "9999-12-31 23:59:59.999999"),  # noqa: DTZ901
        "zoned": (NANOS // 1000, pa.timestamp("us", "Asia/Tokyo"), "2023-11-14 22:13:20.123456+00"),
        "list": (['a"', None], pa.list_(pa.string()), '{"a\\"",NULL}'),
        "ragged": ([[1], [], [2, 3]], pa.list_(pa.list_(pa.int8())), "[[1],[],[2,3]]"),
        "items": (
            [{"Unit, price": Decimal("1.10"), "tags": ["\t"]}, None],
            pa.list_(member),
            '[{"Unit, price":1.10,"tags":["\\t"]},null]',
        ),
        "map": ([("k", float("nan"))], pa.map_(pa.string(), pa.float64()), '{"k":"NaN"}'),
        "nothing": (None, pa.null(), None),
    }


def parquet_of(cases, **options):
    columns = {name: pa.array([value, None], kind) for name, (value, kind, _) in cases.items()}
    return parquet(columns, **options)


def printed(cases):
    """The query for the table `t`, and the rows that it must give."""
    texts = ", ".join(f'"{name}"::text' for name in cases)
    rows = [tuple(text for *_, text in cases.values()), (None,) * len(cases)]
    return f"set timezone = 'UTC'; select {texts} from t order by 1", rows
