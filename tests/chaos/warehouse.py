"""The data jobs of a campaign, with their databases. The checker reads the rows for itself."""

import asyncio
import contextlib
import random
from collections import Counter

import psycopg

from tests.support.api import workflow
from tests.support.databases import KINDS, Database
from tests.support.tripwire import Tripwire

ROWS = 40
AGAIN = {"max": 100, "interval": "1s"}
# How often each comes up. A job on a file costs a process.
WEIGHTS = {"postgres": 3, "mariadb": 2, "sqlite": 0.7, "duckdb": 0.4}
BATCH = "select '${key}' as run, n from generate_series(1, %d) n" % ROWS  # noqa: UP031
VALUES = ", ".join(f"('${{key}}', {n})" for n in range(1, ROWS + 1))
NUL = """#{JSONUtil.parse('{"c": "d\\u0000w"}')['c']}"""
SOURCE = """
    create sequence versions;
    create table live (id int primary key, version bigint, changed timestamptz, amount int)
"""
CHANGE = """
    insert into live values (%s, nextval('versions'), now(), %s) on conflict (id) do update
    set version = excluded.version, changed = excluded.changed, amount = excluded.amount
"""
FOLLOWED_BY = {"postgres": "version", "mariadb": "version", "sqlite": "changed"}
WRITERS = 3


class Warehouse:
    """Each workflow has a table of its own name, and gives a run's rows its key."""

    def __init__(self, fixtures, cleanup):
        self.source = Database(fixtures, "postgres", "source")
        self.source(SOURCE)
        self.databases = {kind: Database(fixtures, kind, kind) for kind in KINDS}
        self.tripwires = []
        api = fixtures.getfixturevalue("api")
        for kind in ("postgres", "mariadb"):
            self.tripwires.append(wire := cleanup.enter_context(Tripwire(self.databases[kind].url)))
            options = {"sslmode": "disable"}
            api.apply({"kind": "Connection", "name": kind, "url": wire.url, "options": options})
        self.workflows, self.mix = [], {}
        for kind in KINDS:
            self._add_writers(kind)
        for kind, column in FOLLOWED_BY.items():
            job = sync(self.source.at("live"), kind, f"follow_{kind}", mode="upsert", keys="id")
            job["target"]["create"] = True
            self._add(f"follow_{kind}", job | {"incremental": {"column": column}}, WEIGHTS[kind])
        bad = {"name": "j", "type": "sql", "connection": "${c}", "sql": "select 1"}
        self._add("unpreparable", bad, 3, c=NUL)

    def _add_writers(self, kind):
        batch = self.source.at(sql=BATCH)
        for retry in (AGAIN, None):
            for how in ("append", "insert", "upsert", "overwrite"):
                name = f"{how}{'_retried' if retry else ''}_{kind}"
                self.databases[kind](f"create table {name} (run varchar(20), n integer)")
                if how == "insert":
                    sql = f"insert into {name} values {VALUES}"
                    job = {"name": "j", "type": "sql", "connection": kind, "sql": sql}
                else:
                    keys = {"keys": ["run", "n"]} if how == "upsert" else {}
                    job = sync(batch, kind, name, mode=how, **keys)
                is_repeatable = how in ("upsert", "overwrite")
                weight = WEIGHTS[kind] / (2 if is_repeatable else 1)
                self._add(name, job | ({"retry": retry} if retry else {}), weight)

    def _add(self, name, job, weight, **params):
        self.workflows.append(workflow(job, name=name, params={"key": {}, **params}))
        self.mix[name] = weight

    async def write_to_source(self, enough, seed):
        """Transactions that overlap, so that many commit an older version after a newer one."""
        dice = random.Random(f"source {seed}")

        async def write():
            while not enough.is_set():
                with contextlib.suppress(psycopg.Error):
                    async with await psycopg.AsyncConnection.connect(self.source.url) as link:
                        while not enough.is_set():
                            # Few rows change again, which would mend one that was missed.
                            row = dice.randrange(20 if dice.random() < 0.2 else 10**9)
                            await link.execute(CHANGE, [row, dice.randrange(10**6)])
                            await asyncio.sleep(dice.random() ** 2)
                            await link.commit()
                await asyncio.sleep(0.3)

        await asyncio.gather(*(write() for _ in range(WRITERS)))

    @property
    def followers(self):
        return [name for name in self.mix if name.startswith("follow")]

    def tables(self):
        """How often each row is there, by workflow. `source` is what the followers should have."""
        read = "select id, version, amount from {}".format
        found = {"source": Counter(self.source(read("live")))}
        for name in self.mix.keys() - {"unpreparable"}:
            database = self.databases[name.rpartition("_")[2]]
            question = read(name) if name in self.followers else f"select run, n from {name}"
            found[name] = Counter(database(question) if name in database.tables() else ())
        return found


def sync(source, connection, table, **keys):
    target = {"connection": connection, "table": table}
    return {"name": "j", "type": "sync", "source": source, "target": target, **keys}
