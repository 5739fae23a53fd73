"""MariaDB to Postgres, beside Spark's JDBC copy."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.moving.bench import CHECKSUM, COLUMNS, Bench, Figures, Way
from tests.support import mariadb
from tests.support.debian import root_with
from tests.support.stack import ask

PYSPARK = "pyspark>=4,<5"
JARS = {"libpostgresql-jdbc-java": "postgresql.jar", "libmariadb-java": "mariadb-java-client.jar"}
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


def to_postgres(bench: Bench) -> list[Figures]:
    checksums = set()

    def is_exact(_: str) -> bool:
        """All must give the same table."""
        checksums.update(ask(bench.target, CHECKSUM.format(table="orders")))
        return [count for count, _ in checksums] == [bench.rows]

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
            start = {"start_s": round(time.monotonic() - launched, 2)}
            source = {"connection": "mariadb", "table": "orders"}
            alike = {
                "partition_key": "id",
                "partitions": os.cpu_count(),
                "concurrency": os.cpu_count(),
            }
            found = bench.race(
                is_exact=is_exact,
                spark=Way(copy, spark.pid),
                headrace=bench.sync(source),
                headrace_partitioned=bench.sync(source, name="parts", **alike),
            )
            spark.communicate()  # until Java has ended too, which needs its files
    return [each | start if each["tool"] == "spark" else each for each in found]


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
