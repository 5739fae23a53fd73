"""What tables and their lineage cost. All its parts together take under two minutes."""

import argparse
import asyncio
import time
from functools import partial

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


PARTS = {each.__name__: each for each in (reads,)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="repeat it for more")
    parser.add_argument("--tables", type=int, default=10_000, help="reads: how many")
    asyncio.run(measure(PARTS, parser.parse_args()))
