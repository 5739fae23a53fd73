"""An executor whose loads all run in one long-lived Spark, which saves each the start of a JVM.

Its `java` hands the driver's folder to this module, run as a program, which calls the real driver.
The executor's own warm Sparks would not do: each serves one workspace, and none serves Hive.
"""

import contextlib
import functools
import json
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from unittest import mock

from headrace_executor.databases.registry import ENGINES
from headrace_executor.spark.conf import SHARED_CODE
from headrace_executor.spark.launcher_jar import COMPILER, MAIN_CLASS
from tests.support.debian import root_with
from tests.support.spark import jdk
from tests.support.stack import BRIEF_JVM

POOL = "warm"
OWN_SPARKS = {"spark_idle_timeout": "0s"}
JAVA = """#!/bin/sh
case "$*" in *{main}) ;; *{compiler}*) exec {java} "$@" ;; *) exit 1 ;; esac
mkfifo answer && pwd > {requests} && cat answer && test -e succeeded
"""


@contextlib.contextmanager
def warm_executor(stack, metastore):
    with tempfile.TemporaryDirectory(prefix="headrace-warm-") as name:
        folder, requests = Path(name), Path(name, "requests")
        home = folder / "java"  # without `requests`: an ordinary user's jobs may only read it
        java = home / "bin/java"
        java.parent.mkdir(parents=True)
        classes = {"main": MAIN_CLASS, "compiler": COMPILER}
        java.write_text(JAVA.format(**classes, java=jdk() / "bin/java", requests=requests))
        os.mkfifo(requests)
        requests.chmod(0o666)
        for path in (folder, home, java.parent, java):
            path.chmod(0o755)
        env = {"JAVA_HOME": str(jdk()), "SPARK_LOCAL_IP": "127.0.0.1", "TMPDIR": name}
        env |= {"PYTHONPATH": str(Path(__file__).parents[2]), "TZ": "America/St_Johns"}
        command = [sys.executable, "-m", __name__, requests, metastore]
        spark = subprocess.Popen(command, cwd=folder, env=os.environ | env)
        try:
            with contextlib.ExitStack() as serving:
                with mock.patch.dict(os.environ, JAVA_HOME=str(home)):
                    serving.enter_context(stack.serve("executor", "--pool", POOL, **OWN_SPARKS))
                yield functools.partial(ask, requests)
        finally:
            with requests.open("r+b", buffering=0) as pipe:
                pipe.write(b"\n")
                spark.wait(120)


def ask(requests, *statements):
    """The rows of the last one."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "statements").write_text(json.dumps(statements))
        os.mkfifo(Path(folder, "answer"))
        requests.write_text(f"{folder}\n")
        found = json.loads(Path(folder, "answer").read_text())
    assert isinstance(found, list), found
    return found


def serve(requests, metastore):
    from pyspark.sql import SparkSession

    jars = [
        root_with(f"usr/share/java/{jar.file}", jar.package) / "usr/share/java" / jar.file
        for engine in ENGINES.values()
        if (jar := engine.spark_jar)
    ]
    conf = SHARED_CODE | {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.driver.extraClassPath": ":".join(map(str, jars)),
        "spark.driver.extraJavaOptions": f"{BRIEF_JVM} -Djava.io.tmpdir={Path.cwd()}",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.variable.substitute": "false",
        "spark.sql.catalogImplementation": "hive",
        "spark.hadoop.hive.metastore.uris": metastore,
    }
    spark = SparkSession.builder.master("local[2,2]").config(map=conf).getOrCreate()
    with Path(requests).open("r+b", buffering=0) as pipe:
        while folder := pipe.readline().decode().strip():
            with contextlib.suppress(OSError), contextlib.chdir(folder):
                (query if Path("statements").exists() else answer)(spark.newSession())
    spark.stop()


def query(spark):
    try:
        statements = json.loads(Path("statements").read_text())
        found = [spark.sql(statement).collect() for statement in statements][-1]
    except Exception as error:
        found = str(error)
    Path("answer").write_text(json.dumps(found, default=str))


def answer(spark):
    from headrace_executor.spark.driver import channel
    from headrace_executor.spark.driver.load.main import drive

    channel.private.cache_clear()
    with Path("answer").open("w") as out, contextlib.redirect_stdout(out):
        try:
            drive(spark, channel.payload())
            Path("succeeded").touch()
        except channel.Failure as failure:
            channel.tell("failed", str(failure))
            traceback.print_exc(file=out)


if __name__ == "__main__":
    serve(*sys.argv[1:])
