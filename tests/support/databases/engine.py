"""What the conformance suite must know of a kind of database."""

from pathlib import Path
from typing import ClassVar, NamedTuple

from tests.support.file_locks import lock_holder


class Value(NamedTuple):
    declared: str
    literal: str
    cell: object
    """As a `query` gives it."""
    postgres_type: str
    """What `create` makes of it there."""
    postgres_text: str
    """As Postgres prints it in UTC."""


class Engine:
    product: str
    """Part of what a connection test prints."""
    is_wide = False
    """Slow or emulated, so only `make test-wide` runs it."""
    refusal = None
    """If it cannot be a target: part of the error that a load into it gets."""
    has_transactions = True

    types: ClassVar = {"int": "integer", "text": "varchar(20)", "time": "timestamp"}
    """All take NULL, and `time` keeps microseconds."""
    table_options = ""
    tables = "show tables"
    values: tuple[Value, ...]

    warning = "drop table if exists missing"
    """A statement that succeeds with no rows, and with a warning where there are any."""
    endless_rows: str
    """A query that gives 1, 2, 3 and so on."""
    endless_work: str
    """A query that gives nothing until it is stopped."""
    denial: str
    """Part of the error that a read-only user gets for an INSERT."""

    def new_database(self, request, name):
        """The URL of an empty database. Servers are fixtures, which `request` gives."""
        raise NotImplementedError

    def ask(self, url, *statements):
        """The rows of the last one, as a list of tuples, got without Headrace."""
        raise NotImplementedError

    def read_only(self, url):
        """A Connection's keys, for a user who may only read the tables that are there now."""
        raise NotImplementedError

    def is_working(self, url):
        """Whether `endless_work` is running."""
        raise NotImplementedError

    def time(self, text):
        """A literal for a column of `types["time"]`."""
        return f"'{text}'"


class Embedded(Engine):
    """A file, which a process of the executor opens."""

    scheme: str
    endless_work = "with recursive r(n) as (select 1 union all select n from r) "
    endless_work += "select count(*) from r"
    denial = "may not write"

    def new_database(self, request, name):
        url = f"{self.scheme}://{request.getfixturevalue('scratch')}/{name}.db"
        self.ask(url, "select 1")
        self.path(url).chmod(0o666)
        return url

    def path(self, url):
        return Path(url.partition("://")[2])

    def ask(self, url, *statements):
        link = self.connect(self.path(url))
        try:
            return [link.execute(statement).fetchall() for statement in statements][-1]
        finally:
            link.close()

    def read_only(self, url):
        self.path(url).chmod(0o444)
        return {"url": url}

    def is_working(self, url):
        return lock_holder(self.path(url)) is not None
