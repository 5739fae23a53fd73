"""A mock of SQL Server: TDS 7.4, as far as FreeTDS uses it for batches."""

import re
import sqlite3
import ssl
from datetime import date
from decimal import Decimal
from struct import pack, unpack, unpack_from
from uuid import UUID

from tests.support.mocks.server import (
    PASSWORD,
    USER,
    RefusedError,
    Session,
    limits_of,
    moment,
)

DATABASE, VERSION = "shop", "Microsoft SQL Server 2022 (a mock)"
BATCH, REPLY, ATTENTION, PRELOGIN = 1, 4, 6, 18
INFO, ERROR = 0xAB, 0xAA
MORE, FAILED, COUNTED, CANCELLED = 1, 2, 16, 32
NO_ENCRYPTION, ENCRYPTION_REQUIRED = 2, 3
ROOM = 4096 - 8
LATIN_1 = bytes.fromhex("0904d00034")
INTEGERS = {"tinyint": 1, "smallint": 2, "int": 4, "bigint": 8}
IN_SQLITE = {
    r"\bN'": "'",
    r"CAST\(('[^']*') AS datetime2\)": r"\1",
    r"CAST\(('[^']*') AS datetime\)": r"\1",
    r"\bsys\.": "",
    r"\blen\(": "length(",
    r"DB_NAME\(\)": f"'{DATABASE}'",
    "@@VERSION": f"'{VERSION}' || char(10) || 'Copyright'",
}


