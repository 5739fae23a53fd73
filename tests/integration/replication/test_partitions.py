"""A partition's rows arrive, whatever has happened to it before the job has seen it."""

import contextlib
import os
import signal

import psycopg
import pytest

from headrace_executor.replication.log.decoder import RECONNECT
from tests.chaos.moving_checker import MENDED
from tests.support.api import ok
from tests.support.changing_source import BALANCE, ChangingSource
from tests.support.databases import TARGETS
from tests.support.waiting import eventually

EVENTS = """
    create table events (id int primary key, n int) partition by range (id);
    create table low partition of events for values from (0) to (10);
    insert into events values (1, 0), (2, 0)
"""
RESET = "select stats_reset from pg_stat_bgwriter"


def attach(name, low):
    return f"alter table events attach partition {name} for values from ({low}) to ({low + 10})"


def attach_filled(name, low):
    filling = f"create table {name} (like events); insert into {name} values ({low + 1}, 0)"
    return f"{filling}; {attach(name, low)}"


def test_only_new_partitions_are_read_whatever_their_past(replica, source):
    source(EVENTS)
    job = replica(table="events")
    job.run()
    source(attach_filled("nearly_dropped", 10), attach_filled("emptied", 20))
    with psycopg.connect(source.url) as session:
        session.execute("drop table nearly_dropped")
        session.rollback()
    source(
        "insert into events values (22, 0)",
        f"alter table events detach partition emptied; truncate emptied; {attach('emptied', 20)}",
        attach_filled("passing", 30),
        "update events set id = 3 where id = 31; drop table passing",
        "create table nested partition of events for values from (40) to (50) "
        "partition by hash (id)",
        "create table hashed partition of nested for values with (modulus 1, remainder 0)",
        "update events set id = 41 where id = 1; update events set n = 1",
    )
    assert (job.run(), job.copied) == (5, {})
    assert "Adding the new partitions public.nearly_dropped, public.emptied" in job.log
    assert job.is_equal("events")

    source("create table rest partition of events default; insert into events values (51, 0)")
    source("update events set n = 2 where id = 11")
    assert (job.run(), job.copied) == (2, {})
    source(f"delete from rest; {attach_filled('moved', 50)}")
    job.run()
    assert job.copied == {"events": "rows have moved into a new partition, as from the default one"}
    assert job.is_equal("events")


@contextlib.contextmanager
def held_up(api, target, table):
    """A run, which waits within this block after its snapshot, before it writes to that table."""
    waiting = f"select 1 from pg_locks where relation = '{table}'::regclass and not granted"
    with psycopg.connect(target.url) as session:
        session.execute(f"lock table {table} in share mode")
        run = api.start()
        eventually(lambda: target(waiting))
        yield
    assert api.finish(run)["state"] == "succeeded"


def test_a_copy_leaves_out_a_partition_that_is_attached_after_its_snapshot(
    api, replica, source, target
):
    source(EVENTS, "create table outside (like events); insert into outside values (21, 0)")
    job = replica(table="events")
    job.run()
    source("truncate low; insert into events values (3, 0)")
    with held_up(api, target, "events"):
        source(attach("outside", 20))
    assert target("table events") == [(3, 0)]


def before_the_marker(source, statements):
    """They commit once, between the next run's snapshot and the place where its log ends."""
    [(name,)] = source("select current_database()")
    source(
        f"alter database {name} set search_path = public, pg_catalog",
        f"""create function pg_logical_emit_message(boolean, text, text) returns pg_lsn as $$ begin
            if $3 not like '{RECONNECT}%' then
                drop function public.pg_logical_emit_message;
                {statements};
            end if;
            return pg_catalog.pg_logical_emit_message($1, $2, $3);
        end $$ language plpgsql""",
    )


def test_ddl_just_after_a_snapshot_does_not_split_its_transaction(replica, source):
    source(EVENTS)
    job = replica(table="events")
    before_the_marker(source, f"{attach_filled('high', 10)}; delete from low where id = 1")
    job.run()
    assert job.is_equal("events")


@pytest.mark.parametrize(
    "ddl",
    [
        f"delete from rest; {attach_filled('moved', 50)}",
        pytest.param(
            "alter table rest set unlogged; alter table rest set logged", marks=pytest.mark.wide
        ),
    ],
    ids=["narrowed", "written anew"],
)
def test_ddl_waits_for_a_new_partition_that_is_yet_to_be_read(api, replica, source, target, ddl):
    source(EVENTS, "create table a (id int primary key) partition by range (id)")
    job = replica()
    job.run()
    source("create table a_all partition of a default; insert into a values (1)")
    source("create table rest partition of events default; insert into events values (51, 0)")
    with held_up(api, target, "a"), contextlib.suppress(psycopg.errors.LockNotAvailable):
        source(f"set lock_timeout = 50; {ddl}")
    job.run()
    assert job.is_equal("a", "events")


@pytest.mark.wide
@pytest.mark.parametrize("kind", TARGETS)
def test_rows_that_move_into_new_partitions_are_there_once(replica, source, database, kind):
    source(EVENTS, "create table rest partition of events default")
    source("insert into events values (51, 0)")
    target = database(kind)
    job, question = replica(target, table="events"), "select id, n from events order by id"
    job.run()
    source(f"create table high (n int, id int not null); {attach('high', 10)}")
    source("update events set id = 11, n = 7 where id = 1")
    job.run()
    assert (target(question), job.copied) == (source(question), {})
    source(f"delete from rest; {attach_filled('moved', 50)}")
    job.run()
    assert target(question) == source(question)
    assert "moved into a new partition" in job.copied["events"]


