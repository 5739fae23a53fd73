"""`source: {url: …}`. `unit/executor/http` has the many ways of paging."""

import json

import pytest

from tests.support.api import job, ok, workflow
from tests.support.stack import ask

ITEMS = {"connection": "crm", "url": "items", "rows": "#{Response.json.items}"}
TABLE = {"connection": "warehouse", "table": "t", "create": True}


@pytest.fixture
def crm(api, site):
    url = site.on("/token", (200, '{"access_token": "granted-t0ken"}'))
    client = {"token_url": url, "client_id": "me", "client_secret": "client-s3cret"}
    api.apply({"kind": "Connection", "name": "crm", "url": site.url, **client})
    return site


def items(*rows):
    return 200, json.dumps({"items": rows})


def test_pages_arrive_with_every_digit_or_not_at_all(sync, crm, warehouse):
    doc = '{"a":[1e400,0.1000000000000000055,12345678901234567890]}'
    first = (200, '{"items": [{"id": 1, "n": 1, "ok": true}]}', {"Link": "<?p=2>; rel=next"})
    second = f'{{"items": [{{"id": 12345678901234567890, "n": 1e400, "doc": {doc}}}]}}'
    crm.on("/items", first, (200, second), first, (404, "gone"), first, items({"id": "x"}))
    assert sync(ITEMS, TABLE) == 2
    assert "page 2: " in sync(ITEMS, TABLE, mode="overwrite", fails=True)
    assert 'page 2, row 1: "x" does not fit the column "id"' in sync(ITEMS, TABLE, fails=True)
    assert ask(warehouse, "select id::text, n::text, ok, doc::text from t order by t.id") == [
        ("1", "1", True, None),
        ("12345678901234567890", str(10**400), None, doc),
    ]
    crm.on("/items", items({"id": "007"}))
    assert "lose its spelling" in sync(ITEMS, TABLE, fails=True)
    crm.on("/items", items())
    assert sync(ITEMS, TABLE) == 0
    assert "allow_empty" in sync(ITEMS, TABLE, mode="overwrite", fails=True)
    assert sync(ITEMS, TABLE, mode="overwrite", allow_empty=True) == 0
    assert ask(warehouse, "select * from t") == []


def test_the_watermark_goes_into_the_request_and_can_be_set_and_reset(api, crm, warehouse):
    source = ITEMS | {"query": {"since": "#{Page.watermark}"}}
    keys = {"mode": "upsert", "keys": "id", "incremental": {"column": "at", "lookback": "1h"}}
    load = {"name": "j", "type": "sync", "source": source, "target": TABLE}
    api.apply(workflow(load | keys | {"columns": ["id", "at", "note"]}))

    def asked(*rows):
        crm.on("/items", items(*rows))
        run = api.run()
        assert job(run, "j")["output"] == len(rows), run["reason"]
        return crm.seen[-1].path.partition("since=")[2].replace("%3A", ":")

    one = {"id": 1, "at": "2020-01-01T10:00:00Z", "note": "a"}
    assert asked(one) == ""
    assert asked({"id": 2, "at": "2020-01-02T10:00:00Z"}) == "2020-01-01T09:00:00Z"
    assert asked() == "2020-01-02T09:00:00Z"
    [listed] = ok(api.get("workflows/w/watermarks"))["items"]
    assert listed["value"] == "2020-01-02T10:00:00Z"
    assert listed["reads"] == "items on crm, into t on warehouse"
    ask(warehouse, "truncate t")
    assert asked(one) == ""
    api.put("workflows/w/watermarks/j", json={"value": "2019-05-05"}).raise_for_status()
    assert asked(one) == "2019-05-05"
    api.delete("workflows/w/watermarks/j").raise_for_status()
    assert asked(one) == ""


def test_client_credentials_are_sealed_and_serve_samples_tests_and_http_jobs(api, crm):
    assert "client-s3cret" not in api.get("connections/crm").raise_for_status().text
    crm.on("/items", items({"id": 1, "echo": "granted-t0ken"}))
    assert ok(api.post("sample", json={"source": ITEMS}))["rows"] == [[1, "***"]]
    assert ok(api.post("connections/crm/test"))["ok"]
    run = api.run_jobs({"name": "j", "type": "http", "connection": "crm", "url": "items"})
    assert "granted-t0ken" not in json.dumps(run) + str(api.logs(run, "j"))
    sent = [each.headers["Authorization"] for each in crm.seen if each.path != "/token"]
    assert sent == ["Bearer granted-t0ken"] * 3


@pytest.mark.wide
def test_pages_go_into_a_file_and_into_other_databases(api, sync, crm, database):
    crm.on("/items", items({"id": 1, "ok": True, "doc": {"a": [1.5]}}, {"id": 2, "doc": "x"}))
    assert sync(ITEMS, {"file": "out.jsonl"}) == 2
    for kind in ("duckdb", "sqlite", "clickhouse"):
        db = database(kind)
        assert sync(ITEMS, db.at("t", create=True)) == 2
        assert db("select * from t order by id") == [(1, True, '{"a":[1.5]}'), (2, None, '"x"')]
    crm.on("/items", items())
    emptied = {"mode": "overwrite", "allow_empty": True}
    assert sync(ITEMS, {"file": "out.jsonl"}, columns=["id"], **emptied) == 0
    assert sync(ITEMS, db.at("t"), **emptied) == 0
    assert db("select * from t") == []
