import uuid
from typing import ClassVar
from urllib.parse import urlsplit

from tests.support.databases.engine import Engine, Value
from tests.support.mariadb import ask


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

    def is_working(self, url, stack):
        found = "select 1 from information_schema.processlist where db = database() "
        return bool(ask(url, found + "and info like 'select benchmark%'"))
