"""The replica ends equal, whatever has happened to the slot, the target or the attempt."""

import psycopg
import pytest

from tests.support.api import job as job_of
from tests.support.api import ok, workflow
from tests.support.changing_source import BALANCE, ChangingSource
from tests.support.waiting import eventually

CONFIRMED = (
    "select confirmed_flush_lsn from pg_replication_slots where database = current_database()"
)
IS_READ = "select 1 from pg_replication_slots where database = current_database() and active"


def test_a_table_that_someone_has_changed_in_the_target_is_copied_again(replica, source, target):
    tables = ["dropped", "emptied", "narrowed", "missing", "taken", "untouched"]
    source(*(f"create table {t} (id int primary key, n int)" for t in tables))
    source(*(f"insert into {t} values (1, 1), (2, 2)" for t in tables))
    job = replica()
    job.run()
    target(
        "drop table dropped; delete from emptied; alter table narrowed drop n",
        "update missing set id = 8 where id = 1; update taken set id = 3 where id = 1",
    )
    source("update missing set n = 5", "insert into taken values (3, 3)", "delete from untouched")
    job.run()

    assert job.copied == {
        "dropped": "dropped is gone from the target",
        "emptied": "emptied has 0 rows, but was left with 2",
        "narrowed": 'the column "n" of narrowed was dropped or altered',
        "missing": "missing has 1 of 2 rows that the source has changed",
        "taken": "taken has a row already whose key a change gives to another",
    }
    assert job.is_equal(*tables)


def test_a_table_is_the_replica_of_one_job_until_it_is_emptied(
    api, replica, source, target, database
):
    other = database("postgres")
    for n, end in enumerate((source, other)):
        end("create table t (id int primary key, n int)", f"insert into t values (1, {n})")
    job = replica(table="t")
    job.run()
    ends = {"source": other.at(tables=["public.*"]), "target": target.at(schema="*", create=True)}
    api.apply(workflow({"name": "j", "type": "sync", "mode": "replicate"} | ends, name="v"))
    assert 'public.t is the replica of job "j" of workflow "w"' in api.run("v")["reason"]
    assert job.is_equal("t") and not other(CONFIRMED)
    target("delete from t")
    assert api.run("v")["state"] == "succeeded"
    assert 'workflow "v"' in job.error() and target("table t") == [(1, 1)]
    ends["source"] = source.at(tables=["public.*"])
    api.apply(workflow({"name": "j", "type": "sync", "mode": "replicate"} | ends, name="v"))
    assert api.run("v")["state"] == "succeeded" and job.is_equal("t")
    ok(api.delete("workflows/v"))
    eventually(lambda: not other(CONFIRMED))


def test_a_position_that_the_slot_cannot_continue_means_a_new_copy(replica, source, target):
    source("create table t (id serial primary key)")
    job = replica(table="t")
    job.run()
    target("create table saved as table headrace_replication")
    source("insert into t default values")
    job.run()
    restore = "delete from t; delete from headrace_replication; "
    restore += "insert into headrace_replication table saved"
    for end, statement, reason in (
        (target, restore, "the slot is ahead of the target"),
        (source, f"select pg_drop_replication_slot('{job.slot}')", f"the slot {job.slot} is gone"),
        (source, f"drop publication {job.slot}", f"the publication {job.slot} was dropped"),
    ):
        end(statement)
        source("insert into t default values")
        job.run()
        assert f"Making a new copy of every table, since {reason}" in job.log
        assert job.is_equal("t")


def test_a_slot_that_stayed_behind_the_targets_commit_doubles_nothing(replica, source, target):
    """As after a kill between the two, or a crash of the source."""
    source("create table t (id serial primary key)")
    job = replica(table="t")
    job.run()
    slot = job.slot

    def run_and_put_the_slot_back():
        source(f"select pg_copy_logical_replication_slot('{slot}', '{slot}_old')")
        source("insert into t default values")
        job.run()
        source(
            f"select pg_drop_replication_slot('{slot}')",
            f"select pg_copy_logical_replication_slot('{slot}_old', '{slot}')",
            f"select pg_drop_replication_slot('{slot}_old')",
        )

    run_and_put_the_slot_back()
    source("insert into t default values")
    assert (job.run(), job.copied) == (1, {})

    # A source that was restored with its slot has another transaction in that place.
    run_and_put_the_slot_back()
    target("""update headrace_replication set state = replace(state, 'time":', 'time":1')""")
    job.run()
    assert "since the source's log is not the one that was read before" in job.log
    assert job.is_equal("t")


