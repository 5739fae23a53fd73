from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.unit.templates.quoting.awkward import (
    authors,
    awkward_texts,
    outside,
    refusal,
    render,
    secret,
)


@pytest.mark.parametrize("source", [outside, authors, secret])
def test_any_text_arrives_exactly_in_each_part(source):
    for text in awkward_texts(seed=1, count=100):
        url = urlsplit(render("url", "https://u:${x}@host/a/-${x}?q=-${x}#-${x}", source(text)))
        assert (url.hostname, unquote(url.password)) == ("host", text)
        assert [unquote(part) for part in url.path.split("/")] == ["", "a", "-" + text]
        assert parse_qs(url.query) == {"q": ["-" + text]}
        assert unquote(url.fragment) == "-" + text


def test_a_connection_takes_its_host_as_written_and_its_password_encoded():
    template = "postgresql://u:${x}@${host}:${port}/db"
    url = render("url", template, secret("p@s/s#"), host=authors("[::1]"), port=authors("5432"))
    assert url == "postgresql://u:p%40s%2Fs%23@[::1]:5432/db"


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        (authors("https://host/v1/"), "https://host/v1/a%2Fb"),
        (secret("https://host/hook?key="), "https://host/hook?key=a%2Fb"),
        (outside("https://host/", chosen=True), "https://host/a%2Fb"),
    ],
)
def test_an_authors_reference_that_opens_the_url_is_as_written(base, expected):
    assert render("url", "${y}${x}", outside("a/b"), y=base) == expected


@pytest.mark.parametrize(
    "template",
    [
        "${x}://host/",
        "http${x}://host/",
        "https://${x}/",
        "https://${x}.example.com/",
        "https://host${x}",
        "https://u:p@host:${x}/",
        "jdbc:postgresql://${x}/db",
        "//${x}/a",
        "${y}${x}",
    ],
)
def test_outside_text_is_never_the_scheme_or_host_unless_chosen(template):
    base = authors("https://host")
    assert "`choices`" in refusal("url", template, outside("1"), y=base)
    assert "1" in render("url", template, outside("1", chosen=True), y=base)


@pytest.mark.parametrize("text", ["", ".", ".."])
@pytest.mark.parametrize("template", ["https://host/a/${x}", "/${x}/host", "${x}/a", "/a/${x}?b"])
def test_outside_text_cannot_remove_a_part_of_the_path(template, text):
    assert "lead elsewhere" in refusal("url", template, outside(text))


def test_a_relative_url_may_open_with_an_outside_name_but_not_an_address():
    assert render("url", "${x}/status", outside("a:b/c")) == "a%3Ab%2Fc/status"
    for text in ("https://other/", "//other/", "/admin"):
        assert "after a /" in refusal("url", "${x}", outside(text))


def test_a_value_cannot_finish_an_escape():
    assert "%25" in refusal("url", "/a/%${x}", outside("2F"))
