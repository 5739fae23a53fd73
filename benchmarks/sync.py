"""Times `sync` beside psql and Spark, and prints one line of JSON for each part.

Run it from the checkout with `.venv/bin/python -m benchmarks.sync`.
"""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from tests.support import mariadb
from tests.support.api import Api, workflow
from tests.support.debian import root_with
from tests.support.stack import Stack, ask

PYSPARK = "pyspark>=4,<5"
JARS = {"libpostgresql-jdbc-java": "postgresql.jar", "libmariadb-java": "mariadb-java-client.jar"}
COLUMNS = """id bigint, customer integer, amount decimal(12, 2), ratio double precision,
    name varchar(40), note text, day date, seen {timestamp}"""
POSTGRES_ROWS = """
    select n, n % 9973, n % 1000003 / 100.0, n / 7.0::float8, 'customer ' || n, md5(n::text),
        date '2020-01-01' + n % 2000, timestamp '2020-01-01' + n * interval '1.000003 s'
    from generate_series(1, {rows}) n
"""
MARIADB_ROWS = """
    select seq, seq % 9973, seq % 1000003 / 100, seq / 7e0, concat('customer ', seq), md5(seq),
        date '2020-01-01' + interval seq % 2000 day,
        timestamp '2020-01-01 00:00:00' + interval seq * 1.000003 second
    from seq_1_to_{rows}
"""
# It copies once for each line that it reads, so that its start is not timed.
SPARK = """
import json, sys
from pyspark.sql import SparkSession

jars, source, target = json.loads(sys.argv[1])
spark = SparkSession.builder.master("local[*]").config("spark.driver.extraClassPath", jars)
spark = spark.config("spark.ui.enabled", "false").config("spark.ui.showConsoleProgress", "false")
spark = spark.config("spark.driver.memory", "2g").getOrCreate()
print("done", flush=True)
for _ in sys.stdin:
    rows = spark.read.format("jdbc").options(**source).load()
    rows.write.format("jdbc").options(**target).mode("append").save()
    print("done", flush=True)
"""


class Bench:
    def __init__(self, stack: Stack, rows: int, repeat: int) -> None:
        self.stack, self.rows, self.repeat = stack, rows, repeat
        self.api: Api = stack.api()
        self.target = self.connection("target", stack.new_database())
        ask(self.target, f"create table orders ({COLUMNS.format(timestamp='timestamp')})")
        self._postgres = ""

    def connection(self, name: str, url: str) -> str:
        self.api.apply({"kind": "Connection", "name": name, "url": url})
        return url

    def postgres(self) -> str:
        if not self._postgres:
            url = self._postgres = self.connection("postgres", self.stack.new_database())
            ask(url, f"create table orders ({COLUMNS.format(timestamp='timestamp')})")
            ask(url, f"insert into orders {POSTGRES_ROWS.format(rows=self.rows)}")
            ask(url, "vacuum (freeze, analyze) orders")
        return self._postgres

    def sync(
        self, source: dict[str, str], table: str = "orders", name: str = "w", **keys: object
    ) -> Callable[[], None]:
        """From the request to the reported end."""
        target = {"connection": "target", "table": table}
        self.api.apply(
            workflow(
                {"name": "j", "type": "sync", "source": source, "target": target, **keys}, name=name
            )
        )

        def run() -> None:
            run = self.api.start(name)
            while not run["ended_at"]:
                run = self.api.read(run, wait=100)
            assert run["state"] == "succeeded", run

        return run

    def race(self, **ways: Callable[[], None]) -> dict[str, float]:
        """The median seconds of each, taken in turns. All must give the same table."""
        seconds: dict[str, list[float]] = {name: [] for name in ways}
        sums = set()
        for _ in range(self.repeat):
            for name, copy in ways.items():
                ask(self.target, "truncate orders")
                ask(self.target, "checkpoint")
                started = time.monotonic()
                copy()
                seconds[name].append(time.monotonic() - started)
                sums.update(
                    ask(self.target, "select count(*), sum(hashtext(o::text)) from orders o")
                )
        assert [count for count, _ in sums] == [self.rows], sums
        return {f"{name}_s": round(statistics.median(each), 2) for name, each in seconds.items()}


