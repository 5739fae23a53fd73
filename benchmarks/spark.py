"""Times Spark SQL through Headrace beside bare Spark, and prints one line of JSON.

Run it from the checkout with `.venv/bin/python -m benchmarks.spark`.
"""

import argparse
import json
import os
import secrets
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil
from pyspark.sql.connect.session import SparkSession

from tests.support.api import Api, workflow
from tests.support.spark import SPARK_HOME, free_ports, jdk
from tests.support.stack import Stack
from tests.support.waiting import eventually

QUERY, ANSWER = "select sum(id) as total from range(1000000)", 499_999_500_000
PROGRAM = f"""
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
assert spark.sql("{QUERY}").collect()[0][0] == {ANSWER}
spark.stop()
"""
SUBMIT = [str(SPARK_HOME / "bin/spark-submit"), "--conf", "spark.ui.enabled=false"]
SERVER = "org.apache.spark.sql.connect.service.SparkConnectServer"
ENV = os.environ | {
    "JAVA_HOME": str(jdk()),
    "SPARK_HOME": str(SPARK_HOME),
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_PYTHON": sys.executable,
}

Ways = dict[str, Callable[[], None]]


def by_headrace(api: Api, name: str) -> None:
    """From the request to the table in hand."""
    run = api.start(name)
    while not run["ended_at"]:
        run = api.read(run, wait=100)
    assert api.result(run, "j")["rows"] == [[ANSWER]], run


def by_submit(folder: Path) -> None:
    subprocess.run([*SUBMIT, "query.py"], cwd=folder, env=ENV, check=True, capture_output=True)


def by_client(session: SparkSession) -> None:
    assert session.sql(QUERY).collect()[0][0] == ANSWER


@contextmanager
def bare_session(folder: Path) -> Iterator[SparkSession]:
    """Of a Spark Connect server of its own. It is kept for all queries, which favours it."""
    (port,), token = free_ports(1), secrets.token_hex()
    binding = {"address": "127.0.0.1", "port": port}
    conf = [f"--conf=spark.connect.grpc.binding.{key}={value}" for key, value in binding.items()]
    server = subprocess.Popen(
        [*SUBMIT, *conf, "--class", SERVER],
        cwd=folder,
        env=ENV | {"SPARK_CONNECT_AUTHENTICATE_TOKEN": token},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )

    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(listens, 300)
        session = SparkSession.builder.remote(f"sc://localhost:{port}/;token={token}").create()
        yield session
        session.stop()
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def is_java(process: psutil.Process) -> bool:
    try:
        return process.name() in ("java", "nice")
    except psutil.NoSuchProcess:
        return True  # the next step may be about to start


def race(ways: Ways, untimed: int, repeat: int) -> dict[str, float]:
    """The median seconds of each, taken in turns."""
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(untimed + repeat):
        for name, way in ways.items():
            started = time.monotonic()
            way()
            times[name].append(time.monotonic() - started)
    return {name: statistics.median(each[untimed:]) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=5, help="timed cold queries")
    parser.add_argument("--queries", type=int, default=100, help="warm queries, after as many")
    options = parser.parse_args()
    with Stack(spark_java_options="") as stack, tempfile.TemporaryDirectory() as name:
        api, folder, job = stack.api(), Path(name), {"name": "j", "sql": QUERY}
        (folder / "query.py").write_text(PROGRAM)
        api.apply(
            {"kind": "Container", "name": "warm"},
            workflow(job | {"type": "spark_sql"}, name="cold"),
            workflow(job | {"type": "spark_container_sql", "container": "warm"}, name="warm"),
        )
        ways: Ways = {"ours": partial(by_headrace, api, "cold"), "bare": partial(by_submit, folder)}
        ways["ours"]()
        executor = psutil.Process(stack.info["pids"]["executor-default"])
        # After a machine's first Spark job it archives Spark's classes, which takes a core.
        eventually(lambda: not any(map(is_java, executor.children())), 300)
        cold = race(ways, 1, options.repeat)
        with bare_session(folder) as session:
            ways = {"ours": partial(by_headrace, api, "warm"), "bare": partial(by_client, session)}
            warm = race(ways, options.queries, options.queries)
    figures = {
        "spark_sql_s": cold["ours"],
        "spark_submit_s": cold["bare"],
        "times_spark_submit": cold["ours"] / cold["bare"],
        "container_ms": warm["ours"] * 1000,
        "connect_client_ms": warm["bare"] * 1000,
        "over_connect_client_ms": (warm["ours"] - warm["bare"]) * 1000,
        "times_faster_than_cold": cold["ours"] / warm["ours"],
    }
    print(json.dumps({key: round(value, 2) for key, value in figures.items()}))


if __name__ == "__main__":
    main()
