"""A real Trino, with and without TLS. Its catalog `memory` holds most types, and `hive` has
transactions.
"""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import trino

from headrace_stack.ports import HOST, Ports
from tests.support import conda
from tests.support.certificates import write_signed_certificate
from tests.support.spark import jdk
from tests.support.waiting import eventually

PASSWORD = "trino-0f-the-tests"
PLUGINS = ("memory", "hive", "tpch", "password-authenticators")
RULES = {
    "catalogs": [{"user": "reader", "allow": "read-only"}, {"allow": "all"}],
    "queries": [
        {"user": "no_kill", "allow": ["execute", "view"]},
        {"allow": ["execute", "view", "kill"]},
    ],
    "procedures": [{"privileges": ["EXECUTE"]}],
}


class Trino:
    password = PASSWORD

    def __enter__(self):
        home = conda.installed("trino-434", "--no-deps", "trino-server=434") / "opt/trino-server"
        self.folder = Path(tempfile.mkdtemp(prefix="headrace-trino-"))
        self._ports = Ports({})
        self.port, self.tls_port = map(self._ports.choose, ("http", "https"))
        self.url = f"trino://tester@{HOST}:{self.port}"
        self._configure(home)
        java = [jdk() / "bin/java", "-Xmx1500m", "-XX:TieredStopAtLevel=1", "-XX:+UseG1GC"]
        java += ["-XX:-UsePerfData", "-Djdk.attach.allowAttachSelf=true"]
        java += [f"-Djava.io.tmpdir={self.folder}", "-Dconfig=etc/config.properties"]
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*java, "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"],
                cwd=self.folder,
                env={"PATH": os.defpath, "LANG": "C.UTF-8", "TZ": "Europe/Berlin"},
                stdout=log,
                stderr=log,
            )
        eventually(lambda: self.process.poll() is not None or "SERVER STARTED" in self._log(), 600)
        assert self.process.poll() is None, self._log()[-5000:]
        eventually(lambda: ask(self.url, "select 1 from system.runtime.nodes"))
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._ports.close()
        shutil.rmtree(self.folder)

    def new_database(self, catalog="memory"):
        """The URL of an empty schema."""
        name = f"test_{uuid.uuid4().hex[:12]}"
        ask(self.url, f"create schema {catalog}.{name}")
        return f"{self.url}/{catalog}/{name}"

    def _configure(self, home):
        etc = self.folder / "etc"
        for folder in (etc / "catalog", self.folder / "plugin"):
            folder.mkdir(parents=True)
        for plugin in PLUGINS:
            (self.folder / "plugin" / plugin).symlink_to(home / "plugin" / plugin)
        self.authority, certificate, key = write_signed_certificate(self.folder)
        (etc / "server.pem").write_text(key.read_text() + certificate.read_text())
        (etc / "rules.json").write_text(json.dumps(RULES))
        salt = os.urandom(16)
        digest = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), salt, 1000)
        (etc / "passwords").write_text(f"tester:1000:{salt.hex()}:{digest.hex()}\n")
        files = {
            "config": {
                "node.environment": "test",
                "node.internal-address": HOST,
                "node.bind-ip": HOST,
                "discovery.uri": f"http://{HOST}:{self.port}",
                "http-server.http.port": self.port,
                "http-server.log.enabled": "false",
                "http-server.https.enabled": "true",
                "http-server.https.port": self.tls_port,
                "http-server.https.keystore.path": "etc/server.pem",
                "http-server.authentication.type": "PASSWORD",
                "http-server.authentication.allow-insecure-over-http": "true",
                "internal-communication.shared-secret": uuid.uuid4().hex,
            },
            "access-control": {
                "access-control.name": "file",
                "security.config-file": "etc/rules.json",
            },
            "password-authenticator": {
                "password-authenticator.name": "file",
                "file.password-file": "etc/passwords",
            },
            "catalog/memory": {"connector.name": "memory"},
            "catalog/tpch": {"connector.name": "tpch"},
            "catalog/hive": {
                "connector.name": "hive",
                "hive.metastore": "file",
                "hive.metastore.catalog.dir": (self.folder / "hive").as_uri(),
                "hive.security": "allow-all",
            },
        }
        for name, keys in files.items():
            lines = (f"{key}={value}\n" for key, value in keys.items())
            (etc / f"{name}.properties").write_text("".join(lines))

    def _log(self):
        return (self.folder / "log").read_text(errors="replace")


def ask(url, statement):
    parts = urlsplit(url)
    catalog, _, schema = parts.path[1:].partition("/")
    place = {"catalog": catalog or None, "schema": schema or None, "timezone": "UTC"}
    with trino.dbapi.connect(parts.hostname, parts.port, parts.username, **place) as link:
        return list(map(tuple, link.cursor().execute(statement).fetchall()))
