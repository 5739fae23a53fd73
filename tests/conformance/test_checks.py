"""Every database runs every check, before the commit where it can."""

import pytest

from tests.support.api import error_of, job
from tests.support.databases import ENGINES, case, sync_job
from tests.support.table_checks import declared, results, sql_job, succeeded, verdicts

CHECKS = [
    {"not_null": ["ID"]},
    {"unique": ["id", "status"]},
    {"column": "status", "one_of": ["paid", "open"]},
    {"column": "customer", "one_of": [1, 2, 9], "warn": True},
    {"column": "customer", "references": "customers.id"},
    {"rows": {"min": 1, "max_change": "50%"}},
    {"name": "positive", "sql": "select * from orders where id < 0"},
]
GOOD = "(1, 'paid', 1), (2, null, null), (2, null, 3)"
BAD = "(1, 'paid', 1), (null, 'lost', 1), (-1, 'open', 9)"
BAD_ROWS = {
    "not_null(ID)": 1,
    "unique(id, status)": 2,
    "one_of(status)": 1,
    "one_of(customer)": 1,
    "references(customer)": 1,
    "rows(min 1, max_change 50%)": None,
    "positive": 1,
}


def set_up(api, db):
    db.create("orders", id="int", status="text", customer="int")
    db.create("customers", id="int")
    db("insert into customers values (1), (3), (null)")
    api.apply(declared(db, *CHECKS))


def test_a_script_that_breaks_every_check_fails_with_its_bad_rows(api, db):
    set_up(api, db)
    good = succeeded(api.run_jobs(sql_job(db, f"insert into orders values {GOOD}")))
    assert verdicts(api, good) == dict.fromkeys(BAD_ROWS, "passed") | {"one_of(customer)": "warned"}

    run = api.run_jobs(sql_job(db, f"insert into orders values {BAD}", retry={"max": 2}))
    found, undone = results(api, run), db.engine.has_transactions
    assert {check: each["bad_rows"] for check, each in found.items()} == BAD_ROWS
    assert {each["state"] for each in found.values()} == {"failed", "warned"}
    assert {(each["table_rows"], each["afterwards"]) for each in found.values()} == {
        (6, not undone)
    }
    assert ("rolled back" if undone else "ran afterwards") in error_of(run, "j")
    assert [each["failure"] for each in job(run, "j")["attempts"]] == ["check"]
    assert (job(run, "j")["output"], api.result(run, "j")["rows"]) == (1, [[None, "lost", 1]])
    assert len(db("select * from orders")) == (3 if undone else 6)


@pytest.mark.parametrize("kind", [case(k) for k, each in ENGINES.items() if not each.refusal])
def test_nobody_sees_the_rows_of_a_load_that_fails_a_check(api, database, kind):
    db, source = database(kind), database("postgres")
    set_up(api, db)

    def load(rows, table="orders", **keys):
        query = f"select * from (values {rows}) t (id, status, customer)"
        target = db.at(table, create=table != "orders")
        return api.run_jobs(sync_job(source.at(sql=query), target, **keys))

    succeeded(load(GOOD))
    found = results(api, load(BAD))
    assert {check: each["bad_rows"] for check, each in found.items()}.items() <= BAD_ROWS.items()
    assert len(found) >= len(BAD_ROWS) - 1
    assert {each["state"] for each in found.values()} == {"failed", "warned"}
    assert len(db("select * from orders")) == 3

    appended = results(api, succeeded(load("(5, 'open', 1)")))
    assert {check for check, each in appended.items() if each["only_loaded"]} == {
        "not_null(ID)",
        "one_of(status)",
    }

    own = [{"unique": "id"}, {"sql": "select * from fresh where id > 9"}]
    assert "2 rows have the same id" in error_of(load(GOOD, "fresh", checks=own), "j")
    assert "fresh" not in db.tables()
    succeeded(load("(5, 'open', 1)", "fresh", checks=own))
    assert len(db("select * from fresh")) == 1
