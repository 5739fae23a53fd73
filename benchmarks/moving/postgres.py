"""Postgres to Postgres."""

import shlex
import subprocess

from benchmarks.moving.bench import Bench, Figures, Way

FROM_ORDERS = ("--src-conn", "SOURCE", "--src-stream", "public.orders")
TO_ORDERS = ("--tgt-conn", "TARGET", "--tgt-object", "public.orders", "--mode", "truncate")


def to_postgres(bench: Bench) -> list[Figures]:
    source, target = bench.source, bench.target
    reading = shlex.join(["psql", "-X", source, "-c", "copy orders to stdout"])
    writing = shlex.join(["psql", "-Xq", target, "-c", "copy orders from stdin"])
    return bench.race(
        headrace=bench.sync({"connection": "source", "table": "orders"}),
        sling=bench.peers.sling(*FROM_ORDERS, *TO_ORDERS, source=source, target=target),
        dlt=bench.peers.dlt(source, target),
        psql=Way(lambda: subprocess.run(f"{reading} | {writing}", shell=True, check=True)),
    )
