"""A declared table's checks bind every way of writing it."""

import pytest

from tests.support.api import bash, error_of, job, ok, states, workflow
from tests.support.databases import on_both_mysqls, sync_job, with_mysql
from tests.support.people import service
from tests.support.table_checks import declared, results, sql_job, succeeded, verdicts

FILLED = {"not_null": "id"}
BAD = "insert into orders values (null)"


def run_each(api, db, scripts, **keys):
    """One after another, whatever becomes of them."""
    names = list(scripts)
    return api.run_jobs(
        *(
            sql_job(db, scripts[name], name, after=names[:at][-1:], optional=True, **keys)
            for at, name in enumerate(names)
        )
    )


def stopped_by_checks(run):
    return {each["name"] for each in run["jobs"] if each["attempts"][-1]["failure"] == "check"}


def test_on_postgres_no_way_of_writing_gets_past_a_check(api, database):
    db = database("postgres")
    db(
        """create schema sales; create table sales.orders (id int) partition by list (id);
        create table sales.rest partition of sales.orders default;
        create view shown as select * from sales.orders;
        create table inbox (id int); create table other (id int);
        create function add() returns void language plpgsql as
            $$ begin execute 'insert into sales.ord' || 'ers values (null)'; end $$;
        create function pass_on() returns trigger language plpgsql as
            $$ begin perform add(); return null; end $$;
        create constraint trigger late after insert on inbox initially deferred
            for each row execute function pass_on()"""
    )
    api.apply(
        {"kind": "Connection", "name": "alias", "url": f"{db.url}?search_path=sales"},
        declared(db, FILLED) | {"connection": "alias"},
    )
    bad = "insert into sales.orders values (null)"
    scripts = {
        "spelling": 'insert into SALES."orders" values (null)',
        "path": f"set search_path = sales; {BAD}",
        "partition": "insert into sales.rest values (null)",
        "view": "insert into shown values (null)",
        "function": "select add()",
        "trigger": "insert into inbox values (1)",
        "swap": """create table sales.new as select null::int id;
            alter table sales.orders rename to old; alter table sales.new rename to orders""",
        "schema": """create schema next; create table next.orders as select null::int id;
            alter schema sales rename to old; alter schema next rename to sales""",
        "drop": "drop table sales.orders cascade",
        "commit": "begin; select add(); commit; select 1",
        "no-begin": f"{bad}; commit; delete from sales.orders",
        "before-begin": f"{bad}; begin; delete from sales.orders; commit",
        "isolation": f"set transaction isolation level repeatable read; {bad}",
    }
    harmless = {
        "reads": "insert into other select null from sales.orders",
        "mends": f"{bad}; delete from sales.orders; commit",
        "undoes": f"begin; {bad}; rollback",
    }
    run = run_each(api, db, scripts | harmless)
    assert stopped_by_checks(run) == set(scripts), {n: error_of(run, n) for n in states(run)}
    assert {states(run)[name] for name in harmless} == {"succeeded"}
    assert results(api, run, "reads") == {}
    assert db("select * from sales.orders") == []

    target = db.at("${item}")
    load = sync_job(db.at(sql="select null::int id"), target, for_each=["sales.rest", "inbox"])
    api.apply(workflow(load, name="draft"), draft=True)
    run = api.run("draft", draft=True)
    listed = ok(api.get("checks", params={"table": "alias/ORDERS", "workflow": "draft"}))["items"]
    assert sorted((each["item"], each["state"]) for each in listed) == [
        (0, "failed"),
        (1, "failed"),
    ]
    assert db("select * from sales.orders") == []


