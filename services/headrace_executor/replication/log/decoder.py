"""Reads what a replication connection sends: the messages of pgoutput, in its first version.

`decode` and `cells_at` run for every change, so they call little and copy little.
"""

import struct
from typing import NamedTuple

from pydantic import BaseModel

from headrace_executor.databases.generic.errors import DatabaseError
from headrace_executor.replication.log.changes import UNCHANGED, Cells, Changes
from headrace_executor.replication.log.relations import UINT32, Relations, Route, without_unsent
from headrace_executor.replication.log.start_over import StartOver
from headrace_executor.rows.lines import NO_VALUE

# The message's type and length, what it carries, and of a change its kind and its relation.
HEAD = struct.Struct(">BIB24xBI")
BODY = 31
PADDING = bytes(HEAD.size)
BEGIN, COMMIT, LSN = struct.Struct(">QQI"), struct.Struct(">xQQQ"), struct.Struct(">Q")
COPY_DATA, LOG_DATA, INSERT, UPDATE, DELETE, NEW_ROW, TEXT, NULL = b"dwIUDNtn"
OTHER_HISTORY = "the source's log is not the one that was read before, as after a restore"
RECONNECT = "reconnect before "
"""With the marker, it is a message after which another connection reads on."""

length_at = UINT32.unpack_from


class Position(BaseModel):
    lsn: int
    """All transactions that committed before it are applied."""
    last_commit: int
    last_time: int
    """Where and when the last of them committed. It tells one history of the log from another."""


class Batch(NamedTuple):
    changes: dict[str, Changes]
    position: Position | None
    """None if it ends within a transaction, or the target would lack a part of one."""
    has_marker: bool
    """The marker is in it, or came before it."""


