"""Hive has no transactions, so its tables are checked afterwards."""

import uuid

import pytest

from tests.support.api import error_of, workflow
from tests.support.databases import sync_job
from tests.support.table_checks import results
from tests.support.waiting import eventually

pytestmark = [pytest.mark.wide, pytest.mark.timeout(900)]


@pytest.mark.parametrize("way", ["spark_container_sql", "spark_sql", "sync"])
def test_a_job_that_leaves_bad_rows_in_hive_fails(api, metastore, database, way):
    name = f"orders_{uuid.uuid4().hex[:8]}"
    rows = "select * from (values (1, 'paid'), (1, 'lost')) t (id, status)"
    checks = [{"column": "status", "one_of": ["paid"]}, {"unique": "id"}, {"not_null": "id"}]
    api.apply(
        metastore.connection(),
        {"kind": "Table", "name": "t", "connection": "hive", "table": name, "checks": checks},
        {"kind": "Container", "name": "warm", "cluster": "local", "hive": "hive"},
    )
    place = {"hive": "hive"} if way == "spark_sql" else {"container": "warm"}
    job = {"name": "j", "type": way, "sql": f"create table {name} using parquet as {rows}"} | place
    if way == "sync":
        target = {"connection": "hive", "table": name, "create": True}
        job = sync_job(database("postgres").at(sql=rows), target)
    api.apply(workflow(job))
    started = api.start()
    run = eventually(lambda: (now := api.read(started, wait=100))["ended_at"] and now, 800)
    assert "ran afterwards" in error_of(run, "j")
    assert sorted(each["bad_rows"] for each in results(api, run).values()) == [0, 1, 2]
    assert api.result(run, "j")["rows"] == [[1, "lost"]]
