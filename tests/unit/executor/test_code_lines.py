"""A line of rendered code is traced back to the file that its author wrote."""

import random

import pytest

from headrace_executor.runtime.code_lines import CodeLines, line_in


@pytest.mark.parametrize("seed", range(20))
def test_each_line_with_no_reference_is_found_however_many_lines_the_values_have(seed):
    chance = random.Random(seed)
    written = [f"line {n} ${{v}}" if chance.random() < 0.2 else f"line {n}" for n in range(60)]
    template = "\n".join(written)
    run = "\n".join(each.replace("${v}", "x\n" * chance.randrange(4)) for each in written)
    for number, text in enumerate(run.split("\n"), 1):
        if text in written:
            assert line_in(template, run, number) == written.index(text) + 1


def test_a_very_long_file_is_not_compared_line_by_line():
    template = "a\n${v}\n" + "b\n" * 5000
    run = template.replace("${v}", "x\ny\nz")
    assert [line_in(template, run, number) for number in (1, 5, 4002)] == [1, 3, 4000]


def test_only_headraces_own_words_for_a_line_get_the_file():
    located = CodeLines("a.sql").located
    assert located("Spark: statement 2, line 7: bad line 3") == (
        "Spark: statement 2, line 7 of a.sql: bad line 3"
    )
    for kept in ("exit status 1: line 3: of a CSV file", "line 12 of lib.sh: no"):
        assert located(kept) == kept
    assert CodeLines("").located("statement 1, line 2: no") == "statement 1, line 2: no"
