"""`prql` jobs and scripts."""

from tests.support.api import ok, workflow

TOP = "from t\nfilter n > ${least}\nsort {-n}\nselect {`the n` = n}"


def test_the_submit_log_has_the_sql_of_the_connections_dialect(mysql):
    mysql.table("create table t (n int); insert t values (1), (2), (3)")
    table = mysql.table(TOP, kind="prql", params={"least": "1"}, limit=1)
    assert (table["rows"], table["truncated"]) == ([[3]], True)
    assert "SELECT n AS `the n`" in table["log"]


def test_a_script_runs_alone_and_in_a_job(api, postgres):
    postgres.table("create table t as select generate_series(1, 3) as n")
    keys = {"language": "prql", "text": TOP, "connection": "db", "params": {"least": "2"}}
    api.apply({"kind": "Script", "name": "top", **keys})
    alone = api.finish(ok(api.post("scripts/top/runs", json={"params": {"least": "-1"}})))
    assert api.result(alone, "top")["rows"] == [[3], [2], [1]]
    used = api.run_jobs({"name": "j", "type": "prql", "connection": "db", "use": "top"})
    assert api.result(used, "j")["rows"] == [[3]]


def test_a_query_that_does_not_compile_is_not_applied(api, postgres):
    answer = api.try_apply(workflow(postgres.job("prql", "from t\nselect !{secret}")))
    assert answer.status_code == 422
    assert "cannot leave columns out" in answer.text
