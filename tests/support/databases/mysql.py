import uuid
from typing import ClassVar
from urllib.parse import urlsplit

from tests.support.databases.engine import Engine, Value
from tests.support.mariadb import ask

POINT = "0000000001010000" + "0" * 34


class MariaDB(Engine):
    product = "MariaDB"
    server = "mariadb"
    types: ClassVar = Engine.types | {"time": "datetime(6)"}
    endless_rows = "select seq from seq_1_to_99999999999"
    # Unlike SLEEP, it does not notice that its client has gone.
    endless_work = "select benchmark(99999999999, md5('a'))"
    denial = "command denied"
    values = (
        Value("bigint", "9007199254740993", 2**53 + 1, "bigint", "9007199254740993"),
        Value("decimal(5, 2)", "1.1", "1.10", "numeric(5,2)", "1.10"),
        Value("blob", "x'00ff'", r"\x00ff", "bytea", r"\x00ff"),
        Value("bigint unsigned", str(2**64 - 1), str(2**64 - 1), "numeric", str(2**64 - 1)),
        Value("mediumint", "-8388608", -8388608, "integer", "-8388608"),
        Value("int(5) zerofill", "42", 42, "bigint", "42"),
        Value("year", "2027", 2027, "smallint", "2027"),
        Value("float", "1234567", 1234567.0, "real", "1.234567e+06"),
        Value("float", "0.1", 0.1, "real", "0.1"),
        Value("float", "3.402823466e38", 3.4028235e38, "real", "3.4028235e+38"),
        Value("double", "1e0 / 3", 1 / 3, "double precision", "0.3333333333333333"),
        Value("double(10, 2)", "1.14", 1.14, "double precision", "1.14"),
        Value("double(10, 2)", "-0.01", -0.01, "double precision", "-0.01"),
        Value("bit(10)", "513", 513, "bit(10)", "1000000001"),
        Value("bit(8)", "53", 53, "bit(8)", "00110101"),
        Value("date", "'2027-01-04'", "2027-01-04", "date", "2027-01-04"),
        Value("time(0)", "'25:30:00'", "25:30:00", "interval", "25:30:00"),
        Value("time(2)", "'-0:00:01.5'", "-00:00:01.50", "interval", "-00:00:01.5"),
        Value(
            "datetime(3)",
            "'2027-01-04'",
            "2027-01-04T00:00:00.000",
            "timestamp without time zone",
            "2027-01-04 00:00:00",
        ),
        Value("char(2) charset latin1", "'é'", "é", "character varying(2)", "é"),
        Value("enum('😀', '1')", "'😀'", "😀", "text", "😀"),
        Value("set('x', 'y')", "'x,y'", "x,y", "text", "x,y"),
        Value("point", "point(0, 0)", rf"\x{POINT}", "bytea", rf"\x{POINT}"),
        Value("int", "null", None, "integer", None),
    )

    def new_database(self, request, name):
        return request.getfixturevalue(self.server).new_database()

    def ask(self, url, *statements):
        return [ask(url, statement) for statement in statements][-1]

    def read_only(self, url):
        user, parts = f"reader_{uuid.uuid4().hex[:12]}", urlsplit(url)
        self.ask(
            url,
            f"create user {user} identified by 'only-reads'",
            f"grant select on {parts.path[1:]}.* to {user}",
        )
        place = f"{user}:only-reads@{parts.hostname}:{parts.port}"
        return {"url": parts._replace(netloc=place).geturl()}

    def is_working(self, url):
        found = "select 1 from information_schema.processlist where db = database() "
        return bool(ask(url, found + "and info like 'select benchmark%'"))


class MySQL(MariaDB):
    product = "MySQL 8.4"
    server = "mysql_server"
    is_wide = True
    # It has no series that streams, but a product without a hash join does.
    endless_rows = "with recursive r(n) as (select 1 union all select n + 1 from r where n < 999) "
    endless_rows += "select /*+ no_bnl() */ row_number() over () from r a, r b, r c, r d"
    values = (*MariaDB.values, Value("json", "'[1.5]'", [1.5], "json", "[1.5]"))
