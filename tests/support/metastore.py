"""A real Hive metastore, from Spark's own jars, with its database in memory."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from headrace_executor.spark.launcher_jar import JAVA_OPTIONS
from tests.support.ports import free_port
from tests.support.spark import SPARK_HOME, jdk
from tests.support.stack import BRIEF_JVM
from tests.support.waiting import eventually

SETTINGS = {
    "hive.async.log.enabled": "false",
    "hive.metastore.schema.verification": "false",
    "datanucleus.schema.autoCreateAll": "true",
    "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
    "hive.metastore.server.min.threads": "4",
    "fs.permissions.umask-mode": "000",
}


class Metastore:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="headrace-hive-"))
        self.warehouse = self.folder / "warehouse"
        self.warehouse.mkdir()
        for folder in (self.folder, self.warehouse):
            folder.chmod(0o777)  # jobs write the tables' files, as another user
        self.port = free_port()
        self.url = f"thrift://127.0.0.1:{self.port}"
        settings = SETTINGS | {"hive.metastore.warehouse.dir": self.warehouse.as_uri()}
        (self.folder / "hive-site.xml").write_text(
            "<configuration>"
            + "".join(
                f"<property><name>{key}</name><value>{value}</value></property>"
                for key, value in settings.items()
            )
            + "</configuration>"
        )
        java = [jdk() / "bin/java", *JAVA_OPTIONS, *BRIEF_JVM.split()]
        java += ["-XX:-UsePerfData", "-Xmx384m", f"-Djava.io.tmpdir={self.folder}"]
        java += ["-Dhive.async.log.enabled=false", "-cp", f"{self.folder}:{SPARK_HOME}/jars/*"]
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*java, "org.apache.hadoop.hive.metastore.HiveMetaStore", "-p", str(self.port)],
                cwd=self.folder,
                env={"PATH": os.defpath, "LANG": "C.UTF-8"},
                stdout=log,
                stderr=log,
                umask=0,
            )
        eventually(lambda: self.process.poll() is not None or self._listens(), 180)
        assert self.process.poll() is None, (self.folder / "log").read_text()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def connection(self, name="hive"):
        """Its definition. Spark puts a new database where its own setting says."""
        options = {"spark.sql.warehouse.dir": self.warehouse.as_uri()}
        return {"kind": "Connection", "name": name, "url": self.url, "options": options}

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
