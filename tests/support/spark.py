"""Jars built with javac, and a real standalone master and worker."""

import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import zipfile
from pathlib import Path

import httpx

from headrace_executor.spark.launcher_jar import JAVA_OPTIONS
from tests.support.api import PLAIN_HTTP, ok
from tests.support.debian import java_home
from tests.support.ports import free_ports
from tests.support.stack import BRIEF_JVM
from tests.support.waiting import eventually

SPARK_HOME = Path(importlib.util.find_spec("pyspark").origin).parent


def jdk():
    javac = shutil.which("javac")
    return Path(javac).resolve().parents[1] if javac else java_home("default-jdk-headless")


def build_jar(*sources, main_class=None):
    """The bytes of a jar of these Java sources, each with one public class."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for source in sources:
            public = re.search(r"public (?:final )?class (\w+)", source)[1]
            (folder / f"{public}.java").write_text(source)
        options = ["-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", f"{SPARK_HOME}/jars/*"]
        javac = [jdk() / "bin/javac", *options, "-d", folder, *folder.glob("*.java")]
        subprocess.run(javac, check=True)
        with zipfile.ZipFile(folder / "built.jar", "w") as jar:
            named = f"Main-Class: {main_class}\n" if main_class else ""
            jar.writestr("META-INF/MANIFEST.MF", f"Manifest-Version: 1.0\n{named}")
            for compiled in folder.rglob("*.class"):
                jar.write(compiled, compiled.relative_to(folder))
        return (folder / "built.jar").read_bytes()


def application(name="j", **keys):
    return {"name": name, "type": "spark_app", **keys}


def upload(api, name, content):
    """Gives the name back. Text may be indented."""
    data = textwrap.dedent(content) if isinstance(content, str) else content
    ok(api.put(f"files/{name}", content=data))
    return name


class Standalone:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="headrace-spark-"))
        port, self.rest_port, ui_port = free_ports(3)
        self.master, self.ui = f"spark://127.0.0.1:{port}", f"http://127.0.0.1:{ui_port}"
        self.api = f"http://127.0.0.1:{self.rest_port}"
        self._processes = [
            self._start("master.Master", "--port", port, "--webui-port", ui_port),
        ]
        eventually(self.state, 180)
        room = ("--cores", 16, "--memory", "32g", "--work-dir", self.folder / "work")
        self._processes.append(self._start("worker.Worker", "--webui-port", 0, *room, self.master))
        eventually(lambda: self.state()["aliveworkers"], 180)
        return self

    def __exit__(self, *_):
        for process in self._processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def cluster(self, name="standalone", deploy_mode="client", **keys):
        """Its definition. An application takes one core, so that several can run."""
        conf = {"spark.cores.max": "1", "spark.master.rest.port": str(self.rest_port)}
        conf |= {"spark.ui.enabled": "false", **keys.pop("conf", {})}
        place = {"master": self.master, "deploy_mode": deploy_mode, "conf": conf}
        return {"kind": "Cluster", "name": name, **place, **keys}

    def state(self):
        """What the master's page shows, such as `activedrivers` and `completeddrivers`."""
        try:
            answer = httpx.get(f"{self.ui}/json/", timeout=60, **PLAIN_HTTP)
        except httpx.TransportError:
            return None
        # While it starts, it answers with a page that says so.
        return answer.json() if answer.is_success and answer.text.startswith("{") else None

    def _start(self, role, *arguments):
        env = {
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "JAVA_HOME": str(jdk()),
            "JAVA_TOOL_OPTIONS": BRIEF_JVM,
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(self.folder),
            "PYSPARK_PYTHON": str(Path(sys.executable).resolve()),
        }
        rest = ["-Dspark.master.rest.enabled=true", f"-Dspark.master.rest.port={self.rest_port}"]
        java = [jdk() / "bin/java", *JAVA_OPTIONS, *rest, "-Xmx256m", "-cp", f"{SPARK_HOME}/jars/*"]
        main = [f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1", *map(str, arguments)]
        with (self.folder / f"{role}.log").open("w") as log:
            return subprocess.Popen(
                [*java, *main], env=env, stdout=log, stderr=log, start_new_session=True
            )