def from_postgres(bench: Bench) -> dict[str, float]:
    reading = shlex.join(["psql", "-X", bench.postgres(), "-c", "copy orders to stdout"])
    writing = shlex.join(["psql", "-Xq", bench.target, "-c", "copy orders from stdin"])

    def pipe() -> None:
        subprocess.run(f"{reading} | {writing}", shell=True, check=True)

    found = bench.race(
        psql=pipe, headrace=bench.sync({"connection": "postgres", "table": "orders"})
    )
    return found | {"times_psql": round(found["headrace_s"] / found["psql_s"], 2)}


def from_mariadb(bench: Bench) -> dict[str, float]:
    with mariadb.MariaDB() as server, tempfile.TemporaryDirectory() as folder:
        url = bench.connection("mariadb", server.new_database())
        columns = COLUMNS.format(timestamp="datetime(6)")
        mariadb.ask(url, f"create table orders ({columns}, primary key (id))")
        mariadb.ask(url, f"insert into orders {MARIADB_ROWS.format(rows=bench.rows)}")
        with start_spark(bench, url, Path(folder)) as spark:

            def copy(line: str = "\n") -> None:
                print(line, end="", file=spark.stdin, flush=True)
                assert spark.stdout.readline() == "done\n", "Spark has failed"

            launched = time.monotonic()
            copy("")
            start = {"spark_start_s": round(time.monotonic() - launched, 2)}
            source = {"connection": "mariadb", "table": "orders"}
            alike = {
                "partition_key": "id",
                "partitions": os.cpu_count(),
                "concurrency": os.cpu_count(),
            }
            found = bench.race(
                spark=copy,
                headrace=bench.sync(source),
                partitioned=bench.sync(source, name="parts", **alike),
            )
            spark.communicate()  # until Java has ended too, which needs its files
    return found | start | {"times_faster": round(found["spark_s"] / found["headrace_s"], 2)}


def start_spark(bench: Bench, source_url: str, folder: Path) -> subprocess.Popen[str]:
    """With a partition for each core, and batches on both sides."""
    uv, python = Path(sys.executable).with_name("uv"), folder / "venv/bin/python"
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, folder / "venv"], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", python, PYSPARK], check=True)
    paths = {package: f"usr/share/java/{jar}" for package, jar in JARS.items()}
    jars = ":".join(str(root_with(path, package) / path) for package, path in paths.items())
    # Spark knows MySQL's dialect by that scheme only.
    source = jdbc(source_url, "mysql", "permitMysqlScheme", "org.mariadb.jdbc.Driver") | {
        "fetchsize": 10_000,
        "partitionColumn": "id",
        "lowerBound": 1,
        "upperBound": bench.rows,
        "numPartitions": os.cpu_count(),
    }
    target = jdbc(bench.target, "postgresql", "reWriteBatchedInserts=true", "org.postgresql.Driver")
    return subprocess.Popen(
        [python, "-c", SPARK, json.dumps([jars, source, target | {"batchsize": 10_000}])],
        cwd=folder,
        env=os.environ
        | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": str(python), "TZ": "UTC"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def jdbc(url: str, scheme: str, option: str, driver: str) -> dict[str, object]:
    parts = urlsplit(url)
    return {
        "url": f"jdbc:{scheme}://{parts.hostname}:{parts.port}{parts.path}?{option}",
        "user": parts.username,
        "password": parts.password,
        "driver": driver,
        "dbtable": "orders",
    }


def memory(bench: Bench) -> dict[str, float]:
    """The executor's peak since it started, so over the other parts too."""
    bench.postgres()
    ask(bench.target, "create unlogged table tenfold (like orders)")
    tenfold = " union all ".join(["select * from orders"] * 10)
    bench.sync({"connection": "postgres", "sql": tenfold}, "tenfold")()
    [(rows,)] = ask(bench.target, "select count(*) from tenfold")
    status = Path(f"/proc/{bench.stack.info['pids']['executor-default']}/status").read_text()
    return {"rows": rows, "executor_peak_mb": int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) // 1024}


PARTS = {"postgres": from_postgres, "mariadb": from_mariadb, "memory": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--only", choices=PARTS, action="append")
    given = parser.parse_args()
    with Stack() as stack:
        bench = Bench(stack, given.rows, given.repeat)
        for part in given.only or PARTS:
            print(json.dumps({"part": part, "rows": given.rows} | PARTS[part](bench)), flush=True)


if __name__ == "__main__":
    main()