@pytest.mark.wide
def test_a_backlog_with_rows_of_a_partition_that_is_gone_commits_at_once(replica, source, target):
    """Each earlier commit would have a transaction without its rows in that partition."""
    source(EVENTS, "create table notes (id int primary key, body text)")
    job = replica()
    job.run()
    source("create table passing partition of events for values from (10) to (20)")
    source(
        "insert into events values (11, 0); insert into notes values (11, repeat('a', 5000000))",
        "insert into notes values (12, repeat('a', 5000000))",
        "drop table passing; update notes set body = 'gone' where id = 12",
    )
    job.run()
    assert target("select count(distinct xmin::text) from notes") == [(1,)]


@pytest.mark.wide
def test_a_partition_that_was_filled_before_it_was_attached_is_followed(
    api, replica, source, target
):
    """Postgres 14 goes on believing that it is not published."""
    source(
        "create table t (id int primary key) partition by range (id)",
        "create table low partition of t for values from (0) to (10)",
    )
    run = replica(table="t", follows=True).follow()
    source(
        "create table high (like t); insert into high values (11)",
        "alter table t attach partition high for values from (10) to (20)",
    )
    eventually(lambda: target("table t") == [(11,)])
    source("insert into t values (1), (12)")
    eventually(lambda: target("select 1 from t where id = 1"))
    assert target("table t order by 1") == [(1,), (11,), (12,)]
    ok(api.post("workflows/w/stop"))
    api.finish(run)


def test_a_table_that_becomes_a_partition_while_a_copy_waits_is_no_longer_a_table(
    api, replica, source, target
):
    source(EVENTS, "create table high (like events including all); insert into high values (11)")
    job = replica()
    job.run()
    source("truncate low")
    with psycopg.connect(source.url) as session:
        session.execute(attach("high", 10))
        run = api.start()
        api.job_when(run, "j", "running")
        eventually(lambda: "The copy waits for session" in api.logs(run, "j"))
    assert api.finish(run)["state"] == "succeeded"
    assert "public.high is no longer among" in api.logs(run, "j")
    assert job.is_equal("events")


@pytest.mark.wide
@pytest.mark.parametrize("change", ["update events set n = 1", "select"])
def test_a_partition_that_was_attached_just_before_a_crash_has_its_rows(
    stack, replica, source, change
):
    source(EVENTS)
    job = replica(table="events")
    job.run()
    source(attach_filled("high", 10))
    before = source(RESET)

    def has_recovered():
        with contextlib.suppress(psycopg.OperationalError):
            return source(RESET) != before

    [(writer,)] = source("select pid from pg_stat_activity where backend_type = 'walwriter'")
    os.kill(writer, signal.SIGKILL)
    eventually(has_recovered)
    stack.wait_until_ready()
    source(change)
    job.run()
    assert job.is_equal("events")
    assert job.copied == {}


class ChangingPartitions(ChangingSource):
    """All of its changes are of `events`, or of its partitions, be they attached or not."""

    def __init__(self, url, seed):
        super().__init__(url, seed)
        self.tables = ["events"] * 3 + ["events_10", "events_20", "events_30"]

    def _definition(self):
        low = self.random.choice((10, 20, 30))
        part = f"events_{low}"
        filled = attach_filled(part, low).replace("(like events)", "(like events including all)")
        return self.random.choice(
            [
                f"create table {part} partition of events for values from ({low}) to ({low + 10})",
                *[filled, attach(part, low)] * 2,
                f"alter table events detach partition {part}",
                f"truncate {part}",
                f"drop table {part}",
                f"drop table {part}; select 1 / 0",
            ]
        )


@pytest.mark.wide
@pytest.mark.parametrize(
    ("kind", "seed"), [("postgres", 1), ("mariadb", 2), ("duckdb", 3), ("sqlite", 4)]
)
def test_a_replica_that_lags_behind_random_partitions_never_has_to_mend_itself(
    replica, source, database, kind, seed
):
    target, changing = database(kind), ChangingPartitions(source.url, seed)
    job = replica(target, table="events")
    question = "select id, n, body from events order by id"
    for _ in range(30):
        job.run()
        assert target(question) == source(question), job.log
        assert not MENDED.search(job.log.partition("has no position")[2] or job.log)
        for _ in range(changing.random.choice((2, 4, 20))):
            changing.step(ddl=0.6)
    changing.close()


@pytest.mark.wide
def test_a_change_that_does_not_fit_because_of_ddl_is_not_blamed_on_the_target(
    api, replica, source, target
):
    source(EVENTS)
    run = replica(table="events", follows=True).follow()
    emptying = f"alter table events detach partition low; truncate low; {attach('low', 0)}"
    source(f"{emptying}; insert into events values (1, 5)")
    eventually(lambda: target("table events") == [(1, 5)])
    ok(api.post("workflows/w/stop"))
    assert "since the partition public.low was detached" in api.logs(api.finish(run), "j")


@pytest.mark.wide
def test_a_follower_of_random_partitions_never_has_to_mend_itself(api, replica, source, target):
    changing = ChangingPartitions(source.url, 5)
    run = replica(follows=True).follow()
    question = "select id, n, body from events order by id"
    for _ in range(40):
        for _ in range(changing.random.choice((2, 4, 20))):
            changing.step(ddl=0.6)
            assert target(BALANCE) == [(0,)]
        eventually(lambda: target(question) == source(question))
    changing.close()
    ok(api.post("workflows/w/stop"))
    assert len(api.finish(run)["jobs"][0]["attempts"]) == 1
    assert not MENDED.search(api.logs(run, "j").partition("following the log")[2])
