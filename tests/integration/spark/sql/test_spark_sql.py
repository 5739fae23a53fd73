"""Each test starts an application, so it checks much at once. Containers check the details."""

import pytest

from tests.support.api import job, workflow
from tests.support.functions import ALL_CALLED, ALL_RETURNED, HIVES, SPARKS, define_functions
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(600)


def run_sql(api, **keys):
    api.apply(workflow({"name": "j", "type": "spark_sql", **keys}))
    run = api.start()
    return eventually(lambda: (now := api.read(run, wait=100))["ended_at"] and now, 400)


def test_functions_of_hive_and_spark_need_no_metastore_and_a_table_is_cut_at_its_limit(api):
    define_functions(api)
    sql = f"select *, repeat('x', 100000) from range(9) join ({ALL_CALLED}) order by id desc"
    keys = {"sql": sql, "functions": [*SPARKS, *HIVES], "limit": 7, "size": "low"}
    run = run_sql(api, dependencies=["functions.jar"], **keys)
    assert (run["state"], job(run, "j")["output"]) == ("succeeded", 8), run
    table = api.result(run, "j")
    assert table["rows"] == [[n, *ALL_RETURNED, "x" * 100_000] for n in range(8, 1, -1)]
    assert table["truncated"]


def test_text_that_is_no_number_fails_its_insert_into_a_hive_table(api, metastore):
    api.apply(metastore.connection())
    sql = """create table strict (n int) stored as orc;
        insert into strict values (1);
        select assert_true(sum(n) = 1) from strict;
        insert into strict
        select cast(v as int) from values ('abc') t(v);
        drop table strict"""
    run = run_sql(api, hive="hive", sql=sql, retry={"max": 1})
    error = job(run, "j")["attempts"][0]["error"]
    assert error.startswith("statement 4, line 5: [CAST_INVALID_INPUT] The value 'abc'")
    assert "\n" not in error
    assert [each["committed"] for each in job(run, "j")["attempts"]] == ["partly"]
    log = api.logs(run, "j", stream="run")
    assert "Statement 2, line 2: INSERT (" in log and "Statement 3, line 3: SELECT (" in log
    assert list((metastore.warehouse / "strict").glob("part-*"))
