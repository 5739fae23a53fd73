"""The answers of ClickHouse's other versions, and those that are cut off."""

import io
import math
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from urllib3.exceptions import ProtocolError

from headrace_executor.databases.clickhouse.response_body import Body
from headrace_executor.databases.clickhouse.type_names import fields_in, parts_of
from headrace_executor.databases.clickhouse.values import single_text
from headrace_executor.databases.generic.errors import LOST, DatabaseError

ROWS = b"Code: 1. DB::Exception: a value (version 1.1)\n__exception__\r\n" * 3000 + b"\0"
ERROR = b"Code: 395. DB::Exception: Too big. (THROWN) (version 24.3.1.1 (official build))\n"
TAGGED = b"\r\n__exception__\r\nabc\r\n%b%d abc\r\n__exception__\r\n" % (ERROR, len(ERROR))


def body_of(data, tag=None, *, is_cut=False):
    def chunks():
        yield from (data[at : at + 1000] for at in range(0, len(data), 1000))
        if is_cut:
            raise ProtocolError

    return io.BufferedReader(Body(chunks(), tag))


@pytest.mark.parametrize(
    ("end", "tag", "is_cut", "cause"),
    [
        pytest.param(ERROR, None, False, "Too big. (THROWN)", id="before 24.11"),
        pytest.param(b"__exception__\r\n" + ERROR, None, True, "Too big. (THROWN)", id="24.11"),
        pytest.param(TAGGED, "abc", True, "Too big. (THROWN)", id="25.11"),
        pytest.param(TAGGED, "abc", False, "Too big. (THROWN)", id="through a proxy"),
        pytest.param(b"", "abc", True, LOST, id="lost"),
    ],
)
def test_a_late_error_is_told_and_never_taken_for_rows(end, tag, is_cut, cause):
    body, read = body_of(ROWS + end, tag, is_cut=is_cut), []
    with pytest.raises(DatabaseError) as caught:
        read.extend(iter(lambda: body.read(100), b""))
    assert (str(caught.value), caught.value.refused) == (cause, cause != LOST)
    assert ROWS.startswith(b"".join(read))


@pytest.mark.parametrize("tag", [None, "abc"])
def test_rows_that_look_like_an_error_are_rows(tag):
    assert body_of(ROWS, tag).read() == ROWS


@settings(derandomize=True, database=None)
@given(st.floats(width=32, allow_nan=False))
def test_a_float32_is_written_with_enough_digits(number):
    written = float(single_text(data := struct.pack("<f", number)))
    assert struct.pack("<f", written) == data
    assert math.isinf(written) == math.isinf(number)


@settings(derandomize=True, database=None)
@given(st.lists(st.text("a`'\\(), ", min_size=1), unique=True))
def test_any_name_of_a_field_is_read_back(names):
    escaped = (name.replace("\\", "\\\\").replace("`", "\\`") for name in names)
    inner = "Enum8(')\\', ' = 1)"
    name, arguments = parts_of(f"Tuple({', '.join(f'`{each}` {inner}' for each in escaped)})")
    assert (name, fields_in(arguments)) == ("Tuple", dict.fromkeys(names, inner))
