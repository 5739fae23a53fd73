import pytest

from headrace.definitions.fields import Language
from headrace.templates.quoting.assembly import live
from tests.unit.templates.quoting.awkward import (
    authors,
    awkward_texts,
    outside,
    pieces_of,
    refusal,
    render,
    secret,
)
from tests.unit.templates.quoting.positions import PYTHON


def result(template, value, **values):
    return eval(render("python", template, value, **values))


@pytest.mark.parametrize("source", [outside, authors, secret])
@pytest.mark.parametrize(("template", "expected"), PYTHON)
def test_any_text_arrives_exactly_in_a_string(template, expected, source):
    for text in [*awkward_texts(seed=template, count=30), "a\0b"]:
        assert result(template, source(text)) == expected.replace("@", text)


def test_a_docstring_stays_a_docstring():
    names = {}
    exec(render("python", 'def f():\n    r"""\\d ${x}"""', outside('"""\\')), names)
    assert names["f"].__doc__ == '\\d """\\'


def test_a_declared_encoding_does_not_change_a_value():
    names = {}
    exec(render("python", "# coding: latin-1\nv = '${x}'", outside("größe")).encode(), names)
    assert names["v"] == "größe"


def test_line_breaks_in_a_value_take_no_lines():
    assert "\n" not in render("python", "'''${x}'''", outside("a\nb"))


@pytest.mark.parametrize(
    ("template", "text", "expected"),
    [
        ("${x} ** 2", "-3", 9),
        ("1-${x}", "-05", 6),
        ("${x}", "00", 0),
        ("[${x}]", "01.50", [1.5]),
        ("${x}", "1e-05", 0.00001),
        ("f'{${x} + 1:03d}'", "07", "008"),
        ("f'{1:>${x}}'", "3", "  1"),
        ("f\"{ {'größe 1': 2}['${x}'] }\"", "größe 1", "2"),
        ("f\"{len('${x}')}\"", "", "0"),
    ],
)
def test_numbers_and_plain_text_work_in_code(template, text, expected):
    assert result(template, outside(text)) == expected


@pytest.mark.parametrize("template", ["${x}", "f'{${x}}'", "f'{1:{${x}}}'"])
@pytest.mark.parametrize("text", ["", "True", "print(1)", "1 + 1", "1\n", "1_0", "٣"])
def test_anything_else_is_refused_bare(template, text):
    assert 'Write "${x}"' in refusal("python", template, outside(text))
    assert 'Write "${x}"' in refusal("python", template, secret(text))


@pytest.mark.parametrize("template", ["table_${x}", "0x${x}", "1.${x}", "${x}j", "${x}${x}"])
def test_a_number_cannot_become_part_of_another_token(template):
    assert "joined" in refusal("python", template, outside("1"))


@pytest.mark.parametrize("template", ["f'{len(\"${x}\")}'", "f'{1:${x}}'"])
@pytest.mark.parametrize("text", ["'", '"', "\\", "{1}", "\n"])
def test_text_that_needs_escaping_is_refused_between_braces(template, text):
    assert "Assign it first" in refusal("python", template, outside(text))


@pytest.mark.parametrize("escape", ["\\", "\\x4", "\\1", "\\u00", "\\N{"])
def test_a_value_cannot_finish_an_escape(escape):
    assert "backslash" in refusal("python", f"'{escape}${{x}}'", outside("1"))


def test_an_authors_bare_value_is_code():
    assert result("${x} * 2", authors("['a']")) == ["a", "a"]


def test_a_quote_that_an_authors_value_opens_holds_for_what_follows():
    assert result("${y}${x}'", outside("it's"), y=authors("r'")) == "it's"


def test_references_in_comments_are_left_alone():
    template = "v = '#${x}'  # it's ${y}"
    assert [each.source for each in live(pieces_of("python", template), Language.PYTHON)] == [
        "${x}"
    ]
    assert render("python", template, outside("a"), y=None) == "v = '#a'  # it's ${y}"
