"""A load deletes no row that it was not asked to replace."""

import json
import uuid
from urllib.parse import urlsplit

import pytest

from tests.support.api import bash, error_of, ok, states, workflow
from tests.support.databases import SLEEPERS, on_both_mysqls, sync_job, with_mysql
from tests.support.waiting import eventually

ONE = "select 1 as id, 'new' as code"
TABLE = "create table t (id int primary key, code varchar(9) unique)"
PARTED = """
    create table t (id int primary key, code text) partition by range (id);
    create table half partition of t for values from (0) to (9) partition by range (id);
    create table leaf partition of half default; create table rest partition of t default
"""
CHILD = "create table child (id int, foreign key (id) references {} (id) on delete {})"
PLAIN_CHILD = "create table child (id int)"
PRUNED = "create table child (id int, other int references rest on delete cascade)"
VIEWS = "create view inner_v as select * from t; create view v as select * from inner_v"
FUNCTION = """
    create function f() returns trigger language plpgsql
    as 'begin delete from {} where id = old.id; return old; end'
"""
ON_EACH = "for each row execute function f()"
DELETING = "create trigger g after delete on t for each row begin delete from child; end"
KEY, TRIGGER = "also change child, through a foreign key", "through a trigger or a rule"


def replacing(db, table, **keys):
    """COPY takes no view, so an upsert loads one."""
    if table == "v":
        return {"target": db.at("v", replace_where="true"), "mode": "upsert", "keys": "id"}
    return {"target": db.at(table, **keys), "mode": "overwrite"}


def filled(db, *statements):
    db(*statements, "insert into t values (1, 'old')", "insert into child (id) values (1)")
    return db


@pytest.mark.parametrize(
    ("kind", "table", "statements", "told"),
    with_mysql(
        [
            ("postgres", "t", [TABLE, CHILD.format("t", "cascade")], KEY),
            ("postgres", "t", [PARTED, CHILD.format("leaf", "set null")], KEY),
            ("postgres", "leaf", [PARTED, CHILD.format("t", "cascade")], KEY),
            ("postgres", "v", [PARTED, CHILD.format("half", "cascade"), VIEWS], KEY),
            (
                "postgres",
                "t",
                [TABLE, "create table child () inherits (t)"],
                "child, through inher",
            ),
            ("postgres", "v", [TABLE, "create table child () inherits (t)", VIEWS], "inheritance"),
            (
                "postgres",
                "v",
                [TABLE, PLAIN_CHILD, VIEWS, "create rule r as on delete to t do delete from child"],
                TRIGGER,
            ),
            (
                "postgres",
                "t",
                [
                    *(TABLE, PLAIN_CHILD, FUNCTION.format("child")),
                    f"create constraint trigger g after delete on t deferrable {ON_EACH}",
                ],
                f"child, {TRIGGER}",
            ),
            (
                "postgres",
                "v",
                [
                    *(TABLE, CHILD.format("t", "cascade"), VIEWS, FUNCTION.format("t")),
                    f"create trigger g instead of delete on v {ON_EACH}",
                ],
                KEY,
            ),
            (
                "postgres",
                "t",
                [
                    TABLE,
                    PLAIN_CHILD,
                    FUNCTION.replace("delete from {} where id = old.id", "truncate child"),
                    f"create trigger g after delete on t {ON_EACH}",
                ],
                f"child, {TRIGGER}",
            ),
            (
                "postgres",
                "v",
                [
                    TABLE,
                    PLAIN_CHILD,
                    "create view v as select * from t where id not in (select -id from child)",
                    FUNCTION.format("child; delete from t"),
                    f"create trigger g instead of delete on v {ON_EACH}",
                ],
                f"child, {TRIGGER}",
            ),
            ("mariadb", "t", [TABLE, CHILD.format("t", "cascade")], KEY),
            ("mariadb", "t", [TABLE, PLAIN_CHILD, DELETING], TRIGGER),
            (
                "mariadb",
                "t",
                [
                    "create table t (id int, code text) partition by hash (id)",
                    PLAIN_CHILD,
                    DELETING,
                ],
                TRIGGER,
            ),
            ("sqlite", "T", [TABLE, PLAIN_CHILD, DELETING], f"child, {TRIGGER}"),
        ]
    ),
)
def test_a_delete_that_would_reach_another_table_is_refused(
    sync, database, kind, table, statements, told
):
    db = filled(database(kind), *statements)
    assert told in sync(db.at(sql=ONE), **replacing(db, table), fails=True)
    assert db("select id from child") == [(1,)]
    assert db("select code from t where code is not null") == [("old",)]


