"""OpenLineage events, from a stack that has an address for them."""

import json
from urllib.parse import urlsplit

import pytest

from tests.support.api import bash, query, workflow
from tests.support.databases import sync_job
from tests.support.openlineage import validated
from tests.support.stack import Stack, ask
from tests.support.waiting import eventually

PATH = "/api/v1/lineage"


@pytest.mark.wide
def test_events_wait_out_an_outage_and_arrive_in_order_with_no_run_delayed(site):
    taken, answers = [], {"status": 503}

    def receive(seen):
        event = validated(json.loads(seen.body))
        if answers["status"] == 201 and event["job"]["name"] == "w.refused":
            return 422, "no"
        taken.extend([event] * (answers["status"] == 201))
        return answers["status"], ""

    site.on(PATH, receive)
    with Stack(openlineage_url=site.url, openlineage_api_key="ol-k3y") as stack:
        api, url = stack.api(), stack.new_database()
        api.apply({"kind": "Connection", "name": "warehouse", "url": url})
        ask(url, "create table a as select 1 as n; create table b (m int)")
        source, target = ({"connection": "warehouse", "table": name} for name in "ab")
        mapped = {"columns": [{"from": "n", "to": "m"}], "after": "insert"}
        run = api.run_jobs(
            bash("refused"),
            query("insert", "insert into b select n from a", type="sql", after="refused"),
            sync_job(source, target, checks=[{"unique": ["m"]}], **mapped),
        )
        assert run["state"] == "failed"
        api.apply(workflow(bash("j", "sleep 60"), name="long"))
        api.job_when(long := api.start("long"), "j", "running")
        api.command(long, "cancel")
        api.finish(long)
        eventually(lambda: site.seen)
        answers["status"] = 201
        eventually(lambda: not stack.sql("select 1 from openlineage_events"), 120)

    assert [(each["job"]["name"], each["eventType"]) for each in taken] == [
        ("w", "START"),
        ("w.insert", "START"),
        ("w.insert", "COMPLETE"),
        ("w.j", "START"),
        ("w.j", "FAIL"),
        ("w", "FAIL"),
        ("long", "START"),
        ("long.j", "START"),
        ("long.j", "ABORT"),
        ("long", "ABORT"),
    ]
    assert site.seen[0].headers["Authorization"] == "Bearer ol-k3y"
    [output], server = taken[2]["outputs"], urlsplit(url)
    assert output["namespace"] == f"postgres://{server.hostname}:{server.port}"
    assert output["name"] == f"{server.path[1:]}.public.b"
    assert output["outputFacets"]["outputStatistics"]["rowCount"] == 1
    *_, checked = taken[4]["inputs"]
    [assertion] = checked["inputFacets"]["dataQualityAssertions"]["assertions"]
    assert (checked["name"], assertion["success"]) == (output["name"], False)
    assert taken[4]["outputs"] == []
