"""A Postgres database under seeded random inserts, updates, deletes and DDL, for replicas of it.

Every value is an integer or text, so that any kind of target gives it back as the same object.
"""

import contextlib
import random
import threading

import psycopg

TABLES = """
    create table items (id int primary key, n int, body text, size int generated always as
        (length(body) + n) stored);
    create table parts (id int, part text, n int, body text, primary key (id, part));
    alter table parts replica identity full;
    create table ranks (id int primary key deferrable, n int, body text);
    alter table ranks replica identity full;
    create table codes (id int not null, n int, body text);
    create unique index by_id on codes (id);
    alter table codes replica identity using index by_id;
    create table events (id int primary key, n int, body text) partition by range (id);
    create table events_0 partition of events for values from (minvalue) to (10);
    create table events_10 (body text, n int, id int not null);
    alter table events attach partition events_10 for values from (10) to (20);
    create table debits (id int primary key, amount int);
    create table credits (id int primary key, amount int);
    insert into debits values (1, 0);
    insert into credits values (1, 0);
"""
BALANCE = "select (select sum(amount) from debits) + (select sum(amount) from credits)"
"""0 after each transaction, so also in a replica at any moment."""
COLUMNS = """
    select relname, array_agg(attname::text order by attnum) from pg_class c
    join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
    where relnamespace = 'public'::regnamespace and relkind in ('r', 'p') and not relispartition
    group by relname
"""
# Too long and too random to be kept in its row, so an update leaves it out of the log.
LONG = "(select string_agg(md5(({} + g)::text), '') from generate_series(1, 150) g)"
TEXTS = ("null", "''", "'Zoë 🙂'", r"e'a\tb\nc\\N'", r"'\N'", "'it''s'")
MOST_ID = 40


class ChangingSource:
    def __init__(self, url, seed):
        self.url, self.random = url, random.Random(seed)
        self.session = psycopg.connect(url, autocommit=True, prepare_threshold=None)
        self.session.execute(TABLES)
        self.tables = ["items", "parts", "ranks", "codes", "events"]
        for table in self.tables * 3:
            self._run([self._insert(table)])
        self.tables += ["extra_a", "extra_b"]

    def close(self):
        self.session.close()

    def step(self, ddl=0.1):
        """One transaction. `ddl` is the share of those that change a table's definition."""
        statements = [self._change() for _ in range(self.random.randint(1, 4))]
        if self.random.random() < ddl:
            statements.insert(self.random.randint(0, len(statements)), self._definition())
        amount = self.random.randint(1, 99)
        statements.insert(0, f"update debits set amount = amount - {amount}")
        self._run([*statements, f"update credits set amount = amount + {amount}"])

    @contextlib.contextmanager
    def changing(self, pause=0.02, ddl=0.02):
        """Takes steps in a thread meanwhile."""
        ended = threading.Event()

        def go_on():
            while not ended.wait(pause):
                self.step(ddl)

        thread = threading.Thread(target=go_on)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def differences(self, ask):
        """The tables whose replicas differ, with their rows that do. `ask` queries the target."""
        found = {}
        for table, columns in self.session.execute(COLUMNS).fetchall():
            question = f"select {', '.join(columns)} from {table}"
            ours, theirs = self.session.execute(question).fetchall(), ask(question)
            if len(ours) != len(theirs) or set(ours) != set(theirs):
                found[table] = set(ours) ^ set(theirs) or "some rows are there twice"
        return found

    def _run(self, statements):
        """A statement that does not fit the tables as they now are is left out."""
        with contextlib.suppress(psycopg.errors.DeadlockDetected), self.session.transaction():
            for statement in statements:
                refusals = (psycopg.IntegrityError, psycopg.ProgrammingError, psycopg.DataError)
                with contextlib.suppress(*refusals), self.session.transaction():
                    self.session.execute(statement)

    def _text(self):
        return self.random.choice([*TEXTS, *[LONG.format(self.random.randint(1, 999))] * 4])

    def _insert(self, table):
        first, more = self.random.randint(1, MOST_ID), (", part", ", 'p' || g % 2")
        name, value = more if table == "parts" else ("", "")
        return (
            f"insert into {table} (id, n, body{name}) select g, g, {self._text()}{value} "
            f"from generate_series({first}, {first + self.random.randint(0, 4)}) g "
            f"where g not in (select id from {table})"
        )

    def _change(self):
        pick, table = self.random.choice, self.random.choice(self.tables)
        a, b = self.random.sample(range(1, MOST_ID), 2)
        some = f"id % {self.random.randint(2, 9)} = 1"
        swap = "; ".join(
            f"update {table} set id = {new} where id = {old}"
            for old, new in ((a, 0), (b, a), (0, b))
        )
        return pick(
            [
                *[self._insert(table)] * 3,
                f"update {table} set n = n % 1000 + 1 where {some}",
                f"update {table} set body = {self._text()} where {some}",
                f"update {table} set {pick('xyz')} = {a} where {some}",
                f"update {table} set id = {a} where id = {b}",
                f"update {table} set id = {MOST_ID} - id",
                swap,
                f"delete from {table} where id between {a} and {a + 2}",
            ]
        )

    def _definition(self):
        pick, table = self.random.choice, self.random.choice(self.tables)
        column, other = self.random.sample("xyz", 2)
        extra, renamed = self.random.sample(["extra_a", "extra_b"], 2)
        low = pick((10, 20, 30))
        part, bounds = f"events_{low}", f"for values from ({low}) to ({low + 10})"
        create = f"create table {extra} (id int primary key, n int, body text)"
        return pick(
            [
                *[f"alter table {table} add {column} int"] * 3,
                f"alter table {table} add {column} int default 7",
                f"alter table {table} add {column} int default (random() * 9)::int",
                f"alter table {table} drop {column}",
                f"alter table {table} rename {column} to {other}",
                f"alter table {table} alter {column} type bigint",
                f"alter table {table} alter {column} type int using id + 1",
                f"truncate {table}",
                f"{create}; {self._insert(extra)}",
                f"drop table {extra}; {create}",
                f"drop table {extra}",
                f"alter table {extra} rename to {renamed}",
                f"create table {part} partition of events {bounds}",
                f"create table {part} (like events); insert into {part} (id) values ({low + 1}); "
                f"alter table events attach partition {part} {bounds}",
                f"alter table events detach partition {part}",
                f"alter table events attach partition {part} {bounds}",
                f"truncate {part}",
                f"drop table {part}",
            ]
        )
