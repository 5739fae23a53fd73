"""What the log carries arrives with no new copy, and what it does not carry by one."""

import psycopg
import pytest

from tests.support.api import ok
from tests.support.changing_source import LONG, ChangingSource
from tests.support.databases import case
from tests.support.table_checks import declared
from tests.support.waiting import eventually

WIDE_SEEDS = [pytest.param("postgres", seed, marks=pytest.mark.wide) for seed in range(10, 16)]


@pytest.mark.parametrize(
    ("kind", "seed"),
    [("postgres", 1), ("mariadb", 2), ("duckdb", 3), ("sqlite", 4), case("mysql", 5), *WIDE_SEEDS],
)
def test_a_replica_of_random_changes_ends_equal(replica, source, database, kind, seed):
    target, changing = database(kind), ChangingSource(source.url, seed)
    job = replica(target)
    job.run()
    for ddl in (0, 0.3, *[0.15] * 12 * (seed >= 10)):
        for _ in range(40):
            changing.step(ddl)
        job.run()
        assert changing.differences(target) == {}, job.log
        assert ddl or job.copied == {}, "the log alone was enough"
    changing.close()


def test_values_arrive_the_same_by_copy_and_by_log_whatever_the_sources_settings(
    api, stack, replica, source, target
):
    name = f"{source.url.rpartition('/')[2]}_latin"
    stack.sql(f"create database {name} encoding 'LATIN1' locale 'C' template template0")
    source.url += "_latin"
    api.apply({"kind": "Connection", "name": source.name, "url": source.url})
    source(
        "create type mood as enum ('ok')",
        "create table t (id int primary key, f float8, r real, d date, z timestamptz, i interval, "
        "b bytea, m money, s text, a text[], j json, e mood, c char(3), zt timestamptz, "
        "g numeric generated always as (f::numeric * 2) stored)",
    )
    target("create table t (id int primary key, zt text, m numeric)")
    row = (
        r"0.1::float8 + 0.2, 1.2345678, '2027-02-03', '2027-02-03 04:05:06.7+05', "
        r"""'-1 day +02:00', '\x005c', -1234.5, e'é\t\\N', '{"a b",NULL}', '{"k": 1.50}', 'ok', """
        "'a', '2027-02-03 04:05+05'"
    )
    source(f"insert into t values (1, {row})")
    odd = {"DateStyle": "SQL, DMY", "TimeZone": "Asia/Kolkata", "extra_float_digits": "-5"}
    odd |= {"IntervalStyle": "sql_standard", "bytea_output": "escape", "synchronous_commit": "off"}
    source(*(f"alter database {name} set {key} = '{value}'" for key, value in odd.items()))
    job = replica(table="t")
    assert job.run() == 1
    source(f"insert into t values (2, {row})")
    assert (job.run(), job.copied) == (1, {})

    columns = "f, r, d, z at time zone 'UTC', i, b, m, s, a, j, e, c, zt, g"
    assert target(f"select row({columns})::text, count(*) from t group by 1") == [
        (
            '(0.30000000000000004,1.2345678,2027-02-03,"2027-02-02 23:05:06.7",'
            r'"-1 days +02:00:00","\\x005c",-1234.50,"é' + "\t" + r'\\N","{""a b"",NULL}",'
            '"{""k"": 1.50}",ok,"a  ","2027-02-02 23:05:00+00:00",0.6)',
            2,
        )
    ]


def test_only_the_tables_of_which_the_log_cannot_tell_are_copied_again(replica, source, target):
    plain = "nullable widened vacuumed truncated defaulted rewritten renamed again dropped gone"
    parted = "born premade attached detached part_truncated unlogged born_unlogged"
    source("create type mood as enum ('ok')", "create table moods (id int primary key, m mood)")
    source(
        "insert into moods values (1, 'ok')",
        *(
            f"create table {t} (id int primary key, n int, s varchar(3)); "
            f"insert into {t} values (1, 1, 'a'), (2, 2, 'b')"
            for t in plain.split()
        ),
        *(
            f"create table {t} (id serial primary key, n int) partition by list (id); "
            f"create table {t}_1 partition of {t} for values in (1); "
            f"create table {t}_2 partition of {t} for values in (2); "
            f"insert into {t} values (1, 1), (2, 2)"
            for t in parted.split()
        ),
    )
    job = replica()
    job.run()
    source(
        "update nullable set n = 5; alter table nullable add x int",
        "update nullable set x = 1 where id = 1",
        "alter table widened alter s type varchar(9); update widened set s = 'longer'",
        "vacuum full vacuumed",
        "truncate truncated; insert into truncated values (2, 9)",
        "update dropped set n = 7; alter table dropped drop s; update dropped set id = id + 10",
        "create table born_3 partition of born for values in (3)",
        "update born set id = 3 where n = 1",
        "create table premade_3 (like premade)",
        "alter table premade attach partition premade_3 for values in (3)",
        "alter table defaulted add x int default 4",
        "alter table rewritten alter n type int using n * 10",
        "alter table renamed rename s to text",
        "drop table again; create table again (id int primary key, n int, s varchar(3))",
        "drop table gone",
        "create table fresh (id int primary key); insert into fresh values (1)",
        "alter type mood rename value 'ok' to 'fine'",
        "create table attached_3 (like attached); insert into attached_3 values (3, 3); "
        "alter table attached attach partition attached_3 for values in (3)",
        "alter table detached detach partition detached_2; drop table detached_2",
        "truncate part_truncated_1",
        "alter table unlogged_1 set unlogged",
        "update unlogged set n = 8; alter table unlogged_1 set logged",
        "create unlogged table born_unlogged_3 partition of born_unlogged for values in (3)",
        "insert into born_unlogged values (3, 3); alter table born_unlogged_3 set logged",
    )
    job.run()

    assert job.copied == {
        "again": "it is another table of the same name",
        "defaulted": 'the column "x" was added with values for the rows that were there',
        "detached": "the partition public.detached_2 was detached or dropped",
        "fresh": "it is new",
        "moods": 'the type of the column "m" was altered',
        "part_truncated": "the partition public.part_truncated_1 was truncated or written anew",
        "unlogged": "the partition public.unlogged_1 was truncated or written anew",
        "renamed": 'the column "s" was renamed to "text"',
        "rewritten": "it was altered and its rows were written anew",
    }
    same = {*plain.split(), *parted.split(), "fresh", "moods"} - {"renamed", "dropped", "gone"}
    assert job.is_equal(*same)
    assert target("table renamed order by 1") == [(1, 1, "a", "a"), (2, 2, "b", "b")]
    assert target("table dropped order by 1") == [(11, 7, "a"), (12, 7, "b")]
    assert 'dropped: The source has no column "s"' in job.log
    assert "public.gone is no longer among" in job.log
    assert len(target("table gone")) == 2
    assert job.run() == 0


