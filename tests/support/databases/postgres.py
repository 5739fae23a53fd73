import uuid
from urllib.parse import urlsplit

from tests.support.databases.engine import Engine, Value
from tests.support.stack import ask


class Postgres(Engine):
    product = "PostgreSQL"
    tables = "select relname from pg_stat_user_tables"
    endless_rows = "select generate_series(1, 99999999999)"
    endless_work = "select pg_sleep(9999)"
    denial = "read-only transaction"
    values = (
        Value("bigint", "9007199254740993", 2**53 + 1, "bigint", "9007199254740993"),
        Value("numeric(5, 2)", "1.1", "1.10", "numeric(5,2)", "1.10"),
        Value("real", "1234567", 1234567.0, "real", "1.234567e+06"),
        Value("bytea", r"'\x00ff'", r"\x00ff", "bytea", r"\x00ff"),
        Value("int[]", "'{1,NULL}'", [1, None], "integer[]", "{1,NULL}"),
    )

    def new_database(self, request, name):
        return request.getfixturevalue("stack").new_database()

    def ask(self, url, *statements):
        return [ask(url, statement) for statement in statements][-1]

    def read_only(self, url):
        user, parts = f"reader_{uuid.uuid4().hex[:12]}", urlsplit(url)
        self.ask(
            url,
            f"create user {user} password 'only-reads'",
            f"alter user {user} set default_transaction_read_only = on",
            f"revoke temporary on database {parts.path[1:]} from public",
            f"grant select on all tables in schema public to {user}",
        )
        place = f"{user}:only-reads@{parts.hostname}:{parts.port}"
        return {"url": parts._replace(netloc=place).geturl()}

    def is_working(self, url):
        found = "select 1 from pg_stat_activity where wait_event = 'PgSleep' "
        return bool(ask(url, found + "and datname = current_database()"))