@on_both_mysqls
def test_on_mysql_what_cannot_be_undone_is_checked_afterwards(api, database, kind):
    db = database(kind)
    db(
        "create table orders (id int, n int auto_increment invisible primary key)",
        "create table inbox (id int)",
        "create view shown as select * from orders",
        "create trigger t after insert on inbox for each row insert into orders values (null)",
        "create procedure hidden() execute immediate 'do 0'"
        if kind == "mariadb"
        else "create procedure hidden() do 0",
    )
    api.apply(declared(db, FILLED))
    scripts = {
        "view": "insert into shown values (null)",
        "trigger": "insert into inbox values (1)",
        "commit": f"start transaction; {BAD}; commit; delete from orders",
        "ddl": f"start transaction; {BAD}; create table t (id int primary key)",
        "unknown": "call hidden()",
        "swap": """create table later like orders; insert into later values (null);
            rename table orders to old, later to orders""",
    }
    run = run_each(api, db, scripts)
    assert stopped_by_checks(run) == scripts.keys() - {"unknown"}, error_of(run, "swap")
    assert "No check ran" in api.logs(run, "unknown")
    assert (db("select * from old"), db("select * from orders")) == ([], [(None,)])
    swap = results(api, run, "swap")["not_null(id)"]
    assert swap["afterwards"]
    assert "would repeat its write" in api.post(f"checks/{swap['id']}/accept").text


@pytest.mark.parametrize("kind", with_mysql(["postgres", "mariadb", "sqlite"]))
def test_writers_at_the_same_time_cannot_together_break_unique(api, database, kind):
    db = database(kind)
    db.create("orders", id="int")
    pause = {"postgres": "pg_sleep(0.2) is null", "sqlite": "0"}.get(kind, "sleep(0.2)")
    slow = {"sql": f"select 1 from (select {pause} as slept) t where slept"}
    api.apply(declared(db, {"unique": "id"}, slow))
    script = "select count(*) from orders; insert into orders values (1)"
    isolated = "set transaction isolation level repeatable read; " * (kind == "postgres")
    run = api.run_jobs(
        sql_job(db, script, "a"),
        sql_job(db, isolated + script, "b"),
        sync_job(db.at(sql="select 1 as id"), db.at("orders")),
    )
    assert len(stopped_by_checks(run)) == 2
    assert db("select * from orders") == [(1,)]


def test_a_failed_load_keeps_its_watermark_and_an_acceptance_serves_one_rerun(api, database):
    db = database("postgres")
    db("create table source (id int, note text); insert into source values (1, 'a'), (2, 'b')")
    api.secret("word", "swordfish")
    checks = [{"rows": {"max_change": "50%"}}, {"column": "note", "one_of": ["a", "b"]}]
    load = sync_job(
        db.at("source", where="note <> '${secret.word}!'"),
        db.at("orders", create=True),
        mode="upsert",
        keys=["id"],
        incremental={"column": "id"},
        checks=checks,
    )
    succeeded(api.run_jobs(load, bash("next", after="j")))
    watermarks = ok(api.get("workflows/w/watermarks"))

    db("insert into source values (3, 'swordfish'), (4, 'a')")
    run = api.run()
    assert states(run) == {"j": "failed", "next": "skipped"}
    assert "it has 4 rows, 100% more than the 2 before" in error_of(run, "j")
    assert api.result(run, "j")["rows"] == [[3, "***"]]
    assert ok(api.get("workflows/w/watermarks")) == watermarks

    def accept(check):
        route = f"checks/{results(api, run)[check]['id']}/accept"
        ok(api.post(route, json={"note": "a sale"}))
        api.finish(run)
        assert api.post(route).status_code == 409
        return list(verdicts(api, run).values())

    assert accept("one_of(note)") == ["failed", "accepted"]
    assert accept("rows(max_change 50%)") == ["accepted", "accepted"]
    assert states(api.read(run)) == {"j": "succeeded", "next": "succeeded"}
    assert len(db("select * from orders")) == 4
    entry = ok(api.get("audit", params={"action": "check.accept"}))["items"][0]
    assert (entry["detail"]["check"], entry["detail"]["note"]) == ("rows(max_change 50%)", "a sale")

    api.command(run, "rerun", jobs=["j"])
    assert job(api.finish(run), "j")["state"] == "failed"