def is_equal(changing, target):
    try:
        return not changing.differences(target)
    except psycopg.ProgrammingError:  # a table or a column has yet to arrive
        return False


def test_a_follower_shows_only_whole_transactions_and_stops_cleanly(api, replica, source, target):
    changing = ChangingSource(source.url, 6)
    job = replica(follows=True)
    with changing.changing(pause=0.05, ddl=0):
        run = job.follow()
    with psycopg.connect(target.url, autocommit=True) as reader:
        for _ in range(40):
            changing.step(ddl=0.1)
            assert reader.execute(BALANCE).fetchall() == [(0,)]
    eventually(lambda: is_equal(changing, target))
    changing.close()

    ok(api.post("workflows/w/stop"))
    run = api.finish(run)
    assert (run["state"], len(job_of(run, "j")["attempts"])) == ("cancelled", 1)
    assert api.logs(run, "j").count("Committed ") >= 2
    assert not source(IS_READ)


def test_an_attempt_that_has_been_replaced_commits_nothing(api, replica, source, target):
    source("create table t (id int primary key)")
    run = replica(table="t", follows=True).follow()
    target("""update headrace_replication set state = replace(state, 'owner":"', 'owner":"new')""")
    source("insert into t values (1)")

    error = eventually(lambda: job_of(api.read(run), "j")["attempts"][0]["error"])
    assert "Another attempt has taken over" in error
    assert target("table t") == []
    ok(api.post("workflows/w/stop"))
    api.finish(run)


@pytest.mark.wide
def test_an_idle_follower_advances_its_slot_and_mends_an_emptied_table(
    api, replica, source, target
):
    source("create table t (id int primary key)", "insert into t values (1)")
    run = replica(table="t", follows=True).follow()
    [(written,)] = source("create table other as select 1", "select pg_current_wal_lsn()")
    eventually(lambda: source(f"{CONFIRMED} and confirmed_flush_lsn >= '{written}'"))
    target("delete from t")
    eventually(lambda: target("table t") == [(1,)])
    ok(api.post("workflows/w/stop"))
    api.finish(run)


@pytest.mark.wide
@pytest.mark.parametrize("kind", ["postgres", "mariadb", "sqlite"])
def test_runs_that_are_cut_off_at_any_moment_leave_no_gap_and_no_double(
    api, stack, replica, source, database, kind
):
    target, changing = database(kind), ChangingSource(source.url, 7)
    job = replica(target)
    sessions = "from pg_stat_activity where application_name like %s"
    with changing.changing():
        for number in range(30):
            run = api.start()
            name = f"%{run['id'].replace('-', '%')}%"
            eventually(lambda: stack.sql(f"select 1 {sessions}", name) or api.read(run)["ended_at"])  # noqa: B023
            if not api.read(run, wait=changing.random.random() * number / 10)["ended_at"]:
                stack.sql(f"select pg_terminate_backend(pid) {sessions}", name)
            api.finish(run)
            if "debits" in target.tables() and "credits" in target.tables():
                assert target(BALANCE) in ([(0,)], [(None,)])
    job.run()
    assert changing.differences(target) == {}
    assert ok(api.get("runs", params={"state": "failed"}))["items"], "none was cut off"
    changing.close()


@pytest.mark.wide
def test_a_transaction_of_many_batches_commits_whole(replica, source, target):
    source("create table t (id int primary key, n int, note text)")
    job = replica(table="t")
    job.run()
    source(
        "insert into t select g, g, md5(g::text) from generate_series(1, 120000) g; "
        "update t set id = -id where id % 2 = 0; delete from t where id % 3 = 0; "
        "insert into t values (0, 0, repeat('long', 5000000))"
    )
    job.run()
    question = "select count(*), sum(hashtext(t::text)) from t"
    assert (target(question), job.copied) == (source(question), {})
    assert target("select count(distinct xmin::text) from t") == [(1,)]
