import pytest

from headrace.checks.validation import check
from headrace.definitions.parsing.loader import load
from tests.unit.checks.test_sync import END, problems

API = {"connection": "web", "url": "items"}


@pytest.mark.parametrize(
    ("source", "told"),
    [
        (API | {"table": "t"}, 'reads an HTTP API, so it cannot have "table"'),
        (API | {"connection": "db"}, "needs a http:// or https:// connection"),
        (API | {"method": "delete"}, "Use GET or POST"),
        (API | {"rows": "items"}, "does not read the response"),
        (API | {"cursor": "#{Response.json.c}"}, "refers to Page.cursor"),
        (API | {"url": "#{Page.number}", "next": "#{Response.text}"}, "one way of paging"),
        (API | {"url": "a?b=#{Page.watermark}"}, 'has no "incremental"'),
        (API | {"url": "a/#{Response.status}"}, "Response is known only"),
        (END | {"where": "a = #{Page.number}"}, "Page is known only"),
    ],
)
def test_keys_that_do_not_fit_together_are_named(source, told):
    [problem] = problems(source=source)
    assert told in problem


def test_oauth_needs_all_of_its_keys():
    loaded = load("{kind: Connection, name: c, url: 'https://a', client_id: me}", "f")
    [problem] = check(loaded.documents, None)
    assert 'needs "token_url" and "client_secret"' in problem.message
