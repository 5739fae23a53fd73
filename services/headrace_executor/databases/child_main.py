"""The process that holds one driver: it loads it, drops its rights, and answers the executor.

When its input ends, because the executor says so or has died, it stops the running statement and
closes the session. It exits with 0 if the database has confirmed that.
"""

import encodings
import importlib
import os
import pkgutil
import socket
import sys
import threading
import traceback
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from headrace.sqltext.dialect import Dialect
from headrace_executor.databases.child.driver import Driver
from headrace_executor.databases.child.frames import HEADER, framed
from headrace_executor.databases.generic.address import Address
from headrace_executor.databases.generic.errors import DatabaseError, why_unreachable
from headrace_executor.databases.registry import ENGINES
from headrace_executor.errors import JobError
from headrace_executor.processes.warm_server import FORKING, until_forked_for_a_job

CANCEL_INTERVAL = 0.5


class DriverServer:
    def __init__(self, name: str, *, through_jar: bool) -> None:
        self._channel = socket.socket(fileno=os.dup(0))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._sending = threading.Lock()
        self._driver: Driver | None = None
        self._class: type[Driver] | JobError
        try:
            self._class = load_driver(name, through_jar=through_jar)
        except JobError as error:
            self._class = error

    def serve(self) -> None:
        running: Future[dict[str, Any]] | None = None
        # Statements run beside this thread, which must stay free to hear that they are to stop.
        worker, requests = ThreadPoolExecutor(1), self._channel.makefile("rb")
        with suppress(ConnectionError):
            while header := requests.read(HEADER.size):
                request = orjson.loads(requests.read(HEADER.unpack(header)[0]))
                running = worker.submit(self._answer, *request)
                running.add_done_callback(lambda answered: self._send(answered.result()))
        if self._driver is not None:
            while running and not running.done():  # a cancel may come before its statement starts
                self._driver.cancel()
                wait([running], CANCEL_INTERVAL)
            worker.submit(self._driver.close).result()

    def _answer(self, request: str, arguments: list[Any]) -> dict[str, Any]:
        driver = self._driver
        try:
            method = self._connect if driver is None else getattr(driver, request)
            return {"value": method(*arguments), "state": self._state()}
        except Exception as error:
            if not isinstance(error, DatabaseError):
                error = driver.translated(error) if driver else DatabaseError(str(error))
            return {"error": [str(error), error.refused, error.lines], "state": self._state()}

    def _connect(self, given: dict[str, Any], name: str, must_exist: bool) -> None:
        if isinstance(self._class, JobError):
            raise self._class
        dialect = given.pop("dialect")
        dialect |= {key: (*value,) for key, value in dialect.items() if isinstance(value, list)}
        address = Address(dialect=Dialect(**dialect), **given)
        driver = self._class(address, name, self._send)
        try:
            driver.connect(must_exist=must_exist)
        except Exception as error:
            told = str(driver.translated(error))
            raise JobError(why_unreachable(error, address.timeout, told)) from None
        self._driver = driver

    def _state(self) -> dict[str, Any]:
        keys = ("in_transaction", "transactional", "sql_mode")
        return {key: getattr(self._driver, key, None) for key in keys}

    def _send(self, message: dict[str, Any]) -> None:
        try:
            data = framed(message)
        except TypeError as error:  # such as half of a surrogate pair, from Java
            data = framed(
                {"error": [f"a value is no text: {error}", True, 0], "state": self._state()}
            )
        with self._sending, suppress(ConnectionError):
            self._channel.sendall(data)


def load_driver(name: str, *, through_jar: bool = False) -> type[Driver]:
    """With all that it may need later: the jobs' user may not be able to read Python's files."""
    engine = ENGINES[name]
    extra = "" if through_jar else engine.extra
    try:
        driver = engine.jar_driver() if through_jar else engine.driver()
    except ModuleNotFoundError:
        if not extra:
            raise
        advice = f"pip install 'headrace[{extra}]'"
        raise JobError(f"its driver is not installed on the executor. Run: {advice}") from None
    codecs = [f"encodings.{module.name}" for module in pkgutil.iter_modules(encodings.__path__)]
    for module in (*driver.imports, *(codecs if extra else ())):
        with suppress(ImportError):
            importlib.import_module(module)
    driver.prepare()
    return driver


def main(name: str, way: str, uid: str, gid: str, *options: str) -> None:
    if FORKING in options:
        driver = Driver
        with suppress(JobError):  # each child tries again, and tells its job
            driver = load_driver(name)
        until_forked_for_a_job(driver.warm_up)
    folder = str(Path.cwd())
    os.chdir("/")  # it holds the job's files, where Java would look for classes
    server = DriverServer(name, through_jar=way == "jar")
    if os.geteuid() != int(uid):
        os.setgroups([])
        os.setgid(int(gid))
        os.setuid(int(uid))
    os.chdir(folder)
    os.environ.update(HOME=folder, TMPDIR=folder)
    try:
        server.serve()
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # a driver's own threads must not keep it


if __name__ == "__main__":
    main(*sys.argv[1:])