@pytest.mark.parametrize(
    ("kind", "target", "statements"),
    with_mysql(
        [
            ("postgres", {"table": "t", "replace_where": "id = 1"}, [PARTED, PRUNED]),
            (
                "postgres",
                {"table": "v"},
                [
                    "create table child (id int primary key)",
                    "create table t (id int references child on delete cascade initially deferred, "
                    "code text)",
                    "create view v as select * from t where id in (select id from child)",
                    "insert into child values (1)",
                    "create rule r as on insert to child do instead nothing",
                ],
            ),
            (
                "postgres",
                {"table": "v"},
                [
                    TABLE,
                    "create table child () inherits (t); create view v as select * from only t",
                ],
            ),
            *(
                (
                    "mariadb",
                    {"table": "t"},
                    [f"create table t (id int, code text) {how}", PLAIN_CHILD],
                )
                for how in ("partition by hash (id) partitions 2", "/*M! with system versioning */")
            ),
            (
                "mariadb",
                {"table": "t"},
                [
                    *(TABLE, "create table T (id int primary key)", "insert into T values (1)"),
                    CHILD.format("T", "cascade"),
                ],
            ),
        ]
    ),
)
def test_a_delete_that_stays_within_the_target_is_not(sync, database, kind, target, statements):
    db = filled(database(kind), *statements)
    assert sync(db.at(sql=ONE), **replacing(db, **target)) == 1
    assert db("select code from t where code is not null") == [("new",)]
    assert db("select id from child") == [(1,)]


@on_both_mysqls
def test_mysql_tells_the_target_from_its_namesakes(sync, database, kind):
    db, other = database(kind), database(kind)
    [(schema,)], [(elsewhere,)] = db("select database()"), other("select database()")
    db(TABLE, CHILD.format("t", "cascade").replace("child", "T"))
    other(CHILD.format(f"{schema}.t", "cascade").replace("child", "t"))
    error = sync(db.at(sql=ONE), other.at(f"{schema}.t"), mode="overwrite", fails=True)
    assert f"also change t and {schema}.T" in error or f"also change {schema}.T and t" in error
    assert f"{elsewhere}.t" in sync(db.at(sql=ONE), db.at("t"), mode="overwrite", fails=True)


@pytest.mark.parametrize("kind", with_mysql(["postgres", "mariadb"]))
def test_a_table_that_refers_to_itself_is_replaced_only_as_a_whole(sync, database, kind):
    db = database(kind)
    db(
        "create table t (id int primary key, code text, boss int, "
        "foreign key (boss) references t (id) on delete cascade)",
        "insert into t values (1, 'a', null), (2, 'b', 1)",
    )
    part = db.at("t", replace_where="id = 1")
    assert "would also change t" in sync(db.at(sql=ONE), part, fails=True)
    assert sync(db.at(sql=ONE), db.at("t"), mode="overwrite") == 1


@pytest.mark.parametrize("kind", with_mysql(["postgres", "mariadb", "sqlite"]))
def test_a_trigger_may_keep_a_record_of_deleted_rows(sync, database, kind):
    recording = "insert into child values (old.id + 1)"
    trigger = f"create trigger g after delete on t for each row begin {recording}; end"
    if kind == "postgres":
        trigger = FUNCTION.replace("delete from {} where id = old.id", recording)
        trigger += f"; create trigger g after delete on t {ON_EACH}"
    db = filled(database(kind), TABLE, PLAIN_CHILD, trigger)
    sync(db.at(sql=ONE), db.at("t"), mode="overwrite")
    assert db("select id from child order by id") == [(1,), (2,)]


def test_an_empty_source_does_not_empty_a_view_of_sqlite(sync, database):
    db = filled(database("sqlite"), TABLE, PLAIN_CHILD, "create view v as select * from t")
    db("create trigger g instead of delete on v begin delete from t where id = old.id; end")
    nothing = db.at("t", where="id < 0")
    assert "has no rows" in sync(nothing, db.at("v"), mode="overwrite", fails=True)
    assert db("select id from t") == [(1,)]


@pytest.mark.parametrize("kind", with_mysql(["postgres", "mariadb"]))
def test_an_upsert_is_refused_once_it_changes_a_value_that_others_follow(sync, database, kind):
    db = filled(
        database(kind),
        TABLE,
        "create table child (id int, code varchar(9) default 'old', "
        "foreign key (code) references t (code) on update cascade)",
    )
    upsert = {"mode": "upsert", "keys": "id"}
    assert sync(db.at(sql="select 1 as id, 'old' as code"), db.at("t"), **upsert) == 1
    error = sync(db.at(sql=ONE), db.at("t"), **upsert, fails=True)
    assert "also change child, through a foreign key with ON UPDATE" in error
    assert db("select code from child") == [("old",)]


def test_an_upsert_leaves_the_rows_of_an_inheriting_table_alone(sync, database):
    db = filled(database("postgres"), TABLE, "create table child () inherits (t)")
    error = sync(db.at(sql=ONE), db.at("t"), mode="upsert", keys="id", fails=True)
    assert "child, through inheritance" in error
    assert db("select * from child") == [(1, None)]


