"""A relay in front of a server, which lets a test act at the moment that some bytes pass."""

import contextlib
import re
import socket
import threading
from dataclasses import dataclass, field
from urllib.parse import urlsplit

# Between an executor and the broker:
ASKS_TO_COMMIT = rb'"commits":\[\{'
MAY_COMMIT = rb'"may_commit":\['
SAYS_COMMITTED = rb'"outcomes":\[[^\]]*"committed":"yes"'
# Between an executor and Postgres or MySQL:
COMMIT = rb"(?s)(?:wal_insert_lsn|headrace_receipts` VALUES \('2).*?COMMIT|COMMENT='Created by"
REMEMBERED = 4096  # of what has passed, in which a pattern may begin


@dataclass
class Trap:
    pattern: bytes
    action: object
    on_answer: bool
    sprung: threading.Event = field(default_factory=threading.Event)


class Tripwire:
    def __init__(self, url):
        parts = urlsplit(url)
        self._server = (parts.hostname, parts.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._place = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._traps, self._lock, self._sockets = [], threading.Lock(), set()
        self._armed = set()
        self.url = self.through(url)
        self.rewrite = lambda data: data

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        cut(self._listener, *self._sockets)

    def through(self, url):
        parts = urlsplit(url)
        login, at, _ = parts.netloc.rpartition("@")
        return parts._replace(netloc=login + at + self._place).geturl()

    def once(self, pattern, action=lambda: False, *, on_answer=False):
        """Calls `action` before such bytes pass or, with `on_answer`, before the answer to them.

        Unless it returns True, they are dropped and the connection is cut.
        """
        trap = Trap(pattern, action, on_answer)
        with self._lock:
            self._traps.append(trap)
            self._armed.add(trap.sprung)
        return trap.sprung

    def disarm(self, sprung):
        """Its action is not called after this."""
        with self._lock:
            self._armed.discard(sprung)
            self._traps = [trap for trap in self._traps if trap.sprung is not sprung]

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._join, args=[client], daemon=True).start()

    def _join(self, client):
        try:
            server = socket.create_connection(self._server)
        except OSError:
            return cut(client)
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._sockets.add(end)
        awaited = []
        back = (server, client, awaited, True)
        threading.Thread(target=self._pump, args=back, daemon=True).start()
        return self._pump(client, server, awaited, False)

    def _pump(self, source, sink, awaited, is_answer):
        passed = b""
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                if is_answer and awaited:
                    trap = awaited.pop()
                elif (trap := self._take(passed, data)) and trap.on_answer:
                    awaited.append(trap)
                    trap = None
                if trap and trap.sprung in self._armed:
                    try:
                        if trap.action() is not True:
                            break
                    finally:
                        trap.sprung.set()
                sink.sendall(self.rewrite(data))
                passed = (passed + data)[-REMEMBERED:]
        self._sockets -= {source, sink}
        cut(source, sink)

    def _take(self, passed, data):
        with self._lock:
            for trap in self._traps:
                if any(m.end() > len(passed) for m in re.finditer(trap.pattern, passed + data)):
                    self._traps.remove(trap)
                    return trap
        return None


def cut(*ends):
    for end in ends:
        with end, contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
