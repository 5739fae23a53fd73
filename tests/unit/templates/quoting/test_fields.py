import re

import pytest

from tests.unit.templates.quoting.awkward import authors, outside, refusal, render, secret


def test_a_header_takes_printable_ascii_as_it_is():
    text = "a \t'\"\\%41;,${x}"
    assert render("header", "Bearer ${x}", outside(text)) == f"Bearer {text}"
    assert render("header", "${x}", outside("")) == ""


@pytest.mark.parametrize("source", [outside, authors, secret])
@pytest.mark.parametrize("text", ["a\r\nB: c", "a\n", "a\0", "\x7f", "größe"])
def test_a_header_refuses_what_it_cannot_carry(source, text):
    assert "cannot carry" in refusal("header", "${x}", source(text))


@pytest.mark.parametrize(("template", "text"), [("${x}", " a"), ("${x}", "a\t"), ("a ${x}", "")])
def test_a_header_refuses_white_space_that_would_be_dropped(template, text):
    assert "white space" in refusal("header", template, outside(text))


def test_a_name_takes_an_outside_value_only_if_it_is_a_choice():
    assert render("name", "dw-${x}", authors("eu")) == "dw-eu"
    assert render("name", "dw-${x}", outside("eu", chosen=True)) == "dw-eu"
    assert "`choices`" in refusal("name", "dw-${x}", outside("eu", type="identifier"))


def test_an_outside_value_in_a_pattern_is_no_wildcard():
    assert (
        render("pattern", "s3://lake/${x}*.csv", outside("**/a*")) == "s3://lake/[*][*]/a[*]*.csv"
    )
    assert render("pattern", "in/${x}", authors("*.csv")) == "in/*.csv"
    assert render("pattern", "sftp://host/${x}/", outside("day=1")) == "sftp://host/day=1/"


@pytest.mark.parametrize("language", ["file", "pattern"])
@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("${x}", "sftp://host/a"),
        ("sftp://host${x}", ".example/a"),
        ("s3://${x}/a", "lake"),
        ("sftp://host/in/${x}", "../a"),
        ("s3://lake/in/${x}", ""),
        ("s3://lake/in/${x}", "folder/"),
    ],
)
def test_an_outside_value_reaches_no_other_server_or_folder(language, template, text):
    assert re.search(
        "cannot choose|no file's name|whole folder", refusal(language, template, outside(text))
    )