def test_the_targets_keys_and_triggers_do_not_object_to_what_the_source_has_allowed(
    replica, source, target
):
    tables = (
        "create table users (id int generated always as identity primary key, "
        "mail text unique, body text)",
        "create table orders (id int primary key, user_id int references users on delete cascade)",
    )
    source(
        *tables,
        f"insert into users (mail, body) select generate_series(1, 3), {LONG.format(1)}",
    )
    source("insert into orders values (1, 1), (2, 2), (3, 3)")
    target(
        *tables,
        "create function spoil() returns trigger language plpgsql as "
        "$$begin new.mail = 'spoilt'; return new; end$$",
        "create trigger spoil before insert on users for each row execute function spoil()",
    )
    job = replica()
    job.run()
    source(
        "update users set mail = 'x' where id = 1; update users set mail = '1' where id = 2; "
        "update users set mail = '2' where id = 1",
        "delete from users where id = 3",
        "insert into users (mail) values ('3'); insert into orders values (4, 4)",
    )
    job.run()
    assert job.copied == {}
    assert job.is_equal("users", "orders")


def test_a_transaction_that_is_open_while_its_table_is_published_is_not_lost(
    api, replica, source, target
):
    source("create table a (id int primary key)")
    job = replica()
    job.run()
    source("create table b (id int primary key)")
    with psycopg.connect(source.url) as early:
        early.execute("insert into a values (1); insert into b values (1)")
        run = api.start()
        api.job_when(run, "j", "running")
        eventually(lambda: "The copy waits for session" in api.logs(run, "j"))
        early.execute("insert into b values (2)")
    assert api.finish(run)["state"] == "succeeded"
    source("insert into b values (3)")
    assert job.run() == 1
    assert (target("table a"), target("table b order by 1")) == ([(1,)], [(1,), (2,), (3,)])


def test_columns_are_chosen_and_renamed_and_a_value_that_does_not_fit_loses_nothing(
    replica, source, target
):
    source("create table t (secret text, id int primary key, price numeric)")
    target("create table t (cost numeric(5, 2), key int primary key)")
    columns = [{"from": "id", "to": "key"}, {"from": "price", "to": "cost"}]
    job = replica(table="t", columns=columns, create=False)
    job.run()
    source("insert into t values ('s', 1, 1.5), ('s', 2, 2)", "update t set id = 3 where id = 2")
    assert job.run() == 2
    source("update t set price = 1.005 where id = 1", "delete from t where id = 3")
    assert 'public.t: "1.005" does not fit the column "cost" (numeric(5,2)) of t' in job.error()
    assert target("select key, cost::text from t order by 1") == [(1, "1.50"), (3, "2.00")]
    target("alter table t alter cost type numeric")
    job.run()
    assert target("select key, cost::text from t") == [(1, "1.005")]


def test_a_replica_that_breaks_a_check_fails_until_its_source_is_mended(
    api, replica, source, target
):
    source("create table orders (id int primary key, day date); insert into orders values (1)")
    api.apply(declared(target, {"not_null": "day"}))
    job = replica()
    assert "ran afterwards" in job.error()
    assert "1 row has NULL in day" in job.error()
    source("update orders set day = now()")
    assert job.run() == 1

    replica(follows=True)
    ok(api.post("workflows/w/start"))
    source("insert into orders values (2, now())")
    eventually(lambda: len(ok(api.get("checks"))["items"]) == 4)
    ok(api.post("workflows/w/stop"))
