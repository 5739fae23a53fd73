"""HiveServer2's protocol: Hive's own JDBC driver, against Spark's Thrift server."""

import io
import os
import socket
import subprocess
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pytest

from headrace_executor.spark.launcher_jar import JAVA_OPTIONS
from tests.support.api import error_of, job, ok
from tests.support.databases import sync_job
from tests.support.ports import free_port
from tests.support.spark import SPARK_HOME, jdk
from tests.support.waiting import eventually

pytestmark = [pytest.mark.wide, pytest.mark.timeout(600)]


@pytest.fixture
def port(tmp_path):
    port = free_port()
    settings = {
        "spark.master": "local[1]",
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "1",
        "hive.server2.thrift.port": port,
        "hive.server2.thrift.bind.host": "127.0.0.1",
        "hive.server2.enable.doAs": "false",
        "hive.exec.scratchdir": tmp_path / "scratch",
        "java.io.tmpdir": tmp_path,
    }
    java = [jdk() / "bin/java", *JAVA_OPTIONS, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    java += ["-Xmx768m", *(f"-D{key}={value}" for key, value in settings.items())]
    main = "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(
            [*java, "-cp", f"{SPARK_HOME}/jars/*", main],
            cwd=tmp_path,
            env={"PATH": os.defpath, "LANG": "C.UTF-8", "SPARK_LOCAL_IP": "127.0.0.1"},
            stdout=log,
            stderr=log,
        ) as server,
    ):
        try:
            eventually(lambda: server.poll() is not None or listens(), 300)
            assert server.poll() is None, (tmp_path / "log").read_text()
            yield port
        finally:
            server.kill()


def driver_jar():
    """It names the jars that a standalone one would hold."""
    lines = [f"  {jar.as_uri()}\n" for jar in (SPARK_HOME / "jars").iterdir()]
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", f"Class-Path: \n{''.join(lines)}")
    return data.getvalue()


def test_it_runs_scripts_and_is_a_source_but_no_target(api, connect, database, port):
    ok(api.put("files/hive.jar", content=driver_jar()))
    options = {"driver_class": "org.apache.hive.jdbc.HiveDriver"}
    db = connect(f"jdbc:hive2://127.0.0.1:{port}/default", driver="hive.jar", options=options)
    columns = "id int, price decimal(9,2), name string, data binary, due date, seen timestamp"
    row = (
        "({}, 1.10, 'it\\'s', X'00ff', date '2020-01-04', timestamp '2020-01-{} 02:30:00.5')".format
    )
    script = (
        f"create table s ({columns}) using parquet; insert into s values {row(1, 10)}, {row(2, 20)}"
    )
    table = db.table(f"{script}; select * from s order by id", limit=1)
    assert table["rows"] == [[1, "1.10", "it's", "\\x00ff", "2020-01-04", "2020-01-10T02:30:00.5"]]
    assert "nope" in db.error("select * from nope")

    home, source = database("postgres"), {"connection": "db", "table": "s"}
    keys = {
        "mode": "upsert",
        "keys": "id",
        "incremental": {"column": "seen"},
        "partition_key": "id",
    }
    run = api.run_jobs(sync_job(source, home.at("t", create=True), **keys))
    assert job(run, "j")["output"] == 2, error_of(run, "j")
    seen = datetime.fromisoformat("2020-01-10 02:30:00.5")
    first = (1, Decimal("1.10"), "it's", b"\0\xff", date(2020, 1, 4), seen)
    assert home("select * from t where id = 1") == [first]
    assert job(api.run(), "j")["output"] == 1
    assert "has no transactions" in error_of(api.run_jobs(sync_job(home.at("t"), source)), "j")