class Decoder:
    """`marker` is the content of a message in the log. `repeated` names the first transaction,
    if that is one which is already applied."""

    def __init__(self, relations: Relations, marker: bytes, repeated: Position | None) -> None:
        self.size = 0
        """Of what was decoded since the last batch."""
        self.missing = 1
        """How many more bytes it needs at least. 0 while it has some to decode."""
        self.has_marker = self.reconnects = False
        self._relations, self._marker, self._repeated = relations, marker, repeated
        self._data, self._at = PADDING, 0
        self._transaction: int | None = None
        self._lsn = self._last_commit = self._last_time = 0
        self._is_seen = self._is_marking = self._is_reconnecting = False
        self._routes: dict[bool, dict[int, Route | None]] = {True: {}, False: {}}
        """By whether the snapshot sees the transaction, and by relation."""

    @property
    def is_between_transactions(self) -> bool:
        return self._transaction is None

    def add(self, pieces: list[bytes]) -> None:
        self._data = b"".join([self._data[self._at : -len(PADDING)], *pieces, PADDING])
        self._at = self.missing = 0

    def forget_rest(self) -> int:
        """Gives the position from which another connection sends what it has not decoded."""
        self._data, self._at, self.missing, self.reconnects = PADDING, 0, 1, False
        return self._lsn

    def decode(self, *, until_commit: bool) -> None:
        """Goes on to the end of its bytes, or to the commit of one of its own messages."""
        data, at, head = self._data, self._at, HEAD.unpack_from
        size, routes = len(data) - len(PADDING), self._routes[self._is_seen]
        while True:
            outer, length, inner, kind, oid = head(data, at)
            end = at + 1 + length
            if end > size or at + 5 > size:
                self.missing = end - size if at + 5 <= size else 1
                break
            start, at = at, end
            if outer != COPY_DATA or inner != LOG_DATA:
                self._take_other(data[start:end])
            elif kind in (INSERT, UPDATE, DELETE):
                route = routes[oid] if oid in routes else self._route(oid)
                if route is not None:
                    take_change(route, kind, data, start + HEAD.size)
            elif self._take(data[start + BODY - 1 : end], until_commit):
                break
            else:
                routes = self._routes[self._is_seen]
        self.size += at - self._at
        self._at = at

    def batch(self) -> Batch:
        self.size, position = 0, None
        is_whole = self.has_marker or not self._relations.has_gaps
        if self.is_between_transactions and self._last_commit and is_whole:
            position = Position(
                lsn=self._lsn, last_commit=self._last_commit, last_time=self._last_time
            )
        changed = (each for each in self._relations.collapsers.values() if each.has_changes)
        return Batch({each.name: each.take() for each in changed}, position, self.has_marker)

    def _route(self, oid: int) -> Route | None:
        if self._repeated:
            return None
        route = self._relations.route(oid, self._transaction or 0, is_seen=self._is_seen)
        self._routes[self._is_seen][oid] = route
        return route

    def _take(self, message: bytes, until_commit: bool) -> bool:
        """Whether to stop after it."""
        match message[:1]:
            case b"B":
                commit, time, transaction = BEGIN.unpack_from(message, 1)
                if (last := self._repeated) and (commit, time) != (
                    last.last_commit,
                    last.last_time,
                ):
                    raise StartOver(lost=OTHER_HISTORY)
                self._transaction = transaction
                self._is_seen = not self.has_marker and self._relations.snapshot.sees(transaction)
            case b"C":
                self._last_commit, self._lsn, self._last_time = COMMIT.unpack_from(message, 1)
                self._transaction = self._repeated = None
                is_marker, self._is_marking = self._is_marking, False
                self.has_marker |= is_marker
                self.reconnects, self._is_reconnecting = self._is_reconnecting, False
                return until_commit or is_marker or self.reconnects
            case b"R":
                oid = self._relations.describe(message[1:])
                for routes in self._routes.values():
                    routes.pop(oid, None)
            case b"T" if not self._repeated:
                oids = [oid for (oid,) in UINT32.iter_unpack(message[6:])]
                self._relations.truncate(oids, self._transaction or 0, is_seen=self._is_seen)
            case b"M" if message.endswith(RECONNECT.encode() + self._marker):
                self._is_reconnecting = True
            case b"M" if message.endswith(self._marker):
                self._is_marking = True
        return False

    def _take_other(self, message: bytes) -> None:
        if message[:1] == b"E":
            fields = {field[:1]: field[1:] for field in message[5:].split(b"\0")}
            said = b"\n".join(filter(None, (fields.get(key) for key in (b"M", b"D", b"H"))))
            raise DatabaseError(f"cannot read the source's log: {said.decode(errors='replace')}")
        if message[:1] in b"cCZ":
            raise DatabaseError("the source has stopped sending its log", refused=False)
        if message[:1] + message[5:6] == b"dk" and self.is_between_transactions:
            self._lsn = max(self._lsn, LSN.unpack_from(message, 6)[0])


def take_change(route: Route, kind: int, data: bytes, at: int) -> None:
    collapser, arranged, _ = route
    cells, end = cells_at(data, at + 1)
    old = None
    if data[at] != NEW_ROW:
        old = without_unsent(cells, route) if kind == UPDATE else cells
        old = arranged(old) if arranged else old
        if kind == DELETE:
            collapser.delete(old)
            return
        cells, _end = cells_at(data, end + 1)
    if arranged:
        cells = arranged(cells)
    if kind == INSERT:
        collapser.insert(cells)
    else:
        collapser.update(old, cells)


def cells_at(data: bytes, at: int) -> tuple[Cells, int]:
    """A row's cells, and where it ends."""
    cells = []
    at += 2
    for _ in range(data[at - 2] * 256 + data[at - 1]):
        if data[at] == TEXT:
            start = at + 5
            at = start + length_at(data, at + 1)[0]
            cells.append(data[start:at])
        else:
            cells.append(NO_VALUE if data[at] == NULL else UNCHANGED)
            at += 1
    return cells, at