def wide(text, count="B"):
    data = text.encode("utf-16-le", "surrogatepass")
    return pack(f"<{count}", len(data) // 2) + data


def token(kind, body):
    return pack("<BH", kind, len(body)) + body


def done(status=0, count=0):
    return pack("<BHHQ", 0xFD, status, 0, count)


def message(kind, number, text, severity=0, line=1):
    start = pack("<IBB", number, 1, severity) + wide(text, "H")
    return token(kind, start + wide("mock") + wide("") + pack("<I", line))


def days(day, since=date.min):
    return (day - since).days


def timed(name, scale, text):
    second, nanos = moment(f"2000-01-01 {text}" if name == "time" else text)
    seconds = second.hour * 3600 + second.minute * 60 + second.second
    if name == "smalldatetime":
        return pack("<HH", days(second.date(), date(1900, 1, 1)), seconds // 60)
    if name == "datetime":
        ticks = seconds * 300 + round(nanos * 300 / 10**9)
        return pack("<iI", days(second.date(), date(1900, 1, 1)), ticks)
    units = (seconds * 10**9 + nanos) // 10 ** (9 - scale)
    clock = units.to_bytes(3 + (scale > 2) + (scale > 4), "little")
    day = days(second.date()).to_bytes(3, "little")
    if name == "datetimeoffset":
        minutes = int(f"{text[-6]}1") * (int(text[-5:-3]) * 60 + int(text[-2:]))
        return clock + day + pack("<h", minutes)
    return {"date": day, "time": clock, "datetime2": clock + day}[name]


def scaled(value, scale):
    return int(f"{Decimal(value):.{scale}f}".replace(".", ""))


def short(data):
    return b"\0" if data is None else bytes([len(data)]) + data


def long(data):
    return b"\xff\xff" if data is None else pack("<H", len(data)) + data


def chunked(data):
    if data is None:
        return b"\xff" * 8
    return pack("<Q", len(data)) + (pack("<I", len(data)) + data if data else b"") + bytes(4)


def variant(data):
    """That holds an int."""
    return bytes(4) if data is None else pack("<I", 6) + b"\x38\0" + data


def type_of(declared):
    """Its TYPE_INFO, how a value becomes bytes, and how those or None are framed."""
    name, *limits = limits_of(declared)
    size, scale = INTEGERS.get(name), limits[-1] if limits else 7
    if size:
        return bytes([0x26, size]), lambda v: v.to_bytes(size, "little", signed=size > 1), short
    if name == "decimal":
        digits = lambda v: abs(scaled(v, scale)).to_bytes(16, "little")  # noqa: E731
        return bytes([0x6A, 17, *limits]), lambda v: bytes([Decimal(v) >= 0]) + digits(v), short
    if name in ("time", "datetime2", "datetimeoffset"):
        code = 0x29 + ("time", "datetime2", "datetimeoffset").index(name)
        return bytes([code, scale]), lambda v: timed(name, scale, v), short
    length, frame = (pack("<H", limits[0] * 2), long) if limits else (b"\xff\xff", chunked)
    utf16 = lambda v: v if isinstance(v, bytes) else v.encode("utf-16-le")  # noqa: E731
    return {
        "bit": (b"\x68\1", lambda v: bytes([v]), short),
        "real": (b"\x6d\4", lambda v: pack("<f", v), short),
        "float": (b"\x6d\x08", lambda v: pack("<d", v), short),
        "money": (b"\x6e\x08", lambda v: pack("<iI", *divmod(scaled(v, 4), 2**32)), short),
        "smallmoney": (b"\x6e\4", lambda v: pack("<i", scaled(v, 4)), short),
        "uniqueidentifier": (b"\x24\x10", lambda v: UUID(v).bytes_le, short),
        "date": (b"\x28", lambda v: timed(name, 0, v), short),
        "datetime": (b"\x6f\x08", lambda v: timed(name, 0, v), short),
        "smalldatetime": (b"\x6f\4", lambda v: timed(name, 0, v), short),
        "nvarchar": (b"\xe7" + length + LATIN_1, utf16, frame),
        "varchar": (b"\xa7" + length + LATIN_1, lambda v: v.encode("cp1252"), frame),
        "varbinary": (b"\xa5" + length, bytes, frame),
        "xml": (b"\xf1\0", utf16, chunked),
        "hierarchyid": (b"\xf0\x7c\3" + wide("") * 2 + wide(name) + wide("", "H"), bytes, chunked),
        "sql_variant": (b"\x62\x49\x1f\0\0", lambda v: pack("<i", v), variant),
    }[name]


def table(columns, rows):
    types = [type_of(declared) for _, declared in columns]
    parts = [pack("<BH", 0x81, len(columns))]
    for (name, _), (info, _, _) in zip(columns, types, strict=True):
        parts.append(pack("<IH", 0, 1) + info + wide(name if name.isidentifier() else ""))
    for row in rows:
        parts.append(b"\xd1")
        for value, (_, encoded, framed) in zip(row, types, strict=True):
            parts.append(framed(None if value is None else encoded(value)))
    return b"".join(parts)


class SqlServer(Session):
    tls = None

    def serve(self):
        self.read()
        encryption = ENCRYPTION_REQUIRED if self.server.tls else NO_ENCRYPTION
        options = pack(">BHHBHHB", 0, 11, 6, 1, 17, 1, 0xFF)
        self.write(options + bytes([16, 0, 0, 0, 0, 0, encryption]))
        if self.server.tls:
            self.shake_hands()
        if not self.sign_in(self.read()[1]):
            return
        while True:
            kind, body = self.read()
            if kind == BATCH:
                self.write(self.batch(body[unpack_from("<I", body)[0] :].decode("utf-16-le")))
            elif kind == ATTENTION:
                self.server.sleepers.discard(self.number)
                self.write(done(CANCELLED))

    def shake_hands(self):
        """TLS's own messages travel in PRELOGIN packets. From then on, packets travel in TLS."""
        self.arrived, self.leaving = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.server.tls.maximum_version = ssl.TLSVersion.TLSv1_2
        tls = self.server.tls.wrap_bio(self.arrived, self.leaving, server_side=True)
        while self.tls is None:
            self.arrived.write(self.read()[1])
            try:
                tls.do_handshake()
            except ssl.SSLWantReadError:
                self.write(self.leaving.read(), PRELOGIN)
            else:
                self.write(self.leaving.read(), PRELOGIN)
                self.tls = tls

    def receive(self, size):
        if self.tls is None:
            return super().receive(size)
        data = b""
        while len(data) < size:
            try:
                data += self.tls.read(size - len(data)) or super().receive(1)
            except ssl.SSLWantReadError:
                head = super().receive(5)
                self.arrived.write(head + super().receive(unpack(">3xH", head)[0]))
        return data

    def read(self):
        body, is_last = b"", False
        while not is_last:
            kind, status, size = unpack(">BBH4x", self.receive(8))
            body, is_last = body + self.receive(size - 8), status & 1
        return kind, body

    def write(self, body, kind=REPLY):
        for at in range(0, len(body), ROOM):
            part, is_last = body[at : at + ROOM], at + ROOM >= len(body)
            packet = pack(">BBHHH", kind, is_last, len(part) + 8, self.number, 0) + part
            if self.tls:
                self.tls.write(packet)
                packet = self.leaving.read()
            self.request.sendall(packet)

    def sign_in(self, login):
        def field(at):
            start, count = unpack_from("<HH", login, at)
            return login[start : start + count * 2]

        password = bytes((b ^ 0xA5) >> 4 | ((b ^ 0xA5) & 15) << 4 for b in field(44))
        user, password, self.name, database = (
            each.decode("utf-16-le") for each in (field(40), password, field(48), field(68))
        )
        refusal = b""
        if database != DATABASE:
            text = f'Cannot open database "{database}" requested by the login. The login failed.'
            refusal = message(ERROR, 4060, text, 11)
        if refusal or (user, password) != (USER, PASSWORD):
            refusal += message(ERROR, 18456, f"Login failed for user '{user}'.", 14)
            self.write(refusal + done(FAILED))
            return False
        self.write(
            token(0xE3, b"\1" + wide(database) + wide("master"))
            + message(INFO, 5701, f"Changed database context to '{database}'.")
            + token(0xE3, b"\7" + short(LATIN_1) + b"\0")
            + token(0xAD, b"\1\x74\0\0\4" + wide("Microsoft SQL Server") + b"\x10\0\0\0")
            + done()
        )
        return True

    def batch(self, sql):
        """An error ends it and its transaction, as with XACT_ABORT."""
        self.server.heard.append(sql)
        reply, status, count = b"", None, 0
        for statement in re.finditer(r"(?:[^;'\s]|'[^']*')(?:[^;']|'[^']*')*", sql):
            reply += b"" if status is None else done(status | MORE, count)
            try:
                tokens, count = self.statement(statement[0])
            except RefusedError as error:
                self.link.rollback()
                line = sql.count("\n", 0, statement.start()) + 1
                return reply + message(ERROR, *error.args, 16, line) + done(FAILED)
            if tokens is None:
                return b""
            reply, status, count = reply + tokens, COUNTED * (count >= 0), max(count, 0)
        return reply + done(status or 0, count)

    def statement(self, sql):
        """Its tokens and its count of rows. No tokens, if it is left to be cancelled."""
        first = sql.split()[0].upper()
        if first == "WAITFOR":
            return self.sleep(), -1
        if first == "SHUTDOWN":
            raise EOFError
        if first == "PRINT":
            return message(INFO, 0, sql.split("'")[1]), -1
        if raised := re.fullmatch(r"(?i)RAISERROR\('(.*)', (\d+), 1\)", sql):
            if (severity := int(raised[2])) > 10:
                raise RefusedError(50000, raised[1])
            return message(INFO, 50000, raised[1], severity), -1
        if killed := re.fullmatch(r"BEGIN TRY KILL (\d+) END TRY BEGIN CATCH END CATCH", sql):
            self.kill(int(killed[1]))
        elif sql == "IF @@TRANCOUNT > 0 ROLLBACK":
            self.link.rollback()
        elif first not in ("SET", "USE"):
            return self.in_sqlite(sql)
        return b"", -1

    def in_sqlite(self, sql):
        if "dm_exec_sessions" in sql:
            columns = "session_id, program_name"
            self.list_sessions("dm_exec_sessions", columns, lambda s: (s.number, s.name))
        state = {
            "@@TRANCOUNT": str(int(self.link.in_transaction)),
            r"HAS_PERMS_BY_NAME\(.*?\)": str(int(self.server.may_kill)),
        }
        for pattern, replacement in (IN_SQLITE | state).items():
            sql = re.sub(pattern, replacement, sql)
        try:
            columns, rows, count = self.ask(sql, whole="int", text="nvarchar(4000)")
        except sqlite3.Error as error:
            raise RefusedError(208, f"{error}.") from None
        return (table(columns, rows), len(rows)) if columns else (b"", count)
