"""A source or a target that is not ready is left alone, and the error has the commands."""

import uuid
from urllib.parse import urlsplit

import pytest

from tests.support.pgbouncer import pgbouncer


def commands_in(error):
    return [line for line in error.splitlines() if line.endswith(";") and line[:2] != "--"]


def sign_in_as_new_user(api, database):
    user, parts = f"etl_{uuid.uuid4().hex[:12]}", urlsplit(database.url)
    database(f"create user {user} password 'only-a-test'")
    url = parts._replace(netloc=f"{user}:only-a-test@{parts.hostname}:{parts.port}").geturl()
    api.apply({"kind": "Connection", "name": database.name, "url": url})
    return user


def test_a_table_whose_changes_the_log_cannot_name_is_never_left_published(replica, source):
    source(
        "create table good (id int primary key)",
        "create table keyless (id int)",
        "create table deferred (id int primary key deferrable)",
        "create table hidden (id int primary key); alter table hidden replica identity nothing",
        "create unlogged table scratch (id int primary key)",
    )
    job = replica()
    commands = commands_in(job.error())
    assert commands == [
        "ALTER TABLE public.deferred REPLICA IDENTITY FULL;",
        "ALTER TABLE public.hidden REPLICA IDENTITY FULL;",
        "ALTER TABLE public.keyless ADD PRIMARY KEY (column_name);",
        "ALTER TABLE public.scratch SET LOGGED;",
    ]
    assert source("table pg_publication") == []
    assert source("select 1 from pg_replication_slots where database = current_database()") == []

    source(*(command.replace("column_name", "id") for command in commands))
    job.run()
    source("alter table good drop constraint good_pkey", "insert into good values (1)")
    assert job.error().startswith("public.good cannot be replicated")
    source("update good set id = 2", "alter table good add primary key (id)")
    job.run()
    assert job.is_equal("good")


def test_the_commands_in_the_errors_are_all_that_plain_users_need(api, replica, source, target):
    source(
        "create table t (id int primary key, up int references t)", "insert into t values (1, 1)"
    )
    target("create table t (id int primary key, up int references t)")
    reader, writer = sign_in_as_new_user(api, source), sign_in_as_new_user(api, target)
    target(f"grant all on t to {writer}", f"grant create on schema public to {writer}")
    job = replica(table="t")

    commands = commands_in(error := job.error())
    assert "an owner's rights" not in error  # the owner is a superuser
    assert commands[:2] == [
        f"ALTER ROLE {reader} REPLICATION;",
        f"GRANT SELECT ON public.t TO {reader};",
    ]
    source(*commands)
    [command] = commands_in(job.error())
    assert command == f"GRANT SET ON PARAMETER session_replication_role TO {writer};"
    target(command)
    assert job.run() == 1
    source("insert into t values (2, 1)")
    assert (job.run(), job.copied) == (1, {})


@pytest.mark.wide
def test_a_pooler_is_named_as_the_cause(api, replica, source):
    source("create table t (id int primary key)")
    job = replica(table="t")
    with pgbouncer(source.url, "transaction") as url:
        api.apply({"kind": "Connection", "name": source.name, "url": url})
        assert "leads to a pooler such as PgBouncer" in job.error()


@pytest.mark.parametrize(
    ("kind", "statement", "cause"),
    [
        ("sqlite", "create trigger spoil after delete on t begin select 1; end", "trigger spoil"),
        pytest.param(
            "mariadb",
            "create trigger spoil before insert on t for each row set new.id = 1",
            "trigger spoil",
            marks=pytest.mark.wide,
        ),
        pytest.param(
            "duckdb", "create table u (id int references t)", "foreign key", marks=pytest.mark.wide
        ),
    ],
)
def test_a_target_that_would_act_on_the_changes_is_refused(
    replica, source, database, kind, statement, cause
):
    target = database(kind)
    source("create table t (id int primary key)")
    target("create table t (id int primary key)", statement)
    assert cause in replica(target, table="t").error()
    assert source("select 1 from pg_replication_slots where database = current_database()") == []