def test_a_file_with_only_a_header_empties_no_table(api, database):
    db = filled(database("postgres"), TABLE, PLAIN_CHILD)
    ok(api.put("files/in.csv", content=b"id,code\n"))
    job = {"name": "j", "type": "excel", "file": "in.csv", "target": db.at("t")}
    [failed] = api.run_jobs(job | {"mode": "overwrite"})["jobs"][0]["attempts"]
    assert "`allow_empty: true`" in failed["error"]
    assert db("select id from t") == [(1,)]
    assert api.run_jobs(job | {"mode": "overwrite", "allow_empty": True})["state"] == "succeeded"
    assert db("select id from t") == []


def test_a_stored_version_whose_items_overwrite_each_other_opens_but_deletes_nothing(
    stack, api, database
):
    db = filled(database("postgres"), TABLE, PLAIN_CHILD)
    job = sync_job(db.at(sql=ONE), db.at("t"), for_each=["a", "b"], mode="overwrite")
    api.apply(workflow(job | {"mode": "append"}, description=db.url[-12:]))
    [(version,)] = stack.sql(
        "insert into versions (definition_id, number, body, run_as, created_by) "
        """select definition_id, 2, jsonb_set(body::jsonb, '{jobs,0,mode}', '"overwrite"'), """
        "run_as, created_by from versions where body ->> 'description' = %s returning id",
        db.url[-12:],
    )
    stack.sql(
        "update definitions set version_id = %s "
        "where id = (select definition_id from versions where id = %s)",
        *(version, version),
    )
    assert "overwrite" in api.get("export").text
    run = api.run()
    assert run["state"] == "failed"
    assert 'Give the target a "replace_where"' in str(run).replace("\\", "")
    assert db("select code from t") == [("old",)]


@pytest.mark.parametrize(("second", "state"), [("eu", "failed"), ("us", "succeeded")])
def test_computed_items_that_give_the_same_target_delete_nothing(api, database, second, state):
    db = database("postgres")
    db("create table t (region text, kind text)")
    items = [{"region": "eu", "kind": "a"}, {"region": second, "kind": "b"}]
    source = db.at(sql="select '${item.region}' as region, '${item.kind}' as kind")
    target = db.at("t", replace_where="region = '${item.region}'")
    load = sync_job(source, target, for_each="${jobs.list.output}", after=["list"])
    run = api.run_jobs(bash("list", f"echo '{json.dumps(items)}'"), load)
    assert (run["state"], len(db("select * from t"))) == (state, 2 * (state == "succeeded"))
    assert ("same target for its items 1 and 2" in str(run["reason"])) == (state == "failed")


@pytest.mark.parametrize(("rule", "fails"), [("cascade", True), ("restrict", False)])
@on_both_mysqls
def test_mysql_finds_the_keys_of_tables_that_the_user_may_only_read(
    api, sync, database, rule, fails, kind
):
    db, user = database(kind), f"u{uuid.uuid4().hex[:8]}"
    db(TABLE, CHILD.format("t", rule), f"create user {user} identified by 'a-password'")
    db(f"grant select on * to {user}", f"grant insert, delete on t to {user}")
    login = {"user": user, "password": "a-password"}
    api.apply({"kind": "Connection", "name": db.name, "url": db.url, **login})
    assert (KEY in str(sync(db.at(sql=ONE), db.at("t"), mode="overwrite", fails=fails))) == fails


@pytest.mark.parametrize("kind", ["postgres", "sqlite"])
def test_a_trigger_may_not_delete_the_targets_rows_outside_replace_where(sync, database, kind):
    trigger = DELETING.replace("child", "t where id = 2")
    if kind == "postgres":
        trigger = FUNCTION.format("t").replace("old.id", "2")
        trigger += f"; create trigger g after delete on t {ON_EACH}"
    db = filled(database(kind), TABLE, PLAIN_CHILD, trigger, "insert into t values (2, 'other')")
    error = sync(db.at(sql=ONE), db.at("t", replace_where="id = 1"), fails=True)
    assert ("do not meet `replace_where`" in error, len(db("select * from t"))) == (True, 2)


def test_an_empty_source_does_not_empty_a_view_whose_trigger_counts_nothing(sync, database):
    db = filled(database("postgres"), TABLE, PLAIN_CHILD, VIEWS)
    db(FUNCTION.format("t").replace("return old", "return null"))
    db(f"create trigger g instead of delete on v {ON_EACH}")
    assert "has no rows" in sync(db.at("t", where="id < 0"), **replacing(db, "v"), fails=True)
    assert db("select id from t") == [(1,)]


