"""What tables and their lineage cost. All its parts together take under two minutes."""

import argparse
import asyncio
import time
from datetime import UTC, datetime
from functools import partial
from statistics import median
from urllib.parse import urlsplit

import asyncpg

from benchmarks.scale import median_ms
from benchmarks.stacks import Json, Stack, measure, workflow

CHAIN = 10
READS = {
    "list": "tables?limit=50",
    "last_page": "tables?limit=50&cursor=dw/s{late}",
    "search": "tables?search=s00003.",
    "table": "table?id=dw/s00003.t5",
    "lineage": "lineage?table=dw/s00003.t5",
}


def chain_of_tables(number: int) -> Json:
    schema = f"s{number:05}"
    copy = "insert into {0}.t{2} (id, total) select id, total from {0}.t{1}"
    jobs = [
        {"name": f"j{n}", "type": "sql", "connection": "dw", "sql": copy.format(schema, n, n + 1)}
        for n in range(CHAIN - 1)
    ]
    return workflow(schema, jobs=jobs)


async def reads(stack: Stack, sizes: argparse.Namespace) -> Json:
    """Milliseconds for each read with 100 tables and with very many, each with ten updates."""

    async def read(path: str) -> None:
        (await stack.http.get(path)).raise_for_status()

    await stack.apply([{"kind": "Connection", "name": "dw", "url": "postgresql://db.example/dw"}])
    figures, made = {}, 0
    for count in (100, sizes.tables):
        began = time.monotonic()
        applied = await stack.apply([chain_of_tables(n) for n in range(made, count // CHAIN)])
        while await stack.db.fetchval("select count(*) from datasets") < count:
            await asyncio.sleep(0.1)
        made, known = count // CHAIN, time.monotonic() - began
        await stack.db.execute(
            "truncate table_updates; insert into table_updates (workspace_id, table_id, "
            "definition_id, run_id, job, plan_time, rows, kind, counts_downstream, fresh_as_of) "
            "select (select min(workspace_id) from datasets), table_id, definition_id, "
            "gen_random_uuid(), job, now(), n, 'run', true, now() "
            "from table_links, generate_series(1, 10) n where role = 'writes'"
        )
        await stack.db.execute("vacuum analyze")  # or autovacuum would do it while we measure
        figures[f"{count}_tables"] = {
            name: await median_ms(partial(read, path.format(late=f"{made - 5:05}")), 49)
            for name, path in READS.items()
        } | {"apply_seconds": round(applied, 1), "all_known_seconds": round(known, 1)}
    return figures


async def upstream(stack: Stack, _: argparse.Namespace) -> Json:
    """Milliseconds from one job's statement to the next's: in a chain, and through `upstream`."""

    def stamps(table: str, **keys: object) -> Json:
        sql = f"insert into {table} values (clock_timestamp())"
        return {"name": table, "type": "sql", "connection": "dw", "sql": sql, **keys}

    await stack.db.execute("create database dw")
    url = urlsplit(stack.info["database_url"])._replace(path="/dw").geturl()
    warehouse = await asyncpg.connect(url)
    for table in "abc":
        await warehouse.execute(f"create table {table} (at timestamptz)")
    await stack.apply(
        [
            {"kind": "Connection", "name": "dw", "url": url},
            workflow("writer", jobs=[stamps("a"), stamps("b", after=["a"])]),
            workflow("dependant", jobs=[stamps("c")], upstream={"tables": ["dw/public.b"]}),
        ]
    )
    rounds = []
    for _round in range(45):
        asked = datetime.now(UTC)
        await stack.http.post("workflows/writer/runs")
        await asyncio.sleep(0.15)  # rather than ask, which would slow what is measured
        while not (row := await warehouse.fetchrow("select a.at, b.at, c.at from a, b, c")):
            await asyncio.sleep(0.15)
        rounds.append([row[0] - asked, row[1] - row[0], row[2] - row[1]])
        await warehouse.execute("delete from a; delete from b; delete from c")
    await warehouse.close()
    request, step, follow = (
        round(median(each).total_seconds() * 1000, 1) for each in zip(*rounds[6:], strict=True)
    )
    return {"request_to_start_ms": request, "chain_step_ms": step, "commit_to_dependant_ms": follow}


PARTS = {each.__name__: each for each in (reads, upstream)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="repeat it for more")
    parser.add_argument("--tables", type=int, default=10_000, help="reads: how many")
    asyncio.run(measure(PARTS, parser.parse_args()))
