"""ClickHouse's engine behind an HTTP front, in a process of its own, with and without TLS."""

import json
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from headrace_stack.ports import HOST, Ports
from tests.support.api import PLAIN_HTTP
from tests.support.certificates import write_signed_certificate

PASSWORD = "click-0f-the-tests"
SERVER = Path(__file__).with_name("clickhouse_server.py")


class ClickHouse:
    password = PASSWORD

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="headrace-clickhouse-"))
        self._ports = Ports({})
        self.port, self.tls_port = map(self._ports.choose, ("http", "https"))
        self.url = f"clickhouse://tester:{PASSWORD}@{HOST}:{self.port}"
        self.authority, self.certificate, self.key = write_signed_certificate(self.folder)
        self.process = subprocess.Popen(
            [sys.executable, "-I", SERVER, self.folder, str(self.port), str(self.tls_port)],
            env={"TZ": "Europe/Berlin"},  # so that a time which is taken for UTC shows
            stdout=subprocess.PIPE,
        )
        assert self.process.stdout.readline() == b"ready\n"
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        self._ports.close()
        shutil.rmtree(self.folder)

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{uuid.uuid4().hex[:12]}"
        ask(self.url, f"create database {name}")
        return f"{self.url}/{name}"


def ask(url, statement):
    parts = urlsplit(url)
    response = httpx.post(
        f"http://{parts.hostname}:{parts.port}",
        params={"database": parts.path[1:] or "default", "default_format": "JSONCompactEachRow"},
        auth=(parts.username, parts.password),
        content=statement,
        timeout=60,
        **PLAIN_HTTP,
    )
    assert response.is_success, response.text
    return [tuple(json.loads(line)) for line in response.text.splitlines()]
