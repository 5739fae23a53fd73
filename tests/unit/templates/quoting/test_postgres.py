"""What is written. That a real server reads it back exactly is tested with the stack."""

import pytest

from headrace.definitions.fields import Language
from headrace.sqltext.statements import split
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
from tests.unit.templates.quoting.positions import SQL


@pytest.mark.parametrize("template", [template for template, _ in SQL])
def test_no_text_adds_a_statement(template):
    count = len(split(render("sql", template, outside("a"))))
    for text in awkward_texts(seed=template, count=5):
        assert len(split(render("sql", template, outside(text + ";")))) == count


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ("'${x}'", outside("it's"), "'it''s'"),
        ("'${x}'", authors("it's"), "'it''s'"),
        ("'\\d${x}'", outside("\\'\n"), "E'\\\\d\\\\''\\n'"),
        ('"${x}"', outside('a"b'), '"a""b"'),
        ("limit ${x}", outside("10"), "limit 10"),
        ("1-${x}", outside("-1.5"), "1-(-1.5)"),
        ("1-${x}", authors("-1"), "1- -1"),
        ("day=${x}", outside("2024-03-01"), "day='2024-03-01'"),
        ("at < ${x}", authors("2024-03-01 10:00:00+01:00"), "at < '2024-03-01 10:00:00+01:00'"),
        ("at < ${x}", authors("10:30"), "at < '10:30'"),
        ("order by a ${x}", outside("desc nulls last", chosen=True), "order by a desc nulls last"),
        ("from ${x}.t", outside("größe", type="identifier"), "from größe.t"),
        ("from sales_${x}", outside("20240301"), "from sales_20240301"),
        ("from ${x}_sales", outside("eu"), "from eu_sales"),
        ("${x}000", outside("5"), "5000"),
        ("in (${x})", authors("'a', 'b'"), "in ('a', 'b')"),
        ("do $$ begin f(${x}); end $$", outside("-1"), "do $$ begin f((-1)); end $$"),
        ("do 'f(${x})'", authors("2024-03-01"), "do 'f(''2024-03-01'')'"),
        ("do 'f(${x})'", authors("'a'"), "do 'f(''a'')'"),
        ("copy t to stdout null as '${x}'", outside("a b"), "copy t to stdout null as 'a b'"),
        ("do $$ f('${x}') $$ language plperl", outside("a"), "do $$ f('a') $$ language plperl"),
    ],
)
def test_values_are_written_as_the_table_says(template, value, expected):
    assert render("sql", template, value) == expected


@pytest.mark.parametrize("source", [outside, secret])
@pytest.mark.parametrize("text", ["", "a", "true", "1 or 1=1", "1\n", "2024-03-01'", "٣"])
@pytest.mark.parametrize(
    "template",
    [
        "select ${x}",
        "from public.${x}",
        "do $$ begin f(${x}); end $$",
        "do 'f(${x})'",
        "call f(${x})",
    ],
)
def test_other_bare_text_is_refused(template, text, source):
    assert "Write '${x}'" in refusal("sql", template, source(text))


@pytest.mark.parametrize(
    ("template", "value", "cause"),
    [
        ("from sales_${x}", outside("2024-03-01"), "joined"),
        ("select ${x}${x}", outside("a"), "joined"),
        ("select ${x}000", outside("a"), "joined"),
        ("from ${x}_sales", outside("1"), "valid name"),
        ("from ${x}", outside("a;b", type="identifier"), "bare"),
        ("from sales_${x}", outside("a" * 60), "63 bytes"),
        ('from "${x}"', outside("ö" * 32), "63 bytes"),
        ("select ${x}'\\'", outside("E", type="identifier"), "touches a quote"),
        ("select '${x}'", outside("a\0"), "NUL"),
        ("select E'\\${x}'", outside("'"), "backslash"),
        ("select E'\\x4${x}'", outside("1"), "backslash"),
        ("select U&'\\00${x}'", outside("41"), "backslash"),
        ("select U&'${x}' uescape '!'", outside("!0041"), "plain word"),
        ("select '${x}", outside("a"), "never closed"),
        ("do $$ f('${x}') $$ language plperl", outside("a'b"), "plain word"),
        ("do E'f(\\'${x}\\')'", outside("a'b"), "plain word"),
        ("copy t from program 'cat ${x}'", outside("a; b"), "plain word"),
        ("set standard_conforming_strings = off; select '\\'${x}'", outside("1"), "Leave it on"),
    ],
)
def test_a_value_that_would_not_arrive_exactly_is_refused(template, value, cause):
    assert cause in refusal("sql", template, value)


def test_a_quote_that_an_authors_value_opens_holds_for_what_follows():
    assert render("sql", "${y}'${x}'", outside("\\"), y=authors("E")) == "E'\\\\'"
    assert "bare" in refusal("sql", "${y}', ${x}, '", outside("a"), y=authors("'"))


def test_references_in_comments_are_left_alone():
    template = "select '--${x}' /* /* */ ${y} */; -- ${y}\ndo $$ -- ${y}\n $$"
    assert [each.source for each in live(pieces_of("sql", template), Language.SQL)] == ["${x}"]
    assert render("sql", template, outside("a"), y=None) == template.replace("${x}", "a")
