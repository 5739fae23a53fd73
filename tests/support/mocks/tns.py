"""A mock of Oracle: TNS packets and the TTC messages in them, as python-oracledb uses them."""

import hashlib
import io
import itertools
import re
import secrets
import sqlite3
from decimal import Decimal
from struct import pack, unpack, unpack_from

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.support.mocks.server import (
    PASSWORD,
    USER,
    RefusedError,
    Session,
    limits_of,
    moment,
)

SERVICE, VERSION = "shop", "12.1.0.2.0"
ACCEPT, REFUSE, DATA, MARKER = 2, 4, 6, 12
FETCH, LOGOFF, COMMIT, ROLLBACK, EXECUTE, PASSWORD_GIVEN, USER_GIVEN = 5, 9, 14, 15, 94, 115, 118
PIGGYBACK, CLOSE_CURSORS = 17, 105
PARSES, DEFINES, EXECUTES, FETCHES, COMMITS = 1, 0x10, 0x20, 0x40, 0x100
FIELD_VERSION = 7
"""That of 12.1, whose messages have the fewest fields."""
ROOM = 8192 - 10
CODES = {
    "VARCHAR2": 1,
    "NVARCHAR2": 1,
    "NUMBER": 2,
    "DATE": 12,
    "RAW": 23,
    "CHAR": 96,
    "BINARY_FLOAT": 100,
    "BINARY_DOUBLE": 101,
    "OBJECT": 109,
    "CLOB": 112,
    "BLOB": 113,
    "JSON": 119,
    "VECTOR": 127,
    "TIMESTAMP": 180,
    "TIMESTAMP_TZ": 181,
    "INTERVAL_YM": 182,
    "INTERVAL_DS": 183,
    "TIMESTAMP_LTZ": 231,
    "BOOLEAN": 252,
    "JSON_TEXT": 1,
    "JSON_CLOB": 112,
}
LONG = ("CLOB", "BLOB", "VECTOR", "JSON_CLOB")
"""Sent only once the client has defined what it wants them as."""
IN_SQLITE = {
    r"\b(?:TIMESTAMP|DATE) ('[^']*')": r"\1",
    r"CAST\((\S+) AS TIMESTAMP\(9\) WITH TIME ZONE\)": r"\1",
    r"JSON_SERIALIZE\((\S+) RETURNING CLOB\)": r"\1 AS serialized",
    r"(?i) FROM dual\b": "",
    "serial#": "serial",
}


