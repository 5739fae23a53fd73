"""Paging through an API: what ends it, what is asked again, and who gets the credentials."""

import asyncio
import json
import random
from urllib.parse import parse_qs, urlsplit

import pytest

from headrace.definitions.ends.http_source import HttpSource
from headrace.definitions.kinds.connection import Connection
from headrace_executor.errors import JobError, TryLater
from headrace_executor.http import exact_json
from headrace_executor.output.masking import Masker
from headrace_executor.sources.paging import pages
from tests.support.site import serving
from tests.unit.templates.scopes import scope

site = pytest.fixture(serving, name="site")
other_site = pytest.fixture(serving, name="other_site")
ITEMS, NEXT = "#{Response.json.items}", "#{Response.json.next}"


def page(*ids, link=None, **more):
    body = json.dumps({"items": [{"id": each} for each in ids], **more})
    return 200, body, {"Link": link} if link else {}


@pytest.fixture
def read(site):
    def run(connection=None, secrets=(), **keys):
        source = HttpSource.model_validate({"url": "p", "rows": ITEMS} | keys)
        given = Connection(
            **{"kind": "Connection", "name": "c", "url": site.url} | (connection or {})
        )
        run.masker = Masker()
        run.masker.add(secrets)

        async def ids():
            reader = pages.Pages(source, given, scope(), run.masker, lambda _: None, (0, 0))
            return [row["id"] async for rows in reader.read() for row in rows]

        return asyncio.run(ids())

    return run


def paths(site):
    return [each.path for each in site.seen]


def test_links_are_followed_from_where_the_page_was_found(site, read):
    site.on("/p", (302, "", {"Location": "/v2/a"}))
    site.on("/v2/a", page(1, link='<z>; title="a, <b>"; rel=prev, <b?f=x;y,z>; REL="last next"'))
    site.on("/v2/b", page(link="<?n=3>; rel=next"), page(2))
    assert read() == [1, 2]
    assert paths(site)[2:] == ["/v2/b?f=x;y,z", "/v2/b?n=3"]


def test_a_cursor_goes_back_into_the_body_digit_for_digit(site, read):
    cursor = '[1e400,0.1000000000000000055,0.1234567890123456789012345678,12345678901234567890,"é"]'
    site.on("/p", (200, f'{{"items": [{{"id": 1}}], "paging": {{"after": {cursor}}}}}'), page(2))
    keys = {"method": "POST", "json": {"v": {"after": "#{Page.cursor}", "n": 5}}}
    assert read(cursor="#{Response.json.paging.after}", **keys) == [1, 2]
    sent = [each.body.decode() for each in site.seen]
    assert sent == ['{"v":{"n":5}}', f'{{"v":{{"after":{cursor},"n":5}}}}']


def test_a_cursor_may_be_the_id_of_the_last_row(site, read):
    site.on("/p", page(1, 2, has_more=True), page(3, has_more=False), page())
    keys = {"cursor": "#{Response.json.items.getLast().id}"}
    assert read(query={"after": "#{Page.cursor}"}, **keys) == [1, 2, 3]
    assert paths(site) == ["/p", "/p?after=2", "/p?after=3"]


def test_a_cursor_may_be_zero_or_come_in_a_header(site, read):
    site.on("/p", page(1, c=0), (200, '{"items": [], "c": 1.50}'), page(2, c=""))
    assert read(cursor="#{Response.json.c}", query={"c": "#{Page.cursor}"}) == [1, 2]
    site.on("/p", (*page(3)[:2], {"X-After": "a&b"}), page(4))
    assert read(cursor="#{Response.header('x-AFTER')}", query={"c": "#{Page.cursor}"}) == [3, 4]
    assert paths(site) == ["/p", "/p?c=0", "/p?c=1.50", "/p", "/p?c=a%26b"]


def test_offsets_skip_nothing_whatever_size_the_server_gives_its_pages(site, read):
    sizes = random.Random(1)

    def capped(seen):
        start = int(parse_qs(urlsplit(seen.path).query)["offset"][0])
        return page(*range(40)[start : start + sizes.randint(1, 9)])

    site.on("/p", capped)
    assert read(query={"offset": "#{Page.offset}", "limit": 100}) == list(range(40))


