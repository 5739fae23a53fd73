import random

import orjson

from headrace.results.models import LARGEST_OUTPUT, LARGEST_TABLE, Output, Table
from headrace_executor.output.masking import Masker
from headrace_executor.output.results import LastLine, StreamTail, bounded_error
from headrace_executor.output.tables import TableWriter


def masker_of(*secrets):
    masker = Masker()
    masker.add(secrets)
    return masker


def output_of(pieces, *secrets):
    line = LastLine()
    for piece in pieces:
        line.feed(piece)
    return line.output(masker_of(*secrets))


def test_the_output_is_the_last_line_that_is_not_blank_however_writes_are_cut():
    chance = random.Random(2)
    for _ in range(3000):
        text = "".join(chance.choices("ab \n\n", k=12))
        cuts = sorted(chance.sample(range(12), 3))
        pieces = [text[a:b].encode() for a, b in zip([0, *cuts], [*cuts, 12], strict=True)]
        lines = [line for line in text.split("\n") if line.strip()]
        assert output_of(pieces) == (Output(value=lines[-1]) if lines else None)


def test_a_carriage_return_is_no_part_of_the_output():
    assert output_of([b"one\r\ntwo\r\n\r\n"]) == Output(value="two")


def test_an_output_says_that_masking_changed_it():
    assert output_of([b"a hun", b"ter2\n"], "hunter2") == Output(value="a ***", changed="masked")


def test_an_output_that_is_too_large_as_json_is_a_short_start():
    output = output_of([b"\x01" * (LARGEST_OUTPUT // 2)])
    assert output == Output(value="\x01" * 1000, changed="truncated")


def test_cutting_an_endless_line_shows_no_part_of_a_secret():
    output = output_of(
        [b"hunter2" * 9000 + b"hun", b"ter2" + b"hunter2" * 90_000 + b"h"], "hunter2"
    )
    assert output == Output(value="***", changed="truncated")


def test_cutting_an_error_shows_no_part_of_a_secret():
    for padding in range(1990, 2000):
        error = bounded_error("." * padding + "hunter2" + "." * 50, masker_of("hunter2"))
        assert len(error) == 2000
        assert set(error) <= set(".*…")


def test_the_end_of_standard_error_shows_no_part_of_a_secret():
    words = StreamTail(masker_of("hunter2"))
    words.feed(b"hunter2" + b"." * (StreamTail.KEPT - 3))
    assert set("".join(words.lines())) == {"*", "."}


def test_a_table_asks_for_one_row_more_than_its_limit():
    table, asked = TableWriter(5000, Masker()), 0
    table.begin([("n", "int4")])
    while wanted := table.wanted():
        table.add([[n] for n in range(asked, asked + wanted)])
        asked += wanted
    result = Table.model_validate_json(table.finish())
    assert (asked, len(result.rows), result.truncated) == (5001, 5000, True)


def test_a_table_of_wide_rows_is_cut_at_its_size():
    table = TableWriter(1000, Masker())
    table.begin([("text", "text")])
    while wanted := table.wanted():
        table.add([["x" * 3_000_000]] * wanted)
    data = table.finish()
    assert LARGEST_TABLE - 3_000_100 < len(data) <= LARGEST_TABLE
    assert orjson.loads(data)["truncated"]
    assert table.output.changed == "truncated"


def test_a_masked_cell_marks_the_table_but_not_an_output_that_is_clean():
    table = TableWriter(10, masker_of("hunter2"))
    table.begin([("a", "int4"), ("b", "text")])
    table.add([[1, "hunter2"]])
    result = Table.model_validate_json(table.finish())
    assert (result.rows, result.masked, table.output) == ([[1, "***"]], True, Output(value=1))
