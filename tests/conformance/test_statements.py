"""`sql` and `query` jobs, on every database."""

from tests.support.api import error_of, job, ok, states, workflow
from tests.support.waiting import eventually


def on(db, kind, sql, name="j", **keys):
    return {"name": name, "type": kind, "connection": db.name, "sql": sql, **keys}


def after_a_write(db, sql):
    """Where a script is one transaction, it first adds a row to the table `t`."""
    if not db.engine.has_transactions:
        return sql
    db.create("t", n="int")
    return f"insert into t values (1); {sql}"


def test_a_warning_is_no_failure_and_an_error_names_its_statement(api, db):
    db.create("t", n="int")
    run = api.run_jobs(
        on(db, "query", f"{db.engine.warning};\nselect 7", "warned"),
        on(db, "sql", "select 1;\nselect nope from t", "wrong"),
    )
    assert job(run, "warned")["output"] == 7, error_of(run, "warned")
    assert error_of(run, "wrong").startswith("statement 2, line 2: ")
    assert "nope" in error_of(run, "wrong")


def test_an_endless_table_is_cut_at_the_limit_and_what_came_before_is_kept(api, db):
    run = api.run_jobs(on(db, "query", after_a_write(db, db.engine.endless_rows), limit=2))
    table = api.result(run, "j")
    assert (table["rows"], table["truncated"]) == ([[1], [2]], True)
    assert not db.engine.has_transactions or db("select n from t") == [(1,)]


def test_cancel_stops_the_statement_in_the_database(api, db):
    api.apply(workflow(on(db, "query", after_a_write(db, db.engine.endless_work))))
    run = api.start()
    eventually(lambda: db.engine.is_working(db.url))
    api.command(run, "cancel")
    assert api.finish(run)["state"] == "cancelled"
    assert not db.engine.is_working(db.url)
    assert not db.engine.has_transactions or db("select n from t") == []


def test_a_read_only_user_signs_in_and_reads_but_cannot_write(api, sync, database, db):
    db.create("t", id="int")
    db("insert into t values (1), (2), (3)")
    api.apply({"kind": "Connection", "name": db.name, **db.engine.read_only(db.url)})
    assert db.engine.product in ok(api.post(f"connections/{db.name}/test"))["server"]
    run = api.run_jobs(
        on(db, "query", "select count(*) from t", "read"),
        on(db, "sql", "insert into t values (4)", "write"),
    )
    assert states(run) == {"read": "succeeded", "write": "failed"}, error_of(run, "read")
    assert job(run, "read")["output"] == 3
    assert db.engine.denial in error_of(run, "write")
    keys = {"mode": "upsert", "keys": "id", "incremental": {"column": "id"}, "partition_key": "id"}
    assert sync(db.at("t"), database("postgres").at("t", create=True), **keys) == 3
