"""What Headrace parses and spells itself for MySQL."""

import json
import struct

from hypothesis import given, settings
from hypothesis import strategies as st

from headrace_executor.databases.generic.floats import text_of_single
from headrace_executor.databases.mysql.json_numbers import doubtful_in, respelled, spellings_of
from headrace_executor.rows import lines

seeded = settings(derandomize=True, deadline=None, database=None)
FINITE = {"allow_nan": False, "allow_infinity": False}


@seeded
@given(st.floats(width=32, **FINITE))
def test_a_float_is_printed_with_enough_digits(number):
    assert struct.pack("f", float(text_of_single(number))) == struct.pack("f", number)


@seeded
@given(st.lists(st.floats(**FINITE) | st.integers() | st.text('"\\\t1e.') | st.floats().map(str)))
def test_other_spellings_change_neither_numbers_nor_strings(items):
    cell = lines.cell_of(json.dumps(items))
    fractions = [number for number in doubtful_in([cell]) if not number.lstrip("-").isdigit()]
    [changed] = respelled([cell], {number: list(spellings_of(number))[-1] for number in fractions})
    assert json.loads(lines.text_of(changed)) == items
