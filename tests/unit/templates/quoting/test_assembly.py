import random

import pytest

from headrace.definitions.fields import Language
from headrace.templates.pieces import Reference, TemplateError
from headrace.templates.quoting.assembly import join, live, spellings
from tests.unit.templates.quoting.awkward import (
    FRAGMENTS,
    authors,
    outside,
    refusal,
    render,
    secret,
)

LANGUAGES = ["bash", "python", "sql", "url", "header", "name"]
SYNTAX = [
    *["<<", "<<-", "<<'EOF'\n", "$((", "))", "$(", "${", "${v:", "$'", "[[ ", " ]]", " -eq ", ";;"],
    *[
        "case ",
        " in ",
        "declare ",
        "v=",
        "v[",
        "=(",
        "read ",
        "f'",
        "rf'''",
        "do ",
        "E'",
        "U&",
        "//",
    ],
]


@pytest.mark.parametrize("language", LANGUAGES)
def test_any_template_is_joined_or_refused_without_quoting_a_secret(language):
    chance = random.Random(language)
    for _ in range(1500):
        pieces = [
            Reference("${x}", index) if chance.random() < 0.25 else part
            for index, part in enumerate(chance.choices(FRAGMENTS + SYNTAX * 2, k=12))
        ]
        values = [secret("hunter2'"), outside("1"), authors(chance.choice(FRAGMENTS + SYNTAX))]
        resolved = {piece: chance.choice(values) for piece in pieces}
        assert set(live(pieces, Language(language))) <= set(pieces)
        try:
            assert "\0" not in join(pieces, Language(language), resolved.get)
        except TemplateError as error:
            assert "hunter2" not in str(error)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_template_without_references_is_untouched(language):
    assert render(language, " it's ((\\") == " it's ((\\"


def test_a_refusal_points_at_its_reference():
    with pytest.raises(TemplateError) as caught:
        render("sql", "select '${x}', ${x}", outside("a"))
    assert caught.value.offset == 15


@pytest.mark.parametrize("language", LANGUAGES)
def test_half_a_surrogate_pair_is_refused(language):
    assert "not valid text" in refusal(language, "a '${x}'", outside("\ud83d"))


def test_nul_in_a_template_or_in_an_authors_code_is_refused():
    assert "NUL" in refusal("bash", "echo \0 ${x}", authors("a"))
    assert "NUL" in refusal("bash", "echo ${x}", authors("\0"))


def test_values_that_leave_quotes_open_have_a_limit():
    assert "leave a quote or comment open" in refusal("sql", "${x}' " * 40, authors("'"))


@pytest.mark.parametrize(
    ("language", "template"),
    [("bash", "echo '${x}'"), ("python", "b'${x}'"), ("sql", "'${x}'"), ("url", "/${x}")],
)
def test_a_secret_can_be_masked_in_the_form_that_a_script_holds(language, template):
    text = "pä'ss\\word"
    assert any(form in render(language, template, secret(text)) for form in spellings(text))
