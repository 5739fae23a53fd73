"""Checks find the writes that a script does not name, and those that a failed job has left."""

import pytest

from tests.support.api import error_of, states
from tests.support.databases import sync_job, with_mysql
from tests.support.table_checks import declared, results, sql_job, succeeded, verdicts

FILLED = {"not_null": "id"}
BAD = "insert into orders values (null)"


def test_a_function_called_by_a_function_is_followed_outside_a_transaction(api, database):
    db = database("postgres")
    db(
        f"""create table orders (id int); create table other (id int);
        create function add() returns void language sql begin atomic {BAD}; end;
        create function refresh() returns void language plpgsql as 'begin perform add(); end'"""
    )
    api.apply(declared(db, FILLED))
    run = api.run_jobs(sql_job(db, "select refresh(); commit"))
    assert verdicts(api, run) == {"not_null(id)": "failed"}
    assert db("select * from orders") == []
    run = api.run_jobs(sql_job(db, "select refresh(); vacuum other"))
    assert verdicts(api, run) == {"not_null(id)": "failed"}


@pytest.mark.parametrize("kind", with_mysql(["postgres", "mariadb", "sqlite"]))
def test_a_savepoint_or_a_foreign_key_hides_no_write(api, database, kind):
    db = database(kind)
    db(
        "create table customers (id int primary key)",
        """create table orders (
            id int, foreign key (id) references customers (id) on delete set null
        )""",
        "insert into customers values (1)",
        "insert into orders values (1)",
    )
    api.apply(declared(db, FILLED))
    scripts = {
        "savepoint": f"begin; {BAD}; savepoint s; rollback to savepoint s; commit",
        "cascade": "pragma foreign_keys = on; " * (kind == "sqlite")
        + "begin; delete from customers where id = 1; commit",
        "adds": "insert into customers values (2)",
    }
    run = api.run_jobs(*(sql_job(db, sql, name, optional=True) for name, sql in scripts.items()))
    assert {name: verdicts(api, run, name) for name in scripts} == {
        "savepoint": {"not_null(id)": "failed"},
        "cascade": {"not_null(id)": "failed"},
        "adds": {},
    }
    assert states(run)["adds"] == "succeeded"
    assert db("select * from orders") == [(1,)]


def test_the_whole_table_is_read_after_a_job_that_failed_before_its_checks(api, database):
    db = database("postgres")
    db("create table orders (id int)")
    api.apply(declared(db, FILLED))
    load = sync_job(db.at(sql="select 1 as id"), db.at("orders"))
    succeeded(api.run_jobs(load))
    run = api.run_jobs(sql_job(db, f"{BAD}; select 1 / 0", transaction=False))
    assert "division by zero" in error_of(run, "j")
    assert results(api, api.run_jobs(load))["not_null(id)"]["bad_rows"] == 1


def test_a_missing_table_may_get_any_number_of_rows(api, database):
    db = database("postgres")
    api.apply(declared(db, {"rows": {"max_change": "10%"}}))
    for count in (1, 5):
        source = db.at(sql=f"select generate_series(1, {count}) as id")
        succeeded(api.run_jobs(sync_job(source, db.at("orders", create=True))))
        db("drop table orders")
