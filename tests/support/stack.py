"""A real `headrace up`, and further services beside it."""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg

from tests.support.api import PLAIN_HTTP, Api
from tests.support.waiting import eventually

HEADRACE = str(Path(sys.executable).with_name("headrace"))
KEY = "a key for tests, and for nothing else"
# A test's JVM ends before optimising would pay, and spends much of its life loading classes.
BRIEF_JVM = (
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    " -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)


def environment(**settings):
    """The caller's own settings must not reach a test."""
    inherited = {
        name: text for name, text in os.environ.items() if not name.startswith("HEADRACE_")
    }
    return inherited | {f"HEADRACE_{name.upper()}": str(text) for name, text in settings.items()}


class Stack:
    def __init__(self, command=HEADRACE, **settings):
        self.command = command
        self.folder = Path(tempfile.mkdtemp(prefix="headrace-test-"))
        self.data = self.folder / "data"
        self.settings = {"key": KEY, "stop_grace": "1s", "spark_java_options": BRIEF_JVM} | settings
        self._sessions = []

    def __enter__(self):
        with (self.folder / "up.log").open("w") as log:
            self.process = subprocess.Popen(
                [self.command, "up", "--data", self.data, "--port", "0"],
                env=environment(**self.settings),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        eventually(
            lambda: self.process.poll() is not None or (self.data / "stack.json").exists(), 600
        )
        assert self.process.poll() is None, (self.folder / "up.log").read_text()
        self.url, self.token = self.info["url"], self.info["token"]
        self.database_url, self.broker_url = self.info["database_url"], self.info["broker_url"]
        return self

    def __exit__(self, *_):
        for session in self._sessions:
            session.close()
        self.process.terminate()
        self.process.wait(120)
        shutil.rmtree(self.folder)

    @property
    def info(self):
        return json.loads((self.data / "stack.json").read_text())

    def api(self, workspace=None):
        return Api(self.url, self.token, workspace)

    def sql(self, statement, *values):
        """Ask Headrace's own database, in a kept session: a new one costs ten times a statement."""
        session = self._idle_session()
        try:
            return rows_of(session, statement, values)
        finally:
            self._sessions.append(session)

    def _idle_session(self):
        with contextlib.suppress(IndexError):
            while has_ended(session := self._sessions.pop()):
                session.close()
            return session
        return psycopg.connect(self.database_url, autocommit=True, prepare_threshold=None)

    def new_database(self):
        """The URL of an empty database, such as a user's warehouse."""
        name = f"test_{uuid.uuid4().hex[:12]}"
        self.sql(f"create database {name}")
        return urlsplit(self.database_url)._replace(path=f"/{name}").geturl()

    def kill(self, part):
        """kill -9, and wait until `up` has started it again and all is ready."""
        pid = self.info["pids"][part]
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: self.info["pids"].get(part) not in (pid, None), 120)
        self.wait_until_ready()

    def wait_until_ready(self):
        urls = [self.url, *self.info["probes"].values()]
        eventually(lambda: all(map(is_ready, urls)), 120)

    @contextlib.contextmanager
    def frozen(self, part):
        process = psutil.Process(self.info["pids"][part])
        process.suspend()
        try:
            yield
        finally:
            process.resume()

    @contextlib.contextmanager
    def serve(self, service, *arguments, **settings):
        """One more replica of a service."""
        known = {"broker_url": self.broker_url, "url": self.url, "database_url": self.database_url}
        env = environment(**self.settings | known | settings)
        with (self.folder / f"extra-{service}.log").open("a") as log:
            command = [HEADRACE, "serve", service, *arguments]
            process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        try:
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
            process.terminate()
            process.wait(60)


def is_ready(url):
    try:
        return httpx.get(f"{url}/readyz", **PLAIN_HTTP).is_success
    except httpx.TransportError:
        return False


def ask(url, statement, *values):
    with psycopg.connect(url, autocommit=True) as connection:
        return rows_of(connection, statement, values)


def rows_of(session, statement, values):
    cursor = session.execute(statement, values or None)
    return cursor.fetchall() if cursor.description else None


def has_ended(session):
    """A server says nothing to an idle session but that it ends."""
    return session.closed or bool(select.select([session], [], [], 0)[0])