def test_numbered_pages_end_at_an_empty_one_or_when_more_is_false(site, read):
    site.on("/p", page(1, 2), page(3), (204, ""))
    assert read(query={"n": "#{Page.number - 1}"}) == [1, 2, 3]
    site.on("/p", page(1, more=True), page(more=True), page(2, more=False))
    assert read(query={"n": "#{Page.number}"}, more="#{Response.json.more}") == [1, 2]
    assert [each[-1] for each in paths(site)] == list("012123")


NO_PAGES = {
    (200, "{}"): "gives null, not a list",
    (200, '{"items": {"id": 1}, "data": []}'): 'a map, not a list. There is one in "data"',
    (200, '{"items": [], "errors": ["busy"]}'): '"errors" reports an error',
    (200, '{"items": [], "ok": false}'): '"ok" reports an error',
    (200, "<html>Sign in</html>"): "is not JSON",
    (200, '{"items": [{"id": 2}'): "is not JSON",
    (200, '{"items": [{"id": NaN}]}'): "JSON has no NaN",
    (200, '{"items": [{"id": 2, "id": 3}]}'): "repeats a key",
    (200, b'{"items": [{"id": "\xff"}]}'): "not valid utf-8",
    (204, ""): "is not JSON",
    (503, "later"): "answered 503 Service Unavailable: later",
    "drop": "no whole answer",
}


def test_what_is_no_page_is_asked_for_again_and_never_taken_for_the_last(site, read):
    site.on("/p", page(1, next="q"))
    for answer, cause in NO_PAGES.items():
        site.on("/q", answer, page(2))
        assert read(next=NEXT) == [1, 2]
        site.on("/q", answer)
        with pytest.raises(JobError, match=f"^page 2: .*{cause}"):
            read(next=NEXT)


def test_a_first_page_that_is_cut_off_is_asked_for_again_and_a_refusal_is_not(site, read):
    site.on("/p", (200, '{"items": ['), (200, "{", {"Content-Length": 99}), page(1))
    assert read() == [1]
    for answer in ((404, ""), (200, '{"rows": []}')):
        site.on("/p", answer, page(1))
        with pytest.raises(JobError, match=r"^page 1: "):
            read()


def test_fail_if_takes_the_place_of_the_usual_signs_of_an_error(site, read):
    site.on("/p", page(1, errors=["a warning"], code=0), page(code=7))
    assert read(fail_if="#{Response.json.code != 0}") == [1]
    with pytest.raises(JobError, match="fail_if is true"):
        read(fail_if="#{Response.json.code != 0}")


