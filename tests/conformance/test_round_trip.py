"""Values of every kind go from Postgres into a created table, and come back unchanged."""

import json
import random
import struct
import uuid
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import psycopg
import pytest

from tests.support.databases import TARGETS

PIECES = [*"ab '\"\\\t\n\r\f\v\b\x1a,{}%é😀", "\\N", "NULL", "\\.", "\\x00", "'\\N'"]


COLUMNS = {
    "id integer": None,
    "flag boolean": lambda r: r.random() < 0.5,
    "big bigint": lambda r: r.choice([-(2**63), 2**63 - 1, r.getrandbits(40)]),
    "exact numeric(38, 12)": lambda r: Decimal(f"{r.randrange(-(10**37), 10**37)}e-12"),
    "double float8": lambda r: r.choice([5e-324, 1.7976931348623157e308, r.uniform(-1, 1) * 1e20]),
    "single real": lambda r: struct.unpack("f", struct.pack("f", r.uniform(-9, 9)))[0],
    "words text": lambda r: words(r),
    "short varchar(20)": lambda r: words(r),
    "data bytea": lambda r: r.randbytes(r.randrange(9)),
    "day date": lambda r: moment(r).date(),
    "clock time": lambda r: moment(r).time(),
    "naive timestamp": lambda r: moment(r),
    "zoned timestamptz": lambda r: moment(r).replace(tzinfo=UTC),
    "span interval": lambda r: timedelta(days=r.randrange(-9, 9), microseconds=r.getrandbits(36)),
    "key uuid": lambda r: uuid.UUID(int=r.getrandbits(128)),
    "doc json": lambda r: json.dumps({"a": [words(r), r.random(), r.getrandbits(99), None]}),
    "numbers numeric(9, 3)[]": lambda r: [Decimal(r.randrange(999)) / 8, None][: r.randrange(3)],
    "texts text[]": lambda r: [words(r), None, words(r)],
    "bits bit(5)": lambda r: f"{r.getrandbits(5):05b}",
}


RARER = {
    "blobs bytea[]": lambda r: [r.randbytes(r.randrange(3)), None, rb"\x00"],
    "flags boolean[]": lambda r: [True, None, False],
    "doubles float8[]": lambda r: [r.uniform(-180, 180), float("nan"), float("-inf")],
    "moments timestamptz[]": lambda r: [moment(r).replace(tzinfo=UTC)],
    "spans interval[]": lambda r: [timedelta(days=-1, microseconds=r.getrandbits(36))],
    "docs json[]": lambda r: ['"1"', "1", '{"a": [null]}', "null", None],
    "exacts numeric(38, 12)[]": lambda r: [Decimal(f"{r.getrandbits(120)}e-12")],
    "address inet": lambda r: r.choice(["::1", "10.0.0.1/8"]),
    "padded char(3)": lambda r: r.choice(["", "a", " a "]),
    "price money": lambda r: Decimal(r.randrange(-9999, 9999)) / 100,
}


def words(r):
    return "".join(r.choices(PIECES, k=r.randrange(5)))


def moment(r):
    return datetime.fromisoformat("1800-01-01") + timedelta(microseconds=r.getrandbits(53))


def printed(db, table):
    return db(f"select t::text from {table} t order by id")


def seeded(home, columns=COLUMNS):
    table = ", ".join('"{}" {}'.format(*column.split(" ", 1)) for column in columns)
    name, r = home.url.rpartition("/")[2], random.Random(5)
    home(
        f"alter database {name} set timezone = 'Asia/Kathmandu'",
        f"alter database {name} set intervalstyle = sql_standard",
        f"create table sent ({table}); create table back ({table})",
    )
    makers = list(columns.values())[1:]
    with psycopg.connect(home.url) as link, link.cursor().copy("copy sent from stdin") as copy:
        for number in range(300):
            copy.write_row([number, *(None if r.random() < 0.1 else make(r) for make in makers)])
    return home


@pytest.mark.parametrize("kind", TARGETS)
def test_seeded_rows_come_back_from_each_database_as_they_left(sync, database, kind):
    home, away = seeded(database("postgres"), COLUMNS | RARER), database(kind)
    assert sync(home.at("sent"), away.at("t", create=True), partition_key="id") == 300
    assert sync(away.at("t"), home.at("back"), partition_key="id") == 300
    assert printed(home, "back") == printed(home, "sent")
    assert sync(away.at("t"), away.at("again", create=True)) == 300
    sync(away.at(sql="select * from again"), home.at("back"), mode="overwrite")
    assert printed(home, "back") == printed(home, "sent")