def test_a_trigger_may_update_a_table_that_follows_a_key_which_stays(sync, database):
    db = filled(
        database("postgres"),
        TABLE,
        "create table child (id int references t on update cascade, seen bool)",
        FUNCTION.replace("delete from {}", "update child set seen = true"),
        f"create trigger g after update on t {ON_EACH}",
    )
    sync(db.at(sql=ONE), db.at("t"), mode="upsert", keys="id")
    assert db("select seen from child") == [(True,)]


def test_loads_take_turns_whatever_their_search_paths(api, database):
    db = database("postgres")
    db("create schema x; create table x.t (id int)")
    api.apply({"kind": "Connection", "name": "x", "url": db.url, "options": {"search_path": "x"}})
    slow = db.at(sql="select 1 as id from pg_sleep(600)")
    api.apply(workflow(sync_job(slow, db.at("x.t"), mode="overwrite"), name="slow"))
    holder = api.start("slow")
    eventually(lambda: db(SLEEPERS))
    target = {"connection": "x", "table": "t"}
    api.apply(workflow(sync_job(db.at(sql="select 2 as id"), target, mode="overwrite")))
    run = api.start()
    eventually(lambda: holder["id"] in str(api.read(run)["jobs"][0]["reason"]))
    api.command(holder, "cancel")
    assert api.finish(run)["state"] == "succeeded"


@pytest.mark.parametrize(("keys", "state"), [({}, "failed"), ({"max_parallel": 1}, "succeeded")])
def test_items_may_overwrite_a_table_through_a_workflow_only_to_stage(api, database, keys, state):
    db = database("postgres")
    db(TABLE)
    load = sync_job(db.at(sql=ONE), db.at("t"), mode="overwrite")
    api.apply(workflow(load, bash("use", after=["j"]), name="child"))
    each = {"name": "each", "type": "workflow", "workflow": "child", "for_each": [1, 2]}
    run = api.run_jobs(each | keys)
    assert (run["state"], "only one item's rows" in str(run["reason"])) == (state, not keys)


@on_both_mysqls
def test_a_user_from_whom_mysql_hides_tables_changes_nothing_that_they_could_follow(
    api, sync, database, kind
):
    db = filled(database(kind), TABLE, CHILD.format("t", "cascade"))
    user = f"u{uuid.uuid4().hex[:8]}"
    db(f"create user {user} identified by 'a-password'", f"grant all on t to {user}")
    db(f"grant create temporary tables on * to {user}")
    login = {"user": user, "password": "a-password"}
    api.apply({"kind": "Connection", "name": db.name, "url": db.url, **login})
    upsert = {"mode": "upsert", "keys": "id"}
    db("set global lc_messages = de_DE")
    try:
        for keys in ({"mode": "overwrite"}, upsert):
            assert "GRANT REFERENCES" in sync(db.at(sql=ONE), db.at("t"), **keys, fails=True)
    finally:
        db("set global lc_messages = en_US")
    assert sync(db.at("t"), db.at("t"), **upsert) == 1
    db(f"grant create on * to {user}")
    assert "foreign key" in sync(db.at(sql=ONE), db.at("t"), mode="overwrite", fails=True)
    db(f"grant references on * to {user}")
    assert KEY in sync(db.at(sql=ONE), db.at("t"), mode="overwrite", fails=True)
    db("drop table child")
    assert sync(db.at(sql=ONE), db.at("t"), mode="overwrite") == 1


def test_rows_behind_a_foreign_table_are_only_added_to(api, database):
    db, remote = database("postgres"), database("postgres")
    filled(remote, TABLE, CHILD.format("t", "cascade"))
    url = urlsplit(remote.url)
    db(
        f"""create extension postgres_fdw; create server s foreign data wrapper postgres_fdw
        options (host '{url.hostname}', port '{url.port}', dbname '{url.path[1:]}');
        create user mapping for public server s
        options (user '{url.username}', password '{url.password}');
        create foreign table f (id int, code text) server s options (table_name 't');
        create view v as select * from f; create table own (id int, code text);
        create view reading as select * from own where id in (select id from f)"""
    )
    rows, upsert = db.at(sql=ONE), {"mode": "upsert", "keys": "id"}
    refused = {
        "overwrite": sync_job(rows, db.at("f"), mode="overwrite"),
        "upsert": sync_job(rows, db.at("f"), **upsert),
        "view": sync_job(rows, db.at("v"), **upsert),
    }
    jobs = refused | {
        "append": sync_job(db.at(sql="select 2 as id"), db.at("f")),
        "reading": sync_job(rows, db.at("reading"), **upsert),
    }
    run = api.run_jobs(*(job | {"name": name} for name, job in jobs.items()))
    told = {name for name in jobs if "f are on another server" in (error_of(run, name) or "")}
    assert (told, list(states(run).values()).count("succeeded")) == (set(refused), 2)
    assert remote("select * from t order by id") == [(1, "old"), (2, None)]
    assert remote("select * from child") == [(1,)]
