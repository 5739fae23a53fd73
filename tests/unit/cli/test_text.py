import json
import unicodedata

import pytest

from headrace_cli.terminal.layout import columns
from headrace_cli.terminal.text import one_line, readable, say_json
from headrace_cli.terminal.times import duration

EVERY_CHARACTER = "".join(map(chr, range(0x3000)))


def controls(text):
    return {character for character in text if unicodedata.category(character) == "Cc"}


def test_no_control_character_is_left_for_a_terminal():
    assert controls(one_line(EVERY_CHARACTER)) == set()
    assert controls(readable(EVERY_CHARACTER)) == {"\n", "\t"}


def test_json_is_inert_and_exact(capsys):
    say_json([EVERY_CHARACTER])
    printed = capsys.readouterr().out
    assert controls(printed) == {"\n"}
    assert json.loads(printed) == [EVERY_CHARACTER]


def test_columns_line_up_with_wide_letters():
    lines = columns([["汇总", "1"], ["a", "20"]], right=[1])
    assert [line.plain for line in lines] == ["汇总   1", "a     20"]


def test_one_huge_cell_does_not_widen_the_other_rows():
    huge, small = columns([["x" * 100_000, "end"], ["y", "end"]])
    assert len(huge) > 100_000 > 80 > len(small)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.0421, "42ms"), (1, "1.0s"), (59.97, "1m00s"), (125, "2m05s"), (7260, "2h01m")],
)
def test_durations_are_short(seconds, text):
    assert duration(seconds) == text
