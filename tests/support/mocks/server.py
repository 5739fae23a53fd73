"""What the mocks of SQL Server and Oracle share: a listener, with its tables in SQLite.

They speak each protocol to the real client library. They do not show what a real server makes of
a statement.
"""

import contextlib
import itertools
import re
import select
import socket
import socketserver
import sqlite3
import ssl
import threading
from datetime import UTC, datetime

USER, PASSWORD = "etl", "s3cret-wörd"


class RefusedError(Exception):
    """The server's number and text of an error."""


def moment(text):
    """Its second, in UTC, and its nanoseconds. A time without a zone is taken to be in UTC."""
    whole, digits, zone = re.fullmatch(r"([^.]{,19})\.?(\d*)(.*)", text).groups()
    second = datetime.fromisoformat(whole + zone)
    second = second.astimezone(UTC).replace(tzinfo=None) if zone else second
    return second, int(digits.ljust(9, "0"))


def by_time(one, other):
    return (moment(one) > moment(other)) - (moment(one) < moment(other))


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, session, folder, certificate=None):
        """`certificate` is the paths of one and of its key, for a server that insists on TLS."""
        super().__init__(("127.0.0.1", 0), session)
        self.port, self.path = self.server_address[1], folder / "mock.db"
        self.types = {}
        """Declared, by the column's name in whichever table or result."""
        self.heard, self.sessions, self.sleepers = [], {}, set()
        self.numbers = itertools.count(51)
        self.may_kill = True
        self.tls = certificate and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if certificate:
            self.tls.load_cert_chain(*certificate)
        self("pragma journal_mode = wal")
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def link(self):
        link = sqlite3.connect(self.path, 30, isolation_level=None, check_same_thread=False)
        link.create_collation("moments", by_time)
        link.execute("pragma synchronous = off")
        return link

    def __call__(self, sql, *values):
        with contextlib.closing(self.link()) as link:
            return link.execute(sql, values).fetchall()

    def create(self, table, columns, *rows):
        """SQLite is told no types, so that it keeps each value as it is given."""
        self.types |= columns
        timed = {
            n: " collate moments" * bool(re.match("(?i)date|timest", t)) for n, t in columns.items()
        }
        listed = ", ".join(f'"{name}"{collation}' for name, collation in timed.items())
        self(f"create table {table} ({listed})")
        self.insert(table, *rows)

    def insert(self, table, *rows):
        for row in rows:
            self(f"insert into {table} values ({', '.join('?' * len(row))})", *row)


class Session(socketserver.BaseRequestHandler):
    name = ""
    """What the client calls itself."""

    def handle(self):
        self.number, self.link = next(self.server.numbers), self.server.link()
        self.server.sessions[self.number] = self
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            with contextlib.suppress(EOFError, OSError):
                self.serve()
        finally:
            self.link.close()
            self.request.close()
            del self.server.sessions[self.number]

    def receive(self, size):
        data = b""
        while len(data) < size:
            if not (more := self.request.recv(size - len(data))):
                raise EOFError
            data += more
        return data

    def sleep(self):
        """Until the client speaks. If it only hangs up, the statement is taken to go on."""
        self.server.sleepers.add(self.number)
        select.select([self.request], [], [])

    def kill(self, number):
        self.server.sessions[number].request.shutdown(socket.SHUT_RDWR)

    def list_sessions(self, table, columns, row_of):
        self.link.execute(f"drop table if exists temp.{table}")
        self.link.execute(f"create temp table {table} ({columns})")
        for session in list(self.server.sessions.values()):
            row = row_of(session)
            self.link.execute(f"insert into {table} values ({', '.join('?' * len(row))})", row)

    def ask(self, sql, *, whole, text):
        """The columns with their types, the rows, and how many were changed."""
        cursor = self.link.execute(sql)
        rows = cursor.fetchall()
        columns = []
        for n, (name, *_) in enumerate(cursor.description or ()):
            is_whole = any(isinstance(row[n], int) for row in rows)
            columns.append((name, self.server.types.get(name, whole if is_whole else text)))
        return columns, rows, cursor.rowcount


def limits_of(declared):
    """`decimal(9,2)` is `decimal`, 9 and 2."""
    return declared.partition("(")[0], *map(int, re.findall(r"-?\d+", declared.partition("(")[2]))