def test_a_check_that_cannot_run_or_would_write_fails_the_job(api, database):
    db = database("postgres")
    db(
        """create table orders (id int); create table other (id int);
        create function add() returns int language sql
            as 'insert into other values (1) returning 1'"""
    )
    checks = {
        "no column": {"not_null": "missing", "warn": True},
        "read-only": {"sql": "select * from orders where add() = 0"},
        "one query": {"sql": "select 1; delete from orders"},
        "may write": {"sql": "with d as (delete from orders returning *) select * from d"},
    }
    source = db.at(sql="select 1 as id")
    run = api.run_jobs(
        *(
            sync_job(source, db.at("orders"), name=f"j{at}", checks=[check])
            for at, check in enumerate(checks.values())
        )
    )
    assert all(words in error_of(run, f"j{at}") for at, words in enumerate(checks))
    assert len(stopped_by_checks(run)) == len(checks)
    assert db("select * from orders union all select * from other") == []


def test_a_script_is_checked_by_what_it_states_and_a_warning_alerts(api, database):
    db = database("postgres")
    db("create table orders (id int); insert into orders values (1), (1)")
    notifier = {"kind": "Notifier", "name": "team", "url": f"{api.url}/nowhere"}
    api.apply(notifier, declared(db, {"unique": "id", "warn": True}, FILLED))
    jobs = bash("j", writes=[f"{db.name}/orders"]), bash("next", after="j")
    run = succeeded(api.run_jobs(*jobs, alerts=[{"when": "failed", "notify": "team"}]))
    [alert] = ok(api.get("alerts"))["items"]
    assert alert["when"] == "warned"
    assert "2 rows have the same id" in alert["text"]

    db(BAD)
    run = api.run()
    assert states(run) == {"j": "failed", "next": "skipped"}
    assert "ran afterwards" in error_of(run, "j")

    limited = service(api, "limited", "editor", grants=[])
    assert limited.try_apply(declared(db)).status_code == 403
    assert "grant" in error_of(limited.run_jobs(jobs[0], name="other"), "j")

    ok(api.delete("declared-tables/orders"))
    assert results(api, succeeded(api.run())) == {}


def test_a_file_whose_rows_fail_a_check_is_not_noted_as_loaded(api, database):
    db = database("postgres")
    db("create table orders (id int, note text)")
    api.apply(declared(db, FILLED))
    ok(api.put("files/in/a.csv", content=b"id,note\n1,a\n,b\n"))
    run = api.run_jobs(sync_job({"file": "in/*.csv", "once": True}, db.at("orders")))
    assert stopped_by_checks(run) == {"j"}
    ok(api.delete("declared-tables/orders"))
    assert job(succeeded(api.run()), "j")["output"] == 2


def test_what_sql_states_it_writes_in_another_database_is_checked_afterwards(api, database):
    own, other = database("postgres"), database("sqlite")
    own("create table orders (id int)")
    other("create table orders (id int)", BAD)
    api.apply(declared(own, FILLED), declared(other, FILLED, name="other"))
    writes = [f"{db.name}/orders" for db in (own, other)]
    script = sql_job(own, "insert into orders values (1)", writes=writes)
    run = api.run_jobs(script, bash("next", after="j"))
    assert states(run) == {"j": "failed", "next": "skipped"}

    assert own("select * from orders") == [(1,)]

    def listed():
        found = ok(api.get("checks", params={"run": run["id"]}))["items"][:2]
        return {each["table"].partition("/")[0]: each for each in found}

    assert {name: (each["state"], each["afterwards"]) for name, each in listed().items()} == {
        own.name: ("passed", False),
        other.name: ("failed", True),
    }
    ok(api.post(f"checks/{listed()[other.name]['id']}/accept", json={"write_again": True}))
    succeeded(api.finish(run))
    assert [listed()[db.name]["state"] for db in (own, other)] == ["passed", "accepted"]


def test_accepting_a_check_waives_no_other_with_the_same_title(api, database):
    db = database("postgres")
    db("create table orders (id int)")
    first, second, third = ({"column": "id", "one_of": [each]} for each in "123")
    api.apply(declared(db, first))
    api.apply(declared(db, second, name="more"))
    run = api.run_jobs(sync_job(db.at(sql="select 4 as id"), db.at("orders"), checks=[third]))
    ok(api.post(f"checks/{results(api, run)['one_of(id)']['id']}/accept"))
    assert verdicts(api, api.finish(run)) == {
        "one_of(id)": "accepted",
        "one_of(id) in Table more": "failed",
        "one_of(id) in the job": "failed",
    }
    assert db("select * from orders") == []