def number(value):
    data = value.to_bytes((value.bit_length() + 7) // 8, "big")
    return bytes([len(data)]) + data


def numbers(*values):
    return b"".join(map(number, values))


def sized(data):
    if len(data) < 253:
        return bytes([len(data)]) + data
    return b"\xfe" + number(len(data)) + data + b"\0"


def counted(text):
    return number(len(text.encode())) + (sized(text.encode()) if text else b"")


def pairs(**values):
    """A verifier's type stands where the others have flags."""
    parts = (
        counted(key) + counted(value) + number(0x4815 * (key == "AUTH_VFR_DATA"))
        for key, value in values.items()
    )
    return b"\x08" + number(len(values)) + b"".join(parts)


def ending(code=0, text="", *, cursor=0, count=0, offset=0, flags=0, pending=False):
    """The message that ends each reply, whether or not it is an error."""
    start = b"\4" + numbers(2 * pending, 0, 0, 0, 0, 0, cursor, offset) + bytes([0] * 5 + [flags])
    said = sized(f"ORA-{code:05}: {text}\n".encode()) if code else b""
    return start + bytes(14) + numbers(code, count) + said


def decimal(value):
    """In base 100, after its exponent. A negative one is inverted."""
    negative, digits, _ = (value := Decimal(value)).as_tuple()
    if not value:
        return b"\x80"
    exponent, is_odd = divmod(value.adjusted(), 2)
    text = ("0" * (not is_odd) + "".join(map(str, digits))).rstrip("0")
    places = [int(text[at : at + 2].ljust(2, "0")) for at in range(0, len(text), 2)]
    if negative:
        return bytes([62 - exponent, *(101 - p for p in places), *[102] * (len(places) < 20)])
    return bytes([193 + exponent, *(p + 1 for p in places)])


def floating(data):
    return bytes(b ^ 255 for b in data) if data[0] & 128 else bytes([data[0] | 128]) + data[1:]


def timed(text):
    second, nanos = moment(text)
    year, month, day, *clock = second.timetuple()[:6]
    whole = bytes([year // 100 + 100, year % 100 + 100, month, day, *(n + 1 for n in clock)])
    return whole + (pack(">I", nanos) if nanos else b"")


def cell(declared, value):
    name = limits_of(declared)[0]
    encoded = {
        "NUMBER": decimal,
        "BINARY_FLOAT": lambda v: floating(pack(">f", float(v))),
        "BINARY_DOUBLE": lambda v: floating(pack(">d", float(v))),
        "NVARCHAR2": lambda v: v.encode("utf-16-be"),
        "BOOLEAN": lambda v: b"\1\1" if v else b"\0",
        **dict.fromkeys(("DATE", "TIMESTAMP"), timed),
        **dict.fromkeys(("RAW", "BLOB"), bytes),
    }.get(name, str.encode)
    return sized(b"" if value is None else encoded(value)) + bytes(2 * (name in LONG))


def described(columns):
    parts = [b"\x10\0" + numbers(0, len(columns)) + b"\0"]
    for name, declared in columns:
        kind, *limits = limits_of(declared)
        precision, scale = [0, 0, *limits][-2:] if limits else (0, -127 * (kind == "NUMBER"))
        form = 2 if kind == "NVARCHAR2" else int(CODES[kind] in (1, 96, 112))
        parts += [
            pack("BBbb", CODES[kind], 0, precision, scale) + numbers(4000, 0, 0, 0, 0, 0),
            bytes([form]) + number(4000) + b"\1\0" + counted(name),
            counted("ETL") + counted("POINT") if kind == "OBJECT" else bytes(2),
            numbers(0, 0x100 * kind.startswith("JSON_")),
        ]
    return b"".join(parts) + bytes(6)


def to_char(value, form=""):
    """Of a time, in the two forms that Headrace asks for. Intervals are kept as Oracle's text."""
    if value is None or not form:
        return value
    whole, digits, zone = re.fullmatch(r"(.{19})\.?(\d*)(.*)", value).groups()
    assert form == "SYYYY-MM-DD HH24:MI:SS.FF9" + "TZH:TZM" * bool(zone)
    return f" {whole}.{digits:0<9}{zone}"


def aes(key, data, way):
    cipher = getattr(Cipher(algorithms.AES(key), modes.CBC(bytes(16))), way)()
    return cipher.update(data)


class Request(io.BytesIO):
    def byte(self):
        return self.read(1)[0]

    def number(self):
        return int.from_bytes(self.read(self.byte()), "big")

    def fields(self, layout):
        """`n` is a number, and `b` a byte."""
        return [self.number() if kind == "n" else self.byte() for kind in layout]

    def sized(self):
        if (size := self.byte()) != 0xFE:
            return self.read(size)
        return b"".join(map(self.read, iter(self.number, 0)))

    def counted(self):
        return self.sized().decode() if self.number() else ""


class Oracle(Session):
    header = ">H2xB3x"

    def serve(self):
        if self.server.tls:
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        if not self.accept():
            return
        self.link.create_function("TO_CHAR", -1, to_char)
        self.server.types["serialized"] = "CLOB"
        self.cursors = {}
        self.read()
        capabilities = bytes([0] * 7 + [FIELD_VERSION] + [0] * 40)
        charsets = pack("<HBH", 873, 1, 0) + pack(">H9xH", 11, 2000)
        self.reply(b"\1\6\0a mock\0" + charsets + sized(capabilities) + sized(bytes(7)))
        self.read()
        self.reply(b"\2\0\0")
        while (body := self.read()[1]) != b"\0\x40":
            if body[:2] != b"\1\0":  # a cancel that came late
                self.reply(self.call(Request(body[2:])))
            else:
                self.reply(self.interrupted())

    def read(self):
        size, kind = unpack(self.header, self.receive(8))
        return kind, self.receive(size - 8)

    def write(self, kind, body):
        self.request.sendall(pack(self.header, len(body) + 8, kind) + body)

    def reply(self, body):
        for at in range(0, len(body), ROOM):
            self.write(DATA, bytes(2) + body[at : at + ROOM])

    def accept(self):
        body = self.read()[1]
        if unpack_from(">H", body, 16)[0] > len(body) - 66:
            body = self.read()[1]
        if not re.search(rf"(?i)\((?:SERVICE_NAME|SID)={SERVICE}\)".encode(), body):
            refusal = b"(DESCRIPTION=(ERR=12514))"
            self.write(REFUSE, pack(">2xH", len(refusal)) + refusal)
            return False
        self.write(ACCEPT, pack(">H22xI", 315, 8192))
        self.header = ">IB3x"
        return True

    def call(self, request):
        kind, function, _ = request.read(3)
        while kind == PIGGYBACK:
            if function == CLOSE_CURSORS:
                request.fields("n" * request.fields("bn")[1])
            else:
                request.fields("bbn" + "bn" * 9)
                self.name = request.sized().decode()
            kind, function, _ = request.read(3)
        try:
            if function in (USER_GIVEN, PASSWORD_GIVEN):
                return self.sign_in(function, request) + ending()
            if function in (FETCH, EXECUTE):
                return (
                    self.execute(request)
                    if function == EXECUTE
                    else self.rows(*request.fields("nn"))
                )
        except RefusedError as error:
            code, text, *offset = error.args
            return ending(code, text, offset=sum(offset), pending=self.link.in_transaction)
        {COMMIT: self.link.commit, ROLLBACK: self.link.rollback, LOGOFF: self.link.commit}[
            function
        ]()
        return b"\x09" + numbers(0, 0)

    def sign_in(self, function, request):
        """By the 12c verifier: each side sends half a key, under the password's hash."""
        count, user = request.fields("bnnbnbb")[4], request.sized().decode()
        given = {request.counted(): (request.counted(), request.number())[0] for _ in range(count)}
        salt = b"salt" * 4
        derived = hashlib.pbkdf2_hmac(
            "sha512", PASSWORD.encode(), salt + b"AUTH_PBKDF2_SPEEDY_KEY", 1
        )
        verifier = hashlib.sha512(derived + salt).digest()[:32]
        if function == USER_GIVEN:
            self.half = secrets.token_bytes(32)
            return pairs(
                AUTH_SESSKEY=aes(verifier, self.half, "encryptor").hex(),
                AUTH_VFR_DATA=salt.hex(),
                AUTH_PBKDF2_CSK_SALT=salt.hex(),
                AUTH_PBKDF2_VGEN_COUNT="1",
                AUTH_PBKDF2_SDER_COUNT="1",
            )
        halves = aes(verifier, bytes.fromhex(given["AUTH_SESSKEY"]), "decryptor") + self.half
        key = hashlib.pbkdf2_hmac("sha512", halves.hex().upper().encode(), salt, 1, 32)
        password = aes(key, bytes.fromhex(given["AUTH_PASSWORD"]), "decryptor")[16:]
        if (user, password[: -password[-1]]) != (USER, PASSWORD.encode()):
            raise RefusedError(1017, "invalid username/password; logon denied")
        return pairs(
            AUTH_SVR_RESPONSE=aes(key, bytes(16) + b"SERVER_TO_CLIENT", "encryptor").hex(),
            AUTH_SESSION_ID=str(self.number),
            AUTH_SERIAL_NUM="1",
            AUTH_VERSION_NO=str(0x0C100200),
        )

    def execute(self, request):
        fields = request.fields("nnbnbnbbnnnbnbbbbbbnnbbbnbnnbnb")
        options, cursor, wanted = fields[0], fields[1], fields[9]
        if options & DEFINES:
            return self.rows(cursor, 0)
        sql = request.sized().decode()
        if options & EXECUTES:
            self.server.heard.append(sql)
        if (reply := self.command(sql)) is not None:
            return reply
        columns, rows, count = self.in_sqlite(sql)
        if options & COMMITS:
            self.link.commit()
        if not columns:
            return ending(count=max(count, 0), pending=self.link.in_transaction)
        cursor = len(self.cursors) + 1
        self.cursors[cursor] = columns, iter(rows)
        waits = not options & FETCHES or any(declared in LONG for _, declared in columns)
        warning = b""
        if "avg(" in sql:
            text = b"ORA-24347: Warning of a NULL column in an aggregate function"
            warning = b"\x0f" + numbers(24347, len(text), 0) + sized(text)
        return described(columns) + warning + self.rows(cursor, 0 if waits else wanted)

    def command(self, sql):
        """The reply to a statement that SQLite has nothing like."""
        if killed := re.search(r"ALTER SYSTEM KILL SESSION '+(\d+),1'+ IMMEDIATE", sql):
            self.kill(int(killed[1]))
            return ending() if "-31" in sql else ending(31, "session marked for kill")
        if "dbms_session.sleep" in sql:
            self.sleep()
            self.read()
            self.server.sleepers.discard(self.number)
            return self.interrupted()
        if sql == "shutdown":
            raise EOFError
        if sql.startswith("create procedure"):
            return ending(flags=0x20)
        return ending() if re.match("ALTER SESSION|begin", sql) else None

    def interrupted(self):
        self.write(MARKER, b"\1\0\1")
        self.read()
        self.write(MARKER, b"\1\0\2")
        text = "user requested cancel of current operation"
        return ending(1013, text, pending=self.link.in_transaction)

    def in_sqlite(self, sql):
        """As in Oracle, a change begins a transaction, and DDL commits."""
        written, first = sql, sql.split()[0].upper()
        if "v$session" in sql and self.server.may_kill:
            columns = "sid, serial, client_identifier, status"
            self.list_sessions("v$session", columns, lambda s: (s.number, 1, s.name, "INACTIVE"))
        if first in ("COMMIT", "CREATE", "DROP"):
            self.link.commit()
        elif first == "ROLLBACK":
            self.link.rollback()
        elif first in ("INSERT", "UPDATE", "DELETE") and not self.link.in_transaction:
            self.link.execute("begin")
        if first in ("COMMIT", "ROLLBACK"):
            return [], [], 0
        for pattern, replacement in IN_SQLITE.items():
            sql = re.sub(pattern, replacement, sql)
        try:
            return self.ask(sql, whole="NUMBER", text="VARCHAR2")
        except sqlite3.Error as error:
            name = str(error).rpartition(": ")[2]
            offset = max(written.encode().find(name.encode()), 0)
            raise RefusedError(942, "table or view does not exist", offset) from None

    def rows(self, cursor, wanted):
        columns, left = self.cursors[cursor]
        rows = list(itertools.islice(left, wanted))
        parts = [b"\6" + bytes(7)] * bool(rows)
        for row in rows:
            parts += [b"\7", *(cell(c[1], v) for c, v in zip(columns, row, strict=True))]
        end = (1403, "no data found") if len(rows) < wanted else ()
        return b"".join(parts) + ending(*end, cursor=cursor, pending=self.link.in_transaction)
