import pytest

from headrace.sqltext.statements import split


def flags(sql):
    [statement] = split(sql)
    return statement.outside_transaction, statement.controls_transaction


@pytest.mark.parametrize(
    "sql",
    [
        "VACUUM",
        "-- tidy\nvacuum(analyze) t",
        "create unique /* ! */ index\nconcurrently i on t (a)",
        "drop index concurrently i",
        "reindex table concurrently t",
        "reindex (concurrently) table t",
        "reindex (verbose) schema public",
        "create database d",
        "drop database d",
        'alter database "d" set tablespace s',
        "drop tablespace s",
        "alter system set work_mem = '1MB'",
        "alter table t detach partition p concurrently",
        "alter subscription s refresh publication",
        "cluster",
        "discard all",
        "commit prepared 'a'",
        "do $$ begin insert into t values (1); commit; end $$",
    ],
)
def test_statements_that_postgres_refuses_in_a_transaction_are_flagged(sql):
    assert flags(sql) == (True, False)


@pytest.mark.parametrize(
    "sql",
    [
        "BEGIN",
        "begin isolation level serializable",
        "start transaction",
        "commit and chain",
        "end",
        "rollback work",
        "abort",
        "prepare transaction 'a'",
    ],
)
def test_statements_that_begin_or_end_a_transaction_are_flagged(sql):
    assert flags(sql) == (False, True)


@pytest.mark.parametrize(
    "sql",
    [
        "select 'vacuum'",
        "analyze t",
        'create index "concurrently" on t (a)',
        "create table database (a int)",
        "refresh materialized view concurrently v",
        "reindex table t",
        "cluster t",
        "alter database d set work_mem = '1MB'",
        "prepare q as select 1",
        "savepoint s",
        "rollback work to savepoint s",
        "do $$ begin create temp table t () on commit drop; end $$",
    ],
)
def test_other_statements_are_ordinary(sql):
    assert flags(sql) == (False, False)
