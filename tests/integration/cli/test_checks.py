from tests.support.api import workflow
from tests.support.table_checks import declared, results, sql_job


def test_a_failed_check_is_listed_and_accepted(api, headrace, database):
    db = database("postgres")
    db("create table orders (id int)")
    api.apply(
        declared(db, {"rows": {"max": 0}}), workflow(sql_job(db, "insert into orders values (1)"))
    )
    [result] = results(api, api.run()).values()
    listing = headrace("checks", f"{db.name}/orders", "--failed", "--run", "w").stdout
    assert "it has 1 row, and may have at most 0" in listing
    headrace("accept", str(result["id"]), "--note", "the first")
    assert db("select * from orders") == [(1,)]
    assert "kind: Table" in headrace("export").stdout
    headrace("delete", "table", "orders")
    assert "kind: Table" not in headrace("export").stdout
