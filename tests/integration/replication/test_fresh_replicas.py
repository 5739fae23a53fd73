from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api import ok
from tests.support.waiting import eventually


@pytest.mark.wide
def test_a_follower_of_an_idle_source_keeps_its_table_fresh(api, source, target, replica):
    def table():
        found = api.get("table", params={"id": f"{connection}/public.t"})
        return found.json() if found.is_success else {"fresh_as_of": None}

    def is_fresh_with_no_update():
        found = table()
        age = datetime.now(UTC) - datetime.fromisoformat(found["fresh_as_of"])
        return found["fresh"] and age > timedelta(seconds=4)

    connection = target.at("t")["connection"]
    source("create table t (id int primary key); insert into t values (1)")
    replica(follows=True)
    ok(api.post("workflows/w/start"))
    eventually(lambda: table()["fresh_as_of"])
    names = {"name": "t", "connection": connection, "table": "t"}
    api.apply({"kind": "Table", **names, "fresh_within": "1s"})
    eventually(is_fresh_with_no_update, 120)
    ok(api.post("workflows/w/stop"))
    eventually(lambda: table()["fresh"] is False)