def test_retry_after_is_waited_out_or_left_to_the_jobs_retry(site, read, monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(pages.asyncio, "sleep", lambda time: sleep(waits.append(time) or 0))
    site.on("/p", *[(429, "", {"Retry-After": 7})] * 3, (403, "", {"Retry-After": 9}), page(1))
    assert (read(), [each for each in waits if each]) == ([1], [7, 7, 7, 9])
    site.on("/p", (429, "", {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}))
    with pytest.raises(TryLater) as raised:
        read()
    assert raised.value.seconds > pages.LONGEST_ASKED_WAIT


def test_a_page_that_repeats_or_is_too_large_is_an_error(site, read, monkeypatch):
    site.on("/p", page(1))
    with pytest.raises(JobError, match="page 2: it has the same rows as page 1"):
        read(query={"unknown": "#{Page.number}"})
    site.on("/p", page(next="?a"))
    with pytest.raises(JobError, match="page 3: it has the same link or cursor as page 2"):
        read(next=NEXT)
    monkeypatch.setattr(pages, "LARGEST_PAGE", 10)
    with pytest.raises(JobError, match="Ask for smaller pages"):
        read()


def test_pages_that_the_job_would_miss_are_an_error(site, read):
    site.on("/p", page(1, meta={"next_cursor": "a"}))
    for keys in ({}, {"next": "#{Response.json.misspelt}"}):
        with pytest.raises(JobError, match='"next_cursor" in "meta" says that there is one'):
            read(**keys)
    with pytest.raises(JobError, match="nothing leads to the next page"):
        read(more="true")
    assert read(more="false") == [1]


@pytest.mark.parametrize(
    ("ids", "facts", "told"),
    [
        ([1], {"startAt": 0, "total": 2}, 'after 1 of the 2 rows that its "total" counts'),
        ([1], {"end_of_stream": False}, '"end_of_stream" says'),
        ([], {"@odata.nextLink": "p?n=2"}, '"@odata.nextLink" says'),
    ],
)
def test_a_page_that_says_it_is_not_all_is_not_taken_for_all(site, read, ids, facts, told):
    site.on("/p", page(*ids, **facts))
    with pytest.raises(JobError, match=told):
        read()
    assert read(more="false") == ids


def test_paging_is_also_looked_for_beside_nested_rows(site, read):
    site.on(
        "/p", (200, '{"data": {"a": {"nodes": [{"id": 1}], "pageInfo": {"hasNextPage": true}}}}')
    )
    with pytest.raises(JobError, match='"hasNextPage" in "pageInfo" in "a" in "data" says'):
        read(rows="#{Response.json.data.a.nodes}")


def test_offsets_fail_if_rows_are_deleted_under_them(site, read):
    keys = {"query": {"at": "#{Page.offset}"}}
    site.on("/p", page(1, total=2), page(2, total=3), page(total=0))
    assert read(**keys) == [1, 2]
    site.on("/p", page(1, total=3), page(3, total=2), page(total=2))
    with pytest.raises(JobError, match="fell from 3 to 2"):
        read(**keys)


def test_credentials_stay_with_their_origin(site, other_site, read):
    connection = {"token": "t0ken", "headers": {"X-Key": "k"}, "options": {"code": "k3y", "v": 2}}
    away = f"{other_site.url}/a?code=k3y&api_key=0pen&page_token=a+b"
    site.on("/p", page(1, next="q?n=2"))
    site.on("/q", page(2, next=away))
    other_site.on("/a", page(3, next=f"{site.url}/r"))
    site.on("/r", (302, "", {"Location": away.replace("/a?", "/b?")}))
    other_site.on("/b", page(4))
    assert read(connection, ["k3y"], next=NEXT, query={"api_key": "0pen"}) == [1, 2, 3, 4]
    assert paths(site)[1] == "/q?n=2&code=k3y&v=2&api_key=0pen"
    assert all(each.headers["Authorization"] == "Bearer t0ken" for each in site.seen)
    assert paths(other_site) == ["/a?page_token=a+b", "/b?page_token=a+b"]
    assert not any(e.headers["Authorization"] or e.headers["X-Key"] for e in other_site.seen)
    site.on("/p", (307, "", {"Location": f"{other_site.url}/b"}))
    with pytest.raises(JobError, match="the body holds a secret"):
        read(None, ["hunter22"], method="POST", json={"password": "hunter22"})


def test_a_token_is_renewed_when_it_expires_or_is_refused(site, other_site, read):
    def grant(token, **more):
        return 200, json.dumps({"access_token": token, **more})

    refused = (401, '{"error": "invalid_client"}')
    url = other_site.on("/t", grant("t1", expires_in=0), refused, grant("t2"), grant("t3"))
    client = {"token_url": url, "client_id": "me", "client_secret": "s/1"}
    site.on("/p", page(1, next="?2"), page(2, next="?3"), (401, ""), page(3))
    assert read(client | {"token_params": {"scope": "a b"}}, next=NEXT) == [1, 2, 3]
    assert [each.headers["Authorization"][7:] for each in site.seen] == ["t1", "t2", "t2", "t3"]
    assert other_site.seen[0].body == b"grant_type=client_credentials&scope=a+b"
    assert other_site.seen[2].body.endswith(b"&client_id=me&client_secret=s%2F1")
    assert read.masker.text("t1 t3 s/1") == "*** *** ***"
    other_site.on("/t", refused)
    with pytest.raises(JobError, match=r"got no token .* 401 Unauthorized invalid_client"):
        read(client)


def test_json_is_written_as_it_was_read():
    r = random.Random(2)

    def document(depth):
        digits = str(r.getrandbits(r.randrange(1, 120)))
        leaves = [digits, f"-{digits}.{digits}0", f"{digits}E-400", "null", "true", '"é\\n\\""']
        parts = [document(depth - 1) for _ in range(r.randrange(4) * bool(depth))]
        members = ",".join(f'"{n}":{part}' for n, part in enumerate(parts))
        return r.choice([r.choice(leaves), f"[{','.join(parts)}]", f"{{{members}}}"])

    for text in (document(3) for _ in range(200)):
        assert exact_json.written(exact_json.parse(text)) == text
